"""Turns a design into cohorts, and finds the network that they need."""

import itertools
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.core.ports import Senses, Shape
from expectancy.core.streams import subject_keys
from expectancy.protocols.planning.cohort import Cohort, Stage
from expectancy.protocols.planning.counterbalancing import Swap, inverse, renamed, variants
from expectancy.protocols.planning.maze_trials import STEP_LIMIT, maze_trial
from expectancy.protocols.planning.signs import check_signs, wiring
from expectancy.protocols.planning.trials import (
    WITHHOLD,
    TrialType,
    components,
    cues_of,
    inherit,
    steps_needed,
    work_out,
)
from expectancy.protocols.schema.cells import MOVES
from expectancy.protocols.schema.design import NOTHING, RAW, Design, Outcome, Phase, Trial
from expectancy.protocols.schema.innate import Innate
from expectancy.protocols.schema.reach import outcomes_met


def shape_of(cohorts: list[Cohort], senses: Senses) -> Shape:
    """The smallest network that every cohort fits."""
    shape = Shape(
        stimuli=max(1, *(len(cohort.stimuli) for cohort in cohorts)),
        responses=max(1, *(len(cohort.responses) for cohort in cohorts)),
        steps=max(kind.steps for cohort in cohorts for kind in cohort.types),
        kinds=max(1, *(len(cohort.kinds) for cohort in cohorts)) if senses.kinds or senses.devaluation else 1,
        contexts=max(len(cohort.rooms) - 1 for cohort in cohorts) if senses.contexts else 0,
        patterns=max(map(_patterns, cohorts)) if senses.patterns else 1,
        chances=max([2, *(len(chances) for cohort in cohorts for chances in cohort.payoffs)]),
        box=any(stage.box for cohort in cohorts for stage in cohort.stages),
        layouts=max([0, *(len(maze.layouts) for cohort in cohorts for maze in cohort.mazes)]),
    )
    if senses.delay:
        check_limit("design", "stimuli in a group, on a circuit with time within a trial", shape.stimuli)
    check_limit("design", "stimuli x steps", shape.stimuli * shape.steps)
    if senses.signs or senses.places:
        shape = replace(shape, signs=max(len(cohort.signs) for cohort in cohorts))
    return replace(shape, wiring=wiring(cohorts)) if senses.signs else shape


def _patterns(cohort: Cohort) -> int:
    return len({frozenset((name, max(trace)) for name, trace in kind.intensities) for kind in cohort.types})


def outcomes_of(design: Design) -> dict[str, Outcome]:
    """A design's outcomes, with the built-in ones."""
    if NOTHING in design.outcomes:
        raise InputError(f"outcomes.{NOTHING}: this name is taken by the outcome that pays nothing.")
    trials = (trial for group in design.groups.values() for phase in group.phases.values() for trial in phase.trials)
    raw = any(not trial.rewards and not trial.outcome for trial in trials)
    return ({RAW: Outcome()} if raw else {}) | design.outcomes | {NOTHING: Outcome(magnitude=0)}


def phase_widths(design: Design) -> dict[str, int]:
    """Each phase's greatest length in any group. A phase that only some groups have goes before its successor there."""
    order: list[str] = []
    for group in design.groups.values():
        for after, name in itertools.pairwise([None, *reversed(group.phases)]):
            if name not in order:
                order.insert(order.index(after) if after else len(order), str(name))
    return {name: max(g.phases[name].length for g in design.groups.values() if name in g.phases) for name in order}


def plan(design: Design, skipped: int = 0, *, unbiased: bool = False) -> list[Cohort]:
    """The cohorts of a resolved design. Subjects get the draws of those `skipped` numbers further on.

    An `unbiased` circuit is known to treat all its stimulus units alike, and all its response units.
    """
    _check_size(design)
    outcomes = outcomes_of(design)
    groups = [GroupPlan(design, name, outcomes) for name in design.groups]
    cohorts = [cohort for group in groups for cohort in group.cohorts(skipped, unbiased)]
    _check_criteria(cohorts)
    _refuse_lookalikes("stimuli", (name for cohort in cohorts for name in cohort.stimuli))
    _refuse_lookalikes("responses", (name for cohort in cohorts for name in cohort.responses))
    _refuse_lookalikes("phases", phase_widths(design))
    _check_cues("cues", design.cues, [name for cohort in cohorts for name in cohort.stimuli])
    check_signs(design, cohorts)
    _check_checks(design, cohorts)
    return cohorts


def _check_size(design: Design) -> None:
    maze_steps = 0
    for name, group in design.groups.items():
        check_limit(f"groups.{name}", "trials per subject", sum(phase.length for phase in group.phases.values()))
        steps = sum(phase.length * (phase.step_limit or STEP_LIMIT) for phase in group.phases.values() if phase.maze)
        check_limit(f"groups.{name}", "maze steps per subject, if every trial ran to its limit", steps)
        maze_steps += steps * (group.subjects or 0)
    subjects = sum(group.subjects or 0 for group in design.groups.values())
    check_limit("design", "subjects in a run", subjects)
    check_limit("design", "subjects x trials", subjects * sum(phase_widths(design).values()))
    check_limit("design", "maze steps in a run, if every trial ran to its limit", maze_steps)
    for name, maze in design.mazes.items():
        check_limit(f"mazes.{name}", "signs in a group", sum(map(len, maze.grid or ())))


