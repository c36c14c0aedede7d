"""A cohort: the subjects of one group and counterbalancing variant, with all that happens to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expectancy.protocols.planning.counterbalancing import Swap
from expectancy.protocols.planning.trials import Delivery, MazeRun, TrialType
from expectancy.protocols.schema.design import Group, Phase, Schedule
from expectancy.protocols.schema.innate import Innate
from expectancy.protocols.schema.links import WIRING

NAMED_AFTER = {
    "context": "stimulus",
    "partner": "stimulus",
    "expectancy": "kind",
}  # axes whose numbered points are those of another


@dataclass(frozen=True)
class Stage:
    """A phase in a cohort's course."""

    name: str
    phase: Phase
    start: int  # position of its first trial in the course
    types: list[int]  # for each of the phase's trials, its index in the cohort's trial types
    worth: dict[str, float]  # kind of outcome -> what devaluation leaves of it
    capacity: dict[str, float]  # kind of outcome -> the total magnitude that sates
    drives: dict[str, float]  # sign, mark or kind -> its direct valence
    box: dict[str, Schedule]

    @cached_property
    def stop(self) -> int:
        """Position just past its last trial."""
        return self.start + self.phase.length


@dataclass(frozen=True, eq=False)
class Cohort:
    """Stimuli and responses are numbered as the group first names them, so other groups make no difference.

    `stimuli` and `responses` give each unit's role. `swap` says what physically plays it in this variant.
    """

    name: str
    group: Group
    variant: int
    swap: Swap
    numbers: NDArray[np.int64]  # of its subjects within the group, from 1
    keys: NDArray[np.int64]
    stimuli: list[str]
    responses: list[str]
    types: list[TrialType]
    stages: list[Stage]
    innate: Innate
    treatment: int = 0  # in a sweep or screen, which repeat of these subjects it is

    @property
    def length(self) -> int:
        """Trials in the whole course."""
        return self.stages[-1].stop

    @cached_property
    def mazes(self) -> list[MazeRun]:
        """Its trial types in mazes."""
        return [kind.maze for kind in self.types if kind.maze]

    @cached_property
    def payoffs(self) -> list[tuple[tuple[float, Delivery], ...]]:
        """The chances of everything that can pay."""
        of_trials = [chances for kind in self.types for _, chances in kind.payoffs]
        return of_trials + [chances for maze in self.mazes for chances in maze.payoffs.values()]

    @cached_property
    def deliveries(self) -> list[Delivery]:
        """Every way in which a trial can turn out. The first is nothing."""
        return list(dict.fromkeys([Delivery(), *(delivery for chances in self.payoffs for _, delivery in chances)]))

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of outcome that it meets."""
        return list(dict.fromkeys(delivery.kind for delivery in self.deliveries if delivery.kind))

    @cached_property
    def rooms(self) -> list[str]:
        """Its contexts, after the lack of one."""
        return ["", *dict.fromkeys(kind.context for kind in self.types if kind.context)]

    @cached_property
    def marks(self) -> dict[str, list[str]]:
        """The places that each mark, or place's name, stands for in any of its mazes."""
        marks: dict[str, list[str]] = {}
        for layout in (layout for maze in self.mazes for _, layout in maze.layouts):
            for name, places in layout.names.items():
                marks[name] = list(dict.fromkeys(marks.get(name, []) + places))
        return marks

    def meant(self, name: str) -> list[str]:
        """The signs that a name stands for: itself or, if it is only a mark, the places that bear it."""
        return [name] if name in (*self.stimuli, *self.kinds) else self.marks.get(name, [name])

    @cached_property
    def sensed(self) -> list[str]:
        """The stimuli, kinds of outcome and places that it can meet. Those with one name are one sign."""
        places = [place for maze in self.mazes for _, layout in maze.layouts for place in layout.doors]
        return list(dict.fromkeys(self.stimuli + self.kinds + places))

    @cached_property
    def signs(self) -> dict[str, int]:
        """Its signs and their numbers: what it can sense, its conjunctions, and what else its endowment names."""
        named = [sign for name in self.innate.named_signs() for sign in self.meant(name)]
        return {sign: number for number, sign in enumerate(dict.fromkeys(self.sensed + named))}

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """The names along the axes that circuits share."""
        return {"stimulus": self.stimuli, "response": self.responses, "kind": self.kinds, "sign": list(self.signs)}

    def axis_labels(self, dim: str, points: Sequence[Any]) -> list[Any]:
        """Its name for each of the `points` along an axis of the network, or None if it has no use for the point."""

        labels = self.labels | {"room": [room or "none" for room in self.rooms]}

        def name(axis: str, point: Any) -> Any:
            if axis not in labels or not isinstance(point, int):
                return point
            return labels[axis][point] if point < len(labels[axis]) else None

        if dim in WIRING:
            links = ([name(*member) for member in zip(WIRING[dim], link, strict=True)] for link in points)
            return [None if None in link else " > ".join(link) for link in links]
        return [name(NAMED_AFTER.get(dim, dim), point) for point in points]
