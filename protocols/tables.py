"""The arrays that the driver reads. They are loaded at run time, so no design needs a build of its own.

Trial type 0 and epoch 0 are the rest that follows the course. The cohorts' own trial types, deliveries and epochs
follow one another.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expectancy.core.ports import Shape
from expectancy.protocols.plan import Cohort
from expectancy.protocols.schedule import schedule
from expectancy.protocols.timeline import Timeline
from expectancy.protocols.trials import Delivery, TrialType

TABLES = {
    # by subject
    "subject_key": "int64",
    "subject_setting": "int32",
    "schedule_start": "int32",
    "course_start": "int32",
    # by position
    "scheduled": "int32",
    "epoch_at": "int32",
    # by epoch
    "epoch_setting": "int32",
    "phase_start": "int32",
    "phase_stop": "int32",
    "criterion_window": "int32",
    "criterion_hits": "int32",
    "criterion_every": "int32",
    # by trial type
    "type_length": "int32",
    "type_response_step": "int32",
    "type_outcome_step": "int32",
    "type_instrumental": "int32",
    "type_forced": "int32",
    "type_learning": "int32",
    "type_retention": "float64",
    # by trial type and response; the last three begin with "no response", and the last two have an axis of chances
    "type_offered": "int32",
    "type_correct": "int32",
    "chance_up_to": "float64",
    "chance_delivery": "int32",
    # by trial type and step; the last also by stimulus
    "pattern_setting": "int32",
    "intensity_at": "float64",
    # by delivery; the last two also by step
    "delivery_step": "int32",
    "reward_at": "float64",
    "kind_at": "int32",
}
REST = TrialType("rest", "", None, 2, 0, 0, (), (), (), None, True, 0.0)  # its step never passes 1, so it never ends


@dataclass(frozen=True)
class Batch:
    """Some subjects of one cohort, which sit next to each other in a tile."""

    cohort: Cohort
    timeline: Timeline
    members: slice  # of the cohort's subjects

    @property
    def keys(self) -> NDArray[np.int64]:
        """The members' random keys."""
        return self.cohort.keys[self.members]


class Tables:
    """The driver's tables for one tile of `subjects` subjects, with rows of settings `width` columns wide."""

    def __init__(self, batches: Sequence[Batch], shape: Shape, subjects: int, width: int) -> None:
        self.shape = shape
        self.schedules = [schedule(batch.cohort, batch.keys) for batch in batches]
        self.first_delivery: list[int] = []
        self._rows: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._add(scheduled=0, epoch_at=0, pattern_setting=np.zeros(shape.steps), **self._epoch_row(0, 0, 0, None))
        self._add_type(REST, [], [], {Delivery(): 0})
        self._add_delivery(Delivery(), [])
        first_row = 1  # of the settings table; row 0 is for subjects at rest
        for batch, order in zip(batches, self.schedules, strict=True):
            self._add_batch(batch, order, first_row * width, width)
            first_row += len(order) * batch.timeline.rows
        spare = np.zeros(subjects - self._count("subject_key"))  # these rest from the start
        self._add(subject_key=spare, subject_setting=spare, schedule_start=spare, course_start=spare)
        self.arrays = {name: np.concatenate(rows) for name, rows in self._rows.items()}
        del self._rows

    def _add(self, **rows: Any) -> None:
        for name, values in rows.items():
            self._rows[name].append(np.asarray(values, TABLES[name]).reshape(-1))

    def _count(self, name: str) -> int:
        return sum(map(len, self._rows[name]))

    def _add_batch(self, batch: Batch, order: NDArray[np.int32], first_setting: int, width: int) -> None:
        cohort, timeline, members = batch.cohort, batch.timeline, np.arange(len(order))
        self._add(
            subject_key=batch.keys,
            subject_setting=first_setting + members * timeline.rows * width,
            schedule_start=self._count("scheduled") + members * (cohort.length + 1),
            course_start=np.full(len(order), self._count("epoch_at")),
            scheduled=np.pad(order + self._count("type_length"), ((0, 0), (0, 1))),
            pattern_setting=timeline.pattern_at * width,
        )
        lengths = np.diff([epoch.start for epoch in timeline.epochs] + [cohort.length])
        self._add(epoch_at=np.append(np.repeat(self._count("phase_stop") + np.arange(len(lengths)), lengths), 0))
        for number, epoch in enumerate(timeline.epochs):
            stage, setting = epoch.stage, number * len(timeline.patterns) * width
            self._add(**self._epoch_row(setting, stage.start, stage.stop, stage.phase.criterion))
        self.first_delivery.append(self._count("delivery_step"))
        deliveries = {delivery: k for k, delivery in enumerate(cohort.deliveries, self.first_delivery[-1])}
        for delivery in deliveries:
            self._add_delivery(delivery, cohort.kinds)
        for kind in cohort.types:
            self._add_type(kind, cohort.stimuli, cohort.responses, deliveries)

    @staticmethod
    def _epoch_row(setting: int, start: int, stop: int, criterion: Any) -> dict[str, int]:
        window, hits, every = (criterion.window, criterion.needed, criterion.every) if criterion else (1, 2, 1)
        phase = {"epoch_setting": setting, "phase_start": start, "phase_stop": stop}
        return phase | {"criterion_window": window, "criterion_hits": hits, "criterion_every": every}

    def _add_delivery(self, delivery: Delivery, kinds: list[str]) -> None:
        shares = np.pad(np.array(delivery.trace), (0, self.shape.steps - len(delivery.trace)))
        kind = kinds.index(delivery.kind) if delivery.kind else -1
        self._add(
            delivery_step=len(delivery.trace),
            reward_at=delivery.magnitude * shares,
            kind_at=np.where(shares > 0, kind, -1),
        )

    def _add_type(
        self, kind: TrialType, stimuli: list[str], responses: list[str], deliveries: dict[Delivery, int]
    ) -> None:
        shape = self.shape
        intensity = np.zeros((shape.steps, shape.stimuli))
        for stimulus, trace in kind.intensities:
            intensity[: kind.steps, stimuli.index(stimulus)] = trace
        offered, correct = np.zeros(shape.responses), np.zeros(shape.responses + 1)
        offered[[responses.index(response) for response in kind.offered]] = 1
        up_to = np.full((shape.responses + 1, shape.chances), 2.0)  # no draw reaches 2
        delivery = np.full(up_to.shape, deliveries[Delivery()])
        for response, chances in kind.payoffs:
            row = 0 if response is None else responses.index(response) + 1
            correct[row] = response is not None
            up_to[row, : len(chances) - 1] = np.cumsum([probability for probability, _ in chances[:-1]])
            delivery[row, : len(chances)] = [deliveries[turn] for _, turn in chances]
        self._add(
            type_length=kind.steps,
            type_response_step=kind.response_step,
            type_outcome_step=kind.outcome_step,
            type_instrumental=bool(kind.offered),
            type_forced=responses.index(kind.forced) if kind.forced else -1,
            type_learning=not kind.probe,
            type_retention=kind.retention,
            type_offered=offered,
            type_correct=correct,
            chance_up_to=up_to,
            chance_delivery=delivery,
            intensity_at=intensity,
        )
