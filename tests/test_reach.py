"""Every key, variation, sweep axis and lesion either reaches the circuit or is refused by name."""

import numpy as np
import pandas as pd
import pytest
from designs import OUTCOMES, TRAINING, design, one_group, paired

import expectancy as ex
from expectancy.circuits import AffATP
from expectancy.studies.power import _varied

PAVLOVIAN = "5 red>rich / 5 green>lean"
MAZE = {"maze": "m", "trials": 2, "outcome": "rich"}
FIVE = {"circuit": "five-factor", "mazes": {"m": "S.G"}}
GRAPH = {"start": "a", "doors": {"a": {"on": "G"}}, "landmarks": "x"}


def phase(trials=PAVLOVIAN, **keys):
    return {"p": {"trials": trials} | keys}


@pytest.mark.parametrize(
    ("phases", "group", "top", "message"),
    [
        (phase(), {}, {"retention": 3}, "^retention: it would have no effect: .* all Pavlovian"),
        (phase(), {"retention": 3}, {}, "groups.g.retention: it would have no effect"),
        (phase(withhold=True) | {"q": TRAINING}, {}, {}, "phases.p.withhold: it would have no effect"),
        (
            phase([TRAINING, {"trial": "1 red>rich", "responses": "x"}]),
            {},
            {},
            r"trials.3..responses: it would have no",
        ),
        (
            phase([{"trial": "1 a>rich", "reward_trace": [0, 1]}], reward_step=4),
            {},
            {},
            "p.reward_step: .*reward_trace",
        ),
        ({"p": MAZE}, {}, FIVE | {"context": "room"}, "context: it would have no effect: every trial is in a maze"),
        (phase(devalue={"small": 1}), {}, {"circuit": "atp"}, "devalue.small: .* never meets"),
        (
            {"o": PAVLOVIAN} | phase("2 red>none", satiation={"rich": 2}),
            {},
            {"circuit": "atp"},
            "satiation.rich: .*devalue",
        ),
        ({"o": TRAINING} | phase(box={"left": "FR 2"}), {}, {}, "p.box.left: it would have no effect"),
        (phase("2 red>rich"), {"counterbalance": [["lean", "small"]]}, {}, r"counterbalance.1.: .* no trial pays"),
        (phase("", sessions=2) | {"q": TRAINING}, {}, {}, "no `trials`, so 'sessions' would have no effect"),
        (phase("30 a:x>rich, y>lean", criterion={"accuracy": 0.8}), {}, {}, "criterion: .* could be wrong"),
        (phase(TRAINING, criterion={"accuracy": 0.8, "every": 121}), {}, {}, "`every` is more than the phase's 120"),
        (phase("9 a:x>rich / 9 a:y!>rich / 9 a>rich", criterion={"accuracy": 1}), {}, {}, "phase's 9 scored trials"),
        ({"p": MAZE | {"step_limit": 5, "threats": {"hawk": {"onset": 6}}}}, {}, FIVE, "threats.hawk: .* step limit"),
        ({"p": MAZE | {"step_limit": 5, "changes": {"step": 10}}}, {}, FIVE, r"changes.1.: the phase ends before"),
        ({"p": MAZE}, {}, FIVE | {"mazes": {"m": GRAPH}}, "mazes.m.landmarks: they are marks of a grid"),
        (phase(), {}, FIVE | {"innate": {"actions": "freeze"}}, "innate.actions: .* in a maze"),
        (
            phase(devalue={"rich": 1, "lean": 0.5}),
            {},
            {"circuit": "atp", "outcomes": {"rich": {"kind": "food"}, "lean": {"kind": "food"}}},
            "devalue: it gives the kind 'food' two values",
        ),
    ],
)
def test_a_key_that_no_trial_would_feel_is_refused(phases, group, top, message):
    with pytest.raises(ex.InputError, match=message):
        ex.describe(one_group(phases, group, **top))


