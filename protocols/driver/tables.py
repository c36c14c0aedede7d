"""The arrays that the driver reads. They are loaded at run time, so no design needs a build of its own.

Trial type 0 and epoch 0 are the rest that follows the course. The cohorts' own trial types, deliveries and epochs
follow one another.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expectancy.core.ports import Shape
from expectancy.protocols.planning.cohort import Cohort, Stage
from expectancy.protocols.planning.maze_layouts import MazeLayout
from expectancy.protocols.planning.schedule import schedule
from expectancy.protocols.planning.timeline import Timeline
from expectancy.protocols.planning.trials import Chances, Delivery, TrialType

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
    "phase_wait": "float64",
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
    "type_scored": "int32",
    "type_context": "int32",
    "type_room": "int32",
    "type_no_go": "int32",
    "type_retention": "float64",
    # by trial type and response; the last three begin with "no response", and the last two have an axis of chances
    "type_offered": "int32",
    "type_correct": "int32",
    "chance_up_to": "float64",
    "chance_delivery": "int32",
    # by trial type and stimulus
    "salience_of": "float64",
    # by trial type and step; the last also by stimulus
    "pattern_setting": "int32",
    "steady_for": "int32",
    "intensity_at": "float64",
    # by delivery; the last two also by step
    "delivery_step": "int32",
    "reward_at": "float64",
    "kind_at": "int32",
}
BOX_TABLES = {
    # by epoch and response
    "schedule_size": "float64",
    "schedule_ratio": "int32",
    "schedule_variable": "int32",
    # by trial type and response: whether it can earn anything
    "type_live": "int32",
}
MAZE_TABLES = {
    # by trial type; the last also by change
    "type_steps": "int32",
    "type_layout": "int32",
    "type_change_at": "int32",
    # by layout, of which 0 is none
    "layout_start": "int32",
    # by layout and sign; the next two also by chance, and the last two by response
    "place_goal": "int32",
    "place_up_to": "float64",
    "place_delivery": "int32",
    "door_to": "int32",
    "door_wrong": "int32",
}
NEVER = 2**31 - 1
REST = TrialType("rest", "", None, 2, 0, 0, (), (), (), None, True, 0.0)  # its step never passes 1, so it never ends


def tables_for(shape: Shape) -> dict[str, str]:
    """The tables that a network of this shape reads, and their types."""
    return TABLES | (BOX_TABLES if shape.box else {}) | (MAZE_TABLES if shape.layouts else {})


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

    @property
    def course_key(self) -> tuple[Timeline, range]:
        """Equal for the same subjects under any treatment that is timed alike."""
        return self.timeline, range(len(self.cohort.keys))[self.members]


class Course(NamedTuple):
    """Some subjects' trials, and where the tables have them."""

    order: NDArray[np.int32]  # the trial type at each position, as their cohort numbers it: (subjects, trials)
    schedule_start: NDArray[np.int64]  # of each subject
    course_start: int
    first_delivery: int


