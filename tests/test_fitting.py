"""Fits against a plain likelihood, recovery, and lab files as people save them."""

import numpy as np
import pandas as pd
import pytest
from designs import TRAINING, one_group
from scipy.optimize import minimize

import expectancy as ex
from expectancy.analysis.io.choices import read_choices
from expectancy.circuits import CIRCUITS
from expectancy.engine.runner import Engine
from expectancy.fitting.choices import _replayed
from expectancy.fitting.replay import Replay

COLUMNS = "subject=Rat,response=choice,stimulus=cue,reward=pay,reset=block"
BANDIT = {"outcomes": {"good": {"omission": 0.2}, "poor": {"omission": 0.8}}, "circuit": "rescorla-wagner"}
REVERSALS = {
    str(k): f"40 a:x>{one}, y>{two} / 40 b:x>{two}, y>{one}"
    for k, (one, two) in enumerate([("good", "poor"), ("poor", "good")] * 3)
}


def lab_table():
    """Two Q-learners in plain NumPy, who start afresh in each block and sometimes fail to respond."""
    generator, rows = np.random.default_rng(3), []
    for rat, rate in (("r1", 0.2), ("r2", 0.6)):
        for block in range(1, 5):
            Q = np.zeros((2, 3))
            for cue in generator.integers(2, size=50):
                choice = np.argmax(4 * Q[cue] + generator.gumbel(size=3))
                pay = 0.5 * (choice == (cue + block) % 3) + 0.25 * (generator.random() < 0.3)
                if generator.random() < 0.05:
                    choice, pay = -2, -1
                else:
                    Q[cue, choice] += rate * (pay - Q[cue, choice])
                rows.append((rat, block, f"cue {cue}", choice + 1, pay))
    return pd.DataFrame(rows, columns=["Rat", "block", "cue", "choice", "pay"])


def q_learning(parameters, rows, scored=lambda block: True):
    rate, sharpness, nll = *parameters, 0
    for block, trials in rows.query("choice > 0").groupby("block"):
        Q = {cue: np.zeros(3) for cue in trials["cue"]}
        for cue, choice, pay in trials[["cue", "choice", "pay"]].values:
            nll -= scored(block) * (sharpness * Q[cue][choice - 1] - np.logaddexp.reduce(sharpness * Q[cue]))
            Q[cue][choice - 1] += rate * (pay - Q[cue][choice - 1])
    return nll


def test_the_command_finds_the_maximum_of_a_plain_likelihood(command, tmp_path):
    (table := lab_table()).to_csv(tmp_path / "lab.csv", index=False)
    done = command(
        "fit", "lab.csv", "--circuit", "rescorla-wagner", "--columns", COLUMNS, "--missing", "-1", "--out", "out"
    )
    assert done.returncode == 0 and (tmp_path / "out" / "fit.png").exists(), done.stderr
    for row in pd.read_csv(tmp_path / "out" / "fits.csv").itertuples():
        own, bounds = table.query("Rat == @row.subject"), [(0, 1), (0, 30)]
        assert row.n_trials == (own["choice"] > 0).sum()
        assert row.nll == pytest.approx(q_learning((row.learning_rate, row.inverse_temperature), own), abs=1e-3)
        assert row.nll == pytest.approx(minimize(q_learning, [0.3, 3], (own,), bounds=bounds).fun, abs=0.02)
        assert (row.aic, row.bic) == pytest.approx((2 * row.nll + 4, 2 * row.nll + 2 * np.log(row.n_trials)))
        odd = minimize(q_learning, [0.3, 3], (own, lambda block: block % 2), bounds=bounds).x
        assert row.held_out_nll == pytest.approx(q_learning(odd, own, lambda block: 1 - block % 2), abs=0.5)


