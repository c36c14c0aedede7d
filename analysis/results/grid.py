"""The grid of circuits against phenomena, as a table and as a page."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from expectancy.analysis.io.folders import Destination
from expectancy.analysis.plots.style import panels, styled
from expectancy.analysis.reports.grid import grid_page
from expectancy.analysis.results.result import Result
from expectancy.analysis.results.table import write_table

FILES = ["phenomena.csv", "phenomena.html"]
COLOURS = {"pass": "#0072B2", "weak": "#a9d3ec", "unstable": "#E69F00", "fail": "#fadbc6", "diverged": "#D55E00"}
COLOURS["out-of-scope"] = "white"


class Cell(NamedTuple):
    """One phenomenon on one circuit."""

    verdict: str
    reason: str
    result: Result | None = None  # of the first seed
    rests_on: str = ""
    seeds: Sequence[Sequence[Mapping[str, Any]]] = ()  # each seed's judged checks

    @classmethod
    def over_seeds(cls, seeds: Sequence[Sequence[Mapping[str, Any]]], result: Result, rests_on: str) -> Cell:
        """From each seed's judged checks."""
        failed = [[check for check in checks if check["verdict"] != "holds"] for checks in seeds]
        if (passes := failed.count([])) == len(seeds):
            return cls("pass", "", result, rests_on, seeds)
        missed = [check for checks in failed for check in checks]
        names = (check["check"] + (" (as in its control)" if check.get("confounded") else "") for check in missed)
        reason = "; ".join(dict.fromkeys(names))
        if passes:
            return cls("unstable", f"It holds on {passes} of {len(seeds)} seeds: {reason}", result, seeds=seeds)
        return cls("weak" if all(check["weak"] for check in missed) else "fail", reason, result, seeds=seeds)


class Grid:
    """The verdicts of circuits on phenomena, which `phenomena` gives.

    `grid["blocking", "moren"]` is a cell's `Result` on the first seed, or the reason that it has none.

    Parameters
    ----------
    designs : dict
        Each phenomenon's design, as a result stores it.
    cells : dict
        The outcome for each phenomenon and circuit.

    Attributes
    ----------
    table : pandas.DataFrame
        A row per cell, with its `verdict`, the `reason` for it, and what a pass `rests_on`.

    Examples
    --------
    >>> import expectancy as ex
    >>> grid = ex.phenomena(circuits="rescorla-wagner", designs=["blocking", "second-order"], seeds=1)
    >>> grid.wide["rescorla-wagner"].to_dict()
    {'blocking': 'pass', 'second-order': 'fail'}
    """

    def __init__(self, designs: Mapping[str, Mapping[str, Any]], cells: Mapping[tuple[str, str], Cell]) -> None:
        self.designs, self._cells = designs, dict(cells)
        self.cells = {key: cell.reason if cell.result is None else cell.result for key, cell in cells.items()}
        rows = [(*key, cell.verdict, cell.reason, cell.rests_on) for key, cell in cells.items()]
        self.table = pd.DataFrame(rows, columns=["phenomenon", "circuit", "verdict", "reason", "rests_on"])

    def __getitem__(self, cell: tuple[str, str]) -> Result | str:
        return self.cells[cell]

    @property
    def wide(self) -> pd.DataFrame:
        """The verdicts, with a row per phenomenon and a column per circuit."""
        wide = self.table.pivot(index="phenomenon", columns="circuit", values="verdict")
        return wide.loc[list(self.designs), self.table["circuit"].unique()].rename_axis(index=None, columns=None)

    def figure(self) -> Figure:
        """The verdicts as a map, with each column's number of passes.

        Returns
        -------
        matplotlib.figure.Figure
            The figure, for `save_figure`.

        Examples
        --------
        >>> import expectancy as ex
        >>> grid = ex.phenomena(circuits="rescorla-wagner", designs=["blocking", "second-order"], seeds=1)
        >>> figure = grid.figure()
        """
        wide = self.wide
        figure, (ax,) = panels(1, 1, (3.8 + 0.27 * wide.shape[1], 2.6 + 0.17 * len(wide)))
        with styled():
            ax.pcolormesh([[to_rgb(COLOURS[verdict]) for verdict in row] for row in wide.to_numpy()], ec="0.9", lw=0.5)
            columns = [f"{name} ({count})" for name, count in (wide == "pass").sum().items()]
            ax.set_xticks([k + 0.5 for k in range(len(columns))], columns, rotation=90, fontsize=8)
            ax.set_yticks([k + 0.5 for k in range(len(wide))], wide.index, fontsize=8)
            ax.tick_params(length=0, labeltop=True, labelbottom=False)
            ax.invert_yaxis()
            shown = [Patch(fc=COLOURS[name], ec="0.8", label=name) for name in COLOURS if (wide == name).any(axis=None)]
            figure.legend(handles=shown, loc="outside lower center", ncols=3)
        return figure

    def __repr__(self) -> str:
        passes = ", ".join(f"{name} {count}" for name, count in (self.wide == "pass").sum().items())
        return f"{self.wide.to_string()}\n\nPasses: {passes}\n{self._headline()}"

    def _headline(self) -> str:
        shown = (self.wide == "pass").any(axis=1)
        return f"{shown.sum()} of {len(shown)} phenomena are shown by some circuit"

    def _repr_html_(self) -> str:
        return str(self.wide.to_html(border=0))

    def write(self, out: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write `phenomena.csv`, and `phenomena.html`, in which each cell explains its verdict.

        Parameters
        ----------
        out : str or path
            The folder. It is made if it does not exist.
        overwrite : bool
            Replace files that are in the way. Without it, they are an error.

        Examples
        --------
        >>> import expectancy as ex
        >>> grid = ex.phenomena(circuits="rescorla-wagner", designs=["blocking", "second-order"], seeds=1)
        >>> grid.write("grid")
        """
        Destination(out, overwrite, FILES).publish(self.write_files)

    def write_files(self, folder: Path) -> None:
        """Write the files of `write` straight into an empty folder, without its checks.

        Parameters
        ----------
        folder : pathlib.Path
            An empty folder that exists.

        Examples
        --------
        >>> import expectancy as ex
        >>> from pathlib import Path
        >>> (folder := Path("empty")).mkdir()
        >>> grid = ex.phenomena(circuits="rescorla-wagner", designs=["blocking", "second-order"], seeds=1)
        >>> grid.write_files(folder)
        """
        write_table(self.table, folder / FILES[0])
        (folder / FILES[1]).write_text(grid_page(self.designs, self._cells, self._headline()), "utf-8")