def test_a_control_may_inherit_a_key_that_it_cannot_feel_and_can_still_run_alone():
    sated = {"trials": "2# red>none", "devalue": {"rich": 1}}
    groups = {
        "paid": {"phases": {"p": TRAINING, "test": sated}, "retention": 2},
        "unpaid": {"like": "paid", "phases": {"p": "9 red>none / 9 green>lean"}},
    }
    whole = design(groups, circuit="atp", withhold=True)
    alone = ex.run(whole.only("unpaid"))
    np.testing.assert_array_equal(alone.values("cr", "unpaid", "p"), ex.run(whole).values("cr", "unpaid", "p"))


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("small.magnitude=0.1,0.5", "vary small.magnitude: it would have no effect: no trial pays 'small'"),
        ("retention=0,5", "retention: it would have no effect"),
        ("gamma=0.5:1:1", "a grid of one point"),
    ],
)
def test_a_sweep_axis_that_no_trial_would_feel_is_refused(vary, message):
    with pytest.raises(ex.InputError, match=message):
        ex.sweep(one_group(PAVLOVIAN), [vary])


def test_a_sweep_reaches_an_outcome_that_only_a_mix_or_another_variant_pays():
    outcomes = OUTCOMES | {"any": {"mix": {"lean": 1}}}
    study = one_group("9 red>rich / 9 green>any", {"counterbalance": [["rich", "small"]]}, outcomes=outcomes)
    table = ex.sweep(study, ["small.magnitude=0.2,0.6", "lean.omission=0,1"], measures="reward").table
    assert table["reward"].tolist() == pytest.approx([0.8, 0.3, 0.9, 0.4])


def test_a_design_from_a_result_is_the_design_that_was_written():
    groups = {"a": {"phases": {"p": TRAINING}}, "own": {"like": "a", "subjects": 12}}
    written = design(groups, circuit={"gamma": 0.9})
    stored = ex.run(written).design

    def sizes(source):
        return ex.run(source).subjects.groupby("group").size().tolist()

    assert sizes(ex.load_design(stored).replace(subjects=3)) == sizes(stored | {"subjects": 3}) == [3, 12]
    assert sizes(written.resolved().replace(subjects=3)) == [3, 12]
    direct, second_hand = (ex.run(source, circuit="actor-critic") for source in (written, stored))
    assert second_hand.design == direct.design and second_hand.trials.equals(direct.trials)
    assert (direct.design["circuit"]["nu"], direct.design["circuit"]["gamma"]) == (0, 0.9)
    for source in (ex.run(written.with_parameters(nu=0.1)).design, ex.load_design(stored).with_parameters(nu=0.1)):
        assert ex.run(source, circuit="actor-critic").design["circuit"]["nu"] == 0.1  # written, though a default


def test_an_edit_that_every_group_overrides_is_refused():
    study = one_group(group={"subjects": 5, "parameters": {"zeta": 2}})
    with pytest.raises(ex.InputError, match="every group has a size of its own"):
        study.replace(subjects=9)
    with pytest.raises(ex.InputError, match="zeta would have no effect"):
        study.with_parameters(zeta=3)
    assert len(ex.run(study, subjects=9).subjects) == 9


def drug_study(saline, drug, **top):
    groups = {
        "saline": {"phases": {"t": "40 red:left>rich / 40 green:right>lean"}, "parameters": {"epsilon": saline}},
        "drug": {"like": "saline", "parameters": {"epsilon": drug}},
        "third": {"like": "saline"},
    }
    return design(groups, outcomes={"rich": {}, "lean": {"magnitude": 0.3}}, **top)


def test_powers_variation_reaches_the_animals_or_is_refused():
    with pytest.raises(ex.InputError, match="variation: the group 'drug' sets its own epsilon"):
        ex.power(drug_study(0.1, 0.2), "drug", "saline", phase="t", variation={"epsilon": {"mean": 0.1, "sd": 0.15}})
    spread = drug_study(
        {"mean": 0.1, "sd": 0.15}, {"mean": 0.2, "sd": 0.15}, record={"variables": "Vm", "groups": "third"}
    )
    assert ex.power(spread, "drug", "saline", phase="t", variation={}).query("enough")["subjects"].min() == 75
    for variation in ({"name": "atp"}, -0.2, float("nan")):
        with pytest.raises(ex.InputError, match="variation"):
            ex.power(spread, "drug", "saline", phase="t", variation=variation)