@pytest.mark.parametrize("name", ["aff-atp", "atp", "actor-critic", "rescorla-wagner"])
def test_a_likelihood_is_calibrated_on_the_circuits_own_choices(name):
    """Of two responses, the likelier is made as often as its probability says, at each level of that probability."""
    fixed = {"noise": 1.5, "epsilon": 0.2, "zeta": 1} if "atp" in name else {"inverse_temperature": 2}
    phases = {"a": "300 red:left>rich, right>lean / 300 green:right>small / 50 red>lean"}
    result, chances = ex.run(one_group(phases, circuit=fixed | {"name": name}, subjects=6)), []
    for _, rows in read_choices(result.trials, None, None, name == "atp").groupby("subject"):
        replay = Replay(_replayed(rows), rows["block"].to_numpy(), ["r0", "r1"], CIRCUITS[name](), fixed)
        log = replay.prepare(replay.shape, True).run(Engine(), pd.DataFrame(index=[0]))
        chances += log["conditioned"][rows["scored"].to_numpy(), 0].tolist()
    made = np.array([chance for chance in chances if abs(chance - 0.5) > 1e-6])
    assert np.log(made).mean() > np.log(0.5)
    for level in np.array_split(made[np.argsort(abs(made - 0.5).round(3), kind="stable")], 4):
        likelier = np.maximum(level, 1 - level)
        assert abs(np.sum((level > 0.5) - likelier)) < 1 + 3.5 * np.sqrt(np.sum(likelier * (1 - likelier)))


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


SAVED = {
    "semicolons and decimal commas": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "tabs and CRLF": lambda t: t.to_csv(index=False, sep="\t", lineterminator="\r\n"),
    "a BOM and a title": lambda t: "\ufeffPilot, run 2\n\n" + t.to_csv(index=False),
    "empty rows": lambda t: t.to_csv(index=False).replace("\n", "\n,,,,\n\n", 5),
    "letter case and spaces": lambda t: (
        t.to_csv(index=False).replace("choice", " CHOICE ").replace("cue 1", "Cue 1", 1).replace("Cue 1", "cue 1 ")
    ),
    "mixed case and a full stop in a label": lambda t: "CUE 1.".join(t.to_csv(index=False).rsplit("cue 1", 1)),
    "whole numbers as decimals": lambda t: t.astype({"choice": float}).to_csv(index=False),
    "empty cells for no response": lambda t: t.replace(-1, np.nan).to_csv(index=False),
    "xlsx": None,
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form, tmp_path):
    table, path = lab_table(), tmp_path / ("lab.xlsx" if form == "xlsx" else "lab.csv")
    table.to_excel(path, index=False, startrow=2) if form == "xlsx" else path.write_bytes(SAVED[form](table).encode())
    clean, saved = (read_choices(source, COLUMNS, -1, False).reset_index(drop=True) for source in (table, path))
    pd.testing.assert_frame_equal(saved, clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,stimulus,choice,reward\n1,a,x,1", "line 1: unknown column 'response'"),
        ("subject,stimulus,response,reward\n1,a,x,1\n1,a,y,lots", "line 3, reward: 'lots' is not a number"),
        ("subject,stimulus,response,reward\n1,a,x,1\n1,a,y,0,5", "line 3: it has 5 cells"),
        ("subject;stimulus;response;reward\n1;a;x;1,000\n1;a;y;0", "could be 1.000 or 1000"),
        ("subject,stimulus,response,reward\n1,a,x,1\n1,a,y,", "line 3: the reward is empty"),
        (
            "subject,stimulus,response,reward\n1,a,1,1\n1,a,2,0\n1,a,-1,-1",
            "line 4: the response -1 looks like a code for none",
        ),
        ("subject,stimulus,response,reward\n", "no rows"),
    ],
)
def test_an_unclear_file_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "lab.csv").write_text(text)
    with pytest.raises(ex.InputError, match=f"lab.csv: .*{message}"):
        ex.fit(tmp_path / "lab.csv")


def test_our_own_trials_csv_reads_back(tmp_path):
    phases = {"a": "5 red:left!>rich / 5 red+green:right>lean / 5# green:left>none / 5 green>small"}
    ex.run(one_group(phases, subjects=3, context="box")).to_csv(tmp_path / "trials.csv")
    trials = read_choices(tmp_path / "trials.csv", None, None, kinds=True)
    assert (len(trials), trials["scored"].sum(), trials["probe"].sum()) == (60, 30, 15)
    assert set(map(len, trials["cues"])) == {1, 2} and set(trials["kind"]) <= {"rich", "lean", "small", "any"}


def test_a_plus_joins_stimuli_only_between_names():
    shown = ["A+", "B+", "A-", "tone+light", "light + tone", "A+ + B+"]
    table = pd.DataFrame({"subject": 1, "stimulus": shown, "response": ["x", "y"] * 3, "reward": 1})
    cues = read_choices(table, None, None, False)["cues"].tolist()
    assert cues == [("s0",), ("s1",), ("s2",), ("s3", "s4"), ("s4", "s3"), ("s0", "s1")]
