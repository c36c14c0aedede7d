"""`sweep`: one design over many values of its parameters, outcomes, delay or lesion strengths."""

import copy
import math
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from expectancy.analysis.measures.statistics import is_proportion, mean_interval
from expectancy.analysis.results.sweeps import Sweep
from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.engine.runner import Engine
from expectancy.protocols.schema.files import Source, naming
from expectancy.simulation.finding import AnyCircuit
from expectancy.simulation.run import read
from expectancy.studies.jobs import Job
from expectancy.studies.points import Plain, Points

Values = str | Sequence[float]
OUTCOME_KEYS = ("magnitude", "omission", "delay")
FORMS = "LOW:HIGH:COUNT for a grid, A,B,C for a list, or LOW:HIGH with a number of Sobol samples"


def sweep(
    design: Source,
    vary: Mapping[str, Values] | Sequence[str],
    *,
    sobol: int | None = None,
    measures: Sequence[str] | None = None,
    first: int | None = None,
    last: int | None = None,
    subjects: int | None = None,
    seed: int | None = None,
    circuit: AnyCircuit = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    target: str = "auto",
    progress: bool | None = None,
) -> Sweep:
    """Run a design at many values of its settings. Every point meets the same random draws.

    Parameters
    ----------
    design : Design, str, path or dict
        A design, a TOML file, a bundled design's name, or a dictionary such as `result.design`.
    vary : dict, or list of str
        The values for each name: a list, "LOW:HIGH:COUNT" or "A,B,C"; or texts such as "zeta=0:10:5". A name is a
        parameter of the circuit, `OUTCOME.magnitude`, `OUTCOME.omission`, `OUTCOME.delay`, `retention` or
        `SITE.strength`. Several names make a grid.
    sobol : int, optional
        Draw so many Sobol samples in place of a grid. Each name then has a range, "LOW:HIGH".
    measures : list of str, optional
        What is scored; by default the design's main measures.
    first : int, optional
        Score only the first so many trials of each phase that have the measure.
    last : int, optional
        Score only the last so many. Give `first` or `last`, not both.
    subjects : int, optional
        Subjects in every group, in place of the design's number.
    seed : int, optional
        The random seed, in place of the design's.
    circuit : str or Circuit subclass, optional
        The circuit, in place of the design's: a name, a class, or `FILE.py:Class`.
    out : str or path, optional
        A folder for the report `sweep.html`, `sweep.csv` and the figure. A job that was cut short resumes from it.
    overwrite : bool
        Replace files that are in the way. Without it, they are an error.
    jobs : int, optional
        Processes to use; by default one per core. It never changes the result.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address, or a client, on which to run the pieces.
    target : {"auto", "cpp", "numpy"}
        How to run the network. `auto` is `cpp` if there is a compiler.
    progress : bool, optional
        Force the progress bar on or off.

    Returns
    -------
    Sweep
        Each group's mean in each phase, at each point.

    Examples
    --------
    >>> import expectancy as ex
    >>> swept = ex.sweep("savings", {"beta_magnitude": [0.05, 0.1, 0.2]}, subjects=2)
    >>> swept.table["point"].nunique()
    3
    """
    engine, (loaded, chosen) = Engine(target, jobs, progress), read(design, subjects, seed, circuit)
    with naming(design):
        points = Points(loaded, chosen, measures, first, last, follow_checks=True)
    axes = _axes(vary)
    values = _sample(axes, sobol, loaded.seed)
    variant = variants(points, list(axes))
    extremes = [variant(values[pick(column)]) for column in values.T for pick in (np.argmin, np.argmax)]
    rows, divergences = [], []
    with Job(engine, scheduler, out, overwrite, Sweep.FILES) as job:
        identity = [list(axes), values.tolist()]
        for scores in points.run(job, len(values), lambda k: variant(values[k]), extremes, identity):
            rows.append(np.array([_summary(cell_scores.values, points.scoring.measures) for cell_scores in scores]))
            divergences += [cell_scores.divergence for cell_scores in scores]
    columns = [f"{measure}{end}" for measure in points.scoring.measures for end in ("", "_low", "_high")]
    cells = pd.DataFrame(points.cells * len(values), columns=["group", "phase"])
    table = pd.DataFrame(np.repeat(values, len(points.cells), axis=0), columns=list(axes)).join(cells)
    table.insert(0, "point", np.repeat(np.arange(1, len(values) + 1), len(points.cells)))
    table = table.assign(n=table["group"].map(points.sizes)).join(pd.DataFrame(np.concatenate(rows), columns=columns))
    table = table.assign(diverged=[bool(message) for message in divergences], divergence=divergences)
    meanings = {name: field.description or "" for name, field in chosen.parameters.model_fields.items()}
    result = Sweep(table, list(axes), list(points.scoring.measures), sobol is None, points.origin(meanings))
    job.publish(result.write_files)
    return result


