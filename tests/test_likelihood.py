"""Likelihoods and regressors against plain NumPy learners."""

import numpy as np
import pandas as pd
import pytest
from designs import one_group
from learners import MemoryLearner, bandit, replayed
from pydantic import Field

import expectancy as ex
from expectancy.circuits.rivals.rescorla_wagner import RescorlaWagner

THREE, GO = ("x", "y", "z"), ("go", "withhold")
TABLE = bandit([{}, {"learning_rate": 0.6}, {}], 50, offered=THREE, cues="AB", blocks=2, pays=(1, -0.5))
BASE = {"learning_rate": 0.37, "inverse_temperature": 3.1}
ADDITIONS = {"loss_rate": 0.1, "decay": 0.2, "perseveration": 0.7, "side_bias": -0.4}


@pytest.mark.parametrize(
    "added",
    [
        {},
        *({name: value} for name, value in ADDITIONS.items()),
        ADDITIONS,
        {"s_r.strength": 0.4, "s_r_learning.strength": 0.3},
    ],
    ids=str,
)
def test_q_learning_gives_each_trial_the_plain_learners_probability(added):
    found = ex.Likelihood(TABLE, "q-learning")(**BASE, **added)
    assert np.exp(found) == pytest.approx(replayed(TABLE, THREE, **BASE, **added)[0], rel=1e-12)


def test_go_and_pavlovian_biases_favour_acting_whatever_it_is_called():
    table, biases = bandit([{}], offered=GO, cues="AB", pays=(1, -1)), {"go_bias": 0.5, "pavlovian_bias": 0.8}
    expected = replayed(table, GO, **BASE, **biases)[0]
    for words, options in (({"withhold": ""}, {}), ({"go": "1", "withhold": "0"}, {"no_go": 0})):
        found = ex.Likelihood(table.replace({"response": words}), "q-learning", **options)(**BASE, **biases)
        assert np.exp(found) == pytest.approx(expected, rel=1e-12)


def test_rlwm_is_the_documented_model():
    values = BASE | {"capacity": 1.4, "memory_weight": 0.8, "memory_decay": 0.2, "loss_weight": 0.4}
    values |= {"perseveration": 0.5, "lapse": 0.1}
    chances, worths = replayed(TABLE, THREE, MemoryLearner, **values)
    assert np.exp(ex.Likelihood(TABLE, "rlwm")(**values)) == pytest.approx(chances, rel=1e-12)
    lapse = values.pop("lapse")
    trials = ex.fit(TABLE, "rlwm", free={"lapse": (lapse, lapse + 1e-12)}, fixed=values, held_out=False).trials
    assert trials["value"].to_numpy() == pytest.approx(worths)
    assert trials["prediction_error"].to_numpy() == pytest.approx(TABLE["reward"] - worths)


def test_candidates_and_subjects_broadcast_and_both_targets_agree():
    likelihood, rates = ex.Likelihood(TABLE), np.array([[0.1, 0.2, 0.3], [0.9, 0.5, 0.7]])
    totals = likelihood.total(learning_rate=rates, inverse_temperature=[[2], [3]])
    for (k, person), total in np.ndenumerate(totals):
        rows = TABLE[TABLE["subject"] == f"r{person + 1}"]
        chances = replayed(rows, THREE, learning_rate=rates[k, person], inverse_temperature=2 + k)[0]
        assert total == pytest.approx(np.log(chances).sum(), rel=1e-12)
    assert likelihood().shape == (300,) and likelihood.subjects["n_trials"].tolist() == [100] * 3
    assert ex.Likelihood(TABLE, target="numpy")(learning_rate=rates) == pytest.approx(likelihood(learning_rate=rates))
    for bad, message in (([1, 1], "one for each of the 3 subjects"), (1.5, "within 0 to 1"), (np.nan, "finite")):
        with pytest.raises(ex.InputError, match=message):
            likelihood(learning_rate=bad)


@pytest.mark.parametrize(
    "name", ["aff-atp", "atp", "actor-critic", "rescorla-wagner", "q-learning", "rlwm", "synthesis"]
)
def test_a_likelihood_is_calibrated_on_the_circuits_own_choices(name):
    """Of two responses, the likelier is made as often as its probability says, at each level of that probability."""
    fixed = {"noise": 1.5, "epsilon": 0.2, "zeta": 1} if "atp" in name else {"inverse_temperature": 2}
    phases = {
        "a": "300 red:left>rich, right>lean / 300 green:right>small" + ("" if name == "rlwm" else " / 50 red>lean")
    }
    trials = ex.run(one_group(phases, circuit=fixed | {"name": name}, subjects=6)).trials
    chances = np.exp(ex.Likelihood(trials, name, reward_scale=1)(**fixed))
    made = chances[(abs(chances - 0.5) > 1e-6) & (chances < 1)]
    assert np.log(made).mean() > np.log(0.5)
    for level in np.array_split(made[np.argsort(abs(made - 0.5).round(3), kind="stable")], 4):
        likelier = np.maximum(level, 1 - level)
        assert abs(np.sum((level > 0.5) - likelier)) < 1 + 3.5 * np.sqrt(np.sum(likelier * (1 - likelier)))


