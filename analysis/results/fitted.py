"""What the results of fits have in common: named tables, an account of how they came about, saving and a report."""

import html
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from expectancy.analysis.io.folders import FIT, REPORT, Destination, replacing
from expectancy.analysis.plots.drawing import FigureFiles
from expectancy.analysis.reports.pages import Table, embedded, render
from expectancy.analysis.results.stored import netcdf
from expectancy.analysis.results.table import write_table


class Fitted(ABC):
    """A fit's result. A table that is given as a function is worked out when it is first needed."""

    CONTENT: ClassVar[str]  # what its file says that it holds
    CSV_FILES: ClassVar[dict[str, str]]  # of its tables
    FIGURE: ClassVar[str]
    FILES: ClassVar[list[str]]

    def __init__(self, about: dict[str, Any], tables: Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame]]) -> None:
        self.about, self._tables = about, dict(tables)
        self.circuit: str = about["circuit"]
        self.parameters: list[str] = list(about["bounds"])
        self.table = self._table("table")

    def _table(self, name: str) -> pd.DataFrame:
        if callable(make := self._tables[name]):
            self._tables[name] = make()
        return self._tables[name]

    @abstractmethod
    def figure(self) -> Figure:
        """The figure that the command writes."""

    @abstractmethod
    def _findings(self) -> list[str]:
        """A headline, and what else its reader must know."""

    @abstractmethod
    def _page(self) -> dict[str, Any]:
        """For the report: its `title`, `methods`, the `caption` of `figure`, more `figures`, and `tables`."""

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write everything to one NetCDF file, which `expectancy.load` reads.

        Parameters
        ----------
        path : str or path
            The file to write.
        overwrite : bool
            Replace files that are in the way. Without it, they are an error.

        Examples
        --------
        >>> import expectancy as ex
        >>> trials = ex.run("lesion-by-procedure", subjects=2).trials
        >>> fit = ex.fit(trials, held_out=False)
        >>> fit.save("fit.nc")
        """
        with replacing(path, overwrite) as partial:
            partial.write_bytes(self._netcdf())

    def write(self, out: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the folder that the command does: the tables as CSV, the figure, `fit.nc` and `report.html`.

        Parameters
        ----------
        out : str or path
            The folder. It is made if it does not exist.
        overwrite : bool
            Replace files that are in the way. Without it, they are an error.

        Examples
        --------
        >>> import expectancy as ex
        >>> trials = ex.run("lesion-by-procedure", subjects=2).trials
        >>> fit = ex.fit(trials, held_out=False)
        >>> fit.write("fits")
        """
        Destination(out, overwrite, self.FILES).publish(self.write_files)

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
        >>> trials = ex.run("lesion-by-procedure", subjects=2).trials
        >>> fit = ex.fit(trials, held_out=False)
        >>> fit.write_files(folder)
        """
        files = FigureFiles(folder)
        files.add(self.FIGURE, self.figure(), alone=True)
        for name, file in self.CSV_FILES.items():
            write_table(self._table(name), folder / file)
        (folder / FIT).write_bytes(self._netcdf())
        page = self._page()
        page["figures"] = [embedded(files.write()[self.FIGURE], page["caption"]), *page["figures"]]
        page["tables"] = [Table(name, "", table) for name, table in page["tables"].items() if len(table)]
        text = render("fit.html.jinja", about=self.about, findings=self._findings(), **page)
        (folder / REPORT).write_text(text, "utf-8")

    def _netcdf(self) -> memoryview:
        tree = xr.DataTree.from_dict({name: _as_dataset(self._table(name)) for name in self._tables})
        tree.attrs |= {"content": self.CONTENT, "about": json.dumps(self.about)}
        return netcdf(tree).getbuffer()

    @classmethod
    def _from_tree(cls, tree: xr.DataTree) -> Self:
        return cls(json.loads(tree.attrs["about"]), {name: _as_table(node) for name, node in tree.children.items()})

    def __repr__(self) -> str:
        return "\n  ".join(self._findings()) + "\n\n" + "\n".join(self.about["reading"])

    def _repr_html_(self) -> str:
        headline, *lines = map(html.escape, [*self._findings(), *self.about["reading"]])
        rows = self.table.to_html(index=False, max_rows=30, border=0, float_format="{:.3f}".format, na_rep="")
        return f"<p><strong>{headline}</strong><br>{'<br>'.join(lines)}</p>{rows}"


def _as_dataset(table: pd.DataFrame) -> xr.Dataset:
    """Columns are stored by number, since a header can be any text. Text is stored as codes."""
    arrays = {}
    for number, (header, column) in enumerate(table.items()):
        values, attrs = column.to_numpy(), {"header": json.dumps(header)}
        if values.dtype.kind not in "fiubM":
            values, labels = pd.factorize(values)
            attrs["labels"] = json.dumps(labels.tolist(), default=str)
        arrays[f"column_{number}"] = ("row", "one"), values[:, None], attrs  # with two axes, it gets a checksum
    return xr.Dataset(arrays)


def _as_table(node: xr.DataTree) -> pd.DataFrame:
    columns = {}
    for array in (node.dataset[f"column_{number}"] for number in range(len(node.data_vars))):
        values = array.values[:, 0]
        if "labels" in array.attrs:
            values = np.fromiter([*json.loads(array.attrs["labels"]), None], object)[values]
        columns[json.loads(array.attrs["header"])] = values
    return pd.DataFrame(columns)
