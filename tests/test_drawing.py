"""The command's helper processes draw the figures that Python alone would, and a run outlives them."""

import multiprocessing

import pytest
from designs import TRAINING, one_group

import expectancy as ex
from expectancy.analysis.plots import drawing, style

DESIGNS = {
    "a phase that is widened": one_group({"long": TRAINING.replace("20 ", "200 "), "test": "1# red>none"}),
    "checks": "blocking",
    "a maze": "sutton-maze",
}


@pytest.fixture
def helper(monkeypatch):
    monkeypatch.setenv("PYTHONSAFEPATH", "")  # to be put back
    with drawing.helpers(cores=2):
        yield multiprocessing.active_children()[0]
    assert not multiprocessing.active_children()


def pictures(folder):
    return {path.name: path.read_bytes() for path in folder.glob("figures/*.png")}


@pytest.mark.parametrize("name", DESIGNS)
def test_a_helper_draws_the_same_pictures(name, tmp_path, monkeypatch, request):
    result = ex.run(DESIGNS[name], subjects=2)
    result.write(tmp_path / "alone")
    request.getfixturevalue("helper")
    write = drawing.FigureFiles.write

    def leaving_all_to_the_helper(files):
        for thread in files._threads:
            thread.join()
        while files._waiting:
            files._keep_busy(*drawing._idle.pop())
        return write(files)

    monkeypatch.setattr(drawing.FigureFiles, "write", leaving_all_to_the_helper)
    monkeypatch.setattr(style, "in_all_formats", lambda _: pytest.fail("a figure came back undrawn"))
    result.write(tmp_path / "helped")
    assert pictures(tmp_path / "helped") == pictures(tmp_path / "alone") != {}


def test_the_figures_of_a_helper_that_died_are_still_drawn(tmp_path, helper):
    helper.kill()
    helper.join()
    ex.run(one_group(), out=tmp_path)
    assert "accuracy.png" in pictures(tmp_path)
