"""The trial-level theories against plain NumPy versions and closed forms; and the designs that theorists write."""

import itertools

import numpy as np
import pytest

import expectancy as ex
from expectancy.simulation.descriptions import description_of
from expectancy.simulation.finding import find_circuit

CUES, SALIENCE = "ABC", np.array([0.9, 0.4, 1])
OUTCOMES = {"US": {}, "half": {"magnitude": 0.5, "omission": 0.3, "kind": "US"}}
MIXED = "12 A>US / 12 A+B>none / 12 B+C>half / 6 A+B+C>US / 6 C>none / 3# A+C>US"


def study(circuit, phases, outcomes=OUTCOMES, subjects=2, **keys):
    return ex.run(
        ex.Design(circuit=circuit, outcomes=outcomes, groups={"g": {"phases": phases}}, subjects=subjects, **keys)
    )


def configural_cues():
    V = np.zeros(6)

    def step(x, reward):
        x = np.append(x, [a * b for a, b in itertools.combinations(x, 2)])
        expected = V @ x
        if reward is not None:
            V[:] += 0.1 * (1 if reward else 0.5) * np.append(SALIENCE, [0.5] * 3) * x * (reward - expected)
        return expected

    return step


def pearce_hall():
    V, alpha = np.zeros(3), np.full(3, 0.8)

    def step(x, reward):
        expected = V @ x
        if reward is not None:
            V[:] += 0.1 * SALIENCE * alpha * x * (reward if reward > expected else reward - expected)
            alpha[:] += 0.3 * x * (np.clip(abs(reward - expected), 0.1, 1) - alpha)
        return expected

    return step


def mackintosh():
    V, alpha = np.zeros(3), np.full(3, 0.5)

    def step(x, reward):
        expected = V @ x
        if reward is not None:
            better = abs(reward - (expected - V)) - abs(reward - V)
            V[:] += 0.2 * SALIENCE * alpha * x * (reward - V)
            alpha[:] = np.clip(alpha + 0.2 * x * better, 0.05, 1)
        return expected

    return step


def pearce():
    V = {}

    def step(x, reward):
        expected = sum(strength * (x @ pattern) ** 2 / (x.sum() * sum(pattern)) for pattern, strength in V.items())
        if reward is not None:
            V[tuple(x)] = V.get(tuple(x), 0) + 0.1 * (reward - expected)
        return expected

    return step


def kalman():
    V, covariance = np.zeros(3), np.eye(3)

    def step(x, reward):
        expected = V @ x
        if reward is not None:
            covariance[:] += 0.01 * np.eye(3)
            gain = covariance @ x / (x @ covariance @ x + 1)
            V[:] += gain * (reward - expected)
            covariance[:] -= np.outer(gain, x @ covariance)
        return expected

    return step


ORACLES = {"rescorla-wagner:configural": configural_cues, "pearce-hall": pearce_hall, "mackintosh": mackintosh}
ORACLES |= {"pearce-configural": pearce, "kalman": kalman}


@pytest.mark.parametrize("name", ORACLES)
def test_a_theory_equals_its_equations(name):
    salient = {} if name in ("pearce-configural", "kalman") else {"A": {"salience": 0.9}, "B": {"salience": 0.4}}
    for _, rows in study(name, {"p": MIXED}, cues=salient).trials.groupby("subject"):
        step = ORACLES[name]()
        values = [
            step(np.isin(list(CUES), row.stimulus.split("+")) * 1.0, None if row.probe else row.reward)
            for row in rows.itertuples()
        ]
        np.testing.assert_allclose(rows["value"], values, atol=1e-6)
        np.testing.assert_allclose(rows["cr"], np.maximum(values, 0), atol=1e-6)


def test_the_kalman_filter_without_drift_is_ridge_regression_and_a_wait_is_drift():
    trials = study({"name": "kalman", "drift_variance": 0}, {"p": MIXED, "test": "1# A>none"}, subjects=1).trials
    taught = trials[~trials["probe"]]
    X = np.array([np.isin(list(CUES), shown.split("+")) for shown in taught["stimulus"]], float)
    assert trials["value"].iloc[-1] == pytest.approx(np.linalg.solve(X.T @ X + np.eye(3), X.T @ taught["reward"])[0])
    away = {"first": "9 A>US", "rest": {"wait": 30}, "more": {"wait": 10, "trials": "3 A>none"}}
    elsewhere = {"first": "9 A>US", "rest": "40 B>none", "more": "3 A>none"}
    assert np.allclose(*(study("kalman", phases).values("value", "g", "more") for phases in (away, elsewhere)))


def last_values(result):
    return result.trials.query("phase == 'test' and subject == 1").set_index("stimulus")["value"].to_dict()


def test_cues_share_the_outcome_by_their_saliences_however_they_are_timed():
    phases = {"p": {"trials": "60 A+B>US", "cues": {"A": {"onset": 2}}}, "test": "1# A>none / 1# B>none"}
    cues = {"A": {"salience": 0.7}, "B": {"salience": 0.1}}
    found = study({"name": "rescorla-wagner", "learning_rate": 0.5}, phases, cues=cues)
    assert last_values(found) == pytest.approx({"A": 0.875, "B": 0.125})
    with pytest.raises(ex.InputError, match="cannot sense a cue's salience"):
        study("aff-atp", phases, cues=cues)


