"""What results have in common: saving, writing a folder of outputs, and showing themselves."""

import html
import zlib
from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from expectancy.analysis.folders import CSV, RESULT, publishing, replacing

FORMAT = 1  # of result files. A change needs a migration in loading.py, and a fixture in tests/data.


def _packing(array: xr.DataArray) -> dict[str, Any]:
    """Compression, unless a sample shows it to be slow work for little gain. Either checksum exposes a damaged file."""
    sample = array.values.ravel()[: 2**16].tobytes()
    if len(zlib.compress(sample, 1)) > len(sample) / 2:
        return {"fletcher32": True}
    return {"zlib": True, "complevel": 1, "shuffle": True}


class Stored(ABC):
    """A result that can be saved."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Its main numbers."""

    @abstractmethod
    def to_csv(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a row per subject and trial."""

    @abstractmethod
    def _tree(self) -> xr.DataTree: ...

    @abstractmethod
    def _write_report(self, folder: Path) -> None: ...

    @abstractmethod
    def _headline(self) -> str: ...

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write everything to one NetCDF file, which `expectancy.load` reads."""
        tree = self._tree()
        tree.attrs |= {"creator": "expectancy", "format_version": FORMAT}
        encoding = {
            node.path: {name: _packing(array) for name, array in node.data_vars.items() if array.ndim > 1}
            for node in tree.subtree
        }
        with replacing(path, overwrite) as partial:
            tree.to_netcdf(partial, engine="h5netcdf", encoding=encoding)

    def write(self, out: str | PathLike[str], *, csv: bool = False, overwrite: bool = False) -> None:
        """Write the folder that the command does: `result.nc`, figures, `report.html` and, if `csv`, `trials.csv`."""
        with publishing(out, overwrite) as folder:
            assert folder
            self.write_files(folder, csv=csv)

    def write_files(self, folder: Path, *, csv: bool) -> None:
        """Write those files straight into an empty folder."""
        self.save(folder / RESULT)
        if csv:
            self.to_csv(folder / CSV)
        self._write_report(folder)

    def _tables(self) -> list[pd.DataFrame]:
        return [self.summary()]

    def __repr__(self) -> str:
        tables = (table.to_string(index=False, float_format="{:.3f}".format) for table in self._tables())
        return "\n\n".join([self._headline(), *tables])

    def _repr_html_(self) -> str:
        tables = (table.to_html(index=False, float_format="{:.3f}".format, border=0) for table in self._tables())
        return f"<p><strong>{html.escape(self._headline())}</strong></p>{''.join(tables)}"
