"""The tables in docs/fitting.md: python benchmarks/fits.py recovery | pooling | lesions | COLLINS_FRANK.csv"""

import os
import sys

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or idle threads under L-BFGS-B would double the peer's CPU time

import numpy as np
import pandas as pd
from timing import clocked, header, row

import expectancy as ex

READING = {"columns": "subject=subno,response=choice,reset=block,stimulus=stimseq,reward=rew", "missing": -1}
RANGES = {"inverse_temperature": (2, 10), "noise": (0.05, 1), "epsilon": (0.01, 0.2), "rho2": (0, 0.01)}
OUTCOMES = {"good": {"omission": 0.2}, "poor": {"omission": 0.8}}
PAIRS = [("good", "poor"), ("poor", "good")] * 3
AMONG = {"aff-atp": ["s_r", "prospective_control", "reinforcer", "omission_critic", "xor", "e_r_learning"]}  # of its 30


def recovery():
    """Two stimuli and two responses, paid with probability 0.8 or 0.2; 480 trials with five reversals."""
    phases = {str(k): f"40 a:x>{one}, y>{two} / 40 b:x>{two}, y>{one}" for k, (one, two) in enumerate(PAIRS)}
    design = ex.Design(outcomes=OUTCOMES, groups={"g": {"phases": phases}})
    found = ex.recover(design, ["rescorla-wagner", "actor-critic", "aff-atp"], ranges=RANGES, subjects=20)
    print(found.parameters.round(2), found.models, sep="\n")


def pooling(cohorts=100):
    """Two groups of 15, with 60 trials and two reversals each. Parameters are uniform, and so not as pooling assumes."""
    phases = {str(k): f"20 a:x>{one}, y>{two}" for k, (one, two) in enumerate(PAIRS[:3])}
    rates = {"slow": (0.1, 0.5), "quick": (0.3, 0.7)}
    groups = {
        name: {"phases": phases, "parameters": {"learning_rate": {"low": low, "high": high}}}
        for name, (low, high) in rates.items()
    }
    circuit = {"name": "rescorla-wagner", "inverse_temperature": {"low": 2, "high": 8}}
    errors, covered = [], []
    for seed in range(cohorts):
        result = ex.run(ex.Design(outcomes=OUTCOMES, circuit=circuit, groups=groups, subjects=15, seed=seed))
        true = result.subjects["learning_rate"]
        alone, pooled = (ex.fit(result.trials, hierarchical=flag, held_out=False) for flag in (False, True))
        errors.append([((fit.table["learning_rate"] - true) ** 2).mean() for fit in (alone, pooled)])
        intervals = pd.concat([pooled.groups, pooled.differences])
        truths = np.array([0.3, 5, 0.5, 5, 0.2, 0])
        own = true.between(pooled.table["learning_rate_low"], pooled.table["learning_rate_high"]).mean()
        covered.append(
            [*((intervals["low"] < truths) & (truths < intervals["high"])), own, pooled.table["converged"].mean()]
        )
    print("error of the learning rate, alone and pooled:", np.sqrt(np.mean(errors, axis=0)).round(3))
    names = [f"{parameter}, {of}" for of in (*rates, "difference") for parameter in pooled.parameters]
    print(
        pd.Series(np.mean(covered, axis=0), [*names, "learning_rate, subjects", "converged"], name="covered").round(2)
    )


