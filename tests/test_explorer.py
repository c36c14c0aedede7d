"""The explorer shows what `run` gives, and works in a browser under JupyterLab."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import nbformat
import numpy as np
import pytest
from designs import TRAINING, TRANSFER, one_group

import expectancy as ex
from expectancy.core.limits import LIMITS
from expectancy.protocols.schema.files import bundled


def shown(explorer):
    """The status table: for each phase and cue, the sham's mean, the lesioned one, and their difference."""
    rows = [re.findall("<td>(.*?)</td>", row) for row in explorer.status.value.split("<tr>")[2:]]
    assert rows, explorer.status.value
    return {label.replace("&gt;", ">"): [float(cell.split()[0]) for cell in cells] for label, *cells in rows}


def downloaded(explorer, name):
    return base64.b64decode(re.search(f'download="{name}"[^>]*base64,([^"]*)', explorer.downloads.value)[1]).decode()


@pytest.fixture
def runs(monkeypatch):
    """The designs that the explorer has simulated."""
    designs = []

    def run(design, **options):
        designs.append(design)
        return ex.run(design, **options)

    for module in ("explorer", "picture"):
        monkeypatch.setattr(f"expectancy.views.{module}.run", run)
    return designs


def test_sliders_give_the_run_of_the_design_that_they_describe_and_reset_undoes_them():
    base = one_group(TRANSFER)
    explorer = ex.explore(base, subjects=7)
    untouched = explorer.design
    assert shown(explorer)["transfer"][2] == 0 and "No lesion yet" in explorer.status.value
    explorer.onset.value, explorer.parameters["zeta"].value, explorer.lesions["e_r"].value = "transfer", 2, 0.95
    lesion = ex.Lesion("e_r", strength=0.95, from_="transfer")
    expected = ex.run(base.with_parameters(zeta=2).with_lesions({"lesioned": lesion}), subjects=7)
    assert (explorer.result.data["response"] == expected.data["response"]).all()
    assert shown(explorer)["acquisition"][2] == 0 != shown(explorer)["transfer"][2]
    assert ex.run(explorer.design).data.identical(explorer.result.data)
    assert b"silence 0.95" in bytes(explorer.picture.image.value)
    explorer.reset.click()
    assert explorer.design == untouched and explorer.lesions["e_r"].value == 0


def test_the_sham_is_intact_and_the_designs_lesions_are_on_sliders_with_their_timing():
    own = [
        {"site": "e_r", "strength": 0.875, "during": "transfer"},
        {"site": "e_r", "effect": "erase", "from": "transfer"},
    ]
    explorer = ex.explore(one_group(TRANSFER, {"lesions": own}), subjects=12)
    assert {name: s.value for name, s in explorer.lesions.items() if s.value} == {"e_r": 0.875, "e_r (2)": 1}
    intact = ex.run(one_group(TRANSFER))
    assert (explorer.result.codes("response", "sham", "transfer") == intact.codes("response", "g", "transfer")).all()
    explorer.lesions["e_r"].value, explorer.lesions["e_r (2)"].value = 0.5, 0
    assert explorer.design.groups["lesioned"].lesions == [ex.Lesion("e_r", strength=0.5, during="transfer")]


def test_a_parameter_slider_shows_what_runs_wherever_the_design_sets_it():
    phases = {"early": TRAINING, "late": {"trials": TRAINING, "parameters": {"zeta": 3}}}
    explorer = ex.explore(one_group(phases, {"parameters": {"epsilon": 0.0123}}), subjects=2)
    assert (explorer.parameters["epsilon"].label, explorer.parameters["zeta"].label) == ("0.0123", "varies")
    assert re.findall(r"epsilon = ([\d.]*\d)", explorer.result.methods()) == ["0.0123"]
    assert "zeta = 3" in explorer.result.methods()
    explorer.parameters["epsilon"].value, explorer.parameters["zeta"].value = 0.2, 2
    assert sorted(re.findall(r"(?:epsilon|zeta) = [\d.]*\d", explorer.result.methods())) == [
        "epsilon = 0.2",
        "zeta = 2",
    ]


def test_it_reruns_only_when_the_design_changes(runs):
    explorer = ex.explore(one_group(TRANSFER), subjects=2)
    explorer.onset.value, explorer.measure.value, explorer.split.label = "transfer", "cr", "by trial type"
    assert len(runs) == 1 and "pavlovian, red>small" in shown(explorer)
    explorer.picture.view.value = "activity"  # which runs subject 1 alone
    assert "step 8" in explorer.picture.status.value
    explorer.picture.step.value, explorer.measure.value = 3, "reward"
    assert len(runs) == 2 and "step 3" in explorer.picture.status.value


