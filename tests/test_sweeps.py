"""Sweeps, screens and power, against plain runs; and long jobs, killed and resumed."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import psutil
import pytest
from designs import TOML, TRAINING, TRANSFER, design, one_group, paired
from scipy import stats

import expectancy as ex
from expectancy.studies import points

LESIONED = paired({"cut": {"lesions": {"site": "xor"}, "subjects": 7}})


def test_a_point_equals_a_run_of_its_design():
    vary = {"beta_omission": "0.1:0.4:2", "lean.omission": [0, 0.6], "xor.strength": "0.2,1", "retention": [3]}
    swept = ex.sweep(LESIONED, vary, last=30)
    assert len(swept.table) == 8 * 2 * 3
    outcomes = {"rich": {}, "lean": {"omission": 0.6}, "small": {"magnitude": 0.2}}
    one = paired(
        {"cut": {"lesions": {"site": "xor", "strength": 0.2}, "subjects": 7}},
        outcomes=outcomes,
        retention=3,
        circuit={"beta_omission": 0.4},
    )
    rows = swept.table.query("beta_omission == 0.4 and `lean.omission` == 0.6 and `xor.strength` == 0.2")
    for measure in ("correct", "cr"):
        expected = ex.summarise(ex.scores(ex.run(one), measure, last=30))
        own = rows.dropna(subset=measure)
        np.testing.assert_allclose(
            own[[measure, f"{measure}_low", f"{measure}_high", "n"]], expected[["mean", "low", "high", "n"]]
        )
    cell = (
        swept.array("cr")
        .sel({"beta_omission": 0.4, "lean.omission": 0.6, "xor.strength": 0.2})
        .sel(group="cut", phase="transfer")
    )
    assert cell.item() == rows["cr"].iloc[-1]
    assert swept.plot_map(group="cut").collections[0].get_array().size == 4


def test_points_that_are_planned_together_each_equal_their_own_run():
    def study(zeta=5, strength=1):
        lesion = {"site": "optimism", "strength": strength, "trials": "red", "steps": [8], "from": "pavlovian"}
        swapped = {"counterbalance": [["left", "right"]], "subjects": 5, "parameters": {"epsilon": 0.2}}
        return paired({"cut": {"lesions": lesion}, "swapped": swapped}, circuit={"zeta": zeta})

    table = ex.sweep(study(), {"zeta": [0, 2, 9], "optimism.strength": [0.3, 1]}, measures="response:left").table
    for (zeta, strength), rows in table.dropna(subset="response:left").groupby(["zeta", "optimism.strength"]):
        expected = ex.summarise(ex.scores(ex.run(study(zeta, strength)), "response:left"))
        np.testing.assert_allclose(rows[["response:left", "response:left_low"]], expected[["mean", "low"]])
    assert table["response:left"].nunique() > 6


def test_the_size_of_the_pieces_makes_no_difference(monkeypatch):
    groups = {
        "a": {"phases": TRANSFER, "subjects": 800, "counterbalance": [["rich", "lean", "small"]]},
        "b": {"like": "a", "subjects": 5},
    }
    large = design(groups, circuit={"zeta": {"low": 1, "high": 5}})
    whole = ex.sweep(large, {"epsilon": [0, 0.2]}).table
    monkeypatch.setattr(points, "TRIALS_AT_A_TIME", 1000)
    pd.testing.assert_frame_equal(ex.sweep(large, {"epsilon": [0, 0.2]}).table, whole, check_exact=True)


def test_sobol_samples_fill_their_ranges_and_delays_are_whole():
    swept = ex.sweep(one_group(steps=13, reward_step=9), ["epsilon=0:0.4", "rich.delay=0:3"], sobol=16)
    assert np.histogram(swept.table["epsilon"], 4, (0, 0.4))[0].tolist() == [4] * 4
    assert set(swept.table["rich.delay"]) == {0, 1, 2, 3} and swept.table["epsilon"].corr(swept.table["correct"]) < -0.8
    assert swept.array()["epsilon"].values.tolist() == swept.table["epsilon"].tolist()


def test_a_screen_is_paired_and_corrected():
    sites, base = ["xor", "prospective", "retrospective"], one_group(TRANSFER, subjects=20)
    screen = ex.screen(base, sites=sites, strengths=[0, 1], onsets=["start", "transfer"], first=10)
    table = screen.table
    assert len(table) == 6 * 2 * (3 + 1) and not table.query("strength == 0")["estimate"].any()
    assert table.groupby("phase")["measure"].first().to_dict() == {
        "acquisition": "correct",
        "pavlovian": "cr",
        "transfer": "correct",
    }
    cut = {"cut": {"lesions": [ex.Lesion(site, from_="transfer") for site in sites[1:]], "like": "g", "stream": "g"}}
    scores = ex.scores(ex.run(base.replace(groups=base.groups | cut)), phase="transfer", first=10)
    test = stats.ttest_rel(*(scores.query("group == @name")["value"] for name in ("cut", "g")))
    row = table.query(
        "site == 'prospective' and second_site == 'retrospective' and strength == 1 and onset == 'transfer'"
    ).iloc[0]
    assert (row["low"], row["high"], row["p"]) == pytest.approx(
        (*test.confidence_interval(1 - 0.05 / 48), test.pvalue * 48)
    )
    assert screen.plot(onset="transfer").images[0].get_array()[2, 1] == row["estimate"]


def test_power_agrees_with_the_t_distribution_and_falls_with_variation():
    study = paired({"cut": {"parameters": {"epsilon": 0.12}}}, {"p": TRAINING})
    steady, varied = (
        ex.power(study, "sham", "cut", phase="p", last=50, variation=share, sizes=[5, 20, 60]) for share in (0, 0.6)
    )
    for row in steady[1:].itertuples():
        df, shift = 2 * row.subjects - 2, row.difference / row.sd * np.sqrt(row.subjects / 2)
        assert row.power == pytest.approx(stats.nct.sf(stats.t.ppf(0.975, df), df, shift), abs=0.06)
    assert (varied["power"] < steady["power"]).all() and steady["power"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("beta_omision=0:1:3", "Did you mean 'beta_omission'"),
        ("epsilon=0:2:3", "should be less than or equal to 1"),
        ("epsilon=0,1:0,5:3", "cannot read"),
        ("epsilon", "cannot read"),
        ("epsilon=0:1:9999999999", "past the limit"),
        ("rich.magnitude=1,4", "outside the 0 to 1"),
        ("classifier.strength=0,1", "unknown name"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(tmp_path, vary, message):
    with pytest.raises(ex.InputError, match=message):
        ex.sweep(LESIONED, [vary], out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


LONG = TOML.replace("20 ", "1000 ").replace("= 6", "= 200")
SWEEP = ["sweep", "d.toml", "--vary", "beta_omission=0.05:0.5:14"]


@pytest.mark.slow
def test_a_killed_sweep_resumes_to_the_same_table_and_never_mixes(command, tmp_path):
    (tmp_path / "d.toml").write_text(LONG)
    assert command(*SWEEP, "--out", "whole").returncode == 0
    process = subprocess.Popen([sys.executable, "-m", "expectancy", *SWEEP, "--out", "out"], cwd=tmp_path)
    while len(kept := sorted(tmp_path.glob("out/.checkpoints-*/*.npz"))) < 3:
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert not (tmp_path / "out" / "sweep.csv").exists()
    kept[0].write_bytes(kept[0].read_bytes()[:-50])
    original = kept[1].read_bytes()
    with np.load(kept[1]) as file:
        np.savez(kept[1], **{name: values * 0 + 7 for name, values in dict(file).items()})

    assert command(*SWEEP, "--out", "out", "--seed", 2).returncode == 0
    assert pd.read_csv(tmp_path / "out" / "sweep.csv")["correct"].max() <= 1  # another seed took none of them
    saved = {path: path.read_bytes() for path in kept}
    assert command(*SWEEP, "--out", "out", "--overwrite").returncode == 0
    assert pd.read_csv(tmp_path / "out" / "sweep.csv")["correct"].max() == 7  # the same command did
    kept[0].parent.mkdir()
    for path, content in (saved | {kept[1]: original}).items():
        path.write_bytes(content)
    assert command(*SWEEP, "--out", "out", "--overwrite").returncode == 0
    assert (tmp_path / "out" / "sweep.csv").read_text() == (tmp_path / "whole" / "sweep.csv").read_text()
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "sweep.csv",
        "sweep.png",
        "sweep.svg",
        "sweep.html",
        "sweep.pdf",
    }


@pytest.mark.slow
def test_dask_gives_the_local_table_though_a_worker_is_killed(tmp_path):
    from distributed import Client, LocalCluster

    (tmp_path / "d.toml").write_text(LONG)
    job = {"design": tmp_path / "d.toml", "vary": SWEEP[-1:]}
    local = ex.sweep(**job).table
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        workers, killed = client.run(os.getpid), []
        address, victim = next(iter(workers.items()))
        for name in workers:  # neither sees our cache, so each builds for itself
            client.run(
                lambda path: __import__("os").environ.update(EXPECTANCY_CACHE=path),
                str(tmp_path / name[-5:]),
                workers=[name],
            )

        def kill():
            while not list(tmp_path.glob("out/.checkpoints-*/*.npz")):
                time.sleep(0.01)
            killed.append(client.processing()[address])
            psutil.Process(victim).kill()

        threading.Thread(target=kill, daemon=True).start()
        pd.testing.assert_frame_equal(
            ex.sweep(**job, scheduler=cluster.scheduler_address, out=tmp_path / "out").table, local, check_exact=True
        )
        assert killed[0], "the worker had no work when it was killed"


def test_a_measure_can_follow_one_cue_and_a_sweep_follows_the_checks(tmp_path):
    design = ex.load_design("blocking").replace(subjects=4)
    swept = ex.sweep(design, {"learning_rate": [0.01, 0.3]}, out=tmp_path)
    assert swept.measures[0] == "cr" and "cr/tone" in swept.measures
    at_point = ex.run(design.with_parameters(learning_rate=0.01))
    by_cue = ex.scores(at_point, "cr", group="control", phase="test", by="stimulus").query("stimulus == 'tone'")
    row = swept.table.query("point == 1 and group == 'control' and phase == 'test'").iloc[0]
    assert row["cr/tone"] == pytest.approx(by_cue["value"].mean()) != row["cr"]
    assert "conditioned response at tone" in (tmp_path / "sweep.html").read_text("utf-8")

    screened = ex.screen(design, sites=["magnitude_error"], measure="cr/tone", pairs=False).table
    sham = ex.scores(ex.run(design), "cr/tone", group="control", phase="test")["value"].mean()
    assert screened.query("group == 'control' and phase == 'test'")["estimate"].item() == pytest.approx(-sham)
    with pytest.raises(ex.InputError, match="Did you mean 'tone'"):
        ex.sweep(design, {"learning_rate": [0.1]}, measures=["cr/tnoe"])