@pytest.mark.parametrize("name", ["aff-atp", "rescorla-wagner"])
def test_a_subjects_likelihood_ignores_the_others_and_the_unit_of_reward(name):
    mine = bandit([{}], 60, cues="AB", blocks=2)
    other = bandit([{}], 50, 1, THREE, "AB", pays=(40, 0)).assign(subject="other")
    alone, beside = ex.Likelihood(mine, name)(), ex.Likelihood(pd.concat([other, mine]), name)()[50:]
    assert beside == pytest.approx(alone, rel=1e-12)
    assert ex.Likelihood(mine.assign(reward=0.02 * mine["reward"]), name)() == pytest.approx(alone, rel=1e-12)


def test_regressors_keep_every_row_and_column_of_the_file_in_its_order_and_unit():
    table = bandit([{}], pays=(20, 0), cues="AB", offered=THREE, seed=4).astype({"reward": float})
    table.loc[100:, "reward"] = np.nan
    table.loc[[5, 17], ["response", "reward"]] = "miss", np.nan
    table = table.assign(value="mine", dff=np.arange(120) / 7)
    fit = ex.fit(table[::-1], record=["Q", "expected"], held_out=False)
    trials, made = fit.trials[::-1].reset_index(drop=True), table["response"] != "miss"
    assert trials[["dff", "value_in_file"]].values.tolist() == table[["dff", "value"]].values.tolist()
    chances, values = replayed(table[made], THREE, **fit.table.loc[0, fit.parameters])
    assert trials["p_choice"][made].to_numpy() == pytest.approx(chances) and trials["p_choice"][~made].isna().all()
    assert trials["value"][made].to_numpy() == pytest.approx(values)
    errors = trials["prediction_error"][made].to_numpy()
    assert errors == pytest.approx((table["reward"][made] - values).to_numpy(), nan_ok=True)
    chosen = [row[f"Q:{row['stimulus']}:{row['response']}"] for _, row in trials[made].iterrows()]
    learned = fit.table["learning_rate"][0] * np.nan_to_num(errors)  # weights are read as the trial ends
    assert 20 * np.array(chosen) == pytest.approx(values + learned)


class Stubborn(ex.Circuit):
    """Repeats its last response, more surely the longer it has lived. It declares nothing erasable."""

    class parameters(ex.Parameters):
        grip: float = Field(0.1, ge=0, le=1)

    name, free, senses = "stubborn", {"grip": (0, 1)}, ex.Senses(magnitudes=(-1, 1), delay=False)
    acting = "choice = where(choosing == 1, forced, choice)"

    def build(self, net):
        units = net.group("units", "age : 1\nlast : 1", per="response", initial={"age": 2})
        net.run(units, "activation = grip * age * last")
        net.run(net.group("actor"), self.acting)
        net.run(units, "age += ending; last = where(ending == 1, int(i == choice), last)")


def test_a_reset_returns_every_variable_of_a_users_circuit_to_its_first_value():
    stayed = (TABLE["response"] == TABLE["response"].shift()).to_numpy()
    odds = np.exp(0.05 * (2 + np.arange(300) % 50))
    expected = np.where(np.arange(300) % 50, np.where(stayed, odds, 1) / (odds + 2), 1 / 3)
    assert np.exp(ex.Likelihood(TABLE, Stubborn)(grip=0.05)) == pytest.approx(expected)


def test_a_circuit_that_cannot_be_replayed_is_refused():
    class Wilful(Stubborn):
        acting = "choice = 0"

    class Boastful(RescorlaWagner):
        def likelihood(self, net):
            net.run(net.group("boast"), "cr = cr + 2")

    with pytest.raises(ex.InputError, match="must set `choice` to `forced`"):
        ex.Likelihood(TABLE, Wilful)()
    with pytest.raises(ex.InputError, match="set `cr` to 2, which is no probability"):
        ex.Likelihood(TABLE, Boastful)()
    with pytest.raises(ex.OutOfScope, match=r"line \d+: aff-atp would sense the reward -0.5 .* q-learning"):
        ex.Likelihood(TABLE, "aff-atp")
