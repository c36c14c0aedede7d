"""`fit`: each subject's parameters, by the likelihood of its own choices."""

import hashlib
from collections.abc import Callable, Mapping
from functools import reduce
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from expectancy.analysis.io.choices import WHO, read_choices
from expectancy.analysis.io.lab_files import Table
from expectancy.analysis.results.fits import Fit
from expectancy.circuits import CIRCUITS, Circuit
from expectancy.core.errors import InputError, unknown
from expectancy.core.ports import Shape
from expectancy.engine.runner import Engine
from expectancy.fitting.replay import CANDIDATES, ObservedTrial, Replay
from expectancy.protocols.schema.files import naming
from expectancy.simulation.descriptions import portable
from expectancy.simulation.finding import find_circuit
from expectancy.studies.jobs import Arrays, Job

Bounds = Mapping[str, tuple[float, float]]
SIMILAR = 1.92  # nats: a likelihood within this of the best is inside the 95% profile interval
GENERATIONS = 60  # at most
DIVERGED = 1e12  # the cost of a candidate that diverges, so that any other beats it


def fit(
    data: Table,
    circuit: str | type[Circuit] | Circuit = "rescorla-wagner",
    *,
    columns: Mapping[str, str] | str | None = None,
    missing: str | float | None = None,
    free: Bounds | None = None,
    fixed: Mapping[str, float] | None = None,
    held_out: bool = True,
    seed: int = 1,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    target: str = "auto",
    progress: bool | None = None,
) -> Fit:
    """Fit `circuit` to each subject of a file or table with a row per trial. docs/fitting.md describes the columns.

    `free` gives the parameters to fit, with their bounds, in place of the circuit's own choice; `fixed` sets others.
    With `held_out`, a second fit to half of the trials is scored on the rest. The other arguments are those of `sweep`.
    """
    engine, chosen, fixed = Engine(target, jobs, progress), find_circuit(circuit), dict(fixed or {})
    if not chosen.free:
        able = ", ".join(name for name, candidate in CIRCUITS.items() if candidate.free)
        raise InputError(f"circuit: {chosen.name} has no likelihood. These have: {able}.")
    bounds = check_bounds(free or {name: ends for name, ends in chosen.free.items() if name not in fixed}, chosen)
    with naming(data if not isinstance(data, pd.DataFrame) else {}):
        trials = read_choices(data, columns, missing, kinds=chosen.senses.kinds)
        responses = sorted(set(trials["response"]) - {""})
        people = [rows for _, rows in trials.groupby([key for key in WHO if key in trials], sort=False)]
        courses = [Replay(_replayed(rows), rows["block"].to_numpy(), responses, chosen, fixed) for rows in people]
    shape = reduce(Shape.covering, (course.shape for course in courses))
    network = courses[0].prepare(shape, True).assembly.spec.model_dump_json()
    shared = responses, portable(chosen), shape, bounds, fixed, held_out, seed, target
    identity = [
        hashlib.sha256((trials.to_csv() + network).encode()).hexdigest(),
        repr(chosen.parameters()),
        bounds,
        fixed,
        held_out,
        seed,
    ]
    with Job(engine, scheduler, out, overwrite, Fit.FILES) as job:
        fits = list(job.run(_fit_one, ((rows, *shared) for rows in people), len(people), identity))

    table = pd.DataFrame([rows.iloc[0][[key for key in WHO if key in trials]] for rows in people]).reset_index(
        drop=True
    )
    nll, n = np.array([fitted["nll"] for fitted in fits]), np.array([rows["scored"].sum() for rows in people])
    table = table.assign(nll=nll, n_trials=n).join(
        pd.DataFrame([fitted["best"] for fitted in fits], columns=list(bounds))
    )
    table = table.assign(aic=2 * nll + 2 * len(bounds), bic=2 * nll + np.log(n) * len(bounds))
    if held_out:
        table["held_out_nll"] = [fitted["held_out"].item() for fitted in fits]
        table["held_out_trials"] = [(rows["scored"] & rows["held_out"]).sum() for rows in people]
    table["unidentified"] = [" ".join(np.array(list(bounds))[fitted["loose"]]) for fitted in fits]
    table["converged"] = [bool(fitted["converged"]) for fitted in fits]
    table["diverged"] = nll >= DIVERGED
    table.loc[table["diverged"], table.columns.intersection(["nll", "aic", "bic", "held_out_nll", *bounds])] = np.nan
    trials = pd.concat([rows.assign(simulated=fitted["simulated"]) for rows, fitted in zip(people, fits, strict=True)])
    result = Fit(table, trials, chosen.name, list(bounds))
    job.publish(result.write_files)
    return result


