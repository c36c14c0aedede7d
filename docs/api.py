"""Writes api.md from the signatures and docstrings of the public names: python docs/api.py"""

import inspect
from pathlib import Path

from pydantic import BaseModel

import expectancy as ex

SECTIONS = {
    "Running": "run replicate phenomena sweep screen power network",
    "Fitting": "fit fit_lesion compare recover fit_curves Likelihood",
    "Designs": "load_design describe list_designs Design Group Phase Trial Outcome Cue Criterion Lesion Record Spread "
    "Maze Innate Check",
    "Results": "load Result Replication Sweep Screen Fit LesionFit Grid",
    "Measures": "scores learning_curve first_trial trials_to_criterion savings routes links spikes to_neo",
    "Statistics": "summarise contrast interaction",
    "Figures": "explore diagram plot_curves plot_routes plot_trace plot_effects plot_check plot_power plot_maze "
    "animate_trial plot_links plot_raster plot_psth save_figure",
    "Circuits": "Circuit TrialLevel Parameters Senses",
    "Errors": "ExpectancyError InputError OutOfScope EngineError Diverged",
}
INTERNAL = {"write_files", "labels", "cells", "rows", "columns", "codes", "phases_of", "scale", "label", "needed"}
INTERNAL |= {"unit_factor", "objective", "fingerprint", "identity"}
HEAD = """# API reference

All names are those of `import expectancy as ex`. `docs/api.py` writes this page from the docstrings. Wherever a design
is asked for, give a `Design`, a TOML file, a bundled design's name, or a dictionary."""


def call(name, function):
    """A signature without its types."""
    signature = inspect.signature(function)
    plain = [own.replace(annotation=own.empty) for key, own in signature.parameters.items() if key != "self"]
    return f"`{name}{signature.replace(parameters=plain, return_annotation=signature.empty)}`"


def entry(name):
    thing = getattr(ex, name)
    if not inspect.isclass(thing):
        return [f"### {name}", call(name, thing), inspect.getdoc(thing)]
    parts, members = [f"### {name}", inspect.getdoc(thing)], []
    if issubclass(thing, BaseModel) and thing.model_fields:
        parts.append(f"Keys: {', '.join(f'`{key}`' for key in thing.model_fields)}.")
    ours = [base for base in reversed(thing.__mro__) if base.__module__.startswith("expectancy")]
    for key in dict.fromkeys(key for base in ours for key in vars(base) if key[0] != "_" and key not in INTERNAL):
        member = getattr(thing, key, None)
        if (inspect.isroutine(member) and not callable(member)) or isinstance(member, property):
            members.append((f"`{key}`", member))
        elif inspect.isroutine(member):
            members.append((call(key, member), member))
    lines = [f"- {label}: {' '.join(inspect.getdoc(member).split())}" for label, member in members]
    return parts + ["\n".join(lines)] * bool(lines)


def page():
    assert sorted(" ".join(SECTIONS.values()).split()) == sorted(ex.__all__), "each public name needs a section"
    parts = [HEAD]
    for title, names in SECTIONS.items():
        parts += [f"## {title}", *(part for name in names.split() for part in entry(name))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
