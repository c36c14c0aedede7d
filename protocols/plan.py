"""Turns a design into cohorts: subjects of one group and counterbalancing variant, with all that happens to them."""

import itertools
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.core.ports import Shape
from expectancy.core.streams import subject_keys
from expectancy.protocols.counterbalancing import variants
from expectancy.protocols.design import NOTHING, RAW, Design, Group, Outcome, Phase, Trial
from expectancy.protocols.trials import (
    WITHHOLD,
    Delivery,
    TrialType,
    components,
    cues_of,
    inherit,
    steps_needed,
    work_out,
)


@dataclass(frozen=True)
class Stage:
    """A phase in a cohort's course."""

    name: str
    phase: Phase
    start: int  # position of its first trial in the course
    types: list[int]  # for each of the phase's trials, its index in the cohort's trial types
    drives: dict[str, float]  # kind of outcome -> its worth, where it is devalued

    @cached_property
    def stop(self) -> int:
        """Position just past its last trial."""
        return self.start + self.phase.length


@dataclass(frozen=True, eq=False)
class Cohort:
    """Stimuli and responses are numbered as the group first names them, so other groups make no difference."""

    name: str
    group: Group
    variant: int
    numbers: NDArray[np.int64]  # of its subjects within the group, from 1
    keys: NDArray[np.int64]
    stimuli: list[str]
    responses: list[str]
    types: list[TrialType]
    stages: list[Stage]

    @property
    def length(self) -> int:
        """Trials in the whole course."""
        return self.stages[-1].stop

    @cached_property
    def deliveries(self) -> list[Delivery]:
        """Every way in which a trial can turn out. The first is nothing."""
        found = [delivery for kind in self.types for _, chances in kind.payoffs for _, delivery in chances]
        return list(dict.fromkeys([Delivery(), *found]))

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of outcome that it meets."""
        return list(dict.fromkeys(delivery.kind for delivery in self.deliveries if delivery.kind))

    @property
    def labels(self) -> dict[str, list[str]]:
        """The names along the axes that every circuit shares."""
        return {"stimulus": self.stimuli, "response": self.responses, "kind": self.kinds}


def shape_of(cohorts: list[Cohort]) -> Shape:
    """The smallest network that every cohort fits."""
    types = [kind for cohort in cohorts for kind in cohort.types]
    shape = Shape(
        stimuli=max(len(cohort.stimuli) for cohort in cohorts),
        responses=max(1, *(len(cohort.responses) for cohort in cohorts)),
        steps=max(kind.steps for kind in types),
        kinds=max(1, *(len(cohort.kinds) for cohort in cohorts)),
        chances=max(2, *(len(chances) for kind in types for _, chances in kind.payoffs)),
    )
    check_limit("design", "stimuli x steps", shape.stimuli * shape.steps)
    return shape


def outcomes_of(design: Design) -> dict[str, Outcome]:
    """A design's outcomes, with the built-in ones."""
    if NOTHING in design.outcomes:
        raise InputError(f"outcomes.{NOTHING}: this name is taken by the outcome that pays nothing.")
    raw = any(not trial.rewards and not trial.outcome for trial in _all_trials(design))
    return ({RAW: Outcome()} if raw else {}) | design.outcomes | {NOTHING: Outcome(magnitude=0)}


def phase_widths(design: Design) -> dict[str, int]:
    """Each phase's greatest length in any group. A phase that only some groups have goes after its forerunner there."""
    order: list[str] = []
    for group in design.groups.values():
        for before, name in itertools.pairwise([None, *group.phases]):
            if name not in order:
                order.insert(order.index(before) + 1 if before else 0, str(name))
    return {name: max(g.phases[name].length for g in design.groups.values() if name in g.phases) for name in order}


