"""`fit_lesion`: which of a circuit's sites best explains how a lesioned group differs from its shams."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from expectancy.analysis.io.choices import Codes, Columns, group_names
from expectancy.analysis.io.lab_files import Table, label_key, tidy
from expectancy.analysis.results.lesion_fits import NO_LESION, LesionFit, ranked
from expectancy.core.errors import InputError, unknown
from expectancy.engine.runner import Engine
from expectancy.fitting.choices import about
from expectancy.fitting.likelihood import Likelihood
from expectancy.fitting.objective import Objective
from expectancy.fitting.parameters import STRENGTH, Fixed, Free, ranges_of
from expectancy.fitting.pooling import Bank, pool, share_moments
from expectancy.fitting.replay import Floats
from expectancy.fitting.search import search
from expectancy.simulation.finding import AnyCircuit
from expectancy.studies.jobs import Arrays, Job


def fit_lesion(
    data: Table,
    circuit: AnyCircuit = "rescorla-wagner",
    *,
    sham: str = "sham",
    lesioned: str | None = None,
    sites: Sequence[str] | None = None,
    columns: Columns = None,
    missing: Codes = None,
    offered: str | Sequence[str] | None = None,
    no_go: str | float | None = None,
    reward_scale: float | None = None,
    free: Free = None,
    fixed: Fixed = None,
    seed: int = 1,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    target: str = "auto",
    progress: bool | None = None,
) -> LesionFit:
    """Rank `sites`, or all, by how well silencing each explains the choices of the group `lesioned` beside `sham`.

    Both groups draw their parameters from one distribution. `lesioned` can be left out if there is one other group.
    The other arguments are those of `fit`.
    """
    job = Job(Engine(target, jobs, progress), scheduler, out, overwrite, LesionFit.FILES)
    reading: dict[str, Any] = {"columns": columns, "missing": missing, "offered": offered, "no_go": no_go}
    likelihood = Likelihood(
        data, circuit, **reading, reward_scale=reward_scale, one_scale=True, seed=seed, jobs=jobs, target=target
    )
    objective, groups = likelihood.objective(free, fixed), group_names(likelihood.subjects)
    sham, lesioned = _two_groups(groups, sham, lesioned)
    theirs = groups.to_numpy()[likelihood.replay.trials["person"]]
    shams, treated = objective.only(theirs == sham), objective.only(theirs == lesioned)
    names = _sites(likelihood, objective, sites)
    with job:
        optima = search(shams, seed)
        if not np.isfinite(optima.nll).all():
            raise InputError(f"free: within these bounds, {likelihood.circuit.name} diverges for some of the shams.")
        intact = pool(shams, optima, seed)
        typical = intact.shares[:8, :1]  # likely parameters of a sham, at which to try each site
        silent = [site for site in names if not _has_effect(_with_site(treated, site), typical)]
        fitted = [NO_LESION, *(site for site in names if site not in silent)]
        alone = replace(treated, engine=Engine(target, 1, progress=False))
        pieces = ((alone if site == NO_LESION else _with_site(alone, site), intact.bank, seed) for site in fitted)
        identity = [likelihood.identity(objective), sham, lesioned, fitted]
        done = dict(zip(fitted, job.run(_explain, pieces, len(fitted), identity), strict=True))

    people = [*np.flatnonzero(groups == lesioned), *np.flatnonzero(groups == sham)]
    evidence = pd.DataFrame({site: found["evidence"] for site, found in done.items()}, people)
    table = ranked(evidence)
    strengths = [done[site]["strength"] if site != NO_LESION else [np.nan] * 3 for site in table["site"]]
    table[["strength", "low", "high"]] = np.array(strengths)
    table["converged"] = [bool(done[site]["converged"].all() and intact.converged.all()) for site in table["site"]]
    table["cuts"] = [likelihood.network.sites[site].cuts if site != NO_LESION else "" for site in table["site"]]
    subjects = likelihood.subjects.join(evidence.add_prefix("log_evidence:"), how="inner").reset_index(drop=True)
    details = {"sham": sham, "lesioned": lesioned, "without_effect": silent}
    result = LesionFit(about(likelihood, objective) | details, {"table": table, "subjects": subjects})
    job.publish(result.write_files)
    return result


def _two_groups(groups: pd.Series, sham: str, lesioned: str | None) -> tuple[str, str]:
    sizes = groups.value_counts(sort=False)
    if len(sizes) < 2:
        raise InputError("data: it needs two groups. Name their column with --columns group=HEADER.")

    def find(place: str, name: str) -> str:
        for group in (group for group in sizes.index if label_key(group) == label_key(tidy(name))):
            if sizes[group] < 2:
                raise InputError(f"{place}: the group {group!r} has one subject, and needs at least two.")
            return str(group)
        raise unknown(place, "group", name, sizes.index)

    others = sizes.index.drop(sham := find("sham", sham))
    if lesioned is None and len(others) > 1:
        raise InputError(f"lesioned: say which group it is: {', '.join(others)}.")
    if (lesioned := find("lesioned", others[0] if lesioned is None else lesioned)) == sham:
        raise InputError(f"lesioned: {sham!r} is the sham group.")
    return sham, lesioned


def _sites(likelihood: Likelihood, objective: Objective, asked: Sequence[str] | None) -> list[str]:
    """Those that can be silenced, and whose strength is not already free or fixed in both groups."""
    settable = ranges_of(likelihood.circuit, likelihood.network).keys() - {*objective.names, *objective.fixed}
    known = [site for site in likelihood.network.sites if site + STRENGTH in settable]
    for site in (asked := [asked] if isinstance(asked, str) else asked or known):
        if site not in known:
            raise unknown("sites", f"site to silence in {likelihood.circuit.name}", site, known)
    return list(dict.fromkeys(asked))


def _with_site(objective: Objective, site: str) -> Objective:
    """With the strength of a lesion as the last free parameter."""
    ends = {"low": 0.0, "high": 1.0, "usual": 0.5}
    added: dict[str, Any] = {
        name: np.pad(getattr(objective, name), ((0, 0), (0, 1)), constant_values=end) for name, end in ends.items()
    }
    return replace(objective, names=[*objective.names, site + STRENGTH], **added)


def _has_effect(objective: Objective, shares: Floats) -> bool:
    """Whether a lesion changes any subject's likelihood, under some candidates."""
    shares = np.repeat(shares, len(objective.people), axis=1)
    lesioned = [np.pad(shares, ((0, 0), (0, 0), (0, 1)), constant_values=strength) for strength in (0, 0.5, 1)]
    intact, *others = np.split(objective.totals(objective.people, np.concatenate(lesioned)), len(lesioned))
    return not np.allclose(others, intact, rtol=0, atol=1e-9)


def _explain(objective: Objective, shams: Bank, seed: int) -> Arrays:
    """One piece: both groups under one site's lesion, or under none."""
    pooled = pool(objective, search(objective, seed), seed, [shams])
    means = share_moments(pooled.groups)[0][:, -1]
    strength = np.array([means.mean(), *np.quantile(means, [0.025, 0.975])])
    return {"evidence": pooled.evidence, "strength": strength, "converged": pooled.converged}
