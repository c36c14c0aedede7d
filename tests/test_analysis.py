"""Measures against the trial table, and statistics against SciPy."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from designs import TRAINING, TRANSFER, one_group, paired
from scipy import stats

import expectancy as ex


@pytest.fixture(scope="module")
def result():
    variants = {"lesioned": {"lesions": {"site": "prospective"}}, "other": {"stream": "other", "subjects": 31}}
    return ex.run(paired(variants, subjects=20, record=["omega", "theta_o"]))


def values(scores, group):
    return scores.query("group == @group")["value"].to_numpy(float)


def test_a_learning_curve_is_the_mean_of_subject_means(result):
    curve = ex.learning_curve(result, block=25, by="stimulus").query(
        "group == 'other' and phase == 'transfer' and stimulus == 'red'"
    )
    trials = result.trials.query("group == 'other' and phase == 'transfer' and stimulus == 'red'")
    each = trials.groupby([(trials["trial"] - 1) // 25, "subject"])["correct"].mean().unstack().to_numpy(float)
    low, high = stats.t.interval(0.95, 30, each.mean(axis=1), stats.sem(each, axis=1))
    np.testing.assert_allclose(curve[["mean", "low", "high"]].T, [each.mean(axis=1), low, high.clip(max=1)])
    assert curve["trial"].tolist() == [13, 38, 63, 78]


def test_first_trial_transfer_is_each_stimulus_first_showing(result):
    first = ex.first_trial(result, "transfer")
    expected = (
        result.trials.query("phase == 'transfer'")
        .groupby(["group", "stimulus", "subject"], observed=True)["correct"]
        .first()
    )
    assert first.set_index(["group", "stimulus", "subject"])["value"].to_dict() == expected.to_dict()
    row = ex.summarise(first).iloc[0]
    wilson = stats.binomtest(round(row["mean"] * 20), 20).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(wilson))


def test_scores_over_the_last_trials(result):
    expected = (
        result.trials.query("group == 'sham' and phase == 'pavlovian' and trial > 33")
        .groupby("subject")["reward"]
        .mean()
    )
    np.testing.assert_allclose(ex.scores(result, "reward", group="sham", phase="pavlovian", last=7)["value"], expected)


def test_savings_after_extinction():
    result = ex.run("savings")
    crossing = result.trials.query("cr >= 0.5 and subject == 1").groupby("phase", observed=True)["trial"].min()
    saved = ex.savings(result, "acquisition", "reacquisition", measure="cr")
    assert set(saved["value"]) == {crossing["acquisition"] - crossing["reacquisition"]} and saved["value"].min() >= 5
    assert not ex.trials_to_criterion(result, 0.999, measure="cr")["reached"].any()


def test_routes_name_the_largest_term_of_the_winner():
    result = ex.run(one_group(TRANSFER, record=["Cr", "habit_left", "sr"]))
    trials = result.trials.assign(row=np.arange(len(result.trials))).query(
        "route in ['prospective', 'retrospective', 'guess']"
    )
    cr, habit, sr = (
        result.trace(name).values.reshape(-1, 2)[trials["row"], trials["response"].cat.codes]
        for name in ("Cr", "habit_left", "sr")
    )
    expected = np.array(["prospective", "retrospective", "guess"])[np.argmax([5 * cr, habit, sr - habit], axis=0)]
    assert trials["route"].tolist() == expected.tolist() and len(set(expected)) == 3
    np.testing.assert_allclose(ex.routes(result).groupby(["phase", "block"])["mean"].sum(), 1)


@pytest.mark.parametrize(
    ("group", "test"), [("lesioned", stats.ttest_rel), ("other", lambda a, b: stats.ttest_ind(a, b, equal_var=False))]
)
def test_a_contrast_is_paired_only_within_a_stream(result, group, test):
    scores = ex.scores(result, phase="transfer")
    (row,), (a, b) = ex.contrast(scores, group, "sham").itertuples(), (values(scores, name) for name in (group, "sham"))
    expected = test(a, b)
    assert (row.estimate, row.low, row.high, row.p) == pytest.approx(
        (a.mean() - b.mean(), *expected.confidence_interval(), expected.pvalue)
    )
    df = len(a) + len(b) - 2
    pooled = np.sqrt((a.var() * len(a) + b.var() * len(b)) / df)
    assert row.g == pytest.approx((1 - 3 / (4 * df - 1)) * row.estimate / pooled) and row.g_low < row.g < row.g_high


def test_the_lesion_by_procedure_by_block_interaction():
    result = ex.run("lesion-by-procedure", subjects=25)
    scores = ex.scores(result, block=50)
    each = {group: values(scores, group).reshape(25, 4) for group in result.groups}
    costs = [each[f"{procedure} lesion"] - each[f"{procedure} sham"] for procedure in ("common", "differential")]
    per_block = ex.interaction(scores, "lesion", "procedure")
    interval = stats.ttest_ind(*costs, equal_var=False).confidence_interval()
    np.testing.assert_allclose(per_block[["low", "high"]].T, interval)
    assert set(per_block["effect"]) == {"(lesion - sham) x (common - differential)"}
    slopes = [np.polyfit(range(4), cost.T, 1)[0] for cost in costs]
    trend = ex.interaction(scores, "lesion", "procedure", "block")
    np.testing.assert_allclose(
        trend[["low", "high"]].iloc[0], stats.ttest_ind(*slopes, equal_var=False).confidence_interval()
    )
    main = ex.interaction(scores, "lesion")
    np.testing.assert_allclose(main["estimate"], np.mean(costs, axis=(0, 1)))


def test_one_subject_gives_a_mean_and_no_interval(recwarn, tmp_path):
    result = ex.run(paired({"other": {"stream": "other"}}, {"p": TRAINING}, subjects=1), out=tmp_path)
    row = ex.contrast(ex.scores(result), "other", "sham").iloc[0]
    assert pd.notna(row["estimate"]) and row[["low", "high", "g", "p"]].isna().all()
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: ex.scores(r, "corect"), "Did you mean 'correct'"),
        (lambda r: ex.scores(r, phase="transfr"), "Did you mean 'transfer'"),
        (lambda r: ex.scores(r, phase="pavlovian"), "Pavlovian trials have 'cr'"),
        (lambda r: ex.learning_curve(r, block=0), "block: should be"),
        (lambda r: ex.contrast(ex.scores(r), "shm", "other"), "Did you mean 'sham'"),
        (lambda r: ex.contrast(r, "sham", "other"), "should be a table of scores"),
        (lambda r: ex.interaction(ex.scores(r), "dose"), "unknown factor 'dose'"),
        (lambda r: r.trace("psi"), "unknown recording 'psi'"),
        (lambda r: ex.plot_trace(r, "theta_o"), "Select along"),
    ],
)
def test_mistakes_in_an_analysis_are_explained(result, call, message):
    with pytest.raises(ex.InputError, match=message):
        call(result)


def test_plots_draw_the_measures_on_the_given_axes(result):
    figure, axes = plt.subplots(4)
    effects = ex.contrast(ex.scores(result, block=40), "lesioned", "sham")
    assert ex.plot_curves(result, phase="transfer", block=10, ax=axes[0]) is axes[0]
    assert ex.plot_routes(result, "lesioned", ax=axes[1]) is axes[1]
    assert ex.plot_trace(result, "omega", group="sham", affect="optimistic", ax=axes[2]) is axes[2]
    assert ex.plot_effects(effects, ax=axes[3]) is axes[3]
    lines = [{line.get_label(): line for line in ax.lines} for ax in axes]
    np.testing.assert_allclose(
        lines[0]["other"].get_ydata(), ex.learning_curve(result, block=10, group="other", phase="transfer")["mean"]
    )
    assert not lines[1]["prospective"].get_ydata().any() and lines[1]["retrospective"].get_ydata().any()
    omega = result.trace("omega", group="sham").sel(affect="optimistic", response="left").mean("subject")
    np.testing.assert_allclose(lines[2]["optimistic, left"].get_ydata(), omega)
    np.testing.assert_allclose(axes[3].lines[-1].get_xdata(), effects["estimate"])
    alone = ex.plot_curves(result, group="other", phase="transfer")
    assert alone.figure is not figure and alone.lines[0].get_color() == lines[0]["other"].get_color()
    plt.close("all")
