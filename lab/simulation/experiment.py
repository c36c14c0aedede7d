"""Checked designs, cut into tiles for the engine, and their results put together again."""

import functools
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from expectancy import __version__
from expectancy.analysis.results.result import Result
from expectancy.circuits import Circuit
from expectancy.core.errors import Diverged
from expectancy.core.ports import LOCATED, TRIAL_OVER, Shape
from expectancy.engine.runner import Engine
from expectancy.engine.tile import Columns, Log, Logs, Tile
from expectancy.protocols.driver.tables import Batch, Tables
from expectancy.protocols.planning.plan import shape_of
from expectancy.protocols.schema.design import Design
from expectancy.simulation.assembly import RECORDED, Assembly
from expectancy.simulation.divergence import OUTPUTS
from expectancy.simulation.logbook import Logbook
from expectancy.simulation.recording import recordings
from expectancy.simulation.senses import check_outputs
from expectancy.simulation.settings import Settings
from expectancy.simulation.study import Study, Treatment


def provenance(circuit: Circuit) -> dict[str, Any]:
    """What a result keeps about the software, the machine and its circuit."""
    about = {"circuit": (circuit.__doc__ or "").strip().partition("\n")[0], "references": list(circuit.references)}
    return _software() | about


@functools.cache
def _software() -> dict[str, Any]:
    versions = {"expectancy": __version__, "python": platform.python_version()}
    return {
        "versions": versions | {name: version(name) for name in ("brian2", "numpy")},
        "platform": platform.platform(),
    }


