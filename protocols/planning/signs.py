"""For circuits that sense signs: the links that a design makes possible, and what it gives a subject at birth.

A synapse is wired for every link that experience could create. It is silent until then, so the wiring tells a subject
nothing: it only spares the memory of links that could never form.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.protocols.planning.cohort import Cohort, Stage
from expectancy.protocols.planning.trials import Chances
from expectancy.protocols.schema.design import Design
from expectancy.protocols.schema.innate import NOT
from expectancy.protocols.schema.links import GIVEN, WIRING

Point = int | tuple[int, ...]  # a sign, a response or a link


def check_signs(design: Design, cohorts: list[Cohort]) -> None:
    """Raise if an endowment or a drive names a sign or action that no group has. A control group may lack some."""
    sensed = {name: None for cohort in cohorts for name in (*cohort.stimuli, *cohort.kinds, *cohort.marks)}
    actions = {name: None for cohort in cohorts for name in cohort.responses}
    in_mazes = {name for cohort in cohorts if cohort.mazes for name in cohort.innate.actions}
    for cohort in cohorts:
        innate, place = cohort.innate, f"groups.{cohort.name}.innate" if cohort.group.innate else "innate"
        if idle := [name for name in innate.actions if name not in in_mazes]:
            raise InputError(f"{place}.actions: {idle[0]!r} would have no effect: they can be made only in a maze.")
        for name, conditions in innate.signs.items():
            if name in sensed:
                raise InputError(f"{place}.signs.{name}: this is already a stimulus, a kind of outcome or a place.")
            for condition in (condition.removeprefix(NOT) for condition in conditions):
                if condition not in sensed:
                    raise unknown(f"{place}.signs.{name}", "stimulus, kind of outcome or place", condition, sensed)
        driven = [(f"groups.{cohort.name}: drives", name) for stage in cohort.stages for name in stage.drives]
        for where, name in [(place, name) for name in innate.named_signs()] + driven:
            if name not in sensed and name not in innate.signs:
                raise unknown(where, "sign", name, [*innate.signs, *sensed])
        for name in (*innate.costs, *(action for link in innate.links for action in link.action)):
            if name not in actions:
                raise unknown(place, "action", name, actions)
        for number, link in enumerate(innate.links, 1):
            if link.releaser and link.releaser not in innate.releasers:
                raise unknown(f"{place}.links[{number}].releaser", "releaser", link.releaser, innate.releasers)


def wiring(cohorts: list[Cohort]) -> dict[str, list[tuple[int, ...]]]:
    """The links of each sort that any of the cohorts is born with or could learn."""
    links: dict[str, set[tuple[int, ...]]] = {axis: set() for axis in WIRING}
    for cohort in cohorts:
        for name, values in endowment(cohort).items():
            links.get(GIVEN[name][0], set()).update(point for point in values if isinstance(point, tuple))
        for before, actions, after in _successions(cohort):
            links["c2_link"] |= set(itertools.permutations(after, 2))
            links["c3_link"] |= {link for link in itertools.product(before, actions, after) if link[0] != link[2]}
            check_limit("design", "possible links", sum(map(len, links.values())))
    return {axis: sorted(axis_links) for axis, axis_links in links.items()}


def _successions(cohort: Cohort) -> Iterator[tuple[list[int], list[int], list[int]]]:
    """Signs that can be active when one of some actions is made, and signs that can be active together after it."""

    def numbered(names: list[str], *payoffs: Chances) -> list[int]:
        kinds = [turn.kind for chances in payoffs for _, turn in chances if turn.kind]
        return list({cohort.signs[name] for name in (*names, *kinds, *cohort.innate.signs)})

    for kind in cohort.types:
        stimuli = [name for name, _ in kind.intensities]
        if not kind.maze:
            signs = numbered(stimuli, *(chances for _, chances in kind.payoffs))
            yield signs, [cohort.responses.index(name) for name in kind.offered], signs
            continue
        for _, layout in kind.maze.layouts:
            at = {place: numbered([place, *stimuli], kind.maze.payoffs.get(place, ())) for place in layout.doors}
            for place, doors in layout.doors.items():
                for action, beyond in (dict.fromkeys(cohort.innate.actions, place) | doors).items():
                    yield at[place], [cohort.responses.index(action)], at[beyond]
                yield [], [], at[place]


def endowment(cohort: Cohort) -> dict[str, dict[Point, float]]:
    """What holds throughout a cohort's life, under the names of `GIVEN`."""
    innate, given = cohort.innate, defaultdict[str, dict[Point, float]](dict)

    def signs(*names: str | None) -> list[int]:
        return [cohort.signs[sign] for name in names if name for sign in cohort.meant(name)]

    def actions(*names: str) -> list[int]:
        return [cohort.responses.index(name) for name in names if name in cohort.responses]

    given["kind"] = {cohort.signs[kind]: number for number, kind in enumerate(cohort.kinds)}
    given["cost"] = {action: cost for name, cost in innate.costs.items() for action in actions(name)}
    for name, conditions in innate.signs.items():
        given["conjunctive"][cohort.signs[name]] = 1
        for condition in conditions:
            for sign in signs(condition.removeprefix(NOT)):
                given["sense"][sign, cohort.signs[name]] = -1 if condition.startswith(NOT) else 1
    for link in innate.links:
        sources, made = signs(*link.sign), actions(*link.action)
        releaser = innate.releasers[link.releaser] if link.releaser else None
        points: Iterator[tuple[int, ...]]
        if link.goal:
            points, values = itertools.product(sources, signs(link.goal)), {"goal": link.weight}
        elif link.predicts:
            k, ends = (3, [sources, made]) if link.action else (2, [sources])
            points = itertools.product(*ends, signs(link.predicts))
            values = {f"c{k}": link.corroboration, f"t{k}": link.lag}
        else:
            points = ((s, a, r) for s in sources for a in made for r in (signs(releaser.sign) if releaser else [s]))
            values = {"weight": link.weight, "plastic": link.plastic, "release": releaser.weight if releaser else 0}
            values["latency"] = link.delay
        for point in points:
            for name, value in values.items():
                given[name][point] = value
    return given


def motives(cohort: Cohort, stage: Stage) -> dict[str, dict[Point, float]]:
    """What holds during one phase, under the names of `GIVEN`."""
    valence: dict[Point, float] = {
        cohort.signs[sign]: value
        for name, value in stage.drives.items()
        for sign in cohort.meant(name)
        if sign in cohort.signs
    }
    reflexes = [cohort.responses.index(name) for name in cohort.innate.actions if stage.phase.maze]
    return {"valence": valence, "driven": dict.fromkeys(valence, 1), "reflex_only": dict.fromkeys(reflexes, 1)}
