"""Every example in the README, the docs and the notebooks runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbclient
import nbformat
import pytest

import expectancy as ex
from expectancy.core.limits import LIMITS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    blocks = re.findall(r"^```(toml|python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(language, code) for language, code in blocks if "pip install" not in code]  # .ci/run does those


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {}
    for language, code in examples(page):
        if language == "toml":
            path = Path(code.splitlines()[0].removeprefix("# "))
            path.write_text(code, "utf-8")
            assert len(ex.run(path).trials)
        elif language == "python":
            exec(code, namespace)
        else:
            assert subprocess.run(["bash", "-ec", code], stdout=subprocess.DEVNULL).returncode == 0
    plt.close("all")


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_notebooks(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path, timeout=300)
    shown = {kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})}
    assert {"text/html", "image/png"} <= shown


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_stated_limits_are_the_enforced_ones():
    page = (ROOT / "docs" / "designs.md").read_text("utf-8")
    assert [what for what, limit in LIMITS.items() if f"| {what} | {limit:,} |" not in page] == []
