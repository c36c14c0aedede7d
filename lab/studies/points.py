"""Runs many variants of one design on one network, and keeps only each subject's scores."""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expectancy.analysis.measures.labels import Offer, main_measures, split_cue
from expectancy.analysis.measures.scores import window_means
from expectancy.analysis.reports.studies import Origin
from expectancy.circuits import Circuit
from expectancy.core.errors import InputError, unknown
from expectancy.core.ports import Shape
from expectancy.engine.runner import Engine
from expectancy.protocols.planning.plan import shape_of
from expectancy.protocols.schema.design import Design
from expectancy.protocols.schema.lesions import Lesion
from expectancy.simulation.descriptions import description_of, portable
from expectancy.simulation.experiment import Experiment, provenance
from expectancy.simulation.finding import find_circuit
from expectancy.simulation.study import Study, Treatment
from expectancy.studies.jobs import Arrays, Job

TRIALS_AT_A_TIME = 1_500_000  # in one piece of a job, for a rate circuit
Plain = dict[str, Any]  # a design as `result.design` has it


@dataclass(frozen=True)
class Scoring:
    """Which score a subject gets in each phase: the mean of each measure, over all its trials, or the first or last."""

    measures: tuple[str, ...]
    first: int | None = None
    last: int | None = None


class Scores(NamedTuple):
    """Those of one group and phase at one point."""

    values: NDArray[np.float64]  # (subjects, measures); NaN if the group diverged
    divergence: str  # the message, if it did


def _measures(study: Study, circuit: Circuit, outputs: list[str]) -> tuple[list[str], list[str]]:
    """The measures that score a design by default, and the others that it has."""
    kinds = [kind for cohort in study.cohorts for kind in cohort.types]
    offers = [Offer(kind.offered, kind.has_accuracy, bool(kind.forced)) for kind in kinds]
    in_maze = [bool(kind.maze) for kind in kinds]
    usual = main_measures(offers, cr="cr" in outputs and not all(in_maze), mazes=any(in_maze))
    others = ["value"] if "value" in outputs else []
    others += ["reward", *(f"response:{name}" for name in study.labels["response"])]
    others += [f"route:{name}" for name in circuit.routes]
    others += [f"visit:{mark}" for cohort in study.cohorts for mark in cohort.marks]
    return usual, others