def check_bounds(bounds: Bounds, circuit: Circuit) -> dict[str, tuple[float, float]]:
    """`bounds`, once each is known to lie within its parameter's range."""
    if not bounds:
        raise InputError("free: no parameter is left to fit.")
    for name, (low, high) in bounds.items():
        if name not in circuit.parameters.model_fields:
            raise unknown("free", f"parameter of {circuit.name}", name, circuit.parameters.model_fields)
        least, most = circuit.parameters.bounds(name)
        if not least <= low < high <= most:
            raise InputError(f"free: {name} needs a low and a higher bound within {least:g} to {most:g}.")
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}


def optimise(cost: Callable[[pd.DataFrame], Any], bounds: Bounds, population: int, seed: int, tolerance: float) -> Any:
    """SciPy's differential evolution, with each generation's candidates handed to `cost` at once."""
    from scipy.optimize import differential_evolution
    from scipy.stats import qmc

    first = qmc.scale(qmc.Sobol(len(bounds), seed=seed).random(population), *np.transpose(list(bounds.values())))
    return differential_evolution(
        lambda candidates: cost(pd.DataFrame(candidates.T, columns=list(bounds))),
        list(bounds.values()),
        init=first,
        maxiter=GENERATIONS,
        tol=0,
        atol=tolerance,
        seed=seed,
        polish=False,
        updating="deferred",
        vectorized=True,
    )


def _observed(row: Any, payoffs: Any, forced: str | None) -> ObservedTrial:
    return ObservedTrial(row.cues, row.context or None, tuple(payoffs), forced, row.probe, row.retention)


def _replayed(rows: pd.DataFrame) -> list[ObservedTrial]:
    return [
        _observed(row, [(row.response, row.kind, row.reward, 0.0)], row.response or None) for row in rows.itertuples()
    ]


def _inferred(rows: pd.DataFrame) -> list[ObservedTrial]:
    """The task as the data show it: in each situation, a response pays as often and as much as it did."""
    payoffs: dict[int, list[Any]] = {}
    for (situation, response), made in rows[rows["scored"]].groupby(["situation", "response"]):
        paid = made[made["reward"] != 0]
        kind, size = (paid["kind"].iloc[0], paid["reward"].mean()) if len(paid) else ("any", 0.0)
        payoffs.setdefault(situation, []).append((response, kind, size, 1 - len(paid) / len(made)))
    replayed = zip(rows.itertuples(), _replayed(rows), strict=True)
    return [_observed(row, payoffs[row.situation], None) if row.scored else met for row, met in replayed]


def _fit_one(
    rows: pd.DataFrame,
    responses: list[str],
    circuit: Circuit | str,
    shape: Shape,
    bounds: Bounds,
    fixed: dict[str, float],
    held_out: bool,
    seed: int,
    target: str,
) -> Arrays:
    engine, blocks = Engine(target, jobs=1, progress=False), rows["block"].to_numpy()
    chosen = find_circuit(circuit)
    replay = Replay(_replayed(rows), blocks, responses, chosen, fixed).prepare(shape, same_draws=True)
    scored, rest = rows["scored"].to_numpy(), rows["held_out"].to_numpy()
    tried: list[NDArray[np.float64]] = []

    def cost(candidates: pd.DataFrame, trials: NDArray[np.bool_] = scored) -> NDArray[np.float64]:
        log = replay.run(engine, candidates)
        chances = log["conditioned"][trials].astype(float)
        nll = np.where(log["diverged"], DIVERGED, -np.log(np.maximum(chances, 1e-30)).sum(axis=0))
        if trials is scored:
            tried.append(np.column_stack([candidates, nll]))
        return nll

    found = optimise(cost, bounds, CANDIDATES, seed, tolerance=0.05)
    best = pd.DataFrame([found.x], columns=list(bounds))
    for name, ends in bounds.items():  # along each axis, in case the search passed over a flat stretch
        cost(best.loc[[0] * 64].assign(**{name: np.linspace(*ends, 64)}))
    seen = np.concatenate(tried)
    spans = np.ptp(seen[seen[:, -1] <= found.fun + SIMILAR, :-1], axis=0)
    fitted = {"best": found.x, "nll": found.fun, "converged": found.success}
    fitted["loose"] = spans > 0.5 * np.ptp(list(bounds.values()), axis=1)
    if held_out:
        half = optimise(lambda candidates: cost(candidates, scored & ~rest), bounds, CANDIDATES, seed, tolerance=0.05)
        fitted["held_out"] = cost(pd.DataFrame([half.x], columns=list(bounds)), scored & rest)

    free = Replay(_inferred(rows), blocks, responses, chosen, fixed).prepare(shape, same_draws=False)
    made = np.array([*free.cohort.responses, ""])[free.run(engine, best.loc[[0] * CANDIDATES])["response"]]
    fitted["simulated"] = (made == rows["best"].to_numpy(str)[:, None]).mean(axis=1)
    return {name: np.asarray(value) for name, value in fitted.items()}
