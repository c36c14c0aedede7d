"""The look of every figure."""

import functools
import io
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Colour-blind safe: Okabe and Ito's palette, less its yellow.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
DASHES = ["-", "--", ":", "-."]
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


def styled() -> AbstractContextManager[Any]:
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
        "savefig.dpi": 150,
    }
    return mpl.rc_context(settings)


class ShownFigure(Figure):
    """A figure that a notebook shows whether or not pyplot is in use."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def save(figure: Figure, path: Path) -> None:
    """Write a figure. A name that no font covers shows as boxes in a PNG, without a warning for each letter."""
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(path)


def panels(count: int, across: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure with `count` axes of this size, in rows of `across`."""
    columns, rows = min(count, across), -(-count // across)
    figure = ShownFigure((size[0] * columns, size[1] * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def look(colour: int, dash: int = 0) -> dict[str, Any]:
    """The colour and dashes of a line. Past the last colour, dashes tell lines apart."""
    return {"color": COLOURS[colour % len(COLOURS)], "linestyle": DASHES[(dash + colour // len(COLOURS)) % len(DASHES)]}
