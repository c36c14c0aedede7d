"""The small circuits against their closed forms, or against plain NumPy."""

import numpy as np
import pytest
from designs import OUTCOMES, one_group, paired

import expectancy as ex
from expectancy.circuits import CIRCUITS
from expectancy.simulation.descriptions import description_of

CHOICES = "60 red:left>rich, right>lean / 60 green:right>small / 30 red+green>lean"


def replay(result):
    """For each subject, its trials as (stimuli as 0 or 1, the response's number or None, the reward)."""
    for subject, rows in result.trials.groupby("subject"):
        stimuli = np.array([[name in shown for name in ("red", "green")] for shown in rows["stimulus"]], float)
        responses = [None if code < 0 else code for code in rows["response"].cat.codes]
        yield subject, rows, zip(stimuli, responses, rows["reward"], strict=True)


def test_rescorla_wagner_follows_its_closed_form():
    phases = {"a": "30 red>rich", "b": "30 red+green>rich", "test": "1# green>none / 1# red:left>none, right>none"}
    result = ex.run(one_group(phases, circuit="rescorla-wagner", subjects=1))
    np.testing.assert_allclose(result.values("cr", "g", "a")[0], 1 - 0.9 ** np.arange(30), atol=1e-6)
    np.testing.assert_allclose(result.values("cr", "g", "b")[0], 1 - 0.9**30 * 0.8 ** np.arange(30), atol=1e-6)
    assert result.trials.query("stimulus == 'green'")["cr"].item() == pytest.approx(0.9**30 * (1 - 0.8**30) / 2)


def test_rescorla_wagners_responses_follow_the_delta_rule_and_a_softmax():
    result = ex.run(one_group(CHOICES, circuit="rescorla-wagner", subjects=60, record="activation"))
    chosen, expected = [], []
    for subject, _, trials in replay(result):
        Q, odds = np.zeros((2, 2)), []
        for stimuli, response, reward in trials:
            odds.append(5 * stimuli @ Q)
            if response is not None:
                Q[:, response] += 0.1 * stimuli * (reward - stimuli @ Q[:, response])
                chosen.append(response)
                expected.append(1 / (1 + np.exp(odds[-1][0] - odds[-1][1])))
        np.testing.assert_allclose(result.trace("activation", group="g").sel(subject=subject), odds, atol=1e-12)
    chosen, expected = np.array(chosen), np.array(expected)
    for low, high in ((0, 0.1), (0.1, 0.4), (0.4, 0.6), (0.6, 1)):
        some = (expected >= low) & (expected < high)
        assert chosen[some].mean() == pytest.approx(expected[some].mean(), abs=0.04)


def test_the_actor_critic_equals_plain_td():
    result = ex.run(one_group(CHOICES, circuit="actor-critic", subjects=3, record=["psi", "theta_m"]))
    for subject, _, trials in replay(result):
        theta, psi = np.zeros((10, 2)), np.zeros((2, 2))
        for stimuli, response, reward in trials:
            values = [*(theta[:9] @ stimuli), 0]
            for lag in range(9):
                error = 0.99 * values[lag + 1] + reward * (lag == 8) - values[lag]
                theta[lag] += 0.2 * error * stimuli
                if response is not None and lag >= 7:
                    psi[:, response] += 0.1 * error * stimuli
        for name, values in (("psi", psi), ("theta_m", theta)):
            np.testing.assert_allclose(
                result.trace(name, group="g").sel(subject=subject, trial=150), values, atol=1e-10
            )


def test_moren_equals_its_equations():
    mixed = "20 red>rich / 20 red+green>none / 20 green>lean / 20 red>small"
    phases = {"a": mixed, "b": ex.Phase(mixed, context="box"), "c": ex.Phase(mixed, context="room"), "d": mixed}
    for _, rows, trials in replay(ex.run(one_group(phases, circuit="moren", subjects=3))):
        V, W, outputs = np.zeros(2), {}, []
        for (S, _, R), context in zip(trials, rows["context"].astype(object).fillna(""), strict=True):
            A, inhibition = S @ V, S @ W.setdefault(context, np.zeros(2))
            outputs.append(max(A - inhibition, 0))
            V += 0.2 * S * max(R - A, 0)
            W[context] = np.clip(W[context] + 0.4 * S * (max(A - R, 0) - inhibition if R else outputs[-1]), 0, 1)
        np.testing.assert_allclose(rows["cr"], outputs, atol=1e-6)


def test_atps_expectancies_are_the_discounted_probabilities_of_each_kind():
    outcomes = {"pellet": {}, "sucrose": {"magnitude": 0.5}, "any": {"mix": {"pellet": 5, "sucrose": 3, "none": 2}}}
    result = ex.run(
        one_group("300 red>any", circuit="atp", outcomes=outcomes, subjects=40, record=ex.Record("Vm", first_trial=100))
    )
    assert result.trace("Vm").mean(["group", "subject", "trial"]).values == pytest.approx([0.495, 0.297], abs=0.015)
    assert result.values("cr", "g", "training")[:, 100:].mean() == pytest.approx(0.99 * (0.5 + 0.3 * 0.5), abs=0.015)


@pytest.mark.parametrize("name", ["atp", "actor-critic", "rescorla-wagner", "moren"])
def test_every_parameter_and_site_has_an_effect(name):
    circuit = CIRCUITS[name]()
    if circuit.senses.responses:
        trials = "40 red:left>rich / 40 green:right>small / 10 red>lean"
        late = {"trials": "40 red:right>rich / 40 green:left>rich", "retention": 5, "cues": {"red": {"offset": 6}}}
        forced = "30 red:right!>rich / 30 green:left!>rich"  # so that one expectancy cues both responses
    else:
        trials = late = forced = "10 red>rich / 10 red+green>none"
    groups = {key: {"parameters": {key: value / 2 or 0.2}} for key, value in circuit.parameters()}
    for key, site in description_of(circuit).sites.items():
        groups[key] = {"lesions": ex.Lesion(key)}
        if "erase" in site.effects:
            groups[f"erase {key}"] = {"lesions": ex.Lesion(key, effect="erase", from_="test")}
    result = ex.run(
        paired(
            groups, {"a": trials, "b": late, "c": forced, "test": late, "d": trials}, circuit=name, outcomes=OUTCOMES
        )
    )
    for group in groups:
        assert not all(
            np.array_equal(*(result.data[v].values[result.rows(g)] for g in ("sham", group)))
            for v in ("response", "cr")
        ), group