def _summary(scores: NDArray[np.float64], measures: Sequence[str]) -> list[float]:
    each = [mean_interval(scores[:, [k]], is_proportion(measure)) for k, measure in enumerate(measures)]
    return [interval[end][0] for interval in each for end in ("mean", "low", "high")]


def _axes(vary: Mapping[str, Values] | Sequence[str]) -> dict[str, NDArray[np.float64]]:
    texts = [vary] if isinstance(vary, str) else vary
    pairs = list(vary.items()) if isinstance(vary, Mapping) else [text.rpartition("=")[::2] for text in texts]
    axes = {}
    for name, given in pairs:
        if grid := re.fullmatch(r"([^:]+):([^:]+):\s*(\d+)\s*", str(given)):
            check_limit(f"vary {name}", "points in a sweep", int(grid[3]))
        try:
            if grid:
                values = np.linspace(float(grid[1]), float(grid[2]), int(grid[3])).round(12)
            else:
                values = np.array(re.split("[:,]", given) if isinstance(given, str) else given, float).reshape(-1)
        except TypeError, ValueError:
            values = np.array([])
        mixed = isinstance(given, str) and ":" in given and ("," in given or (not grid and len(values) != 2))
        if grid and len(values) == 1 and float(grid[1]) != float(grid[2]):
            raise InputError(f"vary {name}: a grid of one point cannot hold both ends of {given!r}.")
        if mixed or not name or not len(values) or not np.isfinite(values).all():
            raise InputError(f"vary {name}: cannot read {given!r}. Write NAME={FORMS}.")
        if name.strip() in axes:
            raise InputError(f"vary {name}: it is named twice.")
        axes[name.strip()] = np.array(list(dict.fromkeys(values.tolist())))
    if not axes:
        raise InputError(f"vary: name something to vary, as NAME={FORMS}.")
    return axes


def _sample(axes: Mapping[str, NDArray[np.float64]], sobol: int | None, seed: int) -> NDArray[np.float64]:
    """The points, as (points, names)."""
    check_limit("vary", "points in a sweep", sobol or math.prod(map(len, axes.values())))
    if sobol is None:
        return np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1).reshape(-1, len(axes))
    if sobol < 1 or any(len(ends) != 2 for ends in axes.values()):
        raise InputError("sobol: it needs at least 1 sample, and LOW:HIGH for each name.")
    from scipy.stats import qmc

    with warnings.catch_warnings(action="ignore"):  # a power of 2 is best, but not needed
        unit = qmc.Sobol(len(axes), seed=seed).random(sobol)
    low, high = np.transpose(list(axes.values()))
    values = low + unit * (high - low)
    return np.where([name.endswith(".delay") for name in axes], values.round(), values)


def variants(points: Points, names: Sequence[str]) -> Callable[[Sequence[float]], Plain]:
    """A function from a value for each of `names` to the design that has them."""
    plain, circuit = copy.deepcopy(points.plain), points.circuit
    paid = {delivery.outcome for cohort in points.cohorts for delivery in cohort.deliveries}
    groups = list(plain["groups"].values())
    inner = [
        level for group in groups for phase in group["phases"].values() for level in (group, phase, *phase["trials"])
    ]
    places: dict[str, list[tuple[dict[str, Any], str]]] = {
        name: [(plain["circuit"], name)] for name in circuit.parameters.model_fields
    }
    places["retention"] = [(plain, "retention")]
    for name, outcome in plain["outcomes"].items():
        places |= {f"{name}.{key}": [(outcome, key)] for key in OUTCOME_KEYS if "mix" not in outcome}
    for lesion in (lesion for group in groups for lesion in group["lesions"]):
        places.setdefault(f"{lesion['site']}.strength", []).append((lesion, "strength"))
    for name in names:
        if name not in places:
            raise unknown("vary", "name", name, places)
        if any(name in level.get("parameters", ()) or (name == "retention" and name in level) for level in inner):
            raise InputError(f"vary {name}: a group, phase or trial sets its own, which the sweep would not reach.")
        outcome, _, key = name.rpartition(".")
        if key in OUTCOME_KEYS and outcome not in paid:
            raise InputError(f"vary {name}: it would have no effect: no trial pays {outcome!r}.")
    if not circuit.senses.kinds:  # outcomes may well coincide at some point, and the design itself has been checked
        for outcome in plain["outcomes"].values():
            outcome |= {} if "mix" in outcome else {"kind": "any"}

    def variant(values: Any) -> Plain:
        for name, value in zip(names, values, strict=True):
            for table, key in places[name]:
                table[key] = float(value)
        return copy.deepcopy(plain)

    return variant
