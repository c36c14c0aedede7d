"""`list` and `describe`: the bundled designs, a design's resolved table, and a circuit's insides, as text."""

import textwrap
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from expectancy.circuits import CIRCUITS, Circuit
from expectancy.core.errors import InputError, unknown
from expectancy.core.text import Text
from expectancy.protocols.planning.cohort import Cohort
from expectancy.protocols.planning.trials import TrialType
from expectancy.protocols.schema import synopsis
from expectancy.protocols.schema.files import Source, bundled, design_file, load_design
from expectancy.simulation.descriptions import description_of
from expectancy.simulation.finding import AnyCircuit, find_circuit, names_circuit
from expectancy.simulation.run import prepare


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def list_designs() -> Text:
    """List the bundled designs and circuits.

    Returns
    -------
    str
        Two tables.

    Examples
    --------
    >>> "blocking" in ex.list_designs()
    True
    """
    loaded = {name: load_design(path) for name, path in bundled().items()}
    rows = sorted(
        ((name, design.circuit.name, design.title) for name, design in loaded.items()), key=lambda row: row[1]
    )
    designs = _table(["name", "circuit", "title"], rows)
    circuits = _table(["name", "what"], [(name, circuit.__doc__) for name, circuit in CIRCUITS.items()])
    presets = ", ".join(preset.name for circuit in CIRCUITS.values() for preset in circuit.presets.values())
    hint = "To start from a design: expectancy describe NAME --toml > mine.toml"
    return Text(f"Designs\n{designs}\n\nCircuits\n{circuits}\n  Presets: {presets}\n\n{hint}")


def describe(what: Source | type[Circuit], *, toml: bool = False, circuit: AnyCircuit = None) -> Text:
    """Describe a circuit, or a design once it is checked in full.

    Parameters
    ----------
    what : str, path, dict, Design or Circuit class
        A circuit or a design, or the name or file of one.
    toml : bool
        Give the text of the design's file, to start one of your own from.
    circuit : str or Circuit class, optional
        Check the design against this circuit, in place of its own.

    Returns
    -------
    str
        A circuit's parameters, lesion sites, variables and equations; or what each group of a design will meet.

    Examples
    --------
    >>> "learning_rate" in ex.describe("rescorla-wagner")
    True
    >>> text = ex.describe("blocking", toml=True)
    """
    if circuit and (toml or names_circuit(what)):
        raise InputError("describe: `circuit` goes only with a design's table.")
    if (
        isinstance(what, str)
        and what.partition(":")[0] not in (names := [*CIRCUITS, *bundled()])
        and not Path(what).suffix
        and not Path(what).exists()
    ):
        raise unknown("describe", "circuit, file or bundled design", what, names)
    if toml:
        if not isinstance(what, str | PathLike) or names_circuit(what):
            raise InputError("describe: only a design file or a bundled design has TOML.")
        load_design(what)
        return Text(design_file(what).read_text("utf-8-sig").rstrip())
    if names_circuit(what):
        return Text(_circuit(find_circuit(what)))  # type: ignore[arg-type]
    return Text(_design(what, circuit))  # type: ignore[arg-type]


def _circuit(circuit: Circuit) -> str:
    net, fields = description_of(circuit), circuit.parameters.model_fields
    parameters = [
        (
            name,
            f"{field.default:g} {circuit.parameters.unit(name) or ''}",
            "{:g} to {:g}".format(*circuit.parameters.bounds(name)),
            field.description,
        )
        for name, field in fields.items()
    ]
    sites = [(name, site.kind, ", ".join(site.effects), site.cuts) for name, site in net.sites.items()]
    variables = [(name, ", ".join(net.layouts[v.part].dims), v.moment, v.meaning) for name, v in net.variables.items()]
    equations = [f"  {heading}\n{textwrap.indent(code, '    ')}" for heading, code in net.equations]
    return "\n\n".join(
        [
            f"{circuit.name}: {circuit.__doc__}",
            "Parameters\n" + _table(["name", "default", "range", "meaning"], parameters),
            "Lesion sites\n" + _table(["site", "kind", "effects", "cuts"], sites),
            "Recordable variables\n" + _table(["name", "per", "read per trial at", "meaning"], variables),
            "Equations, in their order within a tick, for two stimuli and two responses\n" + "\n".join(equations),
        ]
    )


def _timing(kind: TrialType) -> str:
    if kind.maze:
        start, places = kind.maze.layouts[0][1].start, len(kind.maze.layouts[0][1].doors)
        return f"a maze of {places} places, from {start}, for up to {kind.maze.limit}"
    spans = []
    for name, trace in kind.intensities:
        on = [step for step, level in enumerate(trace, 1) if level]
        spans.append(
            f"{name} {on[0]}-{on[-1]}" + (f" at {max(trace):g}" if max(trace) != 1 else "") if on else f"{name} off"
        )
    return f"{', '.join(spans)}; response {kind.response_step}; outcome {kind.outcome_step}; of {kind.steps}"


def _design(source: Source, chosen: AnyCircuit) -> str:
    (study,) = prepare(source, circuit=chosen).studies
    design, plain = study.design, study.design.plain()
    circuit = textwrap.indent(textwrap.fill(synopsis.settings(plain["circuit"]), 100), "  ")
    outcomes = [
        (name, o.kind or name, o.magnitude, o.omission, o.delay) for name, o in design.outcomes.items() if not o.mix
    ]
    mixes = "".join(f"\n  {name}: a mix of {synopsis.settings(o.mix)}" for name, o in design.outcomes.items() if o.mix)
    sections = [
        "\n".join(filter(None, [design.title, design.description and textwrap.fill(design.description, 100)])),
        f"Circuit\n{circuit}",
        f"Seed\n  {design.seed}",
        "Outcomes\n" + _table(["name", "kind", "magnitude", "omission", "delay"], outcomes) + mixes,
    ]
    sections += [_group(cohort, plain["groups"][cohort.name]) for cohort in study.cohorts if not cohort.variant]
    sections += [
        f"{key.capitalize()}\n  {synopsis.settings(plain[key])}" for key in ("innate", "drives") if plain.get(key)
    ]
    sections += [f"Check\n  {check.says}" for check in design.checks]
    sections += [f"Record\n  {synopsis.settings(record)}" for record in plain["record"]]
    return "\n\n".join(filter(None, sections))


def _group(cohort: Cohort, plain: dict[str, Any]) -> str:
    rows = []
    for stage in cohort.stages:
        for trial, index in zip(stage.phase.trials, stage.types, strict=True):
            kind, count = cohort.types[index], trial.count * stage.phase.sessions
            rows.append((stage.name, count, kind.name, ", ".join(kind.offered), _timing(kind)))
    notes = {"factors": synopsis.settings(plain["factors"])}
    notes |= {f"phase {name}": synopsis.phase_settings(phase) for name, phase in plain["phases"].items()}
    notes["treatment"] = "; ".join(filter(None, synopsis.treatment(plain)))
    heading = f"Group {cohort.name}: {cohort.group.subjects} subjects, stream {cohort.group.stream}"
    table = _table(["phase", "trials", "trial type", "on offer", "steps"], rows)
    return "\n".join([heading, table, *(f"  {key}: {text}" for key, text in notes.items() if text)])
