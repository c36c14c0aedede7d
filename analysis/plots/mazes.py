"""A maze with a subject's path, its valence and its policy, after Figure 1 of Witkowski (2005)."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from expectancy.analysis.plots.curves import new_axes
from expectancy.analysis.plots.style import look, styled
from expectancy.core.errors import InputError
from expectancy.protocols.schema.cells import MOVES, cell
from expectancy.protocols.schema.mazes import OPEN, WALL, Maze

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result

Spots = dict[str, tuple[float, float]]  # place -> (x, y), with y growing downwards


def plot_maze(
    result: Result,
    group: str,
    phase: str,
    *,
    trial: int | None = None,
    subject: int = 1,
    step: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A maze, with one subject's path in one trial.

    If `log_valence` and `policy` were recorded, darker places have more valence, and arrows show the dynamic policy.
    Recorded per step, they are those of `step`; otherwise, of the trial's start.

    Parameters
    ----------
    result : Result
        What `run` or `load` returned.
    group : str
        A group's name.
    phase : str
        A phase in a maze.
    trial : int, optional
        The trial within the phase, from 1; by default the last.
    subject : int
        The subject's number, from 1.
    step : int, optional
        Draw the path only up to this step.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("latent-learning", subjects=2)
    >>> ax = ex.plot_maze(result, "always fed", "day 11")
    """
    trial = _last(result, group, phase) if trial is None else trial
    path = result.path(group, phase, trial, subject)
    if step is not None and not 1 <= step <= len(path):
        raise InputError(f"step: there is no step {step}; they run from 1 to {len(path)}.")
    moves = result.codes("steps", group, phase)[subject - 1, : trial - 1].sum() + (step or 1) - 1
    maze, blocked = _standing(result, result.phases_of(group)[phase], moves)
    valence, policy = (
        _recorded(result, name, group, phase, trial, subject, step) for name in ("log_valence", "policy")
    )
    with styled():
        ax = new_axes(ax)
        spots = _draw_grid(ax, maze, blocked) if maze.grid else _draw_graph(ax, maze, blocked)
        if valence is not None:
            _draw_valence(ax, spots, valence, bool(maze.grid))
        if policy is not None:
            _draw_policy(ax, spots, policy, maze)
        x, y = np.transpose([spots.get(place, spots[path[0]]) for place in path[:step]]) + 0.18  # beside the arrows
        ax.plot(x, y, linewidth=2, alpha=0.8, zorder=4, **look(1))
        ax.plot(x[-1], y[-1], "o", markersize=9, markeredgecolor="white", zorder=5, **look(1))
        when = f"step {step}" if step else f"{len(path) - 1} steps"
        ax.set(title=f"{group}, {phase}, trial {trial}: {when}", xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
    return ax


def animate_trial(
    result: Result, group: str, phase: str, *, trial: int | None = None, subject: int = 1, frames: int = 100
) -> FuncAnimation:
    """`plot_maze`, step by step.

    Parameters
    ----------
    result : Result
        What `run` or `load` returned.
    group : str
        A group's name.
    phase : str
        A phase in a maze.
    trial : int, optional
        The trial within the phase, from 1; by default the last.
    subject : int
        The subject's number, from 1.
    frames : int
        The most frames to draw. A longer trial skips steps.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        Use its `save` or `to_jshtml`.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("latent-learning", subjects=2)
    >>> ex.animate_trial(result, "always fed", "day 11", frames=3).save("trial.gif", writer="pillow")
    """
    ax = Figure((6, 4.5), layout="constrained").subplots()
    trial = _last(result, group, phase) if trial is None else trial
    steps = len(result.path(group, phase, trial, subject))

    def draw(step: int) -> list[Any]:
        ax.clear()
        return [plot_maze(result, group, phase, trial=trial, subject=subject, step=step, ax=ax)]

    shown = np.unique(np.linspace(1, steps, frames).round().astype(int)).tolist()
    return FuncAnimation(ax.figure, draw, shown, interval=200)  # type: ignore[arg-type]


def _last(result: Result, group: str, phase: str) -> int:
    return int(result.codes("trial_type", *result.cells(group, phase)[0]).shape[1])


def _standing(result: Result, phase: dict[str, Any], moves: int) -> tuple[Maze, set[str]]:
    """The maze and its blocked places, after so many moves in the phase."""
    name, blocked = phase["maze"], phase["blocked"]
    for change in phase["changes"]:
        if change["step"] <= moves:
            name, blocked = change.get("maze", name), change["blocked"]
    maze = Maze(**result.design["mazes"][name])
    return maze, {place for mark in blocked for place in maze.places_named(mark)}


def _recorded(
    result: Result, name: str, group: str, phase: str, trial: int, subject: int, step: int | None
) -> xr.DataArray | None:
    for per, at in (("step", {"step": step or 1}), ("trial", {})):
        try:
            return result.trace(name, per=per, group=group, phase=phase).sel(trial=trial, subject=subject, **at)  # type: ignore[arg-type]
        except InputError, KeyError:
            continue
    return None


def _draw_grid(ax: Axes, maze: Maze, blocked: set[str]) -> Spots:
    marks = maze.marks
    height, width = max(marks)
    shade = [float(mark == WALL) for mark in marks.values()]
    edges = np.arange(width + 1) + 0.5, np.arange(height + 1) + 0.5
    ax.pcolormesh(
        *edges, np.reshape(shade, (height, width)), cmap="Greys", vmin=0, vmax=1.3, edgecolor="0.85", linewidth=0.5
    )
    for (r, c), mark in marks.items():
        if cell(r, c) in blocked:
            ax.add_patch(Rectangle((c - 0.5, r - 0.5), 1, 1, fill=False, hatch="xxx", color="0.3", zorder=2.8))
        if mark not in (WALL, OPEN):
            ax.text(c - 0.42, r - 0.42, mark, va="top", fontsize=9, fontweight="bold", zorder=6)
    ax.set(xlim=(0.5, width + 0.5), ylim=(height + 0.5, 0.5), aspect="equal")
    return {cell(r, c): (c, r) for r, c in marks}


def _draw_graph(ax: Axes, maze: Maze, blocked: set[str]) -> Spots:
    """Places stand in columns, by their distance from the start."""
    doors, depth = (maze.doors or {}), {str(maze.start): 0}
    for place in (queue := [str(maze.start)]):
        for beyond in doors.get(place, {}).values():
            if beyond not in depth:
                depth[beyond] = depth[place] + 1
                queue.append(beyond)
    columns = defaultdict(list)
    for place in dict.fromkeys([*doors, *maze.goals]):
        columns[depth.get(place, -1)].append(place)
    spots = {place: (2.0 * x, 2.0 * y) for x, places in columns.items() for y, place in enumerate(places)}
    for place, exits in doors.items():
        for beyond in set(exits.values()) - {place}:
            bent = {"arrowstyle": "->", "color": "0.75", "connectionstyle": "arc3,rad=0.2", "shrinkA": 7, "shrinkB": 7}
            ax.annotate("", spots[beyond], spots[place], arrowprops=bent, zorder=1)
    for place, (x, y) in spots.items():
        ax.scatter(x, y, 160, "white", marker="X" if place in blocked else "o", edgecolors="0.4", zorder=2)
        ax.annotate(place, (x, y), (0, 10), textcoords="offset points", ha="center", fontsize=7, zorder=6)
    xs, ys = np.transpose(list(spots.values()))
    ax.set(xlim=(xs.min() - 1, xs.max() + 1), ylim=(ys.max() + 2, -2))
    return spots


def _draw_valence(ax: Axes, spots: Spots, valence: xr.DataArray, grid: bool) -> None:
    levels = {place: level for place, level in valence.to_series().items() if place in spots and level > -1e8}
    if not levels:
        return
    low, high = min(levels.values()), max(levels.values())
    style: dict[str, Any] = {
        "cmap": "Blues",
        "vmin": low - 0.15 * (high - low) - 1e-9,
        "vmax": high + 0.5 * (high - low),
    }
    x, y = np.transpose([spots[place] for place in levels])
    if grid:
        image = np.full((y.max(), x.max()), np.nan)
        image[y - 1, x - 1] = list(levels.values())
        ax.pcolormesh(np.arange(x.max() + 1) + 0.5, np.arange(y.max() + 1) + 0.5, image, alpha=0.7, **style)
    else:
        ax.scatter(x, y, 130, list(levels.values()), zorder=2.5, **style)


def _draw_policy(ax: Axes, spots: Spots, policy: xr.DataArray, maze: Maze) -> None:
    actions = json.loads(policy.attrs["names"])
    arrows: list[tuple[float, ...]] = []
    for place, code in policy.to_series().items():
        if place in spots and code >= 0:
            if maze.grid:
                down, right = MOVES.get(actions[int(code)], (0, 0))
                arrows.append((spots[place][0] - 0.25 * right, spots[place][1] - 0.25 * down, 0.5 * right, 0.5 * down))
            else:
                beyond = spots[(maze.doors or {}).get(place, {}).get(actions[int(code)], place)]
                arrows.append((*spots[place], *(0.5 * np.subtract(beyond, spots[place]))))
    if arrows:
        ax.quiver(*np.transpose(arrows), angles="xy", scale_units="xy", scale=1, units="xy", width=0.05, zorder=3)
