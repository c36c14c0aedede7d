"""What a design says is what the subjects meet."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from designs import OUTCOMES, TOML, TRAINING, behaviour, design, one_group, paired
from hypothesis import given
from hypothesis import strategies as st

import expectancy as ex
from expectancy.circuits import Circuit, Parameters
from expectancy.core.ports import Senses
from expectancy.protocols.planning.plan import plan
from expectancy.protocols.planning.schedule import schedule
from expectancy.protocols.schema import notation

INPUTS = ex.Record(["intensity", "reward"], per="step")
letters = st.characters(exclude_characters=notation.RESERVED, exclude_categories=["Cc", "Cs"])
names = st.text(letters, min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    st.integers(1, 10**6),
    st.booleans(),
    st.lists(names, unique=True, max_size=3),
    st.dictionaries(names, names, max_size=3),
    names,
    st.booleans(),
    st.sampled_from(["", " "]),
)
def test_the_notation_reads_what_it_writes(count, probe, stimuli, rewards, outcome, force, space):
    forced, outcome = next(iter(rewards)) if force and rewards else None, None if rewards else outcome
    text = notation.write([stimuli], rewards, outcome, forced)
    for mark in ":>+":
        text = text.replace(mark, f"{space}{mark}{space}")
    expected = ex.Trial(count=count, probe=probe, stimuli=stimuli, rewards=rewards, outcome=outcome, forced=forced)
    assert ex.Phase(f"{count}{'#' * probe} {text} / {count}{'#' * probe} {text}").trials == [expected] * 2


@given(st.text("12 ab" + notation.RESERVED, max_size=14))
def test_any_text_is_a_phase_or_an_input_error(text):
    try:
        trials = ex.Phase(text).trials
    except ex.InputError as error:
        assert str(error).startswith("trials")
    else:
        assert len(trials) == len([item for item in text.split("/") if item.strip()])


@given(
    st.lists(st.integers(1, 6), min_size=1, max_size=4),
    st.integers(1, 5),
    st.integers(1, 3),
    st.sampled_from(["shuffled", "random", "fixed"]),
    st.integers(0, 99),
)
def test_schedules_keep_their_counts_in_every_block(ratio, repeats, sessions, order, seed):
    counts = [part * repeats for part in ratio]
    phase = ex.Phase([f"{count} s{k}>rich" for k, count in enumerate(counts)], sessions=sessions, order=order)
    (cohort,) = plan(one_group(phase, seed=seed).resolved())
    types = schedule(cohort, cohort.keys)
    block = np.repeat(range(len(counts)), np.array(counts) // (math.gcd(*counts) if order == "shuffled" else 1))
    assert types.shape == (12, sessions * sum(counts))
    blocks = types.reshape(-1, len(block))
    assert ((blocks if order == "fixed" else np.sort(blocks)) == block).all()
    assert (schedule(cohort, cohort.keys[5:7]) == types[5:7]).all()


def test_every_order_of_a_block_is_equally_likely():
    (cohort,) = plan(one_group("1000 a>rich / 1000 b>rich / 1000 c>rich").resolved())
    counts = Counter(map(tuple, schedule(cohort, cohort.keys).reshape(-1, 3)))
    assert len(counts) == 6 and all(abs(count - 2000) < 150 for count in counts.values())


def test_a_file_and_python_objects_give_the_same_result(tmp_path):
    (tmp_path / "d.toml").write_bytes(b"\xef\xbb\xbf" + TOML.replace("\n", "\r\n").encode())
    acquisition = [ex.Trial(count=20, stimuli="red", rewards={"left": "rich"}), ex.Trial("20 green:right>lean")]
    intact = ex.Group(phases={"acquisition": ex.Phase(acquisition), "pavlovian": "10 red>lean / 10 green>rich"})
    lesioned = ex.Group(like="intact", lesions=[ex.Lesion("xor", from_="pavlovian")])
    outcomes = {"rich": ex.Outcome(), "lean": ex.Outcome(omission=0.8)}
    built = ex.Design(subjects=6, outcomes=outcomes, groups={"intact": intact, "lesioned": lesioned})
    assert ex.run(built).data.identical(ex.run(tmp_path / "d.toml").data)


def test_groups_have_their_own_sizes_factors_phases_and_sessions():
    groups = {
        "a": {
            "subjects": 2,
            "factors": {"diet": "free", "age": 3},
            "phases": {
                "x": {"trials": "2 red>rich / 1 green>rich", "sessions": 2},
                "y": "1 red:left>rich / 1 green:right>rich",
            },
        },
        "b": {"like": "a", "subjects": 1, "factors": {"diet": "lean"}, "phases": {"y": "3 red>none"}},
        "c": {"subjects": 1, "phases": {"y": "1 red>rich", "x": "1 red>rich"}},
    }
    trials = ex.run(design(groups)).trials
    assert trials.groupby("group", observed=True)["subject"].max().tolist() == [2, 1, 1]
    b = trials.query("group == 'b'")
    assert (b["trial"].tolist(), b["session"].tolist()) == ([1, 2, 3, 4, 5, 6, 1, 2, 3], [1, 1, 1, 2, 2, 2, 1, 1, 1])
    assert (set(b["diet"]), set(b["age"])) == ({"lean"}, {3})
    assert trials.query("group == 'c'")["phase"].tolist() == ["y", "x"]
    assert b[["response", "correct", "route"]].isna().all(axis=None)


def test_responses_are_paid_as_the_trial_says():
    trials = ex.run(one_group("400 red:left>rich, right>lean / 400 green:left>none", circuit={"epsilon": 0.5})).trials
    table = trials.groupby(["stimulus", "response", "outcome", "correct"], observed=True)["reward"].mean()
    assert table.to_dict() == {
        ("red", "left", "rich", 1): 1,
        ("red", "right", "lean", 1): pytest.approx(0.2, abs=0.03),
        ("green", "left", "none", 1): 0,
        ("green", "right", "none", 0): 0,
    }


def test_a_mix_draws_its_parts_by_weight():
    outcomes = OUTCOMES | {"any": {"mix": {"rich": 2, "lean": 1, "none": 1}}}
    trials = ex.run(one_group("500 red>any / 1 green:left>rich, right>rich", outcomes=outcomes)).trials.query(
        "stimulus == 'red'"
    )
    shares = trials.groupby(["outcome", "reward"], observed=True).size() / len(trials)
    assert shares.to_dict() == pytest.approx(
        {("rich", 1): 0.5, ("lean", 0): 0.2, ("lean", 1): 0.05, ("none", 0): 0.25}, abs=0.02
    )


def test_forced_limited_and_uncued_choices():
    phases = {
        "forced": "30 :left!>small / 30 :right!>rich",
        "limited": {"trials": "10 tone:left>none", "responses": "left"},
        "free": "10# :right>rich",
    }
    result = ex.run(one_group(phases, subjects=60))
    forced = result.trials.query("phase == 'forced'")
    assert (forced["trial_type"].str.contains("left") == (forced["response"] == "left")).all()
    assert (set(forced["route"]), set(forced["stimulus"])) == ({"forced"}, {"chamber"})
    assert set(result.trials.query("phase == 'limited'")["response"]) == {"left"}
    assert set(ex.scores(result)["phase"]) == {"free"}  # the others were no choices
    assert ex.scores(result, phase="free")["value"].mean() > 0.8


def test_withholding_is_an_option():
    phase = ex.Phase("100 go:press>rich / 100 stop:press>none", withhold=True)
    result = ex.run(one_group(phase, {"lesions": {"site": "prospective"}}, subjects=40))
    withheld = ex.summarise(ex.scores(result, "response:withhold", by="stimulus", last=50))["mean"]
    assert withheld.tolist() == pytest.approx([0.05, 0.5], abs=0.04)


def test_ties_favour_no_response():
    result = ex.run(one_group("100 red:left>none / 100 green:right>none", circuit={"noise": 0}))
    assert (result.trials["response"] == "left").mean() == pytest.approx(0.5, abs=0.04)


def test_extinction_lowers_the_conditioned_response_and_probes_do_not():
    phases = {
        "training": "60 red>rich / 1 green:left>rich, right>rich",
        "probe": "20# red>none",
        "extinction": "20 red>none",
    }
    result = ex.run(one_group(phases))
    probe, extinction = (result.values("cr", "g", phase) for phase in ("probe", "extinction"))
    assert (probe == extinction[:, :1]).all() and probe.min() > 0.8 and extinction[:, -1].max() < 0.1


def test_counterbalancing_crosses_its_sets_evenly():
    sets = [["red", "green"], ["left", "right"], ["rich", "small"]]
    trials = ex.run(one_group("5 red:left!>rich / 5 green:right!>small", {"counterbalance": sets}, subjects=16)).trials
    met = trials[trials["trial_type"] == "red:left!>rich"].groupby(
        ["counterbalance", "stimulus", "response", "outcome"], observed=True
    )
    assert met["subject"].nunique().tolist() == [2] * 8
    assert len({key[1:] for key in met.groups}) == 8
    assert (trials.groupby("subject")[["stimulus", "response", "outcome"]].nunique() == 2).all(axis=None)


@pytest.mark.parametrize(("accuracy", "window", "every"), [(0.85, 20, 1), (0.9, 100, 1), (0.8, 10, 25), (1, 60, 1)])
def test_each_subject_trains_to_its_own_criterion(accuracy, window, every):
    criterion = {"accuracy": accuracy, "window": window, "every": every}
    mixed = "100 red:left>rich / 100 green:right>lean / 50 red>rich / 50# green:left>none / 50 red:right!>none"
    phases = {
        "first": {"trials": mixed, "criterion": criterion},
        "second": {"trials": TRAINING, "criterion": criterion},
        "last": "3 red>rich",
    }
    result = ex.run(one_group(phases, subjects=30))
    for phase, limit in (("first", 350), ("second", 120)):
        expected = []
        for _, rows in result.trials.query("phase == @phase").groupby("subject"):
            scored = rows["correct"].astype(float).where(~rows["probe"] & ~rows["forced"]).dropna()
            hits = scored.rolling(window).sum().reindex(rows.index).ffill()
            met = rows["trial"][(hits >= round(accuracy * window)) & (rows["trial"] % every == 0)]
            expected.append((met.iloc[0], True) if len(met) else (limit, False))
            assert rows["trial"].tolist() == list(range(1, expected[-1][0] + 1))
        assert (
            list(ex.trials_to_criterion(result, phase=phase)[["value", "reached"]].itertuples(index=False)) == expected
        )
    assert result.trials.query("phase == 'first'").groupby("subject").size().nunique() > 1
    assert (result.trials.query("phase == 'last'").groupby("subject").size() == 3).all()


def test_timing_contexts_and_delays_reach_the_circuit():
    cues = {"a": {"onset": 2, "offset": 3, "intensity": 0.5}, "b": {"onset": 4}}
    phase = ex.Phase(
        [ex.Trial("1 a+b>late", cues=cues), ex.Trial("1 a>rich", reward_step=4)], order="fixed", context="box"
    )
    outcomes = {"rich": {}, "late": {"magnitude": 0.6, "delay": 2}}
    result = ex.run(
        one_group(phase, subjects=1, outcomes=outcomes, record=[INPUTS, ex.Record(["reinforcer", "delta_m"])])
    )
    intensity = result.trace("intensity").squeeze()
    assert intensity.sel(trial=1).T.values.tolist() == [[0, 0.5, 0.5] + [0] * 9, [0] * 3 + [1] * 9, [1] * 12]
    assert result.trace("reward").values.reshape(2, 12).tolist() == [[0] * 10 + [0.6, 0], [0, 0, 0, 1] + [0] * 8]
    assert (
        result.trace("reinforcer").values.ravel().tolist()
        == result.trace("delta_m").values.ravel().tolist()
        == [0.6, 1]
    )
    assert result.trials[["stimulus", "context"]].values.tolist() == [["a+b", "box"], ["a", "box"]]


def test_raw_traces_are_played_as_given():
    generator = np.random.default_rng(0)
    stimuli = {name: generator.random((9, 7)) * (generator.random((9, 7)) < 0.5) for name in ("tone", "light")}
    reward = generator.random((9, 7)) * (generator.random((9, 7)) < 0.2) * (np.arange(7) < 6)
    result = ex.run(one_group(ex.Phase.from_traces(stimuli, reward), subjects=1, record=INPUTS))
    for name, trace in stimuli.items():
        np.testing.assert_array_equal(result.trace("intensity").sel(stimulus=name).squeeze(), trace)
    np.testing.assert_array_equal(result.trace("reward").squeeze(), reward)
    np.testing.assert_allclose(result.trials["reward"], reward.sum(axis=1))
    assert ex.run(result.design).data.identical(result.data)


def test_parameters_by_phase_override_the_groups_and_the_circuits():
    phases = {"a": TRAINING, "b": {"trials": TRAINING, "parameters": {"epsilon": 1}}, "c": TRAINING}
    result = ex.run(paired({"own": {"parameters": {"epsilon": 0}}}, phases, subjects=30, circuit={"epsilon": 0.3}))
    explored = ex.summarise(ex.scores(result, "route:exploration"))["mean"]
    assert explored.tolist() == pytest.approx([0.3, 1, 0.3, 0, 1, 0], abs=0.03)


def test_parameters_drawn_per_subject_are_used_and_reported():
    spreads = {"epsilon": {"low": 0, "high": 0.5}, "beta_omission": {"mean": 0, "sd": 0.2}}
    result = ex.run(one_group({"a": TRAINING, "b": TRAINING}, circuit=spreads, subjects=400))
    explored = ex.scores(result, "route:exploration", phase="b")
    assert np.polyfit(explored["epsilon"], explored["value"], 1).tolist() == pytest.approx([1, 0], abs=0.05)
    half_normal = result.subjects["beta_omission"]
    assert half_normal.min() > 0 and half_normal.mean() == pytest.approx(0.2 * math.sqrt(2 / math.pi), abs=0.02)
    assert abs(half_normal.corr(result.subjects["epsilon"])) < 0.15


def test_forgetting_follows_its_rate_and_needs_a_delay():
    variants = {"forgetful": {"parameters": {"forgetting": 9}}, "delayed": {"retention": 4}}
    result = ex.run(paired(variants, {"p": TRAINING}, subjects=50, record="retained"))
    pd.testing.assert_frame_equal(behaviour(result, "sham"), behaviour(result, "forgetful"))
    assert result.trace("retained").mean(["subject", "trial"]).values == pytest.approx([1, 1, math.exp(-0.4)], abs=0.02)


class Taster(Circuit):
    """Its conditioned response is the worth of the kind of outcome that it met last."""

    name, parameters, senses = "taster", Parameters, Senses(magnitudes=(0, 5), kinds=True, devaluation=True)

    def build(self, net):
        tongue = net.group("tongue", "tasted : integer")
        net.run(tongue, "tasted += int(outcome_kind >= 0) * (outcome_kind - tasted)")
        net.run(tongue, "cr = " + " + ".join(f"int(tasted == {k}) * {d}" for k, d in enumerate(net.each("drive"))))


def test_kinds_and_devaluation_reach_a_circuit_that_senses_them():
    outcomes = {"pellet": {"magnitude": 4}, "sucrose": {"magnitude": 4}, "crumb": {"kind": "pellet"}}
    trials = "2 a>sucrose / 2 a>crumb / 2 a>sucrose"
    phases = {
        "sated": ex.Phase(trials, order="fixed", devalue={"pellet": 0.75}),
        "hungry": ex.Phase(trials, order="fixed"),
    }
    result = ex.run(one_group(phases, subjects=1, outcomes=outcomes), circuit=Taster)
    assert result.trials["cr"].tolist() == [1, 1, 1, 0.25, 0.25, 1] + [1] * 6
    with pytest.raises(ex.InputError, match="scored by `choice`, which taster never sets"):
        ex.run(one_group("1 a:x>pellet / 1 a>sucrose", outcomes=outcomes), circuit=Taster)


def test_twelve_stimuli_six_responses_and_fifty_steps_are_learned():
    trials = [f"60 s{k}:r{k % 6}>rich" for k in range(12)]
    result = ex.run(
        one_group(trials, {"lesions": {"site": "prospective"}}, steps=50, circuit={"nu": 0.01, "rho2": 1e-5})
    )
    assert set(result.trials["response"]) == {f"r{k}" for k in range(6)}
    assert ex.scores(result, first=12)["value"].mean() < 0.35 and ex.scores(result, last=120)["value"].mean() > 0.9
