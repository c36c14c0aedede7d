"""When each lesion holds: a cohort's course cut into epochs, and its trials' steps sorted into patterns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from expectancy.core.errors import InputError, unknown
from expectancy.protocols.planning.cohort import Cohort, Stage
from expectancy.protocols.schema.lesions import Lesion, Point


@dataclass(frozen=True)
class Epoch:
    """A run of trials within a phase over which no lesion begins or ends."""

    stage: Stage
    start: int
    lesions: frozenset[int]  # indices into the group's lesions


@dataclass(frozen=True)
class Pace:
    """How a network times its trials."""

    steps: int  # of the longest trial
    ms_per_step: float
    rest: tuple[int, int]  # steps before each trial's first, and after its last

    @property
    def numbers(self) -> NDArray[np.int64]:
        """The step that each column of the driver's tables stands for. Those before the trial, up to 0, come last."""
        return np.r_[1 : self.steps + self.rest[1] + 1, 1 - self.rest[0] : 1]


@dataclass(frozen=True, eq=False)
class Timeline:
    """A subject has one row of settings for each epoch and pattern. Lesions in both sets hold in that row."""

    epochs: list[Epoch]
    patterns: list[frozenset[int]]  # the lesions that a step of a trial type allows
    pattern_at: NDArray[np.int32]  # (trial types, the columns of `Pace.numbers`)

    @property
    def rows(self) -> int:
        """Rows of settings per subject."""
        return len(self.epochs) * len(self.patterns)


class Timelines:
    """Those of one design's cohorts. In a screen or sweep, hundreds differ only in where and how hard a lesion hits."""

    def __init__(self, pace: Pace) -> None:
        self.pace, self._known = pace, dict[tuple[object, ...], Timeline]()

    def of(self, cohort: Cohort) -> Timeline:
        """A cohort's timeline."""
        timing = (lesion.model_dump_json(exclude={"site", "strength"}) for lesion in cohort.group.lesions)
        if (key := (cohort.name, cohort.variant, *timing)) not in self._known:
            self._known[key] = timeline(cohort, self.pace)
        return self._known[key]


def timeline(cohort: Cohort, pace: Pace) -> Timeline:
    """The timeline of `cohort`."""
    lesions, steps = cohort.group.lesions, len(pace.numbers)
    places = [f"groups.{cohort.name}.lesions[{number}]" for number in range(1, len(lesions) + 1)]
    spans = [_spans(place, lesion, cohort) for place, lesion in zip(places, lesions, strict=True)]
    edges = {edge for lesion_spans in spans for span in lesion_spans for edge in (span.start, span.stop)}
    epochs = [
        Epoch(
            stage,
            start,
            frozenset(k for k, lesion_spans in enumerate(spans) if any(start in span for span in lesion_spans)),
        )
        for stage in cohort.stages
        for start in sorted({stage.start} | {edge for edge in edges if stage.start < edge < stage.stop})
    ]
    allowed = np.ones((len(cohort.types), steps, len(lesions) + 1), bool)
    for k, (place, lesion) in enumerate(zip(places, lesions, strict=True)):
        allowed[..., k] = _allowed(place, lesion, cohort, pace)
        if not any(allowed[epoch.stage.types, :, k].any() for epoch in epochs if k in epoch.lesions):
            raise InputError(f"{place}: it would never act: no trial has its trial types and steps while it holds.")
    rows = allowed.reshape(-1, len(lesions) + 1).view(f"V{len(lesions) + 1}")  # each as one value, which sorts quickly
    distinct, pattern_at = np.unique(rows, return_inverse=True)
    patterns = [frozenset(np.flatnonzero(list(row)).tolist()) for row in distinct.tolist()]
    return Timeline(epochs, patterns, pattern_at.reshape(-1, steps).astype(np.int32))


def _spans(place: str, lesion: Lesion, cohort: Cohort) -> list[range]:
    stages = {stage.name: stage for stage in cohort.stages}

    def find(key: str, phase: str) -> Stage:
        if phase not in stages:
            raise unknown(f"{place}.{key}", "phase", phase, stages)
        return stages[phase]

    def position(key: str, point: Point) -> int:
        stage = find(key, point.phase)
        if point.trial > stage.phase.length:
            raise InputError(f"{place}.{key}: trial {point.trial} is past the {stage.phase.length} of {stage.name!r}.")
        return stage.start + point.trial - 1

    if lesion.during:
        return [range(find("during", phase).start, stages[phase].stop) for phase in lesion.during]
    start = position("from", lesion.from_) if lesion.from_ else 0
    stop = position("until", lesion.until) if lesion.until else cohort.length
    if stop <= start:
        raise InputError(f"{place}: `until` must come after `from`. The lesion is lifted as `until` begins.")
    if lesion.effect == "erase" and start == 0:
        raise InputError(f"{place}: there is nothing to erase before the first trial. Give a later `from`.")
    return [range(start, stop)]


def _allowed(place: str, lesion: Lesion, cohort: Cohort, pace: Pace) -> NDArray[np.bool_]:
    known = dict.fromkeys([*(kind.name for kind in cohort.types), *cohort.stimuli])
    for name in lesion.trials or []:
        if name not in known:
            raise unknown(f"{place}.trials", "trial type or stimulus", name, known)
    if max(lesion.steps or [0]) > (longest := max(kind.steps for kind in cohort.types)):
        raise InputError(f"{place}.steps: step {max(lesion.steps or [])} is past the {longest} steps of a trial.")
    steps, ms = pace.numbers, pace.ms_per_step
    first, last = -pace.rest[0] * ms, (longest + pace.rest[1]) * ms
    if lesion.ms and not first <= lesion.ms[0] < lesion.ms[1] <= last:
        raise InputError(f"{place}.ms: it is not within a trial, which runs from {first:g} to {last:g} ms.")
    allowed = np.zeros((len(cohort.types), len(steps)), bool)
    for row, kind in zip(allowed, cohort.types, strict=True):
        if not lesion.trials or {kind.name, *dict(kind.intensities)} & set(lesion.trials):
            row[:] = steps <= kind.steps + pace.rest[1]
            if lesion.steps:
                row &= np.isin(steps, lesion.steps) & (steps <= kind.steps)
            if lesion.ms:
                row &= (steps * ms > lesion.ms[0]) & ((steps - 1) * ms < lesion.ms[1])
    return allowed
