"""`list` and `describe`: the bundled designs, a design's resolved table, and a circuit's insides, as text."""

import textwrap
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from expectancy.circuits import CIRCUITS, Circuit
from expectancy.core.errors import InputError, unknown
from expectancy.core.text import Text
from expectancy.protocols.planning.trials import TrialType
from expectancy.protocols.schema.design import MAZE_KEYS
from expectancy.protocols.schema.files import Source, bundled, design_file, load_design
from expectancy.simulation.descriptions import description_of
from expectancy.simulation.finding import AnyCircuit, find_circuit, names_circuit
from expectancy.simulation.run import prepare


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _pairs(values: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in values.items())


def list_designs() -> Text:
    """The bundled designs and circuits."""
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
    """A circuit's parameters, lesion sites, variables and equations; or a design's table, once it is checked in full.

    With `toml`, the text of a design's file instead. With `circuit`, the design is checked against that.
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
    design = study.design
    circuit = textwrap.indent(textwrap.fill(_pairs(design.circuit.model_dump(exclude_none=True)), 100), "  ")
    outcomes = [
        (name, o.kind or name, o.magnitude, o.omission, o.delay) for name, o in design.outcomes.items() if not o.mix
    ]
    mixes = "".join(f"\n  {name}: a mix of {_pairs(o.mix)}" for name, o in design.outcomes.items() if o.mix)
    sections = [
        "\n".join(filter(None, [design.title, design.description and textwrap.fill(design.description, 100)])),
        f"Circuit\n{circuit}",
        f"Seed\n  {design.seed}",
        "Outcomes\n" + _table(["name", "kind", "magnitude", "omission", "delay"], outcomes) + mixes,
    ]
    for cohort in (cohort for cohort in study.cohorts if not cohort.variant):
        rows, notes = (
            [],
            cohort.group.model_dump(
                include={"factors", "parameters", "counterbalance", "drives", "innate"}, exclude_defaults=True
            ),
        )
        for stage in cohort.stages:
            for trial, index in zip(stage.phase.trials, stage.types, strict=True):
                kind = cohort.types[index]
                rows.append(
                    (stage.name, trial.count * stage.phase.sessions, kind.name, ", ".join(kind.offered), _timing(kind))
                )
            shown = {
                "order",
                "sessions",
                "criterion",
                "parameters",
                "devalue",
                "retention",
                "satiation",
                "drives",
                "box",
            }
            shown |= MAZE_KEYS
            notes |= (
                {f"phase {stage.name}": given}
                if (given := stage.phase.model_dump(include=shown, exclude_defaults=True))
                else {}
            )
        for number, lesion in enumerate(cohort.group.lesions, 1):
            notes[f"lesion {number}"] = lesion.model_dump(exclude_none=True, by_alias=True)
        lines = [f"Group {cohort.name}: {cohort.group.subjects} subjects, stream {cohort.group.stream}"]
        lines.append(_table(["phase", "trials", "trial type", "on offer", "steps"], rows))
        lines += [f"  {key}: {_pairs(value) if isinstance(value, dict) else value}" for key, value in notes.items()]
        sections.append("\n".join(lines))
    for key, value in design.model_dump(include={"innate", "drives"}, exclude_defaults=True).items():
        sections.append(f"{key.capitalize()}\n  {_pairs(value)}")
    sections += [f"Check\n  {check.says}" for check in design.checks]
    sections += [f"Record\n  {_pairs(record.model_dump(exclude_none=True))}" for record in design.record]
    return "\n\n".join(filter(None, sections))
