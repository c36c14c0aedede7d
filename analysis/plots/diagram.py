"""Draws a circuit's wiring. Graphviz places the boxes and routes the arrows; all lengths are in points."""

import functools
import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.path import Path
from numpy.typing import NDArray

from expectancy.analysis.plots.style import COLOURS, ShownFigure, styled

FONT, LETTER, LINE, PAD = 7.5, 4.3, 12.0, 4.0  # a font's size, its letters' mean width, a row's height, a margin
NUMBER, STRIP, MOST_NUMBERS = 22.0, 70.0, 4  # a value's width; that of a strip, which stands for more than so many
HEADERS = {"input": "#444444", "output": "#444444", "population": "#D6E7F2", "synapses": "#FAEBC8"}
LESIONED = COLOURS[1]
Arrow = Literal["excites", "inhibits", "mixed", "trains"]
# Each kind's colour, and the corners of its head: so far back from the tip, and so far across, in lengths of the head.
ARROWS: dict[Arrow, tuple[str, list[tuple[float, float]]]] = {
    "excites": ("0.25", [(0, 0), (1, 0.4), (1, -0.4)]),
    "inhibits": (
        COLOURS[0],
        [(0.2, 0.8), (0.55, 0.8), (0.55, 0.07), (1, 0.07), (1, -0.07), (0.55, -0.07), (0.55, -0.8), (0.2, -0.8)],
    ),
    "mixed": ("0.55", [(0, 0), (0.55, 0.45), (1.1, 0), (0.55, -0.45)]),
    "trains": (COLOURS[3], [(0, 0), (1, 0.4), (1, -0.4)]),
}
SMALL, SWING = (285.0, 430.0), 12.0  # what a small diagram should fit; how far its arrows may swing out
KEY_ENTRY = 62.0  # the width of one kind of arrow in the key
KEY = "Blue: populations. Yellow: synapses. Rows name lesion sites, and variables in italics."


class Row(NamedTuple):
    """A lesion site, the variable that it acts on, or both."""

    site: str
    variable: str


class Box(NamedTuple):
    """A part of the circuit, or a port."""

    title: str
    kind: Literal["input", "output", "population", "synapses"]
    rows: tuple[Row, ...]


@dataclass
class Wiring:
    """Boxes by name, and arrows between them. One is `mixed` if it acts both ways, or only selects."""

    boxes: dict[str, Box]
    arrows: dict[tuple[str, str], Arrow]

    def outline(self, sites: Collection[str]) -> Wiring:
        """The same with only the rows of these sites, for a small diagram."""
        rows = {name: [Row(row.site, "") for row in box.rows if row.site in sites] for name, box in self.boxes.items()}
        boxes = {name: box._replace(rows=tuple(dict.fromkeys(rows[name]))) for name, box in self.boxes.items()}
        return Wiring(boxes, self.arrows)


@dataclass
class Marks:
    """What a diagram shows beside the wiring."""

    title: str
    lesions: Mapping[str, str] = field(default_factory=dict)  # by site, what is done to it
    effects: Mapping[str, tuple[float, bool]] = field(default_factory=dict)  # by site, and whether it is clear of 0
    scale: ScalarMappable | None = None  # of the effects
    measure: str = ""
    values: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)  # by variable
    notes: list[str] = field(default_factory=list)


def draw(wiring: Wiring, marks: Marks, *, small: bool = False) -> Figure:
    """The diagram, as large as its text needs. A `small` one is drawn closer, and has no title or notes."""
    sizes = {name: _size(box, marks) for name, box in wiring.boxes.items()}
    boxes = tuple((wiring.boxes[name].kind, *size) for name, size in sizes.items())
    numbers = {name: number for number, name in enumerate(sizes)}
    arrows = tuple((numbers[a], numbers[b], kind == "trains") for (a, b), kind in wiring.arrows.items())
    centres, routes, (width, height) = _layout(boxes, arrows, small)
    margin = max(2.0, (KEY_ENTRY * len(ARROWS) - width) / 2) if small else max(10.0, (420 - width) / 2)
    notes = [] if small else textwrap.wrap(" ".join([KEY, *marks.notes]), int((width + 2 * margin - 20) / LETTER))
    above, below = 2 if small else 40, LINE * (len(notes) + 2) + (45 if marks.scale else 0)
    extent = width + 2 * margin, height + below + above
    with styled():
        figure = ShownFigure((extent[0] / 72, extent[1] / 72))
        ax = figure.add_axes((0, 0, 1, 1), xlim=(-margin, width + margin), ylim=(-below, height + above))
        ax.set_axis_off()
        if not small:
            ax.text(width / 2, height + 22, marks.title, ha="center", va="center", fontsize=10)
            ax.text(10 - margin, 6 - below, "\n".join(notes), fontsize=FONT, color="0.35", va="bottom")
        _draw_key(ax, 10 - margin, 10 - below + LINE * len(notes))
        _draw_arrows(ax, routes, list(wiring.arrows.values()))
        canvas = _Canvas(ax)
        for box, (x, y), (wide, high) in zip(wiring.boxes.values(), centres, sizes.values(), strict=True):
            _draw_box(canvas, box, marks, x - wide / 2, y + high / 2, wide)
        canvas.finish()
        if marks.scale:
            bar = ax.inset_axes((width / 2 - 100, -18, 200, 7), transform=ax.transData)
            figure.colorbar(marks.scale, bar, orientation="horizontal").set_label(marks.measure, fontsize=FONT)
            bar.tick_params(labelsize=FONT)
    return figure