def plan(design: Design) -> list[Cohort]:
    """The cohorts of a resolved design."""
    for name, group in design.groups.items():
        check_limit(f"groups.{name}", "trials per subject", sum(phase.length for phase in group.phases.values()))
    longest = phase_widths(design)
    subjects = sum(group.subjects or 0 for group in design.groups.values())
    check_limit("design", "subjects in a run", subjects)
    check_limit("design", "subjects x trials", subjects * sum(longest.values()))
    outcomes = outcomes_of(design)
    cohorts = [cohort for name in design.groups for cohort in _cohorts(design, name, outcomes)]
    _refuse_lookalikes("stimuli", (name for cohort in cohorts for name in cohort.stimuli))
    _refuse_lookalikes("responses", (name for cohort in cohorts for name in cohort.responses))
    _refuse_lookalikes("phases", longest)
    _check_cues("cues", design.cues, [name for cohort in cohorts for name in cohort.stimuli])
    return cohorts


def _all_trials(design: Design) -> Iterable[Trial]:
    return (trial for group in design.groups.values() for phase in group.phases.values() for trial in phase.trials)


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


def _cohorts(design: Design, name: str, outcomes: dict[str, Outcome]) -> list[Cohort]:
    group, place = design.groups[name], f"groups.{name}"
    phases = {
        key: [inherit(trial, phase, group, design) for trial in phase.trials] for key, phase in group.phases.items()
    }
    for key, phase in group.phases.items():
        _check_cues(f"{place}.phases.{key}.cues", phase.cues, (cue for trial in phases[key] for cue in cues_of(trial)))
        for number, (own, trial) in enumerate(zip(phase.trials, phases[key], strict=True), 1):
            _check_cues(f"{place}.phases.{key}.trials[{number}].cues", own.cues, cues_of(trial))
    trials = list(itertools.chain(*phases.values()))
    choices = [trial for trial in trials if trial.rewards]
    stimuli = list(dict.fromkeys(stimulus for trial in trials for stimulus in cues_of(trial)))
    _check_cues(f"{place}.cues", group.cues, stimuli)
    named = list(
        dict.fromkeys(response for trial in choices for response in [*trial.rewards, *(trial.responses or [])])
    )
    responses = list(dict.fromkeys(named + [WITHHOLD] * any(trial.withhold for trial in choices)))
    check_limit(place, "stimuli in a group", len(stimuli))
    check_limit(place, "responses in a group", len(responses))

    swaps = variants(f"{place}.counterbalance", group.counterbalance, stimuli, responses, list(design.outcomes))
    numbers = np.arange(1, (group.subjects or 0) + 1)
    cohorts = []
    for variant, swap in enumerate(swaps[: len(numbers)]):
        types: dict[TrialType, int] = {}
        stages: list[Stage] = []
        for key, phase in group.phases.items():
            here = f"{place}.phases.{key}"
            swapped = [swap.trial(trial) for trial in phases[key]]
            steps = max(trial.steps or steps_needed(here, trial, outcomes) for trial in swapped)
            check_limit(here, "trial types x stimuli x steps", len(swaps) * len(trials) * len(stimuli) * steps)
            worked = [work_out(f"{here}: {trial.label}", trial, outcomes, named, steps) for trial in swapped]
            if phase.criterion and not any(kind.offered and not (kind.forced or kind.probe) for kind in worked):
                raise InputError(f"{here}.criterion: the phase has no free choices to score.")
            if phase.criterion and phase.criterion.window > phase.length:
                raise InputError(f"{here}.criterion: its window is longer than the phase's {phase.length} trials.")
            drives = {
                outcomes[part].kind or part: 1 - loss
                for outcome, loss in phase.devalue.items()
                for _, part in components(f"{here}.devalue", swap.outcomes.get(outcome, outcome), outcomes)
            }
            indices = [types.setdefault(kind, len(types)) for kind in worked]
            stages.append(Stage(key, phase, stages[-1].stop if stages else 0, indices, drives))
        members = numbers[variant :: len(swaps)]
        keys = subject_keys(design.seed, group.stream or name, members)
        cohorts.append(Cohort(name, group, variant, members, keys, stimuli, responses, list(types), stages))
    return cohorts
