"""The explorer's finding as a design file, and as a Python script that draws its figure."""

import pprint
from typing import Any

import tomli_w

from expectancy.circuits import Circuit
from expectancy.protocols.schema import notation
from expectancy.protocols.schema.design import Design, Trial
from expectancy.views.sham_study import LESIONED, SHAM


def as_written(design: Design) -> dict[str, Any]:
    """A design as a person would write it: without defaults, and with trials on one line where that says it all."""
    fields = design.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    fields["circuit"] = {"name": design.circuit.name} | fields.get("circuit", {})
    for name, group in design.groups.items():
        for key, phase in group.phases.items():
            written = fields["groups"][name]["phases"][key]
            if phase.maze:
                written["trials"] = phase.trials[0].count
            else:
                written["trials"] = list(map(_trial, phase.trials, written["trials"], strict=True))
    return fields


def _trial(trial: Trial, fields: dict[str, Any]) -> str | dict[str, Any]:
    if trial.reward_trace:
        return fields
    kind = notation.write(trial.sequence or [trial.stimuli], trial.rewards, trial.outcome, trial.forced)
    line = f"{trial.count}{'#' if trial.probe else ''} {kind}"
    return line if Trial(line) == trial else fields


def as_toml(design: Design, circuit: Circuit) -> str:
    """The text of its design file."""
    option = f" --circuit FILE.py:{circuit.user_class}" if circuit.user_class else ""
    return f"# To run it: expectancy run lesion.toml{option}\n{tomli_w.dumps(as_written(design))}"


def as_python(design: Design, circuit: Circuit, measure: str, by: str | None) -> str:
    """A script that runs it, and gives the statistics and the curves."""
    fields = pprint.pformat(as_written(design), width=110, sort_dicts=False)
    option = f", circuit={circuit.user_class})  # define or import this class first" if circuit.user_class else ")"
    selection = f"{measure!r}, by={by!r}" if by else repr(measure)
    return (
        f"import expectancy as ex\n\ndesign = {fields}\n"
        f"result = ex.run(design{option}\n"
        f"print(ex.contrast(ex.scores(result, {selection}), {LESIONED!r}, {SHAM!r}))\n"
        f"ex.plot_curves(result, {selection})\n"
    )