def _check_criteria(cohorts: list[Cohort]) -> None:
    """Raise if a phase has a criterion that could never be met."""
    for cohort in cohorts:
        for stage in cohort.stages:
            if not (criterion := stage.phase.criterion):
                continue
            place = f"groups.{cohort.name}.phases.{stage.name}.criterion"
            scored = stage.phase.sessions * sum(
                trial.count
                for trial, index in zip(stage.phase.trials, stage.types, strict=True)
                if cohort.types[index].has_accuracy and not trial.probe
            )
            if not scored:
                raise InputError(f"{place}: the phase has no free choices that could be wrong, so no accuracy.")
            if criterion.window > scored:
                raise InputError(f"{place}: its window is longer than the phase's {scored} scored trials.")
            if criterion.every > stage.phase.length:
                raise InputError(f"{place}: `every` is more than the phase's {stage.phase.length} trials.")


def _check_checks(design: Design, cohorts: list[Cohort]) -> None:
    for number, check in enumerate(design.checks, 1):
        for side, selection in check.selections.items():
            place = f"checks[{number}].{side}"
            if selection.group not in design.groups:
                raise unknown(place, "group", selection.group, design.groups)
            if selection.phase not in (phases := design.groups[selection.group].phases):
                raise unknown(place, "phase", selection.phase, phases)
            theirs = [cohort for cohort in cohorts if cohort.name == selection.group]
            kinds = [
                c.types[k] for c in theirs for stage in c.stages if stage.name == selection.phase for k in stage.types
            ]
            stimuli = dict.fromkeys(kind.stimulus for kind in kinds)
            if selection.stimulus and selection.stimulus not in stimuli:
                raise unknown(place, "stimulus", selection.stimulus, stimuli)
            names = dict.fromkeys(kind.name for kind in kinds)
            if selection.trial_type and selection.trial_type not in names:
                raise unknown(place, "trial type", selection.trial_type, names)


def _refuse_lookalikes(what: str, names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(unicodedata.normalize("NFC", name).casefold(), name)) != name:
            raise InputError(
                f"design: the {what} {other!r} and {name!r} differ only in letter case or encoding. "
                "Spell them alike if they are one, or more differently if they are two."
            )


def _check_cues(place: str, cues: Iterable[str], stimuli: Iterable[str]) -> None:
    for name in cues:
        if name not in (stimuli := list(dict.fromkeys(stimuli))):
            raise unknown(place, "stimulus", name, stimuli)


