import tomllib

import pandas as pd
import pytest

import expectancy as ex
from expectancy.analysis.measures.claims import judge
from expectancy.protocols.schema.files import LIBRARY

CLAIMS = tomllib.loads((LIBRARY / "lowe-billing-claims.toml").read_text())["claims"]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_every_claim_holds(seed):
    claims = ex.replicate(seed=seed).claims
    assert len(claims) == 44
    assert (claims["verdict"] == "holds").all(), claims[claims["verdict"] != "holds"].to_string()


def altered(name, **fields):
    design = ex.load_design(name).resolved()
    return ex.run(design.replace(groups={key: dict(group) | fields for key, group in design.groups.items()}))


@pytest.mark.parametrize("simulation", ["omission", "magnitude"])
def test_without_the_prospective_route_the_transfer_claims_fail(simulation):
    claims = judge(CLAIMS, {simulation: altered(simulation, lesions=[{"site": "prospective"}])})
    failed = set(claims.loc[claims["verdict"] == "fails", "claim"])
    assert failed >= {
        "Opposite/reversal switches at once",
        "Same/original is right, falls and recovers",
        "The other two groups start wrong and rise",
    }


def test_every_claim_fails_for_a_circuit_that_does_not_learn():
    results = {
        name: altered(name, parameters={"rho1": 0}, subjects=40) for name in ("omission", "common", "xor-lesion")
    }
    assert judge(CLAIMS, results).groupby("claim")["verdict"].agg(lambda verdicts: "fails" in set(verdicts)).all()


def test_the_claims_values_are_those_of_the_trial_table():
    replication = ex.replicate(simulation="omission", subjects=30)
    trials = replication.trials.query("group == 'same/original' and phase == 'transfer'")
    blocks = trials.groupby((trials["trial"] - 1) // 20)["correct"].mean()
    first, last = trials.query("trial <= 10")["correct"].mean(), trials.query("trial > 1500")["correct"].mean()
    claims = replication.claims.query("claim == 'Same/original is right, falls and recovers'")
    assert claims["value"].tolist() == pytest.approx([first, first - blocks.min(), last])
    sem = trials.query("trial > 1500").groupby("subject")["correct"].mean().sem()
    assert (claims["high"] - claims["value"]).iloc[2] == pytest.approx(1.96 * sem, rel=0.1)


def test_one_simulation_alone_equals_its_part_of_all_four():
    alone, whole = ex.replicate(simulation="xor-lesion", subjects=5), ex.replicate(subjects=5)
    pd.testing.assert_frame_equal(alone["xor-lesion"].trials, whole["xor-lesion"].trials)
    assert list(alone.claims["verdict"]).count("not tested: needs common") == 1
    assert whole.trials.groupby("simulation", observed=True).size().tolist() == [4 * 5 * 2200] * 4


def test_the_command_writes_everything(command, tmp_path):
    done = command("replicate", "--subjects", 2, "--csv", "--out", "out")
    assert done.returncode == 0, done.stderr
    assert "fails" in done.stdout  # two subjects are too few, and that is a result
    assert "Opposite/reversal switches at once" in done.stdout
    out = tmp_path / "out"
    assert sorted(path.stem[-2:] for path in out.glob("figures/*.png")) == ["04", "12", "13", "14", "15", "16", "17"]
    assert (out / "report.html").read_text().count("<img") == 7
    trials, loaded = pd.read_csv(out / "trials.csv"), ex.load(out)
    assert list(trials)[:9] == [
        "group",
        "subject",
        "phase",
        "trial",
        "stimulus",
        "response",
        "correct",
        "outcome",
        "reward",
    ]
    assert set(trials["simulation"]) == {"omission", "magnitude", "common", "xor-lesion"}
    assert trials["correct"].sum() == loaded.trials["correct"].sum()
    assert repr(loaded) in done.stdout


def test_the_differential_outcomes_effect_grows_with_the_delay():
    scores = ex.scores(ex.run("differential-outcomes"), by="retention", last=100)
    for control in ("common", "mixed"):
        effect = ex.contrast(scores, "differential", control)
        assert effect["retention"].tolist() == [0, 2, 5, 10]
        assert abs(effect["estimate"][0]) < 0.02
        assert (effect["low"][1:].to_numpy() > effect["high"][:-1].to_numpy()).all()


def test_a_rival_gets_the_simulations_and_figures_that_it_can_have(tmp_path):
    with pytest.warns(UserWarning) as heard:
        rival = ex.replicate(circuit="rescorla-wagner", subjects=8, out=tmp_path)
    assert any("Simulation 4 is left out" in str(warning.message) for warning in heard)
    assert list(rival.results) == ["omission", "magnitude", "common"] and "fails" in set(rival.claims["verdict"])
    assert sorted(path.stem for path in tmp_path.glob("figures/*.png")) == ["figure-12", "figure-13", "figure-16"]