def lesions(cohorts=5):
    """12 shams and 12 with a site 70% silenced, whose parameters vary; 240 trials."""
    reversals = {str(k): f"20 a:x>{one}, y>{two} / 20 b:x>{two}, y>{one}" for k, (one, two) in enumerate(PAIRS)}
    transfer = {
        "training": "60 a:x>rich / 60 b:y>lean",
        "pairing": "20 c>rich / 20 d>lean",
        "test": "40 c:x>rich / 40 d:y>lean",
    }
    outcomes = OUTCOMES | {"rich": {"omission": 0.1}, "lean": {"omission": 0.6}}
    cases = {
        "q-learning": (
            reversals,
            {"learning_rate": (0.3, 0.6), "inverse_temperature": (3, 6), "perseveration": (0.5, 1.5)},
            ["s_r", "s_r_learning", "repetition"],
        ),
        "rlwm": (
            reversals,
            {"memory_weight": (0.6, 0.9), "learning_rate": (0.05, 0.2), "memory_decay": (0.05, 0.2)},
            ["working_memory", "s_r", "memory_learning"],
        ),
        "aff-atp": (
            transfer,
            {"noise": (0.3, 0.6), "epsilon": (0.02, 0.1), "zeta": (1, 3)},
            ["s_r", "prospective_control", "reinforcer"],
        ),
    }
    header(
        "Circuit",
        "Lesioned site",
        "First",
        "First or tied",
        "Sites tied, of all",
        "No lesion is tied",
        "Strength covered",
    )
    for name, (phases, ranges, sites) in cases.items():
        circuit = {"name": name} | {key: {"low": low, "high": high} for key, (low, high) in ranges.items()}
        for site in ["(none)", *sites]:
            cut = [] if site == "(none)" else [ex.Lesion(site, strength=0.7)]
            groups, found = {"sham": {"phases": phases}, "lesioned": {"phases": phases, "lesions": cut}}, []
            for seed in range(cohorts):
                design = ex.Design(outcomes=outcomes, circuit=circuit, groups=groups, subjects=12, seed=seed)
                fit = ex.fit_lesion(
                    ex.run(design).trials, name, free=dict.fromkeys(ranges), sites=AMONG.get(name), reward_scale=1
                )
                own = fit.table.set_index("site").loc[site]
                found.append(
                    [
                        own["behind"] < 1e-6,
                        own["tied"],
                        len(fit.tied),
                        "(none)" in fit.tied,
                        own["low"] < 0.7 < own["high"],
                    ]
                )
            first, tied, count, none, covered = np.mean(found, axis=0)
            row(
                name,
                site,
                f"{first:.0%}",
                f"{tied:.0%}",
                f"{count:.1f} of {len(fit.table)}",
                f"{none:.0%}",
                f"{covered:.0%}" if cut else "",
            )


def people(path):
    from peers import fit_by_numba

    ours, theirs = ex.fit(path, **READING, held_out=False).table["nll"], fit_by_numba.fit(path)
    print(f"our optima less the peer's, in nats: sum {(ours - theirs).sum():.3f}, worst {(ours - theirs).max():.3f}")
    ours, theirs = (
        clocked(lambda: ex.fit(path, **READING, held_out=False), 5),
        clocked(lambda: fit_by_numba.fit(path), 5),
    )
    print(f"ours {ours}, numba's {theirs}: {theirs.cpu / ours.cpu:.2f}x by CPU, {theirs.wall / ours.wall:.2f}x by wall")
    fits, seconds = {}, {}
    for name in ("rlwm", "rescorla-wagner", "actor-critic", "atp", "aff-atp"):
        ex.Likelihood(path, name, **READING)()  # compiles it
        seconds[name] = clocked(lambda name=name: fits.update({name: ex.fit(path, name, **READING)})).wall
    header("Circuit", "Parameters", "Nats a trial", "Held out", "Log evidence", "Frequency", "Not converged", "Seconds")
    for one in ex.compare(fits).itertuples():
        numbers = f"{one.nats:.3f}", f"{one.held_out_nats:.3f}", f"{one.log_evidence:,.0f}", f"{one.frequency:.2f}"
        row(
            f"`{one.model}`",
            one.parameters,
            *numbers,
            (~fits[one.model].table["converged"]).sum(),
            f"{seconds[one.model]:.1f}",
        )


if __name__ == "__main__":
    (asked,) = sys.argv[1:]
    {"recovery": recovery, "pooling": pooling, "lesions": lesions}.get(asked, lambda: people(asked))()