def test_the_downloads_give_the_finding_again_whatever_the_names(tmp_path, capsys):
    name = "<b>\"\"\" ''' \\ $x$"
    explorer = ex.explore(one_group({name: TRAINING}), subjects=3)
    explorer.lesions["reinforcer"].value = 0.5
    assert "<b>" not in explorer.status.value and "<svg" in downloaded(explorer, "lesion.svg")
    (tmp_path / "lesion.toml").write_text(downloaded(explorer, "lesion.toml"), "utf-8")
    exec(downloaded(explorer, "lesion.py"), script := {})
    assert "lesioned - sham" in capsys.readouterr().out
    for again in (ex.run(tmp_path / "lesion.toml"), script["result"]):
        assert again.data.identical(explorer.result.data)


def test_an_error_replaces_the_results_and_the_explorer_recovers(monkeypatch):
    with pytest.raises(ex.InputError, match="zeta"):
        ex.explore(one_group(circuit={"zeta": -1}))
    explorer = ex.explore(one_group(TRANSFER), subjects=2)
    with monkeypatch.context() as patch:
        patch.setitem(LIMITS, "subjects in a run", 1)
        explorer.lesions["xor"].value = 1
        explorer.measure.value = "cr"  # this must not bring back the result from before
    assert "past the limit" in explorer.status.value and explorer.result is None
    assert not (explorer.curves.value or explorer.picture.image.value or explorer.downloads.value)
    explorer.lesions["xor"].value = 0.5
    assert shown(explorer) and b"silence 0.5" in bytes(explorer.picture.image.value)


def test_a_picture_that_fails_leaves_the_result(monkeypatch):
    explorer = ex.explore(one_group(TRANSFER), subjects=2)
    monkeypatch.setitem(LIMITS, "recorded values", 1)
    explorer.picture.view.value = "activity"
    assert "past the limit" in explorer.picture.status.value and not explorer.picture.image.value and shown(explorer)
    explorer.picture.view.value = "circuit"
    assert explorer.picture.image.value and not explorer.picture.status.value


@pytest.mark.slow
def test_a_users_circuit_stays_apart_from_the_bundled_one_of_its_name():
    class Mine(ex.TrialLevel):
        name, rule = "kalman", "V += 0.01 * seen_pre * delta_m"

    explorer = ex.explore("blocking", circuit=Mine, subjects=2)
    mine = shown(explorer)
    exec(downloaded(explorer, "lesion.py"), script := {"Mine": Mine})
    assert script["result"].data.identical(explorer.result.data)
    explorer.circuit.label = "kalman"
    assert shown(explorer)["first, light"][0] > mine["first, light"][0] + 0.3


@pytest.mark.slow
def test_another_circuit_brings_its_own_sliders_or_says_why_it_cannot():
    explorer = ex.explore(one_group(TRANSFER, circuit={"zeta": 2}), subjects=2)
    explorer.circuit.value = "moren"
    assert "makes no responses" in explorer.status.value and not explorer.lesions and explorer.result is None
    explorer.circuit.value = "rescorla-wagner"
    assert explorer.result.design["circuit"]["name"] == "rescorla-wagner" and "has no zeta" in explorer.status.value
    assert "s_o" in explorer.lesions and "zeta" not in explorer.parameters


