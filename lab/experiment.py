"""Checked designs, cut into tiles for the engine, and their results put together again."""

import functools
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expectancy import __version__
from expectancy.analysis.result import Result
from expectancy.assembly import assemble
from expectancy.circuits import Circuit
from expectancy.core.ports import Shape
from expectancy.engine.runner import Engine
from expectancy.engine.tile import Columns, Tile
from expectancy.layout import Layout
from expectancy.logbook import Logbook
from expectancy.protocols import apparatus, driver
from expectancy.protocols.design import CircuitChoice, Design
from expectancy.protocols.plan import plan, shape_of
from expectancy.protocols.tables import Batch, Tables
from expectancy.recording import Recording, recordings
from expectancy.sensing import check_senses
from expectancy.settings import Settings, check_parameters


@functools.cache
def _provenance() -> dict[str, Any]:
    versions = {"expectancy": __version__, "python": platform.python_version()}
    return {
        "versions": versions | {name: version(name) for name in ("brian2", "numpy")},
        "platform": platform.platform(),
    }


class Study:
    """One design within an experiment."""

    def __init__(self, design: Design, circuit: Circuit, skipped: int = 0) -> None:
        check_parameters(design, circuit)
        given = dict(circuit.parameters()) | (design.circuit.model_extra or {})  # defaults too, for an exact rerun
        self.design = design.resolved().model_copy(update={"circuit": CircuitChoice(name=circuit.name, **given)})
        self.cohorts = plan(self.design, skipped)
        check_senses(self.design, self.cohorts, circuit)
        self.layout = Layout(self.design, self.cohorts)
        self.recordings: list[Recording] = []
        self.settings: list[Settings] = []
        self.logbook: Logbook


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
        self.assembly = assemble(circuit, shape)
        for study in self.studies:
            study.recordings = recordings(study.design, study.layout, self.assembly)
        if probes := {recording.probe for study in self.studies for recording in study.recordings}:
            self.assembly = assemble(circuit, shape, sorted(probes, key=repr))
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

    def run(self, engine: Engine) -> list[Result]:
        """Simulate, and return a result for each design."""
        for study in self.studies:
            study.logbook = Logbook(study.layout, study.cohorts, self.assembly.circuit)
            for recording in study.recordings:
                recording.allocate()
        longest = max(cohort.length for study in self.studies for cohort in study.cohorts)
        size = engine.tile_size(self.assembly.spec, self.subjects, longest, self.assembly.tile)
        engine.run(self.assembly.spec, size, list(self.tiles(size)))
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
        defaults = assembly.net.defaults
        self._tables = Tables([batch for _, _, batch, _ in self.rows], assembly.net.shape, self.size, len(defaults))
        table = [np.array(defaults, float)]
        for study, settings, batch, _ in self.rows:
            rows = settings.rows(batch.members)
            for recording in study.recordings:
                watched, spans = recording.watches(batch.cohort, batch.members), recording.spans(batch.timeline.epochs)
                for column, ends in zip(assembly.watch[recording.probe], np.transpose(spans), strict=True):
                    rows[watched, :, :, column] = ends[:, None]
            table.append(rows.ravel())
        switches = {switch for _, settings, _, _ in self.rows for switch in settings.switches}
        return Tile(self._tables.arrays | {"settings": np.concatenate(table)}, switches)

    def take(self, outputs: dict[tuple[str, str], Columns]) -> None:
        """Hand each design its part of the tile's output."""
        assembly, tables = self.experiment.assembly, self.__dict__.pop("_tables")
        events = {name: values[self.size :] for name, values in outputs[driver.TRIAL_OVER].items()}  # less trial -1
        longest = max(batch.cohort.length for _, _, batch, _ in self.rows)
        cells = events.pop("i").astype(np.intp) * longest + events.pop("position")
        log = {}
        for name, values in events.items():
            log[name] = np.full((self.taken, longest), np.nan if values.dtype.kind == "f" else -1, values.dtype)
            log[name].reshape(-1)[cells] = values
        paths = _by_seat(outputs[apparatus.LOCATED], self.taken) if apparatus.LOCATED in outputs else []
        for (study, _, batch, first), order, offset in zip(
            self.rows, tables.schedules, tables.first_delivery, strict=True
        ):
            own = {name: values[first : first + len(order), : batch.cohort.length] for name, values in log.items()}
            own["delivery"] = np.maximum(own["delivery"] - offset, -1)
            study.logbook.take(batch.cohort, batch.members, own, order, assembly.net.shape.responses)
            if batch.cohort.mazes:
                study.logbook.take_paths(batch.cohort, batch.members, paths[first : first + len(order)])
            for recording in study.recordings:
                recording.take(
                    outputs[assembly.samples[recording.probe]], self.size, first, batch.cohort, batch.members
                )


def _by_seat(visits: Columns, seats: int) -> list[NDArray[np.int32]]:
    """Each seat's places, in the order of its steps."""
    counts = np.bincount(visits["i"], minlength=seats)
    return np.split(visits["location"][np.argsort(visits["i"], kind="stable")], np.cumsum(counts)[:-1])
