"""Works out the trial type of a phase in a maze."""

from collections.abc import Mapping

from expectancy.core.errors import InputError, unknown
from expectancy.protocols.planning.maze_layouts import MazeLayout, lay_out
from expectancy.protocols.planning.trials import STEPS, MazeRun, TrialType, chances_of, intensities
from expectancy.protocols.schema.design import NOTHING, Design, Group, Outcome, Phase
from expectancy.protocols.schema.mazes import Maze

STEP_LIMIT = 10_000


def maze_trial(
    where: str, phase: Phase, group: Group, design: Design, outcomes: Mapping[str, Outcome], swap: Mapping[str, str]
) -> TrialType:
    """The one trial type of `phase`. `swap` gives the outcomes that stand in for others."""
    layouts = _layouts(where, phase, design.mazes)
    first = layouts[0][1]
    if isinstance(phase.outcome, dict):
        paying = {place: name for mark, name in phase.outcome.items() for place in first.find(f"{where}.outcome", mark)}
    else:
        paying = {place: str(phase.outcome) for _, layout in layouts for place in sorted(layout.goals)}
        if not paying and phase.outcome != NOTHING:
            raise InputError(f"{where}.outcome: the maze {phase.maze!r} has no goal to hold it.")
    payoffs = {
        place: chances_of(f"{where}.outcome", swap.get(name, name), outcomes, (1.0,)) for place, name in paying.items()
    }
    if late := [turn.outcome for chances in payoffs.values() for _, turn in chances if len(turn.trace) > 1]:
        raise InputError(f"{where}.outcome: {late[0]!r} has a delay, but in a maze an outcome comes on arrival.")

    limit = phase.step_limit or STEP_LIMIT
    if unseen := [name for name, cue in phase.threats.items() if cue.onset > limit]:
        raise InputError(f"{where}.threats.{unseen[0]}: it would come on after the step limit of {limit}.")
    if layouts[-1][0] >= limit * phase.length:
        raise InputError(f"{where}.changes[{len(phase.changes)}]: the phase ends before step {layouts[-1][0] + 1}.")

    # Past `steps`, every step is like the last: no threat or pulse begins or ends there.
    edges = [max(cue.onset, cue.offset or 0, len(cue.trace or ())) for cue in phase.threats.values()]
    steps = max([STEPS - 1, *edges, *(step for lesion in group.lesions for step in lesion.steps or ())]) + 1
    return TrialType(
        name=str(phase.maze),
        stimulus=str(phase.maze),
        context=None,
        steps=steps,
        response_step=1,
        outcome_step=0,
        intensities=tuple((name, intensities(where, name, cue, steps)) for name, cue in phase.threats.items()),
        offered=(),
        payoffs=(),
        forced=None,
        probe=False,
        retention=0.0,
        maze=MazeRun(layouts, payoffs, limit),
    )


def _layouts(where: str, phase: Phase, mazes: Mapping[str, Maze]) -> list[tuple[int, MazeLayout]]:
    """The layouts that the phase goes through, each with the number of moves from which it holds."""
    stands = [(where, 0, str(phase.maze), phase.blocked)]
    for number, change in enumerate(phase.changes, 1):
        if change.step <= stands[-1][1]:
            raise InputError(f"{where}.changes[{number}]: changes must be in the order of their steps.")
        stands.append((f"{where}.changes[{number}]", change.step, change.maze or stands[-1][2], change.blocked))
    for here, _, name, _ in stands:
        if name not in mazes:
            raise unknown(f"{here}.maze", "maze", name, mazes)
        if mazes[name].doors and mazes[name].landmarks:
            raise InputError(
                f"mazes.{name}.landmarks: they are marks of a grid. A graph's places have their own names."
            )
    places = {place for here, _, name, _ in stands for place in lay_out(here, mazes[name], ()).doors}
    layouts = [(step, lay_out(here, mazes[name], blocked, places, phase.start)) for here, step, name, blocked in stands]
    for (here, *_), (_, layout) in zip(stands, layouts, strict=True):
        if missing := places - layout.doors.keys():
            raise InputError(f"{here}.maze: it lacks {min(missing)!r}. Mazes that change need the same size or places.")
    return layouts
