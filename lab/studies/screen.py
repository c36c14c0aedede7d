"""`screen`: every lesion site, alone and in pairs, against a sham with the same random draws."""

import itertools
from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from expectancy.analysis.measures.statistics import paired_effects
from expectancy.analysis.results.sweeps import Screen
from expectancy.core.errors import Diverged, InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.engine.runner import Engine
from expectancy.protocols.schema.files import Source, naming
from expectancy.simulation.finding import AnyCircuit
from expectancy.simulation.run import read
from expectancy.studies.jobs import Job
from expectancy.studies.points import Plain, Points, Scores

START = "start"  # the onset of a lesion that holds throughout
Case = tuple[tuple[str, ...], float, str]  # the sites, strength and onset of a lesion


def screen(
    design: Source,
    *,
    sites: Sequence[str] | None = None,
    pairs: bool = True,
    strengths: Sequence[float] | None = None,
    onsets: Sequence[str] | None = None,
    measure: str | None = None,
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
) -> Screen:
    """Silence each site and each pair of sites, and compare every subject with itself on the same random draws.

    Every group gets each lesion, on top of its own.

    Parameters
    ----------
    design : Design, str, path or dict
        A design, a TOML file, a bundled design's name, or a dictionary such as `result.design`.
    sites : list of str, optional
        The sites to silence; by default all of the circuit's.
    pairs : bool
        Also silence every two sites together.
    strengths : list of float, optional
        The shares of a site to silence, from 0 to 1; by default 1.
    onsets : list of str, optional
        The phases from which a lesion holds; by default "start".
    measure : str, optional
        What is scored; by default the first main measure that each phase has.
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
        A folder for the report `screen.html`, `screen.csv` and the figure. A job that was cut short resumes from it.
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
    Screen
        The effect of each lesion in each group and phase.

    Examples
    --------
    >>> import expectancy as ex
    >>> screen = ex.screen("transfer-of-control", sites=["xor", "prospective"], subjects=10)
    >>> ax = screen.plot()
    """
    engine, (loaded, chosen) = Engine(target, jobs, progress), read(design, subjects, seed, circuit)
    with naming(design):
        points = Points(loaded, chosen, measure and [measure], first, last)
    known, phases = points.network.sites, dict.fromkeys(phase for _, phase in points.cells)
    sites, strengths, onsets = list(dict.fromkeys(sites or known)), strengths or [1.0], onsets or [START]
    for what, names, allowed in (("lesion site", sites, known), ("onset", onsets, [START, *phases])):
        for name in names:
            if name not in allowed:
                raise unknown("screen", what, name, allowed)
    if not all(0 <= strength <= 1 for strength in strengths):
        raise InputError(f"screen: strengths run from 0 to 1, but are {list(strengths)}.")
    cuts = [(site,) for site in sites] + (list(itertools.combinations(sites, 2)) if pairs else [])
    cases: list[Case] = [((), 0.0, START), *itertools.product(cuts, strengths, onsets)]
    check_limit("screen", "points in a sweep", len(cases))

    def variant(number: int) -> Plain:
        cut, strength, onset = cases[number]
        lesions = [{"site": site, "strength": strength} | ({"from": onset} if onset in phases else {}) for site in cut]
        groups = {
            name: group | {"lesions": group["lesions"] + lesions}
            for name, group in points.plain["groups"].items()
            if onset not in phases or onset in group["phases"]
        }
        return points.plain | {"groups": points.plain["groups"] | groups}

    with Job(engine, scheduler, out, overwrite, Screen.FILES) as job:
        effects = _effects(points, cases, points.run(job, len(cases), variant, [points.plain], cases))
    result = Screen(effects, points.origin({site: known[site].cuts for site in sites}))
    job.publish(result.write_files)
    return result


def _effects(points: Points, cases: Sequence[Case], results: Iterator[list[Scores]]) -> pd.DataFrame:
    """Each case against the first, which is the sham."""
    shams, phases = [], {phase for _, phase in points.cells}
    for sham in next(results):
        if sham.divergence:
            raise Diverged(f"screen: even without a lesion, {sham.divergence}")
        shams.append(sham.values)
    # Each phase is judged by the first measure that it has, and only once the lesion has begun.
    judged = [
        (k, int(np.argmin(empty))) for k, sham in enumerate(shams) if not (empty := np.isnan(sham).all(axis=0)).all()
    ]

    def begun(cell: int, onset: str) -> bool:
        group, phase = points.cells[cell]
        order = list(points.plain["groups"][group]["phases"])
        return onset not in phases or onset in order[: order.index(phase) + 1]

    comparisons = sum(begun(cell, onset) for _, _, onset in cases[1:] for cell, _ in judged)
    if not comparisons:
        raise InputError(
            "screen: no phase from these onsets on has a score. Choose an earlier onset, or another measure."
        )
    parts, treated = [], list(results)
    for cell, column in judged:
        if not (numbers := [k for k, (_, _, onset) in enumerate(cases[1:]) if begun(cell, onset)]):
            continue
        cuts, strengths, onsets = zip(*(cases[k + 1] for k in numbers), strict=True)
        (group, phase), scores = points.cells[cell], [treated[k][cell] for k in numbers]
        labels = {
            "site": [cut[0] for cut in cuts],
            "second_site": [cut[1] if len(cut) > 1 else "" for cut in cuts],
            "strength": strengths,
            "onset": onsets,
            "group": group,
            "phase": phase,
            "measure": points.scoring.measures[column],
        }
        values = np.array([one.values[:, column] for one in scores])
        effects = paired_effects(values, shams[cell][:, column], comparisons)
        lost = {"diverged": [bool(one.divergence) for one in scores], "divergence": [one.divergence for one in scores]}
        parts.append(pd.DataFrame(labels | effects | lost, index=numbers))
    return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