def _site_label(row: Row, marks: Marks) -> str:
    effect, clear = marks.effects.get(row.site, (None, False))
    words = [row.site, marks.lesions.get(row.site), effect is not None and f"{effect:+z.2f}{'*' if clear else ''}"]
    return "  ".join(word for word in words if word)


def _values_width(row: Row, marks: Marks) -> float:
    count = np.size(marks.values.get(row.variable, []))
    return NUMBER * count if count <= MOST_NUMBERS else STRIP


def _size(box: Box, marks: Marks) -> tuple[float, float]:
    rows = [LETTER * len(f"{_site_label(row, marks)}   {row.variable}") + _values_width(row, marks) for row in box.rows]
    return max([1.15 * LETTER * len(box.title) - PAD, *rows]) + 3 * PAD, LINE * (1 + len(box.rows))


Boxes = tuple[tuple[str, float, float], ...]  # each one's kind, width and height
Edges = tuple[tuple[int, int, bool], ...]  # each arrow's source and target, and whether it trains


@functools.lru_cache(32)
def _layout(boxes: Boxes, arrows: Edges, small: bool) -> tuple[Any, ...]:
    """Each box's centre; each arrow's tip and then its Bezier points; and the size of the whole.

    To make a `small` one narrower, boxes of its fullest row move down, one at a time. The best fit is kept.
    """
    lowered: Counter[int] = Counter()
    layouts = [_placed(boxes, arrows, small, lowered)]
    while small and layouts[-1][2][0] > SMALL[0] and len(layouts) < 12:
        rows = defaultdict(list)
        for number, (_, y) in enumerate(layouts[-1][0]):
            rows[round(y)].append(number)
        fullest = max(rows.values(), key=lambda row: sum(boxes[number][1] for number in row))
        lowered[min(fullest, key=lambda box: (lowered[box], sum(source == box for source, *_ in arrows)))] += 1
        layouts.append(_placed(boxes, arrows, small, lowered))
    return min(layouts, key=lambda layout: max(layout[2] / SMALL))


def _placed(boxes: Boxes, arrows: Edges, small: bool, lowered: Counter[int]) -> tuple[Any, ...]:
    from pygraphviz import AGraph

    def points(text: str) -> NDArray[np.float64]:
        return np.array([point.split(",")[-2:] for point in text.split()], float)

    graph = AGraph(directed=True, nodesep=0.06 if small else 0.2, ranksep=0.19 if small else 0.28)
    for number, (_, width, height) in enumerate(boxes):
        graph.add_node(number, shape="box", fixedsize=True, label="", width=width / 72, height=height / 72)
    graph.add_subgraph([number for number, box in enumerate(boxes) if box[0] == "input"], rank="min")
    for source, target, trains in arrows:  # what trains runs against the flow, and need not lie above its target
        pull = {"weight": 1 if trains else 4, "constraint": not trains, "minlen": 1 + lowered[target]}
        graph.add_edge(source, target, arrowsize=0.6, **pull)
    graph.layout("dot")
    centres = np.array([points(graph.get_node(number).attr["pos"])[0] for number in range(len(boxes))])
    routes = [points(graph.get_edge(source, target).attr["pos"]) for source, target, _ in arrows]
    width, height = points(graph.graph_attr["bb"])[0]
    if not small:
        return centres, routes, np.array([width, height])
    # Graphviz swings long arrows far out to the sides. Draw those parts in, towards the boxes.
    halves = np.array([box[1] for box in boxes]) / 2
    left, right = (centres[:, 0] - halves).min() - 6, (centres[:, 0] + halves).max() + 6
    for route in routes:
        inside = route[:, 0].clip(left, right)
        route[:, 0] = inside + SWING * np.tanh((route[:, 0] - inside) / (4 * SWING))
    xs = np.concatenate([[left + 6, right - 6], *(route[:, 0] for route in routes)])
    return centres - (xs.min(), 0), [route - (xs.min(), 0) for route in routes], np.array([np.ptp(xs), height])