class GroupPlan:
    """One group's trials, with their conditions inherited, and the names that it uses."""

    def __init__(self, design: Design, name: str, outcomes: dict[str, Outcome]) -> None:
        self.design, self.name, self.outcomes = design, name, outcomes
        self.group = group = design.groups[name]
        self.place, self.innate = f"groups.{name}", group.innate or design.innate or Innate()
        self.trials = {key: self._inherited(key, phase) for key, phase in group.phases.items()}
        trials = list(itertools.chain(*self.trials.values()))
        threats = [threat for phase in group.phases.values() for threat in phase.threats]
        self.stimuli = list(dict.fromkeys([stimulus for trial in trials for stimulus in cues_of(trial)] + threats))
        _check_cues(f"{self.place}.cues", group.cues, self.stimuli)

        choices = [trial for trial in trials if trial.rewards]
        levers = [lever for phase in group.phases.values() for lever in phase.box]
        self.named = list(
            dict.fromkeys(name for trial in choices for name in [*trial.rewards, *(trial.responses or [])])
        )
        for lever in levers:
            if lever not in self.named:
                raise unknown(f"{self.place}: box", "lever", lever, self.named)
        withheld = [WITHHOLD] if any(trial.withhold for trial in choices) else []
        self.responses = list(dict.fromkeys(self.named + withheld + self._moves()))
        check_limit(self.place, "stimuli in a group", len(self.stimuli))
        check_limit(self.place, "responses in a group", len(self.responses))

    def _inherited(self, key: str, phase: Phase) -> list[Trial]:
        trials = [] if phase.maze else [inherit(trial, phase, self.group, self.design) for trial in phase.trials]
        _check_cues(f"{self.place}.phases.{key}.cues", phase.cues, (cue for trial in trials for cue in cues_of(trial)))
        for number, (written, trial) in enumerate(zip(phase.trials, trials, strict=False), 1):
            _check_cues(f"{self.place}.phases.{key}.trials[{number}].cues", written.cues, cues_of(trial))
        return trials

    def _moves(self) -> list[str]:
        """The actions in the group's mazes."""
        phases = self.group.phases.values()
        names = [name for phase in phases for name in (phase.maze, *(change.maze for change in phase.changes))]
        moves: list[str] = []
        for maze in (self.design.mazes[name] for name in names if name in self.design.mazes):
            moves += [action for exits in maze.doors.values() for action in exits] if maze.doors else MOVES
        return moves + self.innate.actions if moves else []

    @cached_property
    def swaps(self) -> list[Swap]:
        """The counterbalancing variants."""
        place = f"{self.place}.counterbalance"
        return variants(place, self.group.counterbalance, self.stimuli, self.responses, self.design.outcomes)

    def kinds(self, swap: Swap) -> dict[str, str]:
        """The kind of outcome that plays each kind's role in a variant."""
        return swap.kinds(self.outcomes, outcomes_met(self.group.phases.values(), self.outcomes), self.stimuli)

    def cohorts(self, skipped: int, unbiased: bool) -> list[Cohort]:
        """A cohort for each counterbalancing variant that has subjects."""
        numbers, cohorts = np.arange(1, (self.group.subjects or 0) + 1), []
        for variant, swap in enumerate(self.swaps[: len(numbers)]):
            if not (kinds := self.kinds(swap)):
                self._refuse_named_kinds(swap)
            outcomes = swap.recast(self.outcomes, kinds)
            types: dict[TrialType, int] = {}
            stages: list[Stage] = []
            for key in self.group.phases:
                indices = [types.setdefault(kind, len(types)) for kind in self._types(key, swap, outcomes)]
                stages.append(self._stage(key, stages[-1].stop if stages else 0, indices, swap, outcomes))
            members = numbers[variant :: len(self.swaps)]
            stimuli, responses = self._units(swap, unbiased)
            cohort = Cohort(
                name=self.name,
                group=self.group,
                variant=variant,
                swap=swap,
                numbers=members,
                keys=subject_keys(self.design.seed, self.group.stream or self.name, members + skipped),
                stimuli=stimuli,
                responses=responses,
                types=list(types),
                stages=stages,
                innate=self.innate,
            )
            check_limit(self.place, "signs in a group", len(cohort.signs))
            cohorts.append(cohort)
        return cohorts

    def _units(self, swap: Swap, unbiased: bool) -> tuple[list[str], list[str]]:
        """The role of each of the circuit's stimulus units, and of each of its response units.

        Roles move from unit to unit, so that a circuit's bias cancels. Without a bias, that would only deal the random
        draws anew, so they stay, and a subject does just what it would have done. Only a maze is mirrored all the same.
        """
        mirrored = any(move in swap.responses for move in self._moves())
        stimuli = self.stimuli if unbiased else renamed(self.stimuli, inverse(swap.stimuli))
        responses = self.responses if unbiased and not mirrored else renamed(self.responses, inverse(swap.responses))
        return stimuli, responses

    def _refuse_named_kinds(self, swap: Swap) -> None:
        """Raise if the group names a kind of outcome that this variant leaves without a role."""
        drives = [self.design.drives, self.group.drives, *(phase.drives for phase in self.group.phases.values())]
        driven = {name for given in drives for name in given} - self.outcomes.keys()
        named = {*driven, *self.innate.named_signs(), *(lesion.unit for lesion in self.group.lesions)}
        for kind in (self.outcomes[name].kind or name for name in swap.parts):
            if kind in named and kind not in self.stimuli:
                raise InputError(
                    f"{self.place}.counterbalance: only some outcomes of a kind trade roles, so it is unclear what "
                    f"the kind {kind!r} stands for. Give them kinds of their own."
                )

    def _types(self, key: str, swap: Swap, outcomes: Mapping[str, Outcome]) -> list[TrialType]:
        here, phase = f"{self.place}.phases.{key}", self.group.phases[key]
        if phase.maze:
            return [maze_trial(here, phase, self.group, self.design, outcomes, swap.outcomes)]
        trials = [swap.trial(trial) for trial in self.trials[key]]
        steps = max(trial.steps or steps_needed(here, trial, outcomes) for trial in trials)
        count = len(self.swaps) * sum(map(len, self.trials.values()))
        check_limit(here, "trial types x stimuli x steps", count * len(self.stimuli) * steps)
        return [work_out(f"{here}: {trial.label}", trial, outcomes, self.named, steps) for trial in trials]

    def _stage(self, key: str, start: int, types: list[int], swap: Swap, outcomes: Mapping[str, Outcome]) -> Stage:
        phase = self.group.phases[key]

        def by_kind(what: str, values: Mapping[str, float]) -> dict[str, float]:
            place, kinds = f"{self.place}.phases.{key}.{what}", dict[str, float]()
            for name, value in values.items():
                for _, part in components(place, swap.outcomes.get(name, name), outcomes):
                    kind = outcomes[part].kind or part
                    if part != NOTHING and kinds.setdefault(kind, value) != value:
                        raise InputError(f"{place}: it gives the kind {kind!r} two values, but a kind has only one.")
            return kinds

        worth = {kind: 1 - loss for kind, loss in by_kind("devalue", phase.devalue).items()}
        drives: dict[str, float] = {}
        for given in (self.design.drives, self.group.drives, phase.drives):
            drives |= {name: valence for name, valence in given.items() if name not in self.design.outcomes}
            drives |= by_kind("drives", {name: given[name] for name in given if name in self.design.outcomes})
        return Stage(key, phase, start, types, worth, by_kind("satiation", phase.satiation), drives, phase.box)
