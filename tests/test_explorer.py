"""The explorer shows what `run` gives, and works in a browser under JupyterLab."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from designs import TRANSFER, one_group

import expectancy as ex
from expectancy.core.limits import LIMITS


def test_sliders_give_the_run_of_the_design_that_they_describe():
    base = one_group(TRANSFER)
    explorer = ex.explore(base, subjects=7)
    assert explorer.result.trials.groupby("group", observed=True)["correct"].mean().nunique() == 1
    explorer.onset.value, explorer.parameters["zeta"].value, explorer.lesions["e_r"].value = "transfer", 2, 0.95
    lesion = ex.Lesion("e_r", strength=0.95, from_="transfer")
    expected = ex.run(base.with_parameters(zeta=2).with_lesions({"lesioned": lesion}), subjects=7)
    assert (explorer.result.data["response"] == expected.data["response"]).all()
    assert explorer.result.trials.groupby("group", observed=True)["correct"].mean().nunique() == 2
    assert ex.run(explorer.design).data.identical(explorer.result.data)
    assert b"silence 0.95" in bytes(explorer.diagram.value) and b"step 8" in bytes(explorer.diagram.value)
    explorer.step.value = 3
    assert b"step 3" in bytes(explorer.diagram.value)


def test_an_error_replaces_the_figures_and_the_explorer_recovers(monkeypatch):
    with pytest.raises(ex.InputError, match="zeta"):
        ex.explore(one_group(circuit={"zeta": -1}))
    explorer = ex.explore(one_group(TRANSFER))
    with monkeypatch.context() as patch:
        patch.setitem(LIMITS, "recorded values", 1)
        explorer.trial.value = 2
        explorer.step.value = 2  # this must not bring back the result from before
    assert "past the limit" in explorer.status.value and not explorer.curves.value and not explorer.diagram.value
    explorer.trial.value = 3
    assert "Lesioned less sham" in explorer.status.value and b"trial 3" in bytes(explorer.diagram.value)


@pytest.fixture
def jupyterlab(tmp_path):
    """The address of a notebook that opens the explorer."""
    cell = nbformat.v4.new_code_cell('import expectancy as ex\nex.explore("omission")')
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
def test_in_a_browser_a_slider_redraws_the_curves_and_the_circuit(jupyterlab):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        page = browser.new_page(viewport={"width": 1700, "height": 1150})
        page.goto(jupyterlab)
        expect(page.locator(".jp-StatusBar-TextItem", has_text="Idle")).to_be_visible()
        page.locator(".jp-Notebook .cm-content").first.click()
        page.keyboard.press("Control+Enter")
        status, images = page.get_by_text("Lesioned less sham"), page.locator("img.widget-image")
        expect(status).to_contain_text("acquisition +0.00")
        before = [image.screenshot() for image in images.all()]

        slider = page.locator(".widget-slider", has=page.get_by_text("reinforcer", exact=True))
        slider.locator(".noUi-handle").drag_to(slider.locator(".widget-readout"))
        expect(status).to_contain_text(re.compile(r"acquisition -0\.[34]"))  # without reward, accuracy is at chance
        page.wait_for_function("[...document.querySelectorAll('img.widget-image')].every(image => image.complete)")
        assert images.evaluate_all("images => images.map(image => image.naturalWidth > 300)") == [True, True]
        assert all(image.screenshot() != old for image, old in zip(images.all(), before, strict=True))
        if path := os.environ.get("EXPECTANCY_SCREENSHOT"):
            page.locator(".jp-OutputArea-output").last.screenshot(path=Path(path))