class Points:
    """Variants of `design`, and how their subjects are scored."""

    def __init__(
        self,
        design: Design,
        circuit: Circuit,
        measures: Sequence[str] | None,
        first: int | None,
        last: int | None,
        *,
        follow_checks: bool = False,
    ) -> None:
        """With `follow_checks`, the default measures end with those of the design's checks, each at its cue."""
        study = Study(design.replace(record=[], checks=[]), circuit)
        self.circuit, self.design = circuit, study.design
        self.plain: Plain = study.design.plain()
        self.cells = [(group, phase) for group, declared in self.design.groups.items() for phase in declared.phases]
        self.cohorts = study.cohorts
        self.network = description_of(circuit, shape_of(study.cohorts, circuit.senses))
        usual, others = _measures(study, circuit, self.network.outputs)
        cues = dict.fromkeys(kind.stimulus for cohort in study.cohorts for kind in cohort.types)
        checked = [
            f"{measure}/{side.stimulus}" if side.stimulus in cues else measure
            for check in design.checks
            for side in (check.higher, check.lower)
            if follow_checks and (measure := side.measure or check.measure) in usual + others
        ]
        measures = [measures] if isinstance(measures, str) else measures or list(dict.fromkeys(usual + checked))
        for name in measures:
            measure, cue = split_cue(name)
            if "/" in name and cue not in cues:
                raise unknown(f"measure {name}", "cue", cue, cues)
            if measure == "correct" and measure not in usual:
                raise InputError(
                    f"measure: no free choice here can be wrong, so there is no 'correct'. Use {', '.join(usual)}."
                )
            if measure not in usual + others:
                raise unknown("measure", "measure of this design", measure, dict.fromkeys(usual + others))
        window_means(np.zeros((1, 1)), first, last)  # checks them
        self.scoring = Scoring(tuple(measures), first, last)
        self.sizes = {name: group.subjects or 0 for name, group in self.design.groups.items()}

    def origin(self, meanings: Mapping[str, str]) -> Origin:
        """What a report says of the design, the circuit and the scoring. `meanings` explains what was varied."""
        return Origin(self.plain, provenance(self.circuit), self.scoring.first, self.scoring.last, meanings)

    def run(
        self, job: Job, count: int, variant: Callable[[int], Plain], extremes: Sequence[Plain], identity: Any
    ) -> Iterator[list[Scores]]:
        """For each point in turn, the scores of each of `cells`.

        `extremes` are the variants that need the largest network. They are checked before any point runs.
        """
        assembly = Experiment([Design(**plain) for plain in extremes], self.circuit).assembly
        # Costly trials get half as much again, or a piece would have too few subjects to fill its lanes.
        budget = min(TRIALS_AT_A_TIME, 3 * TRIALS_AT_A_TIME // (2 * assembly.effort))
        lengths = {
            name: sum(phase.length for phase in group.phases.values()) for name, group in self.design.groups.items()
        }
        together = max(1, min(256, budget // sum(self.sizes[name] * length for name, length in lengths.items())))
        together = math.ceil(count / math.ceil(count / together))  # as many pieces, of equal size
        # A point too large for one piece is cut by subject, at a multiple of its counterbalancing variants.
        turn = math.lcm(
            assembly.lanes, *(math.prod(map(len, group.counterbalance)) for group in self.design.groups.values())
        )
        stride = max(self.sizes.values()) if together > 1 else max(1, budget // sum(lengths.values()) // turn) * turn
        offsets = range(0, max(self.sizes.values()), stride)
        shared = portable(self.circuit), assembly.shape, self.scoring, job.engine.requested
        pieces = (
            ([variant(k) for k in range(start, min(start + together, count))], offset, stride, *shared)
            for start in range(0, count, together)
            for offset in offsets
        )
        network = hashlib.sha256(assembly.spec.text).hexdigest()
        identity = [identity, self.plain, repr(self.scoring), network, together, stride]
        done = job.run(_score, pieces, math.ceil(count / together) * len(offsets), identity)
        while parts := list(itertools.islice(done, len(offsets))):
            for point in range(len(parts[0]["0"])):
                yield [_joined(parts, point, cell) for cell in range(len(self.cells))]


def _joined(parts: Sequence[Arrays], point: int, cell: int) -> Scores:
    values = np.concatenate([part[str(cell)][point] for part in parts])
    messages = (str(part["divergence"][point, cell]) for part in parts if "divergence" in part)
    divergence = next(filter(None, messages), "")
    return Scores(np.full_like(values, np.nan) if divergence else values, divergence)


def _score(
    designs: list[Plain], offset: int, stride: int, circuit: Circuit | str, shape: Shape, scoring: Scoring, target: str
) -> Arrays:
    """One piece: for each cell, an array of (designs, subjects, measures), for the subjects after number `offset`.

    If any group diverged, `divergence` holds a message for each design and cell.
    """
    left = {name: min(stride, max(0, group["subjects"] - offset)) for name, group in designs[0]["groups"].items()}

    def with_those_left(plain: Plain) -> Design:
        groups = {name: group | {"subjects": left[name] or 1} for name, group in plain["groups"].items()}
        return Design(**plain | {"groups": groups})

    runs = [list(alike) for _, alike in itertools.groupby(designs, _procedure)]
    experiment = Experiment(
        [with_those_left(run[0]) for run in runs],
        find_circuit(circuit),
        at_least=shape,
        skipped=offset,
        treatments=[[_treatment(plain, run[0]) for plain in run] for run in runs],
    )
    results = experiment.attempt(Engine(target, jobs=1, progress=False))

    def scores(result: Any, count: int, group: str, phase: str) -> NDArray[np.float64]:
        each = [
            window_means(result.values(name, group, phase), scoring.first, scoring.last) for name in scoring.measures
        ]
        return np.hstack(each).reshape(count, -1, len(each))[:, : left[group]]

    cells = results[0].cells(None, None)
    arrays = {
        str(k): np.concatenate([scores(result, len(run), *cell) for result, run in zip(results, runs, strict=True)])
        for k, cell in enumerate(cells)
    }
    messages = [
        [logbook.divergence(group, treatment) if left[group] else "" for group, _ in cells]
        for logbook, run in zip(experiment.logbooks, runs, strict=True)
        for treatment in range(len(run))
    ]
    return arrays | ({"divergence": np.array(messages)} if any(map(any, messages)) else {})


def _procedure(plain: Plain) -> Plain:
    """A design without what a `Treatment` can change."""
    groups = {name: group | {"lesions": []} for name, group in plain["groups"].items()}
    return plain | {"circuit": list(plain["circuit"]), "groups": groups}


def _treatment(plain: Plain, first: Plain) -> Treatment:
    """How a design differs from the first one with its procedure."""
    parameters = {name: value for name, value in plain["circuit"].items() if value != first["circuit"][name]}
    lesions = {name: [Lesion(**given) for given in group["lesions"]] for name, group in plain["groups"].items()}
    return Treatment(parameters, lesions)
