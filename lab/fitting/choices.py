"""`fit`: subjects' parameters, by the likelihood of their own choices."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from expectancy import __version__
from expectancy.analysis.io.choices import Codes, Columns, group_names
from expectancy.analysis.io.lab_files import Table
from expectancy.analysis.measures.groups import from_draws, from_estimates
from expectancy.analysis.results.fits import Fit
from expectancy.core.errors import InputError
from expectancy.core.guardian import GUARDIAN
from expectancy.engine.runner import Engine
from expectancy.fitting.likelihood import Likelihood
from expectancy.fitting.objective import Objective
from expectancy.fitting.parameters import Fixed, Free
from expectancy.fitting.pooling import evidence_alone, pool, share_moments
from expectancy.fitting.predictions import predictions
from expectancy.fitting.regressors import probes_for, regressors
from expectancy.fitting.replay import Floats, Numbers
from expectancy.fitting.search import Optima, search
from expectancy.simulation.finding import AnyCircuit
from expectancy.studies.jobs import Arrays, Job

PIECE, WORTHWHILE = 50_000, 2_000  # trials in one piece of a job, at most; and the fewest that pay for a second core


def fit(
    data: Table,
    circuit: AnyCircuit = "rescorla-wagner",
    *,
    columns: Columns = None,
    missing: Codes = None,
    offered: str | Sequence[str] | None = None,
    no_go: str | float | None = None,
    reward_scale: float | None = None,
    free: Free = None,
    fixed: Fixed = None,
    hierarchical: bool = False,
    held_out: bool = True,
    record: Sequence[str] | None = None,
    seed: int = 1,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    target: str = "auto",
    progress: bool | None = None,
) -> Fit:
    """Find each subject's parameters, by the likelihood of its own choices.

    Parameters
    ----------
    data : DataFrame, str, path or list
        A table with a row per trial, a CSV, TSV or xlsx file, several files, or a pattern such as `rat*.csv`.
    circuit : str or Circuit class
        The model to fit.
    columns : dict or str, optional
        Your own headers, as in `{"subject": "Rat", "reward": "pay"}`.
    missing : str, number or list, optional
        Responses that stand for a missed trial.
    offered : str or list of str, optional
        The responses that were on offer in every trial.
    no_go : str or number, optional
        The response that stands for withholding.
    reward_scale : float, optional
        The reward that the circuit senses as 1; by default the largest.
    free : list or dict, optional
        Parameters or `SITE.strength` to fit beside the circuit's usual ones; or a dictionary of bounds in their place.
    fixed : dict, optional
        Parameters to hold at a value.
    hierarchical : bool
        Pool each group's subjects under a distribution of parameters.
    held_out : bool
        Also fit half of the trials, and score that fit on the rest.
    record : list of str, optional
        Variables of the circuit to add to the fit's `trials`, as regressors.
    seed : int
        The seed of the search, and of the circuit's own noise.
    out : str or path, optional
        A folder for the tables and the report. An interrupted fit resumes from it.
    overwrite : bool
        Whether files that are already in `out` may be replaced.
    jobs : int, optional
        How many cores to use; by default all.
    scheduler : str, or Dask client or cluster, optional
        Run on this Dask cluster, or on the one at this address.
    target : {"auto", "cpp", "numpy"}
        How the network runs. "auto" compiles it if there is a C++ compiler.
    progress : bool, optional
        Whether to show a progress bar; by default in terminals and notebooks.

    Returns
    -------
    Fit
        Its `table` has a row per subject, and its `trials` the regressors.

    Examples
    --------
    >>> outcomes = {"good": {"omission": 0.2}, "poor": {"omission": 0.8}}
    >>> groups = {"sham": {"phases": {"bandit": "60 tone:left>good, right>poor"}}}
    >>> design = ex.Design(subjects=3, circuit="rescorla-wagner", outcomes=outcomes, groups=groups)
    >>> fit = ex.fit(ex.run(design).trials, "rescorla-wagner")
    >>> len(fit.table["learning_rate"])
    3
    """
    job = Job(Engine(target, jobs, progress), scheduler, out, overwrite, Fit.FILES)
    reading: dict[str, Any] = {"columns": columns, "missing": missing, "offered": offered, "no_go": no_go}
    likelihood = Likelihood(
        data, circuit, **reading, reward_scale=reward_scale, one_scale=hierarchical, seed=seed, jobs=jobs, target=target
    )
    objective, record = likelihood.objective(free, fixed), [record] if isinstance(record, str) else list(record or ())
    probes_for(likelihood, record)  # checks them
    groups = group_names(likelihood.subjects)
    members = _whole_groups(groups) if hierarchical else _some_at_a_time(likelihood.replay.lengths, job)
    person, rest = (likelihood.units.trials[name].to_numpy() for name in ("person", "held_out"))
    whole = [np.isin(person, people) for people in members]
    parts = whole + [trials & ~rest for trials in whole if held_out]
    engine = Engine(target, 1 if scheduler else max(1, job.engine.jobs // len(parts)), progress=False)
    pieces = ((replace(objective.only(trials), engine=engine), seed) for trials in parts)
    with job:
        identity = [likelihood.identity(objective), hierarchical, [len(people) for people in members]]
        done = list(job.run(_pooled if hierarchical else _alone, pieces, len(parts), identity))

    def by_subject(name: str, first: int = 0) -> Any:
        found = done[first : first + len(members)]
        return np.concatenate([arrays[name] for arrays in found])[np.argsort(np.concatenate(members))]

    table = _table(likelihood, objective, {name: by_subject(name) for name in done[0] if not name.startswith("group_")})
    if held_out:
        _add_held_out(table, likelihood, objective, by_subject("place", first=len(members)))
    sound = ~table["diverged"].to_numpy()
    table.loc[~sound, table.select_dtypes(float).columns] = np.nan
    if hierarchical:
        group_tables = from_draws(_group_draws(likelihood, objective, groups, done), groups.value_counts().to_dict())
        evidence: Any = table[["log_evidence"]]
    else:
        group_tables = from_estimates(table.loc[sound, objective.names], groups[sound])
        optima = Optima(*map(by_subject, ("place", "nll", "gradient", "information", "converged")))
        evidence = partial(_evidence, objective, optima, seed)
    values = objective.values(objective.people, by_subject("place")[None])
    tables = {"table": table, "groups": group_tables[0], "differences": group_tables[1], "evidence": evidence}
    tables["trials"] = partial(regressors, likelihood, values, record, sound)
    tables["predictions"] = partial(predictions, likelihood, values)
    result = Fit(about(likelihood, objective) | {"hierarchical": hierarchical}, tables)
    job.publish(result.write_files)
    return result


def about(likelihood: Likelihood, objective: Objective) -> dict[str, Any]:
    """What a result keeps of how it came about. Bounds and fixed values are in the file's unit."""
    low, high = (_in_files_unit(likelihood, objective, np.full(objective.low.shape, end)) for end in (0.0, 1.0))
    return {
        "circuit": likelihood.circuit.name,
        "references": list(likelihood.circuit.references),
        "bounds": {name: [low[:, k].min(), high[:, k].max()] for k, name in enumerate(objective.names)},
        "fixed": {name: (values / likelihood.unit_factor(name))[0] for name, values in objective.fixed.items()},
        "reading": likelihood.choices.reading,
        "choices": likelihood.fingerprint,
        "seed": likelihood.replay.seed,
        "version": __version__,
    }