class Tables:
    """The driver's tables for one tile of `subjects` subjects, with rows of settings `width` columns wide."""

    def __init__(self, batches: Sequence[Batch], shape: Shape, subjects: int, width: int) -> None:
        self.shape, self.columns = shape, batches[0].timeline.pattern_at.shape[1]  # one for each step
        self._count: Counter[str] = Counter()
        self._rows: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._dtypes = tables_for(shape)
        self._add(scheduled=0, epoch_at=0, pattern_setting=np.zeros(self.columns))
        self._add_epoch(0, None, [])
        self._add_delivery(Delivery(), [])
        if shape.layouts:
            self._add_layout(MazeLayout({}, "", frozenset(), {}), {}, batches[0].cohort, {Delivery(): 0})
        self._add_type(REST, batches[0].cohort, {Delivery(): 0})
        alike = {batch.course_key: batch for batch in batches}  # in a sweep or screen, many treatments share each
        added = {key: self._add_course(batch, width) for key, batch in alike.items()}
        self.courses = [added[batch.course_key] for batch in batches]
        first_row = 1  # of the settings table; row 0 is for subjects at rest
        for batch, course in zip(batches, self.courses, strict=True):
            count, rows = len(course.order), batch.timeline.rows
            self._add(subject_key=batch.keys, subject_setting=(first_row + np.arange(count) * rows) * width)
            self._add(schedule_start=course.schedule_start, course_start=np.full(count, course.course_start))
            first_row += count * rows
        spare = np.zeros(subjects - self._count["subject_key"])  # these rest from the start
        self._add(subject_key=spare, subject_setting=spare, schedule_start=spare, course_start=spare)
        self.arrays = {name: np.concatenate(rows) for name, rows in self._rows.items()}
        del self._rows

    def _add(self, **rows: Any) -> None:
        for name, values in rows.items():
            if name in self._dtypes:
                self._rows[name].append(np.asarray(values, self._dtypes[name]).reshape(-1))
                self._count[name] += len(self._rows[name][-1])

    def _add_course(self, batch: Batch, width: int) -> Course:
        cohort, timeline, order = batch.cohort, batch.timeline, schedule(batch.cohort, batch.keys)
        first_type, first_delivery = self._add_trials(cohort, timeline, width)
        starts = self._count["scheduled"] + np.arange(len(order)) * (cohort.length + 1)
        course = Course(order, starts, self._count["epoch_at"], first_delivery)
        self._add(scheduled=np.column_stack([order + first_type, np.zeros(len(order), order.dtype)]))
        lengths = np.diff([epoch.start for epoch in timeline.epochs] + [cohort.length])
        self._add(epoch_at=np.append(np.repeat(self._count["phase_stop"] + np.arange(len(lengths)), lengths), 0))
        for number, epoch in enumerate(timeline.epochs):
            self._add_epoch(number * len(timeline.patterns) * width, epoch.stage, cohort.responses)
        return course

    def _add_trials(self, cohort: Cohort, timeline: Timeline, width: int) -> tuple[int, int]:
        """Add a cohort's trial types and deliveries. Returns the number of the first of each."""
        first_type, first_delivery = self._count["type_length"], self._count["delivery_step"]
        self._add(pattern_setting=timeline.pattern_at * width)
        deliveries = {delivery: k for k, delivery in enumerate(cohort.deliveries, first_delivery)}
        for delivery in deliveries:
            self._add_delivery(delivery, cohort.kinds)
        for kind in cohort.types:
            self._add_type(kind, cohort, deliveries)
        return first_type, first_delivery

    def _add_epoch(self, setting: int, stage: Stage | None, responses: list[str]) -> None:
        criterion = stage.phase.criterion if stage else None
        window, hits, every = (criterion.window, criterion.needed, criterion.every) if criterion else (1, 2, 1)
        self._add(epoch_setting=setting, phase_start=stage.start if stage else 0, phase_stop=stage.stop if stage else 0)
        self._add(phase_wait=(stage and stage.phase.wait) or 0)
        self._add(criterion_window=window, criterion_hits=hits, criterion_every=every)
        size, ratio, variable = np.ones((3, self.shape.responses))  # a ratio of 1 always pays
        for lever, rule in stage.box.items() if stage else ():
            k = responses.index(lever)
            size[k], ratio[k], variable[k] = rule.size, rule.rule.endswith("R"), rule.rule.startswith("V")
        self._add(schedule_size=size, schedule_ratio=ratio, schedule_variable=variable)

    def _add_delivery(self, delivery: Delivery, kinds: list[str]) -> None:
        shares = np.append(delivery.trace, np.zeros(self.columns - len(delivery.trace)))
        kind = kinds.index(delivery.kind) if delivery.kind else -1
        self._add(
            delivery_step=len(delivery.trace),
            reward_at=delivery.magnitude * shares,
            kind_at=np.where(shares > 0, kind, -1),
        )

    def _chances(self, count: int, payoffs: dict[int, Chances], deliveries: dict[Delivery, int]) -> tuple[Any, Any]:
        """`count` rows of cumulative probabilities, and of their deliveries. Rows not in `payoffs` pay nothing."""
        up_to = np.full((count, self.shape.chances), 2.0)  # no draw reaches 2
        delivery = np.full(up_to.shape, deliveries[Delivery()])
        for row, chances in payoffs.items():
            up_to[row, : len(chances) - 1] = np.cumsum([probability for probability, _ in chances[:-1]])
            delivery[row, : len(chances)] = [deliveries[turn] for _, turn in chances]
        return up_to, delivery

    def _add_type(self, kind: TrialType, cohort: Cohort, deliveries: dict[Delivery, int]) -> None:
        shape, responses, maze = self.shape, cohort.responses, kind.maze
        intensity = np.zeros((self.columns, shape.stimuli))
        for stimulus, trace in kind.intensities:
            intensity[: kind.steps, cohort.stimuli.index(stimulus)] = trace
        salience = np.ones(shape.stimuli)
        for stimulus, level in kind.saliences:
            salience[cohort.stimuli.index(stimulus)] = level
        offered, correct = np.zeros(shape.responses), np.zeros(shape.responses + 1)
        offered[[responses.index(response) for response in kind.offered]] = 1
        payoffs = {0 if name is None else responses.index(name) + 1: chances for name, chances in kind.payoffs}
        correct[[row for row in payoffs if row]] = 1
        up_to, delivery = self._chances(shape.responses + 1, payoffs, deliveries)
        changes = [moves for moves, _ in maze.layouts[1:]] if maze else []
        self._add(
            type_length=maze.limit + 1 if maze else kind.steps,  # the step after the last move only senses
            type_response_step=kind.response_step,
            type_outcome_step=kind.outcome_step,
            type_instrumental=bool(kind.offered or maze),
            type_forced=responses.index(kind.forced) if kind.forced else -1,
            type_learning=not kind.probe,
            type_scored=kind.has_accuracy and not kind.probe,
            type_context=cohort.stimuli.index(kind.context) if kind.context else -1,
            type_room=cohort.rooms.index(kind.context) if kind.context else 0,
            salience_of=salience,
            type_no_go=responses.index(kind.no_go) if kind.no_go else -1,
            type_retention=kind.retention,
            type_offered=offered,
            type_correct=correct,
            chance_up_to=up_to,
            chance_delivery=delivery,
            intensity_at=intensity,
            steady_for=_steps_until_change(intensity),
            type_live=(delivery[1:] != deliveries[Delivery()]).any(axis=1),
            type_steps=kind.steps,
            type_layout=self._count["layout_start"] if maze else 0,
            type_change_at=changes + [NEVER] * (shape.layouts - 1 - len(changes)),
        )
        if maze:
            for _, layout in maze.layouts:
                self._add_layout(layout, maze.payoffs, cohort, deliveries)

    def _add_layout(
        self, layout: MazeLayout, payoffs: dict[str, Chances], cohort: Cohort, deliveries: dict[Delivery, int]
    ) -> None:
        shape, signs = self.shape, cohort.signs
        paying = [goal for goal in layout.goals if any(turn.magnitude > 0 for _, turn in payoffs.get(goal, ()))]
        distance = layout.distances(paying or layout.goals)
        to, wrong = np.full((shape.signs, shape.responses), -1), np.zeros((shape.signs, shape.responses))
        for place, doors in layout.doors.items():
            to[signs[place], [cohort.responses.index(action) for action in cohort.innate.actions]] = signs[place]
            for action, beyond in doors.items():
                door = signs[place], cohort.responses.index(action)
                to[door], wrong[door] = signs[beyond], distance.get(beyond, NEVER) >= distance.get(place, NEVER)
        up_to, delivery = self._chances(
            shape.signs, {signs[place]: chances for place, chances in payoffs.items()}, deliveries
        )
        self._add(
            layout_start=signs.get(layout.start, -1),
            place_goal=np.isin(np.arange(shape.signs), [signs[goal] for goal in layout.goals]),
            place_up_to=up_to,
            place_delivery=delivery,
            door_to=to,
            door_wrong=wrong,
        )


def _steps_until_change(intensity: NDArray[np.float64]) -> NDArray[np.int64]:
    """For each row, how far it is to the next that differs, or to the end."""
    changes = np.append(np.flatnonzero(np.diff(intensity, axis=0).any(axis=1)) + 1, len(intensity))
    rows = np.arange(len(intensity))
    return changes[np.searchsorted(changes, rows, side="right")] - rows
