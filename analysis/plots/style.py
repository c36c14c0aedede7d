"""The look of every figure."""

import functools
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from expectancy.analysis.io.folders import FORMATS, replacing
from expectancy.core.colours import group_colours
from expectancy.core.errors import InputError

# Colour-blind safe: Okabe and Ito's palette, less its yellow.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
DASHES = ["-", "--", ":", "-."]
REPORT_DPI = 150
WIDE_FONTS = [
    "Noto Sans",
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Hiragino Sans",
]


@functools.cache
def _fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in WIDE_FONTS if name in installed), "sans-serif"]


@contextmanager
def styled() -> Iterator[None]:
    """Our Matplotlib settings, for the length of a `with` block."""
    settings: Any = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 11,
        "legend.frameon": False,
        "legend.fontsize": 9,
        "font.family": _fonts(),
        "text.parse_math": False,  # a $ in a name is just a $
        "svg.fonttype": "none",  # the viewer's fonts can show names in any script
        "pdf.fonttype": 42,  # text that journals accept, and that stays editable
        "savefig.dpi": REPORT_DPI,
    }
    before = {key: mpl.rcParams[key] for key in settings}
    mpl.rcParams.update(settings)
    try:
        yield
    finally:  # `rc_context` would also undo what a notebook sets up for its first figure, and later ones would not show
        mpl.rcParams.update(before)


class ShownFigure(Figure):
    """A figure that a notebook shows whether or not pyplot is in use."""

    def _repr_png_(self) -> bytes:
        return _rendered(self, "png", dpi=110)


@contextmanager
def _drawing() -> Iterator[None]:
    """A name that no font covers shows as boxes, without a warning for each letter."""
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@contextmanager
def _bare_fonts() -> Iterator[None]:
    """A PDF places each letter itself, so its fonts need no rules for that. Trimming those takes most of its time."""
    from fontTools.subset import Options

    dropped, rules = getattr(Options, "_drop_tables_default", []), ["GDEF", "GPOS", "GSUB", "MATH", "kern"]
    dropped += rules  # Matplotlib has no setting for it
    try:
        yield
    finally:
        del dropped[-len(rules) :]


def _rendered(figure: Figure, kind: str, **options: Any) -> bytes:
    """A figure's file."""
    with _drawing(), _bare_fonts() if kind == "pdf" else nullcontext():
        figure.savefig(image := io.BytesIO(), format=kind, **options)
    return image.getvalue()


def save_figure(figure: Figure | Axes, path: str | PathLike[str], *, dpi: int = 300, overwrite: bool = False) -> None:
    """Write a figure as PNG, SVG or PDF. In the last two, text stays text.

    Parameters
    ----------
    figure : matplotlib.figure.Figure or matplotlib.axes.Axes
        A figure, or axes of one.
    path : str or path
        The file to write. Its suffix gives the format.
    dpi : int
        Dots per inch of a PNG file.
    overwrite : bool
        Replace files that are in the way. Without it, they are an error.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("savings", subjects=2)
    >>> ex.save_figure(ex.plot_curves(result), "curves.pdf")
    """
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"{path}: a figure's name ends in .png, .svg or .pdf.")
    while not isinstance(figure, Figure):
        figure = figure.figure  # type: ignore[assignment]
    with replacing(path, overwrite) as partial:
        partial.write_bytes(_rendered(figure, kind, dpi=dpi))


def as_svg(figure: Figure) -> bytes:
    """A finished figure as SVG."""
    return in_formats(figure, ["svg"])["svg"]


def lay_out(figure: Figure) -> None:
    """Lay a finished figure out, once and for all."""
    figure.set_dpi(REPORT_DPI)
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis) if not axis.get_label_text()):
        axis.set_label_coords(0.5, 0.5)  # or Matplotlib would measure every tick, to place a label that is not there
    with _drawing():
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)  # with "none", each save would still draw twice


def in_formats(figure: Figure, kinds: Sequence[str]) -> dict[str, bytes]:
    """A finished figure's file in each of these formats."""
    lay_out(figure)
    files = {}
    for kind in kinds:
        if kind == "png":
            files[kind] = _rendered(figure, kind, pil_kwargs={"compress_level": 2})  # a tenth larger, and faster
            _pin_labels(figure)  # the others are drawn at another scale
        else:
            files[kind] = _rendered(figure, kind)
    return files


def _pin_labels(figure: Figure) -> None:
    """Keep titles and axis labels where they were just drawn. To place them, Matplotlib measures every tick again."""
    for ax in figure.axes:
        ax._autotitlepos = False  # type: ignore[attr-defined]
        for axis in (ax.xaxis, ax.yaxis):
            pixels = axis.label.get_transform().transform(axis.label.get_position())
            axis.set_label_coords(*ax.transAxes.inverted().transform(pixels))


def panels(count: int, across: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes of this size, in rows of `across`."""
    columns, rows = min(count, across), -(-count // across)
    with styled():
        figure = ShownFigure((size[0] * columns, size[1] * rows), layout="constrained")
        return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def look(colour: int, dash: int = 0) -> dict[str, Any]:
    """The colour and dashes of a line. Past the last colour, dashes tell lines apart."""
    return {"color": COLOURS[colour % len(COLOURS)], "linestyle": DASHES[(dash + colour // len(COLOURS)) % len(DASHES)]}


def group_look(groups: Mapping[str, Mapping[str, Any]], name: str, dash: int = 0) -> dict[str, Any]:
    """The look of one of a design's `groups`, which is the same in every figure."""
    colour = group_colours({key: group.get("colour") for key, group in groups.items()})[name]
    return look(colour - 1, dash) if isinstance(colour, int) else look(0, dash) | {"color": colour}
