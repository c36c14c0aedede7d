"""The command's helper processes draw the figures that Python alone would, and a run outlives them."""

import multiprocessing
import re

import numpy as np
import pytest
from designs import TRAINING, one_group
from fontTools.subset import Options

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
    monkeypatch.setattr(style, "in_formats", lambda *_: pytest.fail("a figure came back undrawn"))
    result.write(tmp_path / "helped")
    assert pictures(tmp_path / "helped") == pictures(tmp_path / "alone") != {}


def test_a_lone_figure_is_shared_by_format(tmp_path, monkeypatch, request):
    screen = ex.screen(one_group(), sites=["xor", "s_r"])
    screen.write(tmp_path / "alone")
    request.getfixturevalue("helper")
    assert drawing._idle[0][0].poll(60)  # it is ready
    drawn_here, in_formats = [], style.in_formats
    monkeypatch.setattr(
        style, "in_formats", lambda figure, kinds: drawn_here.extend(kinds) or in_formats(figure, kinds)
    )
    screen.write(tmp_path / "helped")
    assert drawn_here == ["png", "svg"]
    assert (tmp_path / "helped/screen.png").read_bytes() == (tmp_path / "alone/screen.png").read_bytes()
    assert (tmp_path / "helped/screen.pdf").read_bytes().startswith(b"%PDF")


def test_a_screens_colour_bar_belongs_to_its_heat_map():
    _, (ax,) = style.panels(1, 1, (5, 4))
    (image,) = ex.screen(one_group(), sites=["xor", "s_r"]).plot(ax=ax).images
    image.set_clim(-2, 2)
    assert (image.colorbar.vmin, image.colorbar.vmax) == (-2, 2)


def test_labels_that_are_pinned_stand_where_matplotlib_would_put_them():
    result = ex.run("blocking", subjects=2)

    def places(*kinds):
        figure, (ax,) = style.panels(1, 1, (6, 3))
        ex.plot_curves(result, ax=ax).set_title("A title above the phases")
        svg = style.in_formats(figure, [*kinds, "svg"])["svg"].decode()
        return np.array(re.findall(r'<text[^>]* x="([\d.]+)" y="([\d.]+)"', svg), float)

    free = places()
    assert len(free) > 10
    np.testing.assert_allclose(places("png"), free, atol=1)  # points


def test_a_pdf_has_its_font_and_leaves_font_tools_as_it_was():
    before, (figure, _) = Options().drop_tables, style.panels(1, 1, (3, 3))
    assert b"/FontFile2" in style.in_formats(figure, ["pdf"])["pdf"]
    assert Options().drop_tables == before


def test_the_figures_of_a_helper_that_died_are_still_drawn(tmp_path, helper):
    helper.kill()
    helper.join()
    ex.run(one_group(), out=tmp_path)
    assert "accuracy.png" in pictures(tmp_path)