def _draw_key(ax: Axes, left: float, y: float) -> None:
    starts = left + KEY_ENTRY * np.arange(len(ARROWS))
    _draw_arrows(ax, [np.array([(start + x, y) for x in (18, 0, 4, 8, 12)]) for start in starts], list(ARROWS))
    for start, kind in zip(starts, ARROWS, strict=True):
        ax.text(start + 21, y, kind, fontsize=FONT, color="0.2", va="center_baseline")


def _draw_arrows(ax: Axes, routes: list[NDArray[np.float64]], kinds: list[Arrow]) -> None:
    colours, heads = [ARROWS[kind][0] for kind in kinds], []
    curves = [Path(route[1:], [Path.MOVETO] + [Path.CURVE4] * (len(route) - 2)) for route in routes]
    for (tip, *_, base), kind in zip(routes, kinds, strict=True):
        back = base - tip
        heads.append(tip + np.array(ARROWS[kind][1]) @ [back, back[::-1] * (1, -1)])
    dashes = ["--" if kind == "trains" else "-" for kind in kinds]
    lines = PathCollection(curves, facecolors="none", edgecolors=colours, linestyles=dashes, linewidths=0.8)
    ax.add_collection(lines, autolim=False)
    ax.add_collection(PolyCollection(heads, facecolors=colours, linewidths=0), autolim=False)


class _Canvas:
    """Collects rectangles, which are many, and draws them at once."""

    def __init__(self, ax: Axes) -> None:
        self.ax, self.shapes = ax, list[tuple[Any, ...]]()

    def rectangle(self, left: float, top: float, width: float, height: float, face: Any, edge: Any = "none") -> None:
        corners = [(left, top), (left + width, top), (left + width, top - height), (left, top - height)]
        self.shapes.append((corners, face, edge))

    def text(self, x: float, top: float, text: str, ground: Any = "white", **style: Any) -> None:
        dark = np.dot(to_rgba(ground)[:3], (0.3, 0.59, 0.11)) < 0.5
        style = {"color": "white" if dark else "black", "fontsize": FONT} | style
        self.ax.text(x, top - LINE / 2, text, va="center_baseline", **style)

    def finish(self) -> None:
        corners, faces, edges = zip(*self.shapes, strict=True)
        self.ax.add_collection(
            PolyCollection(corners, facecolors=faces, edgecolors=edges, linewidths=0.7), autolim=False
        )


def _draw_box(canvas: _Canvas, box: Box, marks: Marks, left: float, top: float, width: float) -> None:
    canvas.rectangle(left, top, width, LINE, HEADERS[box.kind])
    canvas.text(left + width / 2, top, box.title, HEADERS[box.kind], ha="center", weight="bold")
    for number, row in enumerate(box.rows, 1):
        y, cells, ground = top - LINE * number, _values_width(row, marks), to_rgba("white")
        if marks.scale and row.site in marks.effects:
            ground = tuple(marks.scale.to_rgba(np.array([marks.effects[row.site][0]]))[0])
        elif row.site in marks.lesions:
            ground = to_rgba(LESIONED)
        canvas.rectangle(left, y, width, LINE, ground)
        canvas.text(left + PAD, y, _site_label(row, marks), ground)
        canvas.text(left + width - cells - PAD, y, row.variable, ground, ha="right", style="italic")
        if cells:
            _draw_values(canvas, marks.values[row.variable], left + width - cells, y, cells)
    hurt = any(row.site in marks.lesions for row in box.rows)
    canvas.rectangle(left, top, width, LINE * (1 + len(box.rows)), "none", LESIONED if hurt else "0.3")


def _draw_values(canvas: _Canvas, values: NDArray[np.float64], left: float, top: float, width: float) -> None:
    """A few values as numbers; more as a strip, with a row for each point of their last axis."""
    few, largest = values.size <= MOST_NUMBERS, np.nanmax(np.abs(values), initial=0)
    in_small_units = 0 < largest < 0.005 and not few  # such as volts, which would all look blank
    reach = 1.2 * (largest if in_small_units else max(largest, 1))
    grid = values.reshape(1, -1) if few or values.ndim < 2 else values.reshape(-1, values.shape[-1]).T
    colours = ScalarMappable(Normalize(-reach, reach), "PRGn").to_rgba(grid)
    wide, high = width / grid.shape[1], LINE / len(grid)
    for (row, column), value in np.ndenumerate(grid):
        canvas.rectangle(left + column * wide, top - row * high, wide, high, colours[row, column])
        if few:
            text = f"{value:z.2f}" if abs(value) < 10 else f"{value:.0f}" if abs(value) < 1e4 else f"{value:.0g}"
            canvas.text(left + (column + 0.5) * wide, top, text, colours[row, column], ha="center", fontsize=FONT - 1)
