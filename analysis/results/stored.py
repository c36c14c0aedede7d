"""What results have in common: saving, writing a folder of outputs, and showing themselves."""

import html
import io
import json
import zlib
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from expectancy.analysis.io.folders import CSV, OWN_FILES, RESULT, Destination, checksums, replacing

FORMAT = 2  # of result files. A change needs a migration in lab/simulation/migration.py, and a fixture in tests/data.


def _packing(array: xr.DataArray) -> dict[str, Any]:
    """Compression, unless a sample shows it to be slow work for little gain. Either checksum exposes a damaged file."""
    sample = array.values.ravel()[: 2**14].tobytes()
    if len(zlib.compress(sample, 1)) > len(sample) / 2:
        return {"fletcher32": True}
    return {"zlib": True, "complevel": 1, "shuffle": True}


def netcdf(tree: xr.DataTree) -> io.BytesIO:
    """A result's file. It is made in memory, since HDF5 crashes when a disk fills up under it."""
    tree.attrs |= {"creator": "expectancy", "format_version": FORMAT, OWN_FILES: "{}"}
    encoding = {
        node.path: {name: _packing(array) for name, array in node.data_vars.items() if array.ndim > 1 and array.size}
        for node in tree.subtree
    }
    tree.to_netcdf(image := io.BytesIO(), engine="h5netcdf", encoding=encoding)
    return image


class Stored(ABC):
    """A result that can be saved."""

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """Its main numbers."""

    @abstractmethod
    def _write_csv(self, path: Path) -> None: ...

    @abstractmethod
    def _tree(self) -> xr.DataTree: ...

    @abstractmethod
    def _files(self, csv: bool) -> list[str]: ...

    @abstractmethod
    def _report(self, folder: Path) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _headline(self) -> str: ...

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
        >>> result = ex.run("savings", subjects=2)
        >>> result.save("savings.nc")
        >>> ex.load("savings.nc").trials.equals(result.trials)
        True
        """
        with replacing(path, overwrite) as partial:
            partial.write_bytes(netcdf(self._tree()).getbuffer())

    def to_csv(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write `trials` as CSV.

        Parameters
        ----------
        path : str or path
            The file to write.
        overwrite : bool
            Replace files that are in the way. Without it, they are an error.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("savings", subjects=2)
        >>> result.to_csv("trials.csv")
        """
        with replacing(path, overwrite) as partial:
            self._write_csv(partial)

    def write(self, out: str | PathLike[str], *, csv: bool = False, overwrite: bool = False) -> None:
        """Write the folder that the command does: `result.nc`, `report.html` and the figures.

        Parameters
        ----------
        out : str or path
            The folder. It is made if it does not exist.
        csv : bool
            Also write `trials.csv`.
        overwrite : bool
            Replace files that are in the way. Without it, they are an error.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("savings", subjects=2)
        >>> result.write("savings")
        """
        Destination(out, overwrite, self._files(csv)).publish(lambda folder: self.write_files(folder, csv=csv))

    def write_files(self, folder: Path, *, csv: bool) -> None:
        """Write the files of `write` straight into an empty folder, without its checks.

        The result lists the other files, for a later run to replace.

        Parameters
        ----------
        folder : pathlib.Path
            An empty folder that exists.
        csv : bool
            Also write `trials.csv`.

        Examples
        --------
        >>> import expectancy as ex
        >>> from pathlib import Path
        >>> (folder := Path("empty")).mkdir()
        >>> result = ex.run("savings", subjects=2)
        >>> result.write_files(folder, csv=False)
        """
        import h5py

        with self._report(folder):
            if csv:
                self._write_csv(folder / CSV)
            image = netcdf(self._tree())
        with h5py.File(image, "r+") as file:
            file.attrs[OWN_FILES] = json.dumps(checksums(folder))
        (folder / RESULT).write_bytes(image.getbuffer())

    def _tables(self) -> list[pd.DataFrame]:
        return [self.summary()]

    def __repr__(self) -> str:
        tables = (table.to_string(index=False, float_format="{:.3f}".format) for table in self._tables())
        return "\n\n".join([self._headline(), *tables])

    def _repr_html_(self) -> str:
        tables = (table.to_html(index=False, float_format="{:.3f}".format, border=0) for table in self._tables())
        return f"<p><strong>{html.escape(self._headline())}</strong></p>{''.join(tables)}"
