"""Pooled fits, evidence and lesions, against integration on a grid."""

import numpy as np
import pandas as pd
import pytest
from learners import bandit
from scipy.special import logsumexp, ndtr, softmax
from scipy.stats import norm

import expectancy as ex

RATE = {"free": {"learning_rate": (0, 1)}, "fixed": {"inverse_temperature": 4}, "held_out": False}


def cohort(count, mean, seed, trials=60, **others):
    rates = ndtr(np.random.default_rng(seed).normal(mean, 0.4, count))
    return bandit([{"learning_rate": rate} | others for rate in rates], trials, seed), rates


def test_a_pooled_fit_gives_the_exact_posterior():
    table, _ = cohort(10, -0.5, 1)
    fit = ex.fit(table, hierarchical=True, **RATE)
    z, means, deviations = np.linspace(-6, 6, 601), np.linspace(-3, 3, 241), np.geomspace(0.04, 4, 90)
    likelihood = np.exp(ex.Likelihood(table).total(learning_rate=ndtr(z)[:, None], inverse_temperature=4))
    density = norm.pdf(z, means[:, None, None], deviations[:, None]) * (z[1] - z[0])
    each = density @ likelihood + 1e-300  # by mean, deviation and subject
    log_posterior = (
        norm.logpdf(means)[:, None] + norm.logpdf(np.log(deviations), np.log(0.5), 0.6) + np.log(each).sum(-1)
    )
    posterior = softmax(log_posterior)

    rates = ndtr(means[:, None] / np.sqrt(1 + deviations**2)).ravel()
    order = np.argsort(rates)
    interval = np.interp([0.025, 0.975], posterior.ravel()[order].cumsum(), rates[order])
    exact = [posterior.ravel() @ rates, *interval]
    assert fit.groups.loc[0, ["mean", "low", "high"]].tolist() == pytest.approx(exact, abs=0.012)
    own = np.einsum("md,mds->s", posterior, density @ (likelihood * ndtr(z)[:, None]) / each)
    assert fit.table["learning_rate"].to_numpy() == pytest.approx(own, abs=0.012)
    left_out = -np.log(np.einsum("md,mds->s", posterior, 1 / each))
    assert fit.evidence().to_numpy() == pytest.approx(left_out, abs=0.15) and fit.table["converged"].all()


def test_the_evidence_of_an_unpooled_fit_is_the_mean_likelihood_within_the_bounds():
    table, _ = cohort(8, -0.5, 2, trials=120)
    rates, sharpness = (axis.reshape(-1, 1) for axis in np.meshgrid(*[np.arange(0.5, 120) / 120] * 2))
    totals = ex.Likelihood(table).total(learning_rate=rates, inverse_temperature=30 * sharpness)
    exact = logsumexp(totals, axis=0) - np.log(len(totals))
    assert ex.fit(table, held_out=False).evidence().to_numpy() == pytest.approx(exact, abs=0.25)


def test_pooling_cuts_the_error_and_finds_the_difference_between_groups():
    (slow, slow_rates), (quick, quick_rates) = cohort(20, -1, 3), cohort(20, 0, 4)
    table = pd.concat([slow.assign(group="slow"), quick.assign(group="quick")])
    pooled, alone = ex.fit(table, hierarchical=True), ex.fit(table)
    errors = [np.std(fit.table["learning_rate"] - np.append(slow_rates, quick_rates)) for fit in (pooled, alone)]
    assert errors[0] < 0.75 * errors[1] and pooled.table["held_out_nll"].sum() < alone.table["held_out_nll"].sum()
    rate, sharpness = pooled.differences.itertuples()
    assert rate.effect == "quick - slow" and 0 < rate.low < quick_rates.mean() - slow_rates.mean() < rate.high
    assert sharpness.low < 0 < sharpness.high


@pytest.mark.slow
def test_compare_finds_each_models_share_of_the_subjects(command, tmp_path):
    table = bandit([{}] * 12 + [{"perseveration": 2, "inverse_temperature": 2}] * 6, 400)
    ex.fit(table, "q-learning").save(tmp_path / "plain.nc")
    ex.fit(table, "q-learning", free=["perseveration"]).save(tmp_path / "sticky.nc")
    found = ex.compare({name: tmp_path / f"{name}.nc" for name in ("plain", "sticky")}).set_index("model")
    assert found.index[0] == "sticky" and found.loc["sticky", "frequency"] == pytest.approx(7 / 20, abs=0.06)
    assert found["held_out_nats"].idxmin() == "sticky" and found["exceedance"].idxmax() == "plain"
    assert "sticky.nc" in command("compare", "plain.nc", "sticky.nc").stdout
    with pytest.raises(ex.InputError, match="different choices"):
        ex.compare([tmp_path / "plain.nc", ex.fit(table[:-1], "q-learning")])


def lesion_study(**lesion):
    groups = {"Sham": cohort(10, 0, 5, 240)[0], "OFC": cohort(10, 0, 6, 240, **lesion)[0]}
    return pd.concat(rows.assign(group=name) for name, rows in groups.items())


@pytest.mark.slow
def test_the_lesioned_site_is_found_beside_one_that_does_the_same(command, tmp_path):
    lesion_study(**{"s_r_learning.strength": 0.7}).to_csv(tmp_path / "rats.csv", index=False)
    done = command("fit-lesion", "rats.csv", "--out", "out")
    assert "these sites have no effect on choices in this task: s_o, s_o_learning" in done.stdout, done.stderr
    found = ex.load(tmp_path / "out")
    assert set(found.tied) >= {"s_r_learning", "magnitude_error"} and "(none)" not in found.tied
    row = found.table.set_index("site").loc["s_r_learning"]
    assert row["low"] < 0.7 < row["high"] < row["low"] + 0.4 and row["converged"]
    assert found.subjects["log_evidence:s_r_learning"].sum() == pytest.approx(row["log_evidence"])


def test_groups_that_are_alike_need_no_lesion():
    table = lesion_study()
    assert "(none)" in ex.fit_lesion(table, sites=["s_r"]).tied
    for options, message in (
        ({"sham": "control"}, "unknown group 'control'"),
        ({"sites": ["sr"]}, "Did you mean 's_r'"),
    ):
        with pytest.raises(ex.InputError, match=message):
            ex.fit_lesion(table, **options)
