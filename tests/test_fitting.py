"""Searches, predictive checks, saving, recovery, and fits to curves."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from designs import TRAINING, one_group
from learners import bandit, nll
from scipy.optimize import minimize

import expectancy as ex
from expectancy.analysis.measures.payoffs import stretches
from expectancy.circuits.rivals.rescorla_wagner import RescorlaWagner

BANDIT = {"outcomes": {"good": {"omission": 0.2}, "poor": {"omission": 0.8}}, "circuit": "rescorla-wagner"}
REVERSALS = {
    str(k): f"40 a:x>{one}, y>{two} / 40 b:x>{two}, y>{one}"
    for k, (one, two) in enumerate([("good", "poor"), ("poor", "good")] * 3)
}


THREE, TWO = ("1", "2", "3"), ("left", "right")


def likeliest(rows, offered=THREE):
    def cost(x):
        return nll(rows, offered, learning_rate=x[0], inverse_temperature=x[1])

    return minimize(cost, [0.3, 3], bounds=[(0, 1), (0, 40)])


def test_the_command_finds_the_maximum_of_a_plain_likelihood(command, tmp_path):
    table = bandit([{"learning_rate": 0.2}, {"learning_rate": 0.6}], 50, 3, THREE, "AB", blocks=4, pays=(0.75, 0))
    lab = table.copy()
    lab.loc[7::20, ["response", "reward"]] = "-1", -1
    for subject, rows in lab.rename(columns={"response": "Choice"}).groupby("subject"):
        rows.drop(columns="subject").to_csv(tmp_path / f"{subject}.csv", index=False)
    done = command("fit", "r*.csv", "--columns", "subject=file,response=choice", "--missing", "-1", "--out", "out")
    assert done.returncode == 0 and "Missed, and left out: 20 trials (-1)" in done.stdout, done.stderr
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted(ex.Fit.FILES)
    for row in pd.read_csv(tmp_path / "out" / "fits.csv").itertuples():
        own = lab.query("subject == @row.subject and response != '-1'")
        best = likeliest(own)
        assert row.n_trials == len(own) and row.nll == pytest.approx(best.fun, abs=1e-3)
        assert (row.learning_rate, row.inverse_temperature) == pytest.approx(best.x, rel=0.01)
        assert (row.aic, row.bic) == pytest.approx((2 * row.nll + 4, 2 * row.nll + 2 * np.log(row.n_trials)))
        rate, sharpness = likeliest(own[own["reset"] % 2 == 1]).x
        rest = nll(own[own["reset"] % 2 == 0], THREE, learning_rate=rate, inverse_temperature=sharpness)
        assert row.held_out_nll == pytest.approx(rest, abs=0.1)


def test_free_adds_or_replaces_and_bounds_and_fixed_values_are_in_the_files_unit():
    table = bandit([{"perseveration": 1.5, "inverse_temperature": 0.04}], 600, pays=(100, 0), seed=2)
    added = ex.fit(table, "q-learning", free=["perseveration"], held_out=False).table.iloc[0]
    assert (added["perseveration"], added["inverse_temperature"]) == pytest.approx((1.5, 0.04), rel=0.3)
    fit = ex.fit(table, "q-learning", free={"inverse_temperature": (0, 0.01)}, fixed=["learning_rate=0.3"])
    assert fit.table["nll"][0] == pytest.approx(nll(table, TWO, inverse_temperature=0.01))
    assert fit.parameters == [fit.table["at_bound"][0]] and "at a bound (0 or 0.01) in 1" in repr(fit)
    fit = ex.fit(table, "q-learning", fixed={"inverse_temperature": 0.05}, held_out=False)
    assert fit.table["nll"][0] == pytest.approx(
        nll(table, TWO, inverse_temperature=0.05, **fit.table.loc[0, fit.parameters])
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"free": ["learnig_rate"]}, "Did you mean 'learning_rate'"),
        ({"free": ["learning_rate=0.5"]}, "Write NAME or NAME=LOW:HIGH"),
        ({"free": {"learning_rate": (0.5, 0.2)}}, "a low and a higher bound"),
        ({"free": {"s_r.strength": (0, 2)}}, "within 0 to 1"),
        ({"free": ["forgetting"], "fixed": {"forgetting": 1}}, "also fixed"),
        ({"fixed": ["learning_rate"]}, "needs a number"),
        ({"fixed": ["learning_rate=0.1,inverse_temperature=2"]}, "no parameter is left"),
        ({"record": ["q"]}, "Did you mean 'Q'"),
        ({"hierarchical": True}, "has one subject"),
        ({"circuit": "moren"}, "has no likelihood"),
    ],
    ids=str,
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ex.InputError, match=message):
        ex.fit(bandit([{}]), **options)


def test_a_likelihood_without_slopes_is_searched_globally():
    class Stepped(RescorlaWagner):
        response_rule = "Q += floor(learning_rate * 50) / 50 * seen_pre * u * delta_q"

    table = bandit([{"learning_rate": rate} for rate in (0.15, 0.5, 0.8)], 300)
    fit = ex.fit(table, Stepped, held_out=False)
    for row in fit.table.itertuples():
        assert row.nll == pytest.approx(likeliest(table[table["subject"] == row.subject], TWO).fun, abs=0.15)


def test_a_subjects_fit_depends_neither_on_the_others_nor_on_the_cores():
    table, options = bandit([{"decay": 0.2}] * 5, 900), {"free": ["decay", "loss_rate"], "held_out": False}
    together = ex.fit(table, "q-learning", jobs=2, **options).table
    alone = ex.fit(table.query("subject == 'r4'"), "q-learning", jobs=1, **options).table
    pd.testing.assert_series_equal(together.iloc[3], alone.iloc[0], check_names=False)


@pytest.mark.parametrize(
    "learner", [{}, {"learning_rate": 0.5, "perseveration": 1}, {"inverse_temperature": 0}], ids=str
)
@pytest.mark.parametrize(("every", "changes"), [(50, 60), (200, 0)])
def test_stretches_begin_where_the_payoffs_change(learner, every, changes):
    table = bandit([learner] * 20, 200, every=every)
    people, left = pd.factorize(table["subject"])[0], 1 * (table["response"] == "left")
    trials = pd.DataFrame({"person": people, "series": people, "response": left, "magnitude": table["reward"]})
    cuts = np.nonzero(np.diff(stretches(trials).reshape(20, 200)))[1] + 1
    near = sum(abs(cuts - change) <= 6 for change in range(every, 200, every))
    assert np.sum(near) >= 0.75 * changes and len(cuts) <= changes + 10


def test_simulated_choices_follow_reversals_that_no_column_marks():
    curves = ex.fit(bandit([{}] * 24), held_out=False).curves().pivot(index="showing", columns="source", values="mean")
    after, before = curves.loc[[32, 62, 92]].mean(), curves.loc[[26, 56, 86, 116]].mean()
    assert (before - after).min() > 0.35 and before["simulated"] == pytest.approx(before["observed"], abs=0.1)
    assert curves["simulated"].mean() == pytest.approx(curves["observed"].mean(), abs=0.04)


def test_a_fit_is_saved_whole_and_its_text_stays_text(tmp_path):
    table = bandit([{}] * 4).assign(group=np.repeat(["<b>sham", "=1+1"], 240), **{"a/b": ["x", None] * 240})
    fit = ex.fit(table, out=tmp_path / "out")
    loaded = ex.load(tmp_path / "out")
    for name in ("table", "trials", "groups", "differences"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(fit, name), check_dtype=False)
    assert (
        repr(loaded) == repr(fit) and loaded.curves().equals(fit.curves()) and loaded.evidence().equals(fit.evidence())
    )
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "<b>" not in page and "&lt;b&gt;sham" in page and "Options, inferred from the responses: left|right" in page
    for name in ("fits", "regressors", "groups", "differences"):
        assert "'=1+1" in (tmp_path / "out" / f"{name}.csv").read_text("utf-8")
    with pytest.raises(ex.InputError, match="already exists"):
        fit.save(tmp_path / "out" / "fit.nc")


def test_a_stored_fit_of_format_2_opens_whole():
    fit = ex.load(Path(__file__).parent / "data" / "format-2-fit.nc")
    row, rows = fit.table.iloc[1], fit.trials.query("subject == 'r2'")
    assert row["nll"] == pytest.approx(nll(rows, TWO, **row[fit.parameters])) == -np.log(rows["p_choice"]).sum()
    assert len(fit.figure().axes) == 3 and len(fit.evidence()) == 2


def test_the_learning_rate_is_recovered():
    recovery = ex.recover(one_group(REVERSALS, **BANDIT), ranges={"inverse_temperature": (2, 10)}, subjects=20)
    assert recovery.parameters.set_index("parameter").loc["learning_rate", "correlation"] >= 0.8


def test_a_parameter_that_the_data_cannot_tell_is_said_to_be_unidentified():
    trials = ex.run(one_group(REVERSALS, **BANDIT, subjects=2)).trials
    fit = ex.fit(trials, free={"learning_rate": (0, 1), "forgetting": (0, 1)}, held_out=False)
    assert fit.table["unidentified"].tolist() == ["forgetting"] * 2
    curves = fit.curves().pivot(index="showing", columns="source", values="mean")
    assert curves["simulated"][:5].mean() < 0.5 < curves["simulated"][-10:].mean()
    assert curves["simulated"].mean() == pytest.approx(curves["observed"].mean(), abs=0.05)


def test_group_curves_give_back_their_parameter():
    study = one_group(TRAINING, subjects=128)
    curves = ex.learning_curve(ex.run(study.replace(circuit={"epsilon": 0.3}), seed=9)).rename(
        columns={"mean": "correct"}
    )
    found = ex.fit_curves(study, curves, {"epsilon": (0, 1)}, block=20)
    assert found.parameters["epsilon"] == pytest.approx(0.3, abs=0.02) and found.rmse < 0.025


def test_group_curves_give_back_the_strength_of_a_lesion():
    def design(strength):
        lesioned = {"phases": {"a": "60 a:x>good, y>poor"}, "lesions": [ex.Lesion("s_r", strength=strength)]}
        return ex.Design(groups={"lesioned": lesioned}, subjects=512, **BANDIT)

    curves = ex.learning_curve(ex.run(design(0.6), seed=9), "response:x", block=20).rename(
        columns={"mean": "response:x"}
    )
    options = {"block": 20, "measure": "response:x"}
    found = ex.fit_curves(design(1), curves, {"s_r.strength": (0, 1)}, **options)
    assert found.parameters["s_r.strength"] == pytest.approx(0.6, abs=0.1)
    with pytest.raises(ex.InputError, match="needs a group of the design that has a lesion"):
        ex.fit_curves(design(1), curves, {"s_o.strength": (0, 1)}, **options)