def test_unpaid_trials_have_their_own_rate():
    circuit = {"name": "rescorla-wagner", "unpaid_share": 0.5}
    fading = study(circuit, {"p": "1 A>US", "then": "5 A>none"}).values("value", "g", "then")[0]
    assert fading == pytest.approx(0.1 * 0.95 ** np.arange(5))
    assert ex.run(ex.load_design("relative-validity").replace(circuit=circuit)).checks["verdict"].item() == "holds"


def test_rescorla_wagner_has_a_strength_for_each_kind_and_devaluation_takes_only_its_own():
    outcomes = {"pellet": {}, "sucrose": {"magnitude": 0.5}}
    phases = {
        "p": "10 A>pellet / 10 B>sucrose",
        "test": {"trials": "1# A>none / 1# B>none", "devalue": {"pellet": 0.75}},
    }
    result, learned = study("rescorla-wagner", phases, outcomes, record=["V", "V_kind"]), 1 - 0.9**10
    assert last_values(result) == pytest.approx({"A": 0.25 * learned, "B": 0.5 * learned})
    np.testing.assert_allclose(result.trace("V_kind").sum("kind"), result.trace("V"), atol=1e-12)


@pytest.mark.parametrize("circuit", ["rescorla-wagner", "pearce-configural"])
def test_a_trial_level_circuit_takes_500_cues(circuit):
    trials = " / ".join(f"2 word{k}>{'US' if k % 2 else 'none'}" for k in range(500))
    result = study(circuit, {"p": trials, "test": "1# word499>none / 1# word498>none"})
    assert last_values(result) == pytest.approx({"word499": 0.19, "word498": 0})


def test_a_serial_compound_is_its_timing_written_out():
    timed = {"A": {"offset": 2}, "B": {"trace": [0, 0, 1, 1]}, "C": {"onset": 3}}
    serial = study("actor-critic", {"p": "30 A>B+C>C>C>US / 30 A>B:left>US, right>half"})
    written = [{"trial": "30 A+B+C>US", "cues": timed}]
    written += [{"trial": "30 A+B:left>US, right>half", "cues": {"A": {"offset": 4}, "B": {"onset": 5}}}]
    assert serial.trials["cr"].equals(study("actor-critic", {"p": written}).trials["cr"])
    assert set(serial.trials["trial_type"]) == {"A>B+C>C>C>US", "A>B:left>US, right>half"}
    assert ex.Trial(sequence=["A", ["B", "C"]], outcome="US") == ex.Trial("1 A>B+C>US")
    assert ex.run(serial.design).trials.equals(serial.trials)


@pytest.mark.parametrize(
    ("phases", "message"),
    [
        ({"p": {"trials": "5 A>B>US", "cues": {"A": {"onset": 2}}}}, "timed both by the sequence and by `cues`"),
        ({"p": {"trials": "5 A>B>C>US", "steps": 4}}, "3 turns do not fit"),
        ({"p": "5 A>>US"}, "a stimulus is missing"),
        ({"rest": {"wait": 5}, "p": "5 A>US"}, "rest.wait: .* no trial comes before it"),
        ({"p": "5 A>US", "rest": {"wait": 5}}, "rest.wait: .* no trial comes after it"),
        ({"p": "5 A>US", "q": {"wait": 5, "trials": "5 A>US"}}, "cannot sense time"),
    ],
)
def test_unclear_timing_is_refused(phases, message):
    with pytest.raises(ex.InputError, match=message):
        study("aff-atp", phases)


@pytest.mark.parametrize("name", [*ORACLES, "synthesis"])
def test_every_parameter_and_site_has_an_effect(name):
    circuit = find_circuit(name)
    phases = {"a": {"trials": f"{MIXED} / 30 A>US / 9 A>B>US", "context": "box"}, "b": MIXED, "c": MIXED}
    outcomes = OUTCOMES | {"shock": {"magnitude": -1}}
    if name == "synthesis":
        phases["choices"] = {"trials": "40 A:left>US / 40 B:right>shock / 9 A>shock", "retention": 2}
    groups = {key: {"parameters": {key: value / 2}} for key, value in circuit.parameters()}
    for key, site in description_of(circuit).sites.items():
        groups[key] = {"lesions": ex.Lesion(key)}
        if "erase" in site.effects:
            groups[f"erase {key}"] = {"lesions": ex.Lesion(key, effect="erase", from_="c")}
    if name == "synthesis":
        phases["c"] = {"trials": f"{MIXED} / 20 A:left>US / 20 B:right>half", "context": "box"}
        phases["b"] += " / 20 A:left>US / 20 B:right>half"
    groups = {key: group | {"like": "sham", "stream": "sham"} for key, group in groups.items()}
    result = ex.run(
        ex.Design(circuit=name, outcomes=outcomes, subjects=4, groups={"sham": {"phases": phases}} | groups)
    )
    trials = {key: rows[["response", "cr"]].to_csv(index=False) for key, rows in result.trials.groupby("group")}
    assert [key for key in groups if trials[key] == trials["sham"]] == []


def test_a_bundled_circuit_past_its_own_limit_is_refused_in_one_line(command, tmp_path):
    trials = " / ".join(f"1 word{k}>US" for k in range(130))
    (tmp_path / "d.toml").write_text(f'circuit = "moren"\noutcomes.US = {{}}\ngroups.g.phases.p = "{trials}"')
    done = command("run", "d.toml")
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "limit of 128" in done.stderr
