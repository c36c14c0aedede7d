"""The grid of circuits against phenomena, as a table and as a page."""

import base64
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from expectancy.analysis.io.folders import Destination
from expectancy.analysis.plots.curves import plot_check
from expectancy.analysis.plots.style import as_svg, styled
from expectancy.analysis.reports.report import html_table, render
from expectancy.analysis.results.result import Result
from expectancy.analysis.results.table import write_table

FILES = ["phenomena.csv", "phenomena.html"]


class Grid:
    """`table` has a row per cell, `wide` the verdicts side by side, and `grid["blocking", "moren"]` a cell's result."""

    def __init__(
        self,
        designs: Mapping[str, Mapping[str, str]],
        cells: Mapping[tuple[str, str], Result | str],
        diverged: Collection[tuple[str, str]] = (),
    ) -> None:
        self.designs, self.cells = designs, cells  # a cell that is out of scope, or diverged, holds the reason
        rows = []
        for key, cell in cells.items():
            if isinstance(cell, str):
                rows.append((*key, "diverged" if key in diverged else "out-of-scope", cell))
            else:
                failed = cell.checks.query("verdict != 'holds'")["check"].tolist()
                rows.append((*key, "fail" if failed else "pass", "; ".join(failed)))
        self.table = pd.DataFrame(rows, columns=["phenomenon", "circuit", "verdict", "reason"])

    def __getitem__(self, cell: tuple[str, str]) -> Result | str:
        return self.cells[cell]

    @property
    def wide(self) -> pd.DataFrame:
        """The verdicts, with a row per phenomenon and a column per circuit."""
        wide = self.table.pivot(index="phenomenon", columns="circuit", values="verdict")
        return wide.loc[list(self.designs), self.table["circuit"].unique()].rename_axis(index=None, columns=None)

    def __repr__(self) -> str:
        shown = (self.wide == "pass").any(axis=1).sum()
        return f"{self.wide.to_string()}\n\n{shown} of {len(self.wide)} phenomena are shown by some circuit"

    def _repr_html_(self) -> str:
        return str(self.wide.to_html(border=0))

    def write(self, out: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write `phenomena.csv`, and `phenomena.html`, in which every cell opens its plot."""
        Destination(out, overwrite, FILES).publish(self.write_files)

    def write_files(self, folder: Path) -> None:
        """Write those files straight into an empty folder."""
        write_table(self.table, folder / FILES[0])
        cells = {
            (row.phenomenon, row.circuit): {"id": number, "verdict": row.verdict, "reason": row.reason}
            | self._shown(row.phenomenon, row.circuit)
            for number, row in enumerate(self.table.itertuples())
        }
        page = render("grid.html.jinja", designs=self.designs, circuits=list(self.wide), cells=cells)
        (folder / FILES[1]).write_text(page, "utf-8")

    def _shown(self, phenomenon: str, circuit: str) -> dict[str, str]:
        result = self[phenomenon, circuit]
        if isinstance(result, str):
            return {}
        tested = result.checks.dropna(subset="estimate").index
        with styled():
            width = 3 * max(1, len(tested))
            figure = Figure((width, 3.8))
            figure.subplots_adjust(
                0.8 / width, 0.22, 1 - 0.2 / width, 0.82, 0.4
            )  # a layout engine would double the time
            for place, number in enumerate(tested, 1):
                plot_check(result, number + 1, ax=figure.add_subplot(1, len(tested), place))
        return {"svg": base64.b64encode(as_svg(figure)).decode(), "checks": html_table(result.checks)}
