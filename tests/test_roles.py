"""Under counterbalancing, a name means its role."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from designs import design, one_group, paired

import expectancy as ex
from expectancy.circuits import parts

DATA = Path(__file__).parent / "data"
FOODS = {"pellet": {}, "sucrose": {}}


def side(group, phase, **more):
    return {"group": group, "phase": phase} | more


def test_checks_lesions_recordings_and_figures_follow_the_role(tmp_path):
    cut = {"cut": {"lesions": {"site": "magnitude_learning", "trials": "tone"}}}
    sides = {name: side("sham", "p", stimulus=cue, last=5) for name, cue in (("higher", "tone"), ("lower", "light"))}
    study = paired(cut, {"p": "40 tone>rich / 40 light>none"}, record="theta_m").plain()
    study["groups"]["sham"]["counterbalance"] = [["tone", "light"]]
    result = ex.run(study | {"checks": {"says": "CS+", "measure": "cr", "by": 0.2} | sides}, out=tmp_path)

    assert result.checks["estimate"].item() == pytest.approx(0.89, abs=0.005)
    effects = ex.contrast(ex.scores(result, "cr", by="stimulus", last=5), "cut", "sham")
    assert dict(zip(effects["stimulus"], effects["estimate"].round(2), strict=True)) == {"tone": -0.89, "light": 0}
    learned = result.trace("theta_m", group="sham").sel(trial=80, lag=8)
    assert (learned.sel(stimulus="tone") > 0.9).all() and (learned.sel(stimulus="light") == 0).all()
    curves = {line.get_label(): line.get_ydata() for line in ex.plot_curves(result, "cr", by="stimulus").lines}
    assert curves["sham, tone"][-1] > 0.85 and not curves["sham, light"].any()
    paid = pd.read_csv(tmp_path / "trials.csv").query("reward > 0").groupby("counterbalance")
    assert paid["stimulus"].unique().map(list).tolist() == [["tone"], ["light"]]
    assert paid["stimulus_role"].unique().map(list).tolist() == [["tone"], ["tone"]]


def test_a_responses_share_follows_the_role():
    test = "20# :left>none, right>none"
    phases = {"training": "30 :left!>pellet / 30 :right!>sucrose", "test": test}
    groups = {
        "control": {"phases": phases, "counterbalance": [["left", "right"]]},
        "devalued": {"like": "control", "phases": {"test": {"trials": test, "devalue": {"pellet": 1}}}},
    }
    result = ex.run(design(groups, circuit="atp", outcomes=FOODS, subjects=16))
    effect = ex.contrast(ex.scores(result, "response:left", phase="test"), "control", "devalued")
    assert effect["estimate"].item() == pytest.approx(0.39, abs=0.005)
    devalued = result.trials.query("group == 'devalued' and phase == 'test'")
    assert (devalued["response_role"] == "left").mean() < 0.1 < 0.4 < (devalued["response"] == "left").mean() < 0.6


def transfer_study(order):
    levers = {"trials": "20 :left!>pellet / 20 :right!>sucrose", "order": order, "sessions": 4}
    tests = {
        "choice": "20# :left>none, right>none",
        "transfer": "8# tone:left>none / 8# noise:right>none / 8# click:left>none",
    }
    phases = {"pavlovian": ex.Phase("4 tone>pellet / 4 noise>sucrose / 4 click>none", sessions=8), "levers": levers}
    sets = [["tone", "noise"], ["left", "right"], ["pellet", "sucrose"]]
    devalued = {name: {"trials": trials, "devalue": {"pellet": 1}} for name, trials in tests.items()}
    groups = {
        "sham valued": {"phases": phases | tests, "counterbalance": sets},
        "sham devalued": {"like": "sham valued", "phases": devalued},
    }
    return ex.run(design(groups, circuit="atp", outcomes=FOODS, subjects=16))


def test_specific_transfer_survives_three_crossed_sets_and_devaluation_needs_interleaved_levers():
    blocked, mixed = transfer_study("fixed"), transfer_study("shuffled")
    cues = (
        ex.scores(blocked, phase="transfer", group="sham devalued", by="stimulus").groupby("stimulus")["value"].mean()
    )
    assert cues["noise"] - cues["tone"] == pytest.approx(0.55, abs=0.005)
    # After a last block of 20 sucrose trials the chamber predicts only sucrose, so there is no pellet lever to lose.
    pressed = [ex.summarise(ex.scores(own, "response:left", phase="choice"))["mean"] for own in (blocked, mixed)]
    assert pressed[0].max() < 0.1 and pressed[1][0] - pressed[1][1] > 0.2


@pytest.mark.parametrize(("traded", "expected"), [(["pellet", "sucrose"], [0, 0.68]), (["p", "s"], [0.36, 0.31])])
def test_outcomes_trade_inside_mixes(traded, expected):
    """Where whole mixes trade and their parts do not, the pellet follows each cue in half the subjects."""
    mixes = {"p": {"mix": {"pellet": 3, "none": 1}}, "s": {"mix": {"sucrose": 3, "none": 1}}}
    phases = {"train": "50 A>p / 50 B>s", "test": {"trials": "4# A>none / 4# B>none", "devalue": {"pellet": 1}}}
    result = ex.run(one_group(phases, {"counterbalance": [traded]}, circuit="atp", outcomes=FOODS | mixes, subjects=40))
    means = ex.summarise(ex.scores(result, "cr", phase="test", by="stimulus"))["mean"]
    assert means.tolist() == pytest.approx(expected, abs=0.005)
    after_a = result.trials.query("stimulus == 'A' and reward > 0").groupby("counterbalance")["outcome"].unique()
    assert after_a.map(list).tolist() == [["pellet"], ["sucrose"]]


def test_a_sure_outcome_can_trade_with_a_gamble_that_holds_it():
    outcomes = {"sure": {}, "gamble": {"mix": {"sure": 1, "none": 1}}}
    group = {"counterbalance": [["sure", "gamble"]]}
    trials = ex.run(one_group("100 red>sure / 100 green>gamble", group, outcomes=outcomes)).trials
    paid = trials.groupby(["counterbalance", "stimulus"])["reward"].mean()
    assert paid.tolist() == pytest.approx([1, 0.5, 0.5, 1], abs=0.06)


def test_a_kind_that_has_no_one_role_cannot_be_named():
    outcomes = FOODS | {"crumb": {"kind": "pellet", "magnitude": 0.2}}
    group = {"counterbalance": [["pellet", "sucrose"]], "lesions": {"site": "classifier", "unit": "pellet"}}
    with pytest.raises(ex.InputError, match="unclear what the kind 'pellet' stands for"):
        ex.run(one_group("1 a>pellet / 1 b>sucrose / 1 c>crumb", group, circuit="atp", outcomes=outcomes))


def test_a_maze_is_mirrored():
    tee = {"start": "stem", "goals": ["dish", "empty"], "doors": {"stem": {"left": "dish", "right": "empty"}}}
    study = {"circuit": "five-factor", "mazes": {"tee": tee}, "record": "policy", "subjects": 8}
    phases = {"p": {"maze": "tee", "trials": 20, "outcome": {"dish": "rich"}}}
    plain, mirrored = (
        ex.run(one_group(phases, {"counterbalance": sets}, **study)) for sets in ([], [["left", "right"]])
    )
    first = [result.values("visit:dish", "g", "p")[:, 0] for result in (plain, mirrored)]
    assert (first[0] != first[1]).tolist() == [False, True] * 4  # the same random turn leads to the other arm
    assert mirrored.values("visit:dish", "g", "p")[:, -1].all()
    assert (mirrored.trace("policy", group="g").sel(sign="stem", trial=20) == 0).all()  # "left", by role


class Lopsided(ex.Circuit):
    """Always picks its first response unit, and responds only to its first stimulus unit."""

    name, parameters = "lopsided", ex.Parameters

    def build(self, net):
        parts.whole_trial(net)
        body = net.group("body")
        net.run(body, f"choice = 0; cr = {net.each('seen')[0]}")


def test_counterbalancing_cancels_the_bias_of_a_users_circuit():
    group = {"counterbalance": [["left", "right"], ["red", "green"]]}
    result = ex.run(one_group("3 red:left>rich / 1 green:right>rich", group, record="seen"), circuit=Lopsided)
    trials = result.trials
    assert set(trials["response"]) == {"left"} and (trials["cr"] == (trials["stimulus"] == "red")).all()
    assert ex.scores(result, "response:left")["value"].mean() == ex.scores(result)["value"].mean() == 0.5
    seen = result.trace("seen").sel(stimulus="red").values.ravel()
    assert (seen == (trials["stimulus_role"] == "red")).all()


def test_a_result_of_format_1_gains_roles_and_is_judged_by_them():
    """0.2.0 wrote this file from format-1-roles.toml, and failed both checks. Never regenerate it."""
    result, again = ex.load(DATA / "format-1-roles.nc"), ex.run(DATA / "format-1-roles.toml")
    stored = result.trials.drop(columns=["stimulus_role", "response_role", "offered"]).to_csv(
        index=False, lineterminator="\n"
    )
    assert stored == (DATA / "format-1-roles.csv").read_text("utf-8")
    assert result.checks["verdict"].tolist() == ["holds", "holds"]
    assert result.main_measures() == again.main_measures() == ["correct", "response:left", "response:right", "cr"]
    assert set(ex.scores(result)["phase"]) == {"test"}
    forced = [own.trials.query("phase == 'training'").astype(object) for own in (result, again)]
    pd.testing.assert_frame_equal(forced[0], forced[1][list(forced[0])])
    xr.testing.assert_allclose(result.trace("Vm"), again.trace("Vm"))
    np.testing.assert_array_equal(result.trace("psi") > 0, again.trace("psi") > 0)
    assert len(ex.run(ex.load_design(result.design).replace(subjects=3)).subjects) == 3
    with pytest.raises(ex.InputError, match="no 'value'"):
        ex.scores(result, "value")
