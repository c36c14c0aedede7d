"""Checked designs, cut into tiles for the engine, and their results put together again."""

import functools
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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
from expectancy.protocols.planning.plan import plan, shape_of
from expectancy.protocols.schema.design import CircuitChoice, Design, FilledIn
from expectancy.protocols.schema.reach import check_reach
from expectancy.simulation.assembly import Assembly
from expectancy.simulation.layout import Layout
from expectancy.simulation.logbook import Logbook
from expectancy.simulation.recording import Recording, recordings
from expectancy.simulation.senses import check_outputs, check_senses
from expectancy.simulation.settings import Settings, check_parameters


@functools.cache
def _provenance() -> dict[str, Any]:
    versions = {"expectancy": __version__, "python": platform.python_version()}
    return {
        "versions": versions | {name: version(name) for name in ("brian2", "numpy")},
        "platform": platform.platform(),
    }


def _with_defaults(design: Design, circuit: Circuit) -> Design:
    """`design` with all its circuit's parameters spelled out, so that it reruns exactly in any version."""
    values = dict(circuit.parameters()) | (design.circuit.model_extra or {})
    defaults = {name: value for name, value in values.items() if name not in design.given_parameters}
    filled_in = FilledIn(subjects=design.filled_in.subjects, parameters=defaults, user_class=circuit.user_class)
    return design.model_copy(update={"circuit": CircuitChoice(name=circuit.name, **values), "filled_in": filled_in})


class Study:
    """One design within an experiment."""

    def __init__(self, design: Design, circuit: Circuit, skipped: int = 0) -> None:
        check_parameters(design, circuit)
        self.design = _with_defaults(design.resolved(), circuit)
        self.cohorts = plan(self.design, skipped, unbiased=not circuit.user_class)
        check_senses(self.design, self.cohorts, circuit)
        check_reach(self.design)
        self.layout = Layout(self.design, self.cohorts)
        self.recordings: list[Recording] = []
        self.settings: list[Settings] = []
        self.logbook: Logbook
        self.skipped = skipped
        self.runaways: list[tuple[str, int, str]] = []  # the group, subject and message of some that diverged

    def divergence(self, group: str | None = None) -> str:
        """The message for the first subject that diverged, in a group or in any. Empty if none did."""
        groups = [group] if group else list(self.design.groups)
        found = [(groups.index(name), subject, message) for name, subject, message in self.runaways if name in groups]
        return min(found)[-1] if found else ""


