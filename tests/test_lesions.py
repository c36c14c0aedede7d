import numpy as np
import pandas as pd
import pytest
from designs import TRAINING, TRANSFER, behaviour, one_group, paired

import expectancy as ex
from expectancy.circuits import AffATP
from expectancy.simulation.descriptions import description_of

SITES = description_of(AffATP()).sites
CASES = [(site, effect) for site in SITES for effect in SITES[site].effects]
WATCH = [ex.Record(["theta_m", "theta_o", "omega", "psi", "Vm_memory"]), ex.Record(["Vm", "delta_m", "a"], per="step")]


def lesions(site, effect, strength):
    if effect == "erase":
        return [ex.Lesion(site, effect=effect, strength=strength, from_=phase) for phase in ("pavlovian", "test")]
    one = effect == "excite" and SITES[site].dims == ("response",)  # exciting all responses alike would cancel
    return [ex.Lesion(site, effect=effect, strength=strength, unit="left" if one else None)]


@pytest.fixture(scope="module")
def screen():
    """With a phase of common outcomes, in which the retrospective route takes over."""
    phases = TRANSFER | {"common": "100 red:right>rich / 100 green:left>rich", "test": TRAINING}
    groups = {f"{case} {strength}": {"lesions": lesions(*case, strength)} for case in CASES for strength in (0, 0.1, 1)}
    return ex.run(paired(groups, phases, subjects=8))


def same(result, a, b):
    return all(
        np.array_equal(*(result.data[name].values[result.rows(group)] for group in (a, b)))
        for name in ("response", "delivery", "cr", "route")
    )


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_every_site_has_a_graded_effect_and_none_at_strength_zero(screen, case):
    assert same(screen, "sham", f"{case} 0")
    assert not same(screen, "sham", f"{case} 1")
    assert not same(screen, f"{case} 0.1", f"{case} 1")


def test_every_parameter_has_an_effect():
    halved = {name: {"parameters": {name: default / 2 or 0.1}} for name, default in AffATP.parameters()}
    phases = TRANSFER | {"delayed": {"trials": TRAINING, "retention": 5, "cues": {"red": {"offset": 3}}}}
    result = ex.run(paired(halved, phases))
    assert [name for name in halved if same(result, "sham", name)] == []


def watched(*lesions, phases=TRANSFER):
    return ex.run(paired({"lesioned": {"lesions": list(lesions)}}, phases, subjects=4, record=WATCH))


def test_a_lesion_holds_from_and_until_and_is_reversible():
    result = watched(ex.Lesion("magnitude_critic", from_={"phase": "pavlovian", "trial": 11}, until="transfer"))
    silent = (result.trace("Vm", group="lesioned") == 0).all(["subject", "step"]).values
    assert (np.flatnonzero(silent[50:]) + 50).tolist() == list(range(130, 160))
    sham, lesioned = (behaviour(result, group).query("phase == 'acquisition'") for group in result.groups)
    pd.testing.assert_frame_equal(sham, lesioned)


def test_inactivation_during_a_probe_test_leaves_no_mark():
    phases = {"training": TRAINING, "test": "10# red:left>none / 10# green:right>none", "after": TRAINING}
    result = watched(ex.Lesion("prospective", during="test"), ex.Lesion("retrospective", during="test"), phases=phases)
    assert set(result.trials.query("group == 'lesioned' and phase == 'test'")["route"]) <= {"guess", "exploration"}
    assert np.array_equal(*(result.codes("response", group, "after") for group in result.groups))


@pytest.mark.parametrize(
    ("rule", "weight"),
    [
        ("magnitude_learning", "theta_m"),
        ("omission_learning", "theta_o"),
        ("e_r_learning", "omega"),
        ("s_r_learning", "psi"),
    ],
)
def test_blocked_plasticity_freezes_its_weights(rule, weight):
    weights = watched(ex.Lesion(rule, from_="transfer")).trace(weight)
    change = abs(weights.sel(trial=240) - weights.sel(trial=160))
    assert change.sel(group="lesioned").max() == 0 < change.sel(group="sham").max()


@pytest.mark.parametrize(
    ("site", "weight"),
    [
        ("s_e_magnitude", "theta_m"),
        ("s_e_omission", "theta_o"),
        ("e_r", "omega"),
        ("s_r", "psi"),
        ("comparator", "Vm_memory"),
    ],
)
def test_erasing_happens_once_and_the_weights_can_be_relearned(site, weight):
    phases = {"training": TRAINING, "rest": "6# red>none", "again": TRAINING}
    erasures = [
        ex.Lesion(site, effect="erase", strength=s, from_={"phase": "rest", "trial": t}) for s, t in ((0.75, 2), (1, 5))
    ]
    weights = watched(*erasures, phases=phases).trace(weight, group="lesioned")
    sums = weights.sum([dim for dim in weights.dims if dim != "trial"]).values
    assert (sums[120:126] / sums[119]).tolist() == pytest.approx([1, 0.25, 0.25, 0.25, 0, 0])
    assert sums[-1] > 0


def test_a_lesion_whose_onset_falls_after_criterion_begins_with_the_next_phase():
    phases = {"training": {"trials": TRAINING, "criterion": {"accuracy": 0.6, "window": 10}}, "test": "2# red>none"}
    result = watched(ex.Lesion("s_r", effect="erase", from_={"phase": "training", "trial": 120}), phases=phases)
    assert result.trials["trial"].max() < 120
    assert result.trace("psi", phase="test").max(["subject", "trial", "stimulus", "response"]).values.astype(
        bool
    ).tolist() == [True, False]


def test_stimulation_hits_only_its_trial_types_and_steps():
    pulse = ex.Lesion("magnitude_error", effect="excite", strength=0.4, trials="red>none", steps=[3, 4])
    dip = ex.Lesion("magnitude_error", effect="inhibit", strength=0.1, trials="green", steps=7)
    result = watched(pulse, dip, ex.Lesion("magnitude_learning"), phases={"p": "5 red>none / 5 green>none"})
    red = (result.trials.query("group == 'lesioned'")["stimulus"] == "red").to_numpy().reshape(4, 10, 1)
    expected = np.where(red, 0.4 * np.isin(np.arange(1, 11), [3, 4]), -0.1 * (np.arange(1, 11) == 7))
    np.testing.assert_array_equal(result.trace("delta_m", group="lesioned"), expected)


def test_stimulating_one_action_unit_biases_the_choice():
    push = {"lesions": ex.Lesion("action", effect="excite", strength=20, unit="right")}
    share = ex.scores(ex.run(one_group(TRAINING, push, subjects=40)), "response:right")["value"].mean()
    assert share == pytest.approx(0.95, abs=0.015)


def test_noise_has_the_stated_deviation_and_sources_add_in_variance():
    noises = [ex.Lesion("magnitude_error", effect="noise", strength=sd) for sd in (0.3, 0.4)]
    result = watched(*noises, ex.Lesion("magnitude_learning"), phases={"p": "100 red>none / 100 green>none"})
    errors = result.trace("delta_m", group="lesioned").values.ravel()
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.5), abs=0.02)
    assert abs(np.corrcoef(errors[1:], errors[:-1])[0, 1]) < 0.04
