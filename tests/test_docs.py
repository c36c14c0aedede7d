"""Every example in the README, the docs and the notebooks runs."""

import os
import re
import shlex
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
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    blocks = re.findall(r"^```(toml|python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(language, code) for language, code in blocks if "pip install" not in code]  # .ci/run does those


def case(page):
    return pytest.param(
        page,
        id=page.name,
        marks=[pytest.mark.slow] if page.name in ("architecture.md", "fitting.md", "physiological.md") else [],
    )


@pytest.mark.parametrize("page", [case(page) for page in PAGES if examples(page)])
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in examples(page):
        if language == "toml":
            path = Path(code.splitlines()[0].removeprefix("# "))
            path.write_text(code, "utf-8")
            assert len(ex.run(path).trials)
        elif language == "python":
            exec(code, namespace)
            if named := re.match(r"# (\w+\.py)\n", code):
                Path(named[1]).write_text(code, "utf-8")
        else:
            for line in code.splitlines():
                words, _, redirection = line.partition(" > ")
                program, *arguments = shlex.split(words)
                with Path(redirection or os.devnull).open("wb") as output:
                    assert subprocess.run([sys.executable, "-m", program, *arguments], stdout=output).returncode == 0
    plt.close("all")


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
@pytest.mark.slow
def test_notebooks(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    stored = [shown(cell) for cell in cells]
    assert any("image/png" in kinds for kinds in stored), "it should read well without being run"
    for cell in cells:
        assert "def " not in cell.source or "(ex.Circuit)" in cell.source, "helpers belong in the library"
        assert not re.search(r"expectancy\.(?!circuits import parts)|\._", cell.source), "only the public API"
    cells[0].source, found = re.subn(r"SUBJECTS = \d+", "SUBJECTS = 2", cells[0].source)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    assert found and [shown(cell) for cell in cells] == stored
    for cell in cells:
        assert "image/png" in shown(cell) or not re.search(r"\.(plot|diagram|figure)", cell.source), cell.source


def shown(cell):
    """What a cell has put out: figures, tables and warnings."""
    kinds = [kind for output in cell.outputs for kind in output.get("data", [output.get("name")])]
    return [kind for kind in kinds if kind in ("image/png", "text/html", "stderr")]


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_opens_without_dead_links_or_widgets(path):
    """Under `jupyter lab notebooks` a link cannot leave that folder, so a page is named as `docs/PAGE.md`."""
    cells = (notebook := nbformat.read(path, 4)).cells
    assert "widgets" not in notebook.metadata
    text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert not target.startswith("..") and (path.parent / target).exists(), target
    assert all((ROOT / page).exists() for page in re.findall(r"`(docs/\S+\.md)`", text))
    assert not any(
        "widget" in kind for cell in cells for out in cell.get("outputs", []) for kind in out.get("data", [])
    )


@pytest.mark.slow
def test_a_progress_bar_shows_in_a_notebook_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPECTANCY_CACHE", str(tmp_path))  # so that the first run compiles
    code = 'import expectancy as ex\nfor asked in (None, True): ex.run("blocking", subjects=2, progress=asked)'
    notebook, messages = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *others):
            messages.append(str(message["content"].get("data")))
            return super().process_message(message, *others)

    Client(notebook).execute()
    assert any("simulating" in message for message in messages)
    assert all(output.get("data") == {"text/plain": ""} for output in notebook.cells[0].outputs)


def test_the_stated_limits_are_the_enforced_ones():
    page = (ROOT / "docs" / "designs.md").read_text("utf-8")
    assert [what for what, limit in LIMITS.items() if f"| {what} | {limit:,} |" not in page] == []


def test_the_versions_are_current():
    assert f"version: {ex.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"# Changelog\n\n## {ex.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
