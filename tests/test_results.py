"""Recordings, saving and loading, and the files that a run writes."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from designs import TOML, TRAINING, TRANSFER, design, one_group
from hypothesis import given, settings
from hypothesis import strategies as st

import expectancy as ex
from expectancy.analysis.reports import report
from expectancy.circuits import AffATP
from expectancy.protocols.schema.files import bundled
from expectancy.simulation.descriptions import description_of

DATA = Path(__file__).parent / "data"


def assert_same(a, b):
    pd.testing.assert_frame_equal(a.trials, b.trials, check_exact=True)
    pd.testing.assert_frame_equal(a.subjects, b.subjects, check_exact=True)
    assert a.design == b.design and a.traces.keys() == b.traces.keys()
    for key, array in a.traces.items():
        xr.testing.assert_identical(array, b.traces[key])


def test_every_variable_can_be_recorded_without_changing_behaviour():
    names = list(description_of(AffATP()).variables)
    lesion = {"lesions": {"site": "action", "effect": "noise", "strength": 0.1}}
    plain = one_group(
        {"a": "20 red:left>rich / 20 green:right>lean", "b": "5 red>lean / 5 green>rich"}, lesion, subjects=3
    )
    recorded = ex.run(plain.replace(record=ex.Record(names, per="step")), target="numpy")
    assert recorded.data.identical(ex.run(plain).data)
    assert [name for name in names if recorded.trace(name).isnull().any()] == []
    assert [name for name in names if not recorded.trace(name).any()] == ["retention"]


def test_recordings_cover_the_chosen_subjects_and_phases_and_agree_with_each_other():
    groups = {
        "a": {"phases": TRANSFER, "subjects": 130},
        "b": {"phases": {"transfer": "5 green:right>rich / 5 blue:left>small"}, "subjects": 2},
    }
    names, some = ["E_opt", "psi", "delta_m"], {"subjects": [129, 2], "phases": ["acquisition", "transfer"]}
    records = [
        ex.Record(names, **some),
        ex.Record(names, per="step", subjects=[2, 129]),
        ex.Record("Vm", step=3, groups="b"),
    ]
    result = ex.run(design(groups, record=[*records, ex.Record("Vm", per="step", groups="b")]))
    psi = result.trace("psi", per="trial")
    assert dict(psi.sizes) == {"group": 2, "subject": 2, "trial": 200, "stimulus": 3, "response": 2}
    assert psi.sel(group="a", stimulus="blue").isnull().all() and psi.sel(group="b", subject=129).isnull().all()
    last = result.trace("psi", per="trial", group="b", phase="transfer").sel(subject=2, trial=10)
    assert last.sel(stimulus="green", response="right") > 0 == last.sel(stimulus="green", response="left")
    for name, step, group in (("E_opt", 8, None), ("psi", 10, None), ("delta_m", 10, None), ("Vm", 3, "b")):
        per_trial, per_step = (result.trace(name, per=per, phase="transfer", group=group) for per in ("trial", "step"))
        np.testing.assert_array_equal(per_trial, per_step.sel(step=step))
    rows = result.trials.query("group == 'a' and subject == 129 and phase == 'transfer'")
    assert psi["trial_type"].sel(group="a", subject=129).values[120:].tolist() == rows["trial_type"].tolist()
    cr = rows["cr"]
    np.testing.assert_allclose(
        result.trace("E_opt", per="trial", group="a", phase="transfer").sel(subject=129), cr, atol=1e-7
    )


labels = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=6).filter(str.strip)


@settings(max_examples=12)
@given(
    st.lists(labels, min_size=1, max_size=3, unique=True),
    labels,
    st.integers(1, 4),
    st.integers(0, 2**63 - 1),
    st.booleans(),
)
def test_a_result_survives_saving_and_reruns_exactly(names, phase, count, seed, drawn):
    trials = {
        "trials": f"{count} red:left>rich / {2 * count} green:right>lean",
        "criterion": {"accuracy": 1, "window": 2},
    }
    groups = {
        name: {
            "phases": {phase: trials},
            "subjects": k + 1,
            "factors": {"dose": k / 2, "tag": name},
            "counterbalance": [["red", "green"]],
        }
        for k, name in enumerate(names)
    }
    circuit = {"zeta": {"mean": 5, "sd": 1}} if drawn else {}
    result = ex.run(design(groups, seed=seed, circuit=circuit, record=["omega", "theta_o"]))
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder) / "r.nc")
        loaded = ex.load(Path(folder) / "r.nc")
    assert_same(loaded, result)
    assert loaded.provenance == result.provenance
    assert_same(ex.run(loaded.design), result)


def test_a_result_without_responses_survives_saving(tmp_path):
    result = ex.run("savings", out=tmp_path)
    assert_same(ex.load(tmp_path), result)


def test_format_1_still_opens_whole_and_reruns():
    """Never regenerate these files: they stand for what users have stored."""
    result = ex.load(DATA / "format-1.nc")
    stored = result.trials.drop(columns=["stimulus_role", "response_role", "offered"])
    assert stored.to_csv(index=False, lineterminator="\n") == (DATA / "format-1.csv").read_text("utf-8")
    assert result.trace("omega").sizes["affect"] == 2 and result.trace("Vm", phase="test").sizes["step"] == 10
    assert result.subjects["zeta"].notna().all() and "sham" in repr(result)
    for design_ in (result.design, DATA / "format-1.toml"):
        again = ex.run(design_)
        pd.testing.assert_frame_equal(again.trials[list(result.trials)], result.trials)
        xr.testing.assert_allclose(again.trace("omega"), result.trace("omega"))
    replication = ex.load(DATA / "format-1-replication.nc")
    assert len(replication.trials) == 4 * 2200 and len(replication.claims) == 15


def test_a_format_1_result_of_a_users_class_reruns_only_on_that_class():
    """0.2.0 wrote it, with the first example under "Writing your own". Never regenerate it."""
    page, namespace = (DATA.parents[1] / "docs" / "circuits.md").read_text("utf-8"), {}
    exec(page.partition("## Writing your own")[2].split("```")[1].removeprefix("python"), namespace)
    result = ex.load(DATA / "format-1-user-class.nc")
    again = ex.run(result.design, circuit=namespace["PearceHall"])
    pd.testing.assert_frame_equal(again.trials[list(result.trials)], result.trials)
    with pytest.raises(ex.InputError, match="a class of the user's, pearce-hall"):
        ex.run(result.design)


def test_format_2_still_opens_whole():
    """Written from format-1-roles.toml. Never regenerate these files."""
    result = ex.load(DATA / "format-2.nc")
    stored = (DATA / "format-2.csv").read_text("utf-8")
    assert result.trials[stored.partition("\n")[0].split(",")].to_csv(index=False, lineterminator="\n") == stored
    assert result.checks["verdict"].tolist() == ["holds", "holds"]
    again = ex.run(result.design)
    pd.testing.assert_frame_equal(again.trials[list(result.trials)], result.trials)
    xr.testing.assert_allclose(again.trace("psi"), result.trace("psi"))


def test_files_that_are_no_results_are_refused(tmp_path):
    whole = (DATA / "format-1.nc").read_bytes()
    (tmp_path / "cut.nc").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "text.nc").write_text("hello")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    xr.Dataset(attrs={"creator": "expectancy", "format_version": 99}).to_netcdf(tmp_path / "new.nc", engine="h5netcdf")
    for name, message in {
        "cut": "damaged",
        "text": "damaged",
        "other": "not a result",
        "new": "Upgrade",
        "no": "no such",
    }.items():
        with pytest.raises(ex.InputError, match=message):
            ex.load(tmp_path / f"{name}.nc")


def test_the_csv_is_the_table(tmp_path, monkeypatch):
    monkeypatch.setattr("expectancy.analysis.results.table.ROWS_AT_A_TIME", 500)
    phases = {"one, two": "9 red:left>small, right>rich / 9 green:right>lean", 'a "b"': "2 red>rich"}
    result = ex.run(design({"x": {"phases": phases, "factors": {"dose": -1.5}}, "y": {"phases": {"p": TRAINING}}}))
    result.to_csv(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8") == result.trials.to_csv(index=False, lineterminator="\n")


def test_a_result_is_overwritten_only_when_asked(command, tmp_path):
    (tmp_path / "d.toml").write_text(TOML)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_text("mine")
    assert command("run", "d.toml", "--out", "out").returncode == 0
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    refused = command("run", "d.toml", "--out", "out", "--seed", 2)
    assert refused.returncode == 2 and "--overwrite" in refused.stderr
    with pytest.raises(ex.InputError, match="already exists"):
        ex.load(tmp_path / "out").save(tmp_path / "out" / "result.nc")
    assert before == {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    assert command("run", "d.toml", "--out", "out", "--seed", 2, "--overwrite", "--no-csv").returncode == 0
    assert ex.load(tmp_path / "out").design["seed"] == 2
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"notes.txt", "result.nc", "report.html", "figures"}


def test_a_failed_write_leaves_the_old_result_whole(tmp_path, monkeypatch):
    ex.run(one_group(), out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    def full_disk(*_, **parts):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(report, "design_page", full_disk)
    with pytest.raises(ex.ExpectancyError, match="No space left"):
        ex.run(one_group(), out=tmp_path, seed=2, overwrite=True)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_the_stored_design_spells_out_defaults_and_likes(tmp_path):
    (tmp_path / "d.toml").write_text(TOML)
    result = ex.run(tmp_path / "d.toml", subjects=2, seed=5)
    stored = json.loads(json.dumps(result.design))
    assert (stored["seed"], stored["circuit"]["rho2"], stored["groups"]["lesioned"]["subjects"]) == (5, 0.0005, 2)
    assert stored["groups"]["lesioned"]["phases"] == stored["groups"]["intact"]["phases"]
    assert set(result.provenance["versions"]) == {"expectancy", "python", "brian2", "numpy"}


def test_list_and_describe(command, tmp_path):
    listed = command("list").stdout
    assert all(name in listed for name in ("omission", "differential-outcomes", "aff-atp"))
    circuit = command("describe", "aff-atp").stdout
    assert all(text in circuit for text in ("beta_omission", "X, to both classes", "theta_m", "# eq. 12", "# eq. 13"))
    (tmp_path / "mine.toml").write_text(command("describe", "transfer-of-control", "--toml").stdout)
    assert ex.load_design(tmp_path / "mine.toml") == ex.load_design("transfer-of-control")
    table = command("describe", "mine.toml").stdout
    assert table.count("green:right>lean") == 2 and "silence prospective, during = [test]" in table


@pytest.mark.parametrize("name", bundled())
def test_every_bundled_design_is_valid(name):
    assert ex.load_design(name).title in ex.describe(name)