@pytest.mark.slow
def test_large_effects_show_in_the_designs_own_measure():
    explorer = ex.explore("xor-lesion")
    assert shown(explorer)["transfer"][2] == pytest.approx(-0.15, abs=0.03)
    explorer.menu.value = "devaluation"
    explorer.lesions["P5"].value = 1
    assert explorer.measure.value == "response:left"
    assert shown(explorer)["test"][:2] == pytest.approx([0, 0.5], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("name", bundled())
def test_controls_and_status_agree_with_a_run_of_each_bundled_design(name):
    explorer, whole = ex.explore(name, subjects=2), ex.load_design(name)
    chosen, measure, by = explorer.group.value, explorer.measure.value, explorer.split.value or None
    records = [dict(record) | {"groups": None} for record in explorer.design.record]
    alone = whole.only(chosen).replace(checks=[], record=records)
    group = alone.groups[chosen]
    assert bool(group.lesions) == any(other.lesions for other in whole.resolved().groups.values())

    assert [s.value for s in explorer.lesions.values() if s.value] == [lesion.strength for lesion in group.lesions]
    if not (lesions := group.lesions):  # then add one, so that there is a difference to show
        site = next(iter(explorer.lesions))
        explorer.lesions[site].value, lesions = 0.5, [ex.Lesion(site, strength=0.5)]
    both = {"sham": dict(group) | {"lesions": []}, "lesioned": dict(group) | {"lesions": lesions}}
    expected = ex.run(alone.replace(groups=both), subjects=2)
    for key, slider in explorer.parameters.items():
        ran = [(expected.design["circuit"] | group.parameters | p.parameters)[key] for p in group.phases.values()]
        assert slider.value == (ran[0] if len(set(map(repr, ran))) == 1 and np.isscalar(ran[0]) else "varies")

    means = ex.scores(expected, measure, by=by).pivot_table("value", ["phase", by] if by else "phase", "group")
    rows = {", ".join(filter(None, np.atleast_1d(key))): row for key, row in means.iterrows()}
    assert shown(explorer) == {
        label: pytest.approx([row["sham"], row["lesioned"], row["lesioned"] - row["sham"]], abs=0.0051)
        for label, row in rows.items()
    }
    sides = [(check, side) for check in whole.checks for side in (check.higher, check.lower) if side.group == chosen]
    assert {side.measure or check.measure for check, side in sides} <= set(explorer.measure.options)
    assert (explorer.picture.view.value == "maze") == any(phase.maze for phase in group.phases.values())
    assert b"<svg" in bytes(explorer.picture.image.value)
    exported = ex.Design(**tomllib.loads(downloaded(explorer, "lesion.toml")))
    assert json.dumps(exported.resolved().plain()) == json.dumps(explorer.design.resolved().plain())  # in order too


@pytest.fixture
def jupyterlab(tmp_path):
    """The address of a notebook that opens the explorer."""
    cell = nbformat.v4.new_code_cell('import expectancy as ex\nex.explore("xor-lesion")')
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "explore.ipynb")
    own = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    line = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", *offline]
    with subprocess.Popen(line, cwd=tmp_path, env=os.environ | own, stderr=subprocess.DEVNULL) as server:
        try:
            deadline = time.monotonic() + 120
            while not list(tmp_path.glob("RUNTIME/jpserver-*.html")):  # which it writes after its address
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            about = json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
            yield f"{about['url']}lab/tree/explore.ipynb?token={about['token']}"
        finally:
            server.terminate()


CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium or Chrome on the PATH")
@pytest.mark.slow
def test_in_a_browser_it_fits_a_laptop_and_a_slider_redraws_the_curves_and_the_circuit(jupyterlab):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(jupyterlab)
        expect(page.locator(".jp-StatusBar-TextItem", has_text="Idle")).to_be_visible()
        page.locator(".jp-Notebook .cm-content").first.click()
        page.keyboard.press("Control+Enter")
        status, images = page.locator(".expectancy-effects"), page.locator("img.widget-image")
        expect(status).to_contain_text(re.compile(r"transfer.*-0\.1"))
        whole = page.locator(".expectancy-explorer")
        whole.evaluate("explorer => explorer.scrollIntoView()")
        for part in (*images.all(), status, page.get_by_text("Design file")):
            expect(part).to_be_in_viewport(ratio=0.98)
        assert images.last.evaluate("image => image.width / image.naturalWidth") > 0.89  # so its text has 9 pixels
        before = [image.screenshot() for image in images.all()]
        if path := os.environ.get("EXPECTANCY_SCREENSHOT"):
            page.add_style_tag(content=".Toastify {display: none}")
            whole.screenshot(path=Path(path))

        slider = page.locator(".widget-slider", has=page.get_by_text("reinforcer", exact=True))
        slider.locator(".noUi-handle").drag_to(slider.locator(".widget-readout"))
        expect(status).to_contain_text(re.compile(r"acquisition.*-0\.[34]"))  # without reward, accuracy is at chance
        expect(page.locator(".jp-StatusBar-TextItem", has_text="Idle")).to_be_visible()
        page.wait_for_function("[...document.querySelectorAll('img.widget-image')].every(image => image.complete)")
        assert all(image.screenshot() != old for image, old in zip(images.all(), before, strict=True))

        with page.expect_download() as download:
            page.get_by_text("Design file").click()
        lesions = ex.load_design(download.value.path()).groups["lesioned"].lesions
        assert [(lesion.site, lesion.strength) for lesion in lesions] == [("xor", 1), ("reinforcer", 1)]