class Experiment:
    """Designs that run on one network. Making one checks them in full, and allocates nothing large.

    The network has `at_least` that shape. `Study` explains `skipped`, and each design's `treatments`.
    """

    def __init__(
        self,
        designs: Sequence[Design],
        circuit: Circuit,
        at_least: Shape | None = None,
        skipped: int = 0,
        treatments: Sequence[Sequence[Treatment]] = (),
    ) -> None:
        self.studies = [
            Study(design, circuit, skipped, given)
            for design, given in zip(designs, treatments or [()] * len(designs), strict=True)
        ]
        shape = shape_of([cohort for study in self.studies for cohort in study.cohorts], circuit.senses)
        shape = shape.covering(at_least or shape)
        self.assembly = Assembly(circuit, shape)
        for study in self.studies:
            check_outputs(study.cohorts, circuit, self.assembly.network.outputs)
        recorded = [recordings(study, self.assembly) for study in self.studies]
        if probes := {recording.probe for some in recorded for recording in some}:
            self.assembly = Assembly(circuit, shape, sorted(probes, key=repr))
        self.logbooks = [Logbook(*pair, self.assembly) for pair in zip(self.studies, recorded, strict=True)]

    @property
    def subjects(self) -> int:
        """In all designs."""
        return sum(study.height for study in self.studies)

    def tiles(self, size: int) -> Iterator[Seating]:
        """All subjects, `size` at a time."""
        batches, taken = list[Seated](), 0
        for logbook in self.logbooks:
            for settings in logbook.settings:
                start, total = 0, len(settings.cohort.numbers)
                while start < total:
                    if taken == size:
                        yield Seating(self.assembly, size, batches)
                        batches, taken = [], 0
                    count = min(total - start, size - taken)
                    members = slice(start, start + count)
                    batches.append(Seated(settings.cohort, settings.timeline, members, logbook, settings, taken))
                    taken, start = taken + count, start + count
        yield Seating(self.assembly, size, batches)

    def _weight(self) -> int:
        """What the costliest subject takes, in trials of a rate circuit. Four stored values count as one."""
        weights, effort = [], self.assembly.effort
        for logbook in self.logbooks:
            recorded = sum(recording.size for recording in logbook.recordings) // logbook.study.height
            for settings in logbook.settings:
                weights.append(settings.cohort.length * effort + (settings.shared.size + recorded) // 4)
        return max(weights)

    def run(self, engine: Engine) -> list[Result]:
        """Simulate, and return a result for each design. Raises if any subject diverges."""
        results = self.attempt(engine)
        for logbook in self.logbooks:
            if message := logbook.divergence():
                raise Diverged(f"{message} No result was kept.")
        return results

    def attempt(self, engine: Engine) -> list[Result]:
        """The same, but a group that diverges only has trials missing. Ask each logbook for its `divergence`."""
        for logbook in self.logbooks:
            logbook.allocate()
        spec, lanes = self.assembly.spec, self.assembly.lanes
        engine.run(spec, lanes, list(self.tiles(engine.tile_size(spec, self.subjects, self._weight(), lanes))))
        return [
            Result(
                logbook.dataset(),
                {(recording.probe.variable, recording.per): recording.array() for recording in logbook.recordings},
                design=logbook.study.design.plain(),
                provenance=provenance(self.assembly.circuit) | {"target": engine.target},
            )
            for logbook in self.logbooks
        ]


@dataclass(frozen=True)
class Seated(Batch):
    """A batch, with its first seat in a tile, and where its settings come from and its trials go."""

    logbook: Logbook
    settings: Settings
    first_seat: int


@dataclass
class Seating:
    """The batches of one tile: the engine's work."""

    assembly: Assembly
    size: int
    batches: list[Seated]

    @property
    def trials(self) -> int:
        """How many trials the tile runs, at most."""
        return sum(len(batch.keys) * batch.cohort.length for batch in self.batches)

    def tile(self) -> Tile:
        """The tile's tables."""
        assembly, defaults = self.assembly, self.assembly.defaults
        self._tables = Tables(self.batches, assembly.shape, self.size, len(defaults))
        table = [np.array(defaults, float)]
        switches = np.zeros((self.size, len(assembly.spec.switches)), bool)
        for batch in self.batches:
            switches[batch.first_seat : batch.first_seat + len(batch.keys)] = batch.settings.switched_on
            rows = batch.settings.rows(batch.members)
            for recording in batch.logbook.recordings:
                watched, spans = recording.watches(batch.cohort, batch.members), recording.spans(batch.timeline.epochs)
                switches[batch.first_seat + np.flatnonzero(watched), assembly.spec.switches.index(RECORDED)] = True
                for column, ends in zip(assembly.windows[recording.probe], np.transpose(spans), strict=True):
                    rows[watched, :, :, column] = ends[:, None]
            table.append(rows.ravel())
        return Tile(self._tables.arrays | {"settings": np.concatenate(table)}, switches)

    def take(self, logs: Logs) -> None:
        """Hand each design its part of the tile's output."""
        assembly, tables = self.assembly, self.__dict__.pop("_tables")
        for batch, course in zip(self.batches, tables.courses, strict=True):
            logbook = batch.logbook
            batch_logs = {event: log.of(batch.first_seat, len(course.order)) for event, log in logs.items()}
            trials = by_position(batch_logs[TRIAL_OVER], batch.cohort.length)
            if diverged := assembly.runaways.find(batch_logs, trials, batch.cohort):
                subject = int(batch.cohort.numbers[batch.members][min(diverged)]) + logbook.study.skipped
                message = diverged[min(diverged)].explain(assembly.circuit, batch.cohort, subject)
                logbook.runaways.append((batch.cohort, subject, message))
                continue
            logbook.take(batch.cohort, batch.members, trials, course.order, course.first_delivery)
            if batch.cohort.mazes:
                visits = batch_logs[LOCATED]
                paths = np.split(visits.rows["location"], np.cumsum(visits.counts)[:-1])
                logbook.take_paths(batch.cohort, batch.members, paths)
            for recording in logbook.recordings:
                recording.take(batch_logs[assembly.samples[recording.probe]], batch.cohort, batch.members)


def by_position(log: Log, length: int) -> Columns:
    """The driver's log as arrays of (seats, positions), with -1 in the trials that a criterion skipped."""
    shape = len(log.counts), length + 1  # each seat's first row is that of the empty trial -1
    if (log.counts == length + 1).all():
        rows = log.rows.reshape(shape)
    else:
        rows = np.full(shape, -1, log.rows.dtype)
        rows["conditioned"] = rows["valued"] = np.nan
        rows[log.seats(), log.rows["position"] + 1] = log.rows
    columns = {name: rows[name][:, 1:] for name in rows.dtype.names or () if name != "position"}
    return columns | {name: columns[name].copy() for name in OUTPUTS.values()}  # packed, they are searched far faster