@pytest.mark.parametrize("share", [0.2, 0.8])
def test_a_share_of_variation_keeps_every_mean(share):
    varied = _varied(drug_study(0.1, 0.2).only("drug").replace(subjects=20_000), AffATP(), share)
    drawn = ex.run(varied).subjects
    for name, value in (dict(AffATP.parameters()) | {"epsilon": 0.2}).items():
        if value:
            room = min(value, AffATP.parameters.bounds(name)[1] - value)
            assert drawn[name].mean() == pytest.approx(value, abs=0.02 * room), name
            assert 0.75 * share * room < drawn[name].std() < 1.02 * share * room, name


def test_a_unit_on_a_site_with_two_axes_is_hit_along_the_other():
    cuts = {name: {"lesions": ex.Lesion("stimulus_traces", unit=name)} for name in ("red", "blue")}
    phases = {"p": "25 red>rich / 25 green>rich / 25 blue>rich"}
    result = ex.run(paired(cuts, phases, circuit="aff-atp-spiking", subjects=2))
    means = ex.summarise(ex.scores(result, "value", by="stimulus", last=3)).pivot(columns="stimulus", index="group")[
        "mean"
    ]
    assert (means > 0.4).to_dict("index") == {
        group: {cue: cue != group for cue in ("red", "green", "blue")} for group in ("sham", "red", "blue")
    }
    assert means.loc["red", "red"] == means.loc["blue", "blue"] == 0


@pytest.mark.parametrize("circuit", ["rescorla-wagner", "actor-critic"])
def test_the_magnitude_error_drives_all_learning_and_no_performance(circuit):
    trials = "60 red:left>rich / 60 green:right>shock"
    cuts = {
        "before": {"lesions": ex.Lesion("magnitude_error")},
        "after": {"lesions": ex.Lesion("magnitude_error", from_="test")},
    }
    phases = {"training": trials, "test": "20# red:left>none / 20# green:right>none"}
    result = ex.run(
        paired(cuts, phases, circuit=circuit, outcomes={"rich": {}, "shock": {"magnitude": -1}}, subjects=60)
    )
    left = ex.summarise(ex.scores(result, "response:left", phase="test")).set_index("group")["mean"]
    assert left["sham"] > 0.85 and left["before"] == pytest.approx(0.5, abs=0.03)
    assert not result.trials.query("group == 'before'")[["cr", "value"]].any(axis=None)
    for measure in ("response:left", "cr", "value"):
        np.testing.assert_array_equal(*(result.values(measure, group, "test") for group in ("sham", "after")))


def test_half_the_error_is_half_the_learning_rate():
    variants = {
        "cut": {"lesions": ex.Lesion("magnitude_error", strength=0.5)},
        "slow": {"parameters": {"learning_rate": 0.05}},
    }
    trials = ex.run(paired(variants, circuit="rescorla-wagner")).trials.set_index("group")[["response", "cr"]]
    pd.testing.assert_frame_equal(trials.loc["cut"].reset_index(drop=True), trials.loc["slow"].reset_index(drop=True))


class Signed(ex.Circuit):
    """Puts a site with the default bounds, which begin at 0, on a variable that is negative."""

    name, parameters, senses = "signed", ex.Parameters, ex.Senses(responses=False)

    def build(self, net):
        cell = net.group("cell", "level : 1")
        net.run(cell, "level = -0.5")
        net.population_site("cell", "level", "the level")
        net.run(cell, "cr = level")


def test_a_sham_is_not_clipped_by_its_neighbours_lesion():
    result = ex.run(paired({"cut": {"lesions": ex.Lesion("cell", strength=0.5)}}, {"p": PAVLOVIAN}), circuit=Signed)
    assert result.summary()["mean"].tolist() == [-0.5, -0.25]