def _whole_groups(groups: pd.Series) -> list[Numbers]:
    members = {name: np.flatnonzero(groups == name) for name in groups.unique()}
    for name in (name for name, people in members.items() if len(people) < 2):
        raise InputError(f"hierarchical: the group {name!r} has one subject, so there is none to pool it with.")
    return list(members.values())


def _some_at_a_time(lengths: Numbers, job: Job) -> list[Numbers]:
    cores = max(1, min(job.engine.jobs, int(lengths.sum()) // WORTHWHILE))
    count = cores * math.ceil(lengths.sum() / (cores * PIECE))
    return np.array_split(np.arange(len(lengths)), min(count, len(lengths)))


def _alone(objective: Objective, seed: int) -> Arrays:
    """One piece: some subjects, each by itself."""
    optima = search(objective, seed)
    return vars(optima) | {"at_bound": optima.at_bound, "unidentified": optima.unidentified}


def _pooled(objective: Objective, seed: int) -> Arrays:
    """One piece: a group. A subject's `place` is the mean of its posterior."""
    optima = search(objective, seed)
    pooled = pool(objective, optima, seed)
    place, (low, high) = pooled.shares.mean(axis=0), np.quantile(pooled.shares, [0.025, 0.975], axis=0)
    nll = np.where(np.isfinite(optima.nll), -objective.totals(objective.people, place[None])[0], np.inf)
    found = {"place": place, "low": low, "high": high, "nll": nll, "log_evidence": pooled.evidence}
    found |= {"at_bound": np.minimum(place, 1 - place) < 0.01, "unidentified": high - low > 0.5}
    mean, deviation = share_moments(pooled.groups)
    return found | {"converged": pooled.converged, "group_mean": mean, "group_sd": deviation}


def _in_files_unit(likelihood: Likelihood, objective: Objective, shares: Floats) -> Floats:
    factors = np.column_stack([likelihood.unit_factor(name) for name in objective.names])
    return (objective.low + shares * (objective.high - objective.low)) / factors


def _table(likelihood: Likelihood, objective: Objective, found: Arrays) -> pd.DataFrame:
    table, names, nll = likelihood.subjects, objective.names, found["nll"]
    table.insert(table.shape[1] - 1, "nll", nll)
    ends = {"": "place", "_low": "low", "_high": "high"}
    values = {end: _in_files_unit(likelihood, objective, found[key]) for end, key in ends.items() if key in found}
    table = table.assign(**{name + end: values[end][:, k] for k, name in enumerate(names) for end in values})
    if "log_evidence" in found:
        table["log_evidence"] = found["log_evidence"]
    else:
        table = table.assign(aic=2 * nll + 2 * len(names), bic=2 * nll + np.log(table["n_trials"]) * len(names))
    flags = {key: [" ".join(np.array(names)[row]) for row in found[key]] for key in ("unidentified", "at_bound")}
    table = table.assign(**flags, converged=found["converged"], diverged=~np.isfinite(nll))
    table.loc[table["diverged"], list(flags)] = ""
    return table


def _add_held_out(table: pd.DataFrame, likelihood: Likelihood, objective: Objective, shares: Floats) -> None:
    person, rest = (likelihood.units.trials[name].to_numpy() for name in ("person", "held_out"))
    log_p, place = objective.log_p(objective.people, shares[None])[0], table.columns.get_loc("unidentified")
    table.insert(place, "held_out_trials", np.bincount(person, rest).astype(int))
    table.insert(place, "held_out_nll", np.bincount(person, np.where(rest, -log_p, 0)))


def _group_draws(
    likelihood: Likelihood, objective: Objective, groups: pd.Series, done: list[Arrays]
) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """For each group, draws of its parameters' means and deviations. All subjects have the same bounds."""
    low, high = (_in_files_unit(likelihood, objective, np.array(end))[0] for end in (0.0, 1.0))
    table = partial(pd.DataFrame, columns=objective.names)
    return {
        name: (table(low + found["group_mean"] * (high - low)), table(found["group_sd"] * (high - low)))
        for name, found in zip(groups.unique(), done, strict=False)
    }


def _evidence(objective: Objective, optima: Optima, seed: int) -> pd.DataFrame:
    evidence, (people, trials) = [], (objective.people, objective.replay.trials["person"].to_numpy())
    with GUARDIAN.watching():
        for some in np.array_split(people, math.ceil(len(people) / 500)):  # which bounds the memory
            evidence.append(evidence_alone(objective.only(np.isin(trials, some)), optima[some], seed))
    return pd.DataFrame({"log_evidence": np.where(np.isfinite(optima.nll), np.concatenate(evidence), np.nan)})
