"""`phenomena`: every circuit against every design that carries checks."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from expectancy.analysis.io.folders import Destination
from expectancy.analysis.results.grid import FILES, Grid
from expectancy.analysis.results.result import Result
from expectancy.circuits import THEORIES, Circuit
from expectancy.core.description import Description
from expectancy.core.errors import InputError, OutOfScope
from expectancy.engine.runner import Engine
from expectancy.protocols.planning.plan import shape_of
from expectancy.protocols.schema.design import Design, Record
from expectancy.protocols.schema.files import Source, bundled, load_design, naming
from expectancy.simulation.descriptions import description_of
from expectancy.simulation.experiment import Experiment
from expectancy.simulation.finding import find_circuit
from expectancy.simulation.recording import records_for
from expectancy.simulation.run import override
from expectancy.simulation.senses import check_outputs
from expectancy.simulation.study import Study


def phenomena(
    *,
    circuits: Sequence[str | type[Circuit]] | None = None,
    designs: Sequence[Source] | None = None,
    subjects: int | None = None,
    seed: int | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    target: str = "auto",
    progress: bool | None = None,
) -> Grid:
    """Judge each design's checks on each circuit, with the circuit's default parameters.

    By default these are the theories but the spiking one, and all bundled designs with checks. With `out`, that folder
    gets `phenomena.csv` and `phenomena.html`. The other arguments are those of `run`.
    """
    engine = Engine(target, jobs, progress)
    usual = [circuit.name for circuit in THEORIES if circuit.ticks == 1]
    chosen = [
        find_circuit(circuit) for circuit in ([circuits] if isinstance(circuits, str | type) else circuits or usual)
    ]
    library = {name: override(design, subjects, seed) for name, design in _library(designs).items()}
    cells: dict[tuple[str, str], Result | str] = {}
    batches: dict[tuple[Circuit, bool], dict[str, Study]] = {}  # one build for trials, and one for mazes
    for name, design in library.items():
        for circuit in chosen:
            cells[name, circuit.name] = ""
            with naming(name):
                try:
                    study = Study(design.replace(circuit=circuit.name, record=_needed(design)), circuit)
                    batches.setdefault((circuit, bool(design.mazes)), {})[name] = study
                except OutOfScope as error:
                    cells[name, circuit.name] = str(error)
    experiments = {}
    for (circuit, in_mazes), batch in batches.items():
        shape = shape_of([cohort for study in batch.values() for cohort in study.cohorts], circuit.senses)
        for name, study in list(batch.items()):
            if reason := _lacking(study, circuit, description_of(circuit, shape)):
                cells[name, circuit.name] = reason
                del batch[name]
        if batch:
            experiments[circuit, in_mazes] = Experiment(
                [study.design for study in batch.values()], circuit, at_least=shape
            )
    destination, diverged = Destination(out, overwrite, FILES), []
    for key, experiment in experiments.items():
        for name, logbook, result in zip(batches[key], experiment.logbooks, experiment.attempt(engine), strict=True):
            cells[name, key[0].name] = logbook.divergence() or result
            diverged += [(name, key[0].name)] if logbook.divergence() else []
    about = {
        name: {"title": d.title or name, "description": d.description or "", "source": d.source or ""}
        for name, d in library.items()
    }
    grid = Grid(about, cells, diverged)
    destination.publish(grid.write_files)
    return grid


def _library(sources: Sequence[Source] | None) -> dict[str, Design]:
    if not sources:
        return {name: design for name, path in bundled().items() if (design := load_design(path)).checks}
    library: dict[str, Design] = {}
    for source in [sources] if isinstance(sources, str | PathLike | Design) else sources:
        design = load_design(source)
        name = Path(source).stem if isinstance(source, str | PathLike) else design.title or f"design {len(library) + 1}"
        levels: list[Any] = [level for group in design.groups.values() for level in (group, *group.phases.values())]
        if not design.checks or name in library or design.given_parameters or any(level.parameters for level in levels):
            raise InputError(f"{name}: a phenomenon needs `checks` and a name of its own, and sets no parameters.")
        library[name] = design
    return library


def _needed(design: Design) -> list[Record]:
    """The recordings that the checks read."""
    sides = [(check, side) for check in design.checks for side in (check.higher, check.lower)]
    return records_for(design, [side.measure or check.measure for check, side in sides])


def _lacking(study: Study, circuit: Circuit, network: Description) -> str:
    """What the design needs and the circuit has not, or "" if there is nothing."""
    design = study.design
    try:
        check_outputs(study.cohorts, circuit, network.outputs)
    except OutOfScope as error:
        return str(error)
    if sites := {lesion.site for group in design.groups.values() for lesion in group.lesions} - network.sites.keys():
        return f"{circuit.name} has no {min(sites)} to lesion or stimulate."
    measures = {side.measure or check.measure for check in design.checks for side in (check.higher, check.lower)}
    if "value" in measures and "value" not in network.outputs:
        return f"{circuit.name} gives no value."
    if lacking := {name for record in design.record for name in record.variables if not network.variable(name)}:
        return f"{circuit.name} has no {min(lacking)} to record."
    return ""
