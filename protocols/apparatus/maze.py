"""Mazes: the subject chooses in every step, and each choice moves it."""

from expectancy.core import ports
from expectancy.core.blueprint import Blueprint, draw
from expectancy.protocols.apparatus.base import Apparatus, drawn_delivery


class MazeApparatus(Apparatus):
    """For designs in which some phase is in a maze."""

    state = """
    in_maze : integer
    moves : integer        # so far in this phase
    location : integer     # the sign of the place; -1 outside a maze
    arrived : integer      # 1 if the last move changed the place
    spot : integer         # this layout and place, in the tables
    taken : integer        # steps in this trial
    wrong_turns : integer
    reached : integer      # 1 at a goal
    """
    log = ("taken", "wrong_turns", "reached")

    def begin_trial(self) -> str:
        """Put the subject at the start."""
        return f"""
            in_maze = int(type_layout(trial_type) > 0)
            moves *= 1 - opening
            location = layout_start({self._layout()})
            arrived = 0
            wrong_turns = 0
            """

    def _layout(self) -> str:
        changes = self.shape.layouts - 1
        passed = (f"int(moves >= type_change_at(trial_type * {changes} + {k}))" for k in range(changes))
        return " + ".join(["type_layout(trial_type)", *passed])

    def column(self, usual: str) -> str:
        """A maze trial outlasts the tables, whose last column then holds."""
        return f"minimum({usual}, type_steps(trial_type) - 1)"

    def sense(self, net: Blueprint) -> None:
        """What a subject meets where it stands. A goal or the step limit makes this step the trial's last."""
        shape = self.shape
        net.run(
            "driver",
            f"""
            place = location
            spot = in_maze * (({self._layout()}) * {shape.signs} + location)
            luck = {draw("outcome")}
            first = arrived * spot * {shape.chances}
            found = {drawn_delivery(shape, "place")}
            reward += reward_at(found * {shape.steps})
            outcome_kind = where(in_maze == 1, kind_at(found * {shape.steps}), outcome_kind)
            reached = place_goal(spot)
            delivery = where(reached == 1, found, delivery)
            length = where(reached == 1, step, length)
            outcome_step = where(in_maze == 1, length, outcome_step)
            ending = int(step == length)
            choosing = where(in_maze == 1, 1 - ending, choosing)
            taken = step - 1
            """,
        )
        has_door = f"int(door_to(spot * {shape.responses} + i) >= 0)"
        net.run(net.responses, f"offered = where(in_maze == 1, {has_door}, offered)")
        net.event(*ports.LOCATED, "in_maze == 1", logs=["location"])

    def act(self, net: Blueprint) -> None:
        """The move that the choice makes."""
        responses = self.shape.responses
        net.run(
            "driver",
            f"""
            door = spot * {responses} + clip(choice, 0, {responses - 1})
            moving = in_maze * choosing
            arrived = moving * int(door_to(door) >= 0) * int(door_to(door) != location)
            location = where(arrived == 1, door_to(door), location)
            wrong_turns += moving * door_wrong(door)
            moves += moving
            choice = where(in_maze == 1, -1, choice)
            response = where(in_maze == 1, -1, response)  # a maze trial has a path, not one response
            control = where(in_maze == 1, -1, control)
            """,
        )