class Experiment:
    """Designs that run on one network. Making one checks them in full, and allocates nothing large.

    The network has `at_least` that shape. Subjects get the draws of those `skipped` numbers further on.
    """

    def __init__(
        self, designs: Sequence[Design], circuit: Circuit, at_least: Shape | None = None, skipped: int = 0
    ) -> None:
        self.studies = [Study(design, circuit, skipped) for design in designs]
        shape = shape_of([cohort for study in self.studies for cohort in study.cohorts], circuit.senses)
        shape = shape.covering(at_least or shape)
        self.assembly = Assembly(circuit, shape)
        for study in self.studies:
            check_outputs(study.cohorts, circuit, self.assembly.network.outputs)
            study.recordings = recordings(study.design, study.layout, self.assembly)
        if probes := {recording.probe for study in self.studies for recording in study.recordings}:
            self.assembly = Assembly(circuit, shape, sorted(probes, key=repr))
        for study in self.studies:
            study.settings = [Settings(study.design, cohort, self.assembly) for cohort in study.cohorts]

    @property
    def subjects(self) -> int:
        """In all designs."""
        return sum(study.layout.height for study in self.studies)

    def tiles(self, size: int) -> Iterator["Seating"]:
        """All subjects, `size` at a time."""
        seating = Seating(self, size)
        for study in self.studies:
            for settings in study.settings:
                start, total = 0, len(settings.cohort.numbers)
                while start < total:
                    if seating.taken == size:
                        yield seating
                        seating = Seating(self, size)
                    count = min(total - start, size - seating.taken)
                    batch = Batch(settings.cohort, settings.timeline, slice(start, start + count))
                    seating.rows.append((study, settings, batch, seating.taken))
                    seating.taken, start = seating.taken + count, start + count
        yield seating

    def _weight(self) -> int:
        """What the costliest subject takes, in trials of a rate circuit. Four stored values count as one."""
        return max(
            own.cohort.length * self.assembly.effort
            + (own.shared.size + sum(recording.size for recording in study.recordings) // study.layout.height) // 4
            for study in self.studies
            for own in study.settings
        )

    def run(self, engine: Engine) -> list[Result]:
        """Simulate, and return a result for each design. Raises if any subject diverges."""
        results = self.attempt(engine)
        for study in self.studies:
            if message := study.divergence():
                raise Diverged(f"{message} No result was kept.")
        return results

    def attempt(self, engine: Engine) -> list[Result]:
        """The same, but a group that diverges only has trials missing. Ask each study for its `divergence`."""
        for study in self.studies:
            study.logbook = Logbook(study.layout, study.cohorts, self.assembly)
            for recording in study.recordings:
                recording.allocate()
        spec, lanes = self.assembly.spec, self.assembly.lanes
        engine.run(spec, lanes, list(self.tiles(engine.tile_size(spec, self.subjects, self._weight(), lanes))))
        circuit = self.assembly.circuit
        about = {"circuit": (circuit.__doc__ or "").strip().partition("\n")[0], "references": list(circuit.references)}
        return [
            Result(
                study.logbook.dataset(study.settings),
                {(recording.probe.variable, recording.per): recording.array() for recording in study.recordings},
                design=study.design.plain(),
                provenance=_provenance() | {"target": engine.target} | about,
            )
            for study in self.studies
        ]


@dataclass
class Seating:
    """Who sits where in one tile."""

    experiment: Experiment
    size: int
    rows: list[tuple[Study, Settings, Batch, int]] = field(default_factory=list)  # the int is the first seat
    taken: int = 0

    @property
    def trials(self) -> int:
        """How many trials the tile runs, at most."""
        return sum(len(batch.keys) * batch.cohort.length for _, _, batch, _ in self.rows)

    def tile(self) -> Tile:
        """The tile's tables."""
        assembly = self.experiment.assembly
        defaults = assembly.defaults
        self._tables = Tables([batch for _, _, batch, _ in self.rows], assembly.shape, self.size, len(defaults))
        table = [np.array(defaults, float)]
        switches = np.zeros((self.size, len(assembly.spec.switches)), bool)
        for study, settings, batch, first in self.rows:
            switches[first : first + len(batch.keys)] = settings.switched_on
            rows = settings.rows(batch.members)
            for recording in study.recordings:
                watched, spans = recording.watches(batch.cohort, batch.members), recording.spans(batch.timeline.epochs)
                for column, ends in zip(assembly.windows[recording.probe], np.transpose(spans), strict=True):
                    rows[watched, :, :, column] = ends[:, None]
            table.append(rows.ravel())
        return Tile(self._tables.arrays | {"settings": np.concatenate(table)}, switches)

    def take(self, logs: Logs) -> None:
        """Hand each design its part of the tile's output."""
        assembly, tables = self.experiment.assembly, self.__dict__.pop("_tables")
        for (study, _, batch, first), order, offset in zip(
            self.rows, tables.schedules, tables.first_delivery, strict=True
        ):
            own = {event: log.of(first, len(order)) for event, log in logs.items()}
            trials = by_position(own[TRIAL_OVER], batch.cohort.length)
            if diverged := assembly.runaways.find(own, trials, batch.cohort):
                subject = int(batch.cohort.numbers[batch.members][min(diverged)]) + study.skipped
                message = diverged[min(diverged)].explain(assembly.circuit, batch.cohort, subject)
                study.runaways.append((batch.cohort.name, subject, message))
                continue
            trials["delivery"] = np.maximum(trials["delivery"] - offset, -1)
            study.logbook.take(batch.cohort, batch.members, trials, order, assembly.shape.responses)
            if batch.cohort.mazes:
                visits = own[LOCATED]
                paths = np.split(visits.rows["location"], np.cumsum(visits.counts)[:-1])
                study.logbook.take_paths(batch.cohort, batch.members, paths)
            for recording in study.recordings:
                recording.take(own[assembly.samples[recording.probe]], batch.cohort, batch.members)


def by_position(log: Log, length: int) -> Columns:
    """The driver's log as arrays of (seats, positions), with -1 in the trials that a criterion skipped."""
    shape = len(log.counts), length + 1  # each seat's first row is that of the empty trial -1
    if (log.counts == length + 1).all():
        rows = log.rows.reshape(shape)
    else:
        rows = np.full(shape, -1, log.rows.dtype)
        rows["conditioned"] = rows["valued"] = np.nan
        rows[log.seats(), log.rows["position"] + 1] = log.rows
    return {name: rows[name][:, 1:].copy() for name in rows.dtype.names or () if name != "position"}
