"""The driver's apparatus beyond plain trials: outcomes that sate, the levers of an operant box, and mazes."""

from expectancy.core import ports
from expectancy.core.blueprint import Event, draw
from expectancy.core.sites import Anatomy

LOCATED: Event = ("driver", "located")
MAZE_LOG = ["taken", "wrong_turns", "reached"]
MAZE_STATE = """
in_maze : integer
moves : integer        # so far in this phase
location : integer     # the sign of the place; -1 outside a maze
arrived : integer      # 1 if the last move changed the place
spot : integer         # this layout and place, in the tables
taken : integer        # steps in this trial
wrong_turns : integer
reached : integer      # 1 at a goal
"""
NEVER_SATED = 1e300


def drawn_chance(net: Anatomy, table: str) -> str:
    """Code for the delivery on which `luck` falls, in the row of chances that starts at `first`."""
    passed = " + ".join(f"int(luck >= {table}_up_to(first + {k}))" for k in range(net.shape.chances - 1))
    return f"{table}_delivery(first + {passed})"


def drives(net: Anatomy) -> dict[str, slice]:
    """Add the drive for each kind of outcome. Returns the settings columns of their `worth` and `capacity`."""
    columns = {"worth": net.columns(1, net.shape.kinds), "capacity": net.columns(NEVER_SATED, net.shape.kinds)}
    worth, capacity = (f"settings(setting + {column.start} + unit)" for column in columns.values())
    kinds = net.group("kinds", f"{ports.KIND_INPUTS}\neaten : 1  # magnitude consumed in this phase", per="kind")
    net.link(kinds, "opening", "driver", "opening", [0] * net.shape.kinds)
    net.run(
        kinds,
        f"""
        eaten *= 1 - opening * int(step == 1)
        drive = {worth} * maximum(1 - eaten / {capacity}, 0)
        eaten += abs(reward) * int(outcome_kind == unit)
        """,
    )
    return columns


def levers(net: Anatomy, responded: Event) -> str:
    """Add each response's schedule. Returns code that is 1 if the response just made is due to pay."""
    count = net.shape.responses
    group = net.group("levers", "tally : 1\narmed : 1\npays : 1", per="response", private=True)
    for name in ("opening", "epoch", "trial_type", "response_step"):
        net.link(group, name, "driver", name, [0] * count)
    net.run(
        group,
        f"""
        now = int(step == response_step)
        kept = 1 - now * opening  # each phase starts afresh
        pressed = now * int(choice == unit) * type_live(trial_type * {count} + unit)
        row = epoch * {count} + unit
        tick = schedule_ratio(row) * pressed + (1 - schedule_ratio(row)) * now  # a press, or else a trial
        tally = kept * tally + tick
        lucky = int({draw("schedule", each_unit=True)} * schedule_size(row) < 1)
        ripe = schedule_variable(row) * lucky + (1 - schedule_variable(row)) * int(tally >= schedule_size(row))
        armed = maximum(kept * armed, tick * ripe)
        pays = pressed * armed
        armed -= pays
        tally *= 1 - pays
        """,
        only_on=responded,
    )
    pays = [net.link("driver", f"pays_{k}", group, "pays", [k]) for k in range(count)]
    return f"int({' + '.join(pays)})"


def enter_maze(net: Anatomy) -> str:
    """Code for the start of a trial."""
    return f"""
        in_maze = int(type_layout(trial_type) > 0)
        moves *= 1 - opening
        location = layout_start({_layout(net)})
        arrived = 0
        wrong_turns = 0
        """


def _layout(net: Anatomy) -> str:
    changes = net.shape.layouts - 1
    passed = (f"int(moves >= type_change_at(trial_type * {changes} + {k}))" for k in range(changes))
    return " + ".join(["type_layout(trial_type)", *passed])


def sense_maze(net: Anatomy) -> None:
    """Add what a subject meets where it stands. A goal or the step limit makes this step the trial's last."""
    shape = net.shape
    net.run(
        "driver",
        f"""
        place = location
        spot = in_maze * (({_layout(net)}) * {shape.signs} + location)
        luck = {draw("outcome")}
        first = arrived * spot * {shape.chances}
        found = {drawn_chance(net, "place")}
        reward += reward_at(found * {shape.steps})
        outcome_kind += in_maze * (kind_at(found * {shape.steps}) - outcome_kind)
        reached = place_goal(spot)
        delivery += reached * (found - delivery)
        length += reached * (step - length)
        outcome_step += in_maze * (length - outcome_step)
        ending = int(step == length)
        choosing += in_maze * (1 - ending - choosing)
        taken = step - 1
        """,
    )
    for name in ("in_maze", "spot"):
        net.link("responses", name, "driver", name, [0] * shape.responses)
    net.run("responses", f"offered += in_maze * (int(door_to(spot * {shape.responses} + unit) >= 0) - offered)")
    net.monitor(net.event(*LOCATED, "in_maze == 1"), ["location"])


def move(net: Anatomy) -> None:
    """Add the move that the choice makes."""
    net.run(
        "driver",
        f"""
        door = spot * {net.shape.responses} + int(clip(choice, 0, {net.shape.responses - 1}))
        moving = in_maze * choosing
        arrived = moving * int(door_to(door) >= 0) * int(door_to(door) != location)
        location += arrived * (door_to(door) - location)
        wrong_turns += moving * door_wrong(door)
        moves += moving
        choice -= in_maze * (choice + 1)
        response -= in_maze * (response + 1)  # a maze trial has a path, not one response
        control -= in_maze * (control + 1)
        """,
    )
