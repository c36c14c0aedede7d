"""`phenomena`: every circuit against every design that carries checks."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from expectancy.analysis.folders import Destination
from expectancy.analysis.grid import FILES, Grid
from expectancy.analysis.result import Result
from expectancy.assembly import assemble, find_circuit
from expectancy.circuits import CIRCUITS, Circuit
from expectancy.core.errors import InputError, OutOfScope
from expectancy.core.ports import Shape
from expectancy.engine.runner import Engine
from expectancy.experiment import Experiment, Study
from expectancy.protocols.design import Design, Record
from expectancy.protocols.files import Source, bundled, load_design, naming
from expectancy.recording import records_for
from expectancy.running import override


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

    By default these are all circuits but the spiking one, and all bundled designs with checks. With `out`, that folder
    gets `phenomena.csv` and `phenomena.html`. The other arguments are those of `run`.
    """
    engine = Engine(target, jobs, progress)
    usual = [name for name, circuit in CIRCUITS.items() if circuit.ticks == 1]
    chosen = [
        find_circuit(circuit) for circuit in ([circuits] if isinstance(circuits, str | type) else circuits or usual)
    ]
    library = {name: override(design, subjects, seed) for name, design in _library(designs).items()}
    cells: dict[tuple[str, str], Result | str] = {}
    batches: dict[tuple[Circuit, bool], dict[str, Design]] = {}  # one build for trials, and one for mazes
    for name, design in library.items():
        for circuit in chosen:
            own = design.replace(circuit=circuit.name, record=_needed(design))
            with naming(name):
                cells[name, circuit.name] = _out_of_scope(own, circuit)
            if not cells[name, circuit.name]:
                batches.setdefault((circuit, bool(design.mazes)), {})[name] = own
    experiments = {key: Experiment(list(batch.values()), key[0]) for key, batch in batches.items()}
    destination, diverged = Destination(out, overwrite, FILES), []
    for key, experiment in experiments.items():
        for name, study, result in zip(batches[key], experiment.studies, experiment.attempt(engine), strict=True):
            cells[name, key[0].name] = study.divergence() or result
            diverged += [(name, key[0].name)] if study.divergence() else []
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


def _out_of_scope(design: Design, circuit: Circuit) -> str:
    """Why the circuit cannot sense or act in the design, or "" if it can."""
    try:
        study = Study(design, circuit)
    except OutOfScope as error:
        return str(error)
    assembly = assemble(circuit, Shape())
    sites = {
        lesion.site for group in study.design.groups.values() for lesion in group.lesions
    } - assembly.net.sites.keys()
    if sites:
        return f"{circuit.name} has no {min(sites)} to lesion or stimulate."
    measures = {side.measure or check.measure for check in design.checks for side in (check.higher, check.lower)}
    if "value" in measures and "value" not in assembly.recordable:
        return f"{circuit.name} gives no value."
    if lacking := {name for record in design.record for name in record.variables} - assembly.recordable.keys():
        return f"{circuit.name} has no {min(lacking)} to record."
    return ""
