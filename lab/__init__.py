"""Simulates how animals learn what to expect, as Brian2 circuits.

Names are imported on first use, so that `import expectancy` and `expectancy --help` are quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "running": ["run", "network"],
    "replicating": ["replicate"],
    "surveying": ["phenomena"],
    "circuits.base": ["Circuit", "Parameters"],
    "core.ports": ["Senses"],
    "sweeping": ["sweep"],
    "screening": ["screen"],
    "powering": ["power"],
    "fitting": ["fit"],
    "recovering": ["recover", "fit_curves"],
    "describing": ["describe", "list_designs"],
    "core.errors": ["ExpectancyError", "InputError", "OutOfScope", "EngineError"],
    "protocols.design": [
        "Design",
        "Group",
        "Phase",
        "Trial",
        "Outcome",
        "Cue",
        "Criterion",
        "Lesion",
        "Record",
        "Spread",
    ],
    "protocols.mazes": ["Maze"],
    "protocols.innate": ["Innate"],
    "protocols.checks": ["Check"],
    "protocols.files": ["load_design"],
    "analysis.result": ["Result"],
    "analysis.replication": ["Replication"],
    "analysis.loading": ["load"],
    "analysis.measures": ["scores", "learning_curve", "trials_to_criterion", "first_trial", "savings", "routes"],
    "analysis.statistics": ["summarise", "contrast", "interaction"],
    "analysis.maze_plots": ["plot_maze", "animate_trial"],
    "analysis.link_graph": ["links", "plot_links"],
    "analysis.spikes": ["spikes", "plot_raster", "plot_psth", "to_neo"],
    "analysis.plots": ["plot_curves", "plot_trace", "plot_routes", "plot_effects", "plot_check"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
