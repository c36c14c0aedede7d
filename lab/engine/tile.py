"""A tile: the subjects that one process simulates. Its input and output are files in a folder.

constants      for a compiled program, its large arrays
tables         the number of seats, each seat's switches, and then each table; all with their length in bytes first
GROUP.EVENT    a monitor's rows, seat by seat, and within a seat in the order of time
counts         for each monitor, each seat's number of rows. It is written last, and only if every subject is done

A folder serves one tile after another, so a file can end with what an earlier tile left.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expectancy.core.errors import EngineError
from expectancy.core.spec import Spec, Task

Columns = dict[str, NDArray[Any]]
CONSTANTS, TABLES, COUNTS = "constants", "tables", "counts"


def write_arrays(path: Path, arrays: Iterable[NDArray[Any]]) -> None:
    """Write arrays as the compiled program reads them: each with its length in bytes first."""
    path.touch()
    with path.open("r+b") as file:
        for array in arrays:
            file.writelines([np.int64(array.nbytes).tobytes(), np.ascontiguousarray(array).data])


@dataclass
class Tile:
    """What a run needs beside the specification."""

    tables: Columns
    switches: NDArray[np.bool_]  # by seat, whether each of the specification's switches is on

    def write(self, folder: Path, spec: Spec) -> None:
        """Put the tables where the simulation reads them."""
        (folder / COUNTS).unlink(missing_ok=True)
        tables = (np.ascontiguousarray(self.tables[name], dtype) for name, dtype in spec.tables.items())
        write_arrays(folder / TABLES, [np.array([len(self.switches)], np.int64), self.switches.ravel(), *tables])

    @classmethod
    def read(cls, folder: Path, spec: Spec) -> Tile:
        """The tile that `write` left in `folder`."""
        with (folder / TABLES).open("rb") as file:
            seats, switches, *tables = (
                np.frombuffer(file.read(int.from_bytes(file.read(8), sys.byteorder)), dtype)
                for dtype in ("int64", "bool", *spec.tables.values())
            )
        return cls(dict(zip(spec.tables, tables, strict=True)), switches.reshape(seats[0], -1))


@dataclass
class Log:
    """What a monitor has recorded in some seats."""

    rows: NDArray[np.void]  # with a field for each variable and, if the group has several, the `unit`
    counts: NDArray[np.int64]  # of each seat's rows

    def of(self, first: int, seats: int) -> Log:
        """The part of so many seats, from `first` on."""
        start, counts = self.counts[:first].sum(), self.counts[first : first + seats]
        return Log(self.rows[start : start + counts.sum()], counts)

    def seats(self) -> NDArray[np.int64]:
        """Each row's seat."""
        return np.repeat(np.arange(len(self.counts)), self.counts)


Logs = dict[tuple[str, str], Log]  # by (group, event)


def monitors(spec: Spec) -> list[Task]:
    """The tasks that record."""
    return [task for task in spec.tasks if task.kind == "monitor"]


def row_type(spec: Spec, monitor: Task) -> np.dtype[np.void]:
    """The fields of a monitor's rows."""
    units = [("unit", np.dtype("int32"))] if spec.parts[monitor.part].size > 1 else []
    return np.dtype(units + [(name, spec.dtype(ref)) for name, ref in monitor.names.items()])


def write_logs(folder: Path, spec: Spec, logs: Sequence[Log]) -> None:
    """Write each monitor's log, as the compiled program does."""
    for task, log in zip(monitors(spec), logs, strict=True):
        (folder / ".".join(task.event or ())).write_bytes(log.rows.tobytes())
    (folder / COUNTS).write_bytes(np.array([log.counts for log in logs], np.int64).tobytes())


def read_logs(folder: Path, spec: Spec, seats: int) -> Logs:
    """Each monitor's log, if the run came to its end."""
    if not (folder / COUNTS).exists():
        raise EngineError("the simulation stopped before its end. No result was kept.")
    counts, logs = np.fromfile(folder / COUNTS, np.int64), {}
    for number, task in enumerate(monitors(spec)):
        assert task.event
        own = counts[number * seats : (number + 1) * seats]
        rows = np.fromfile(folder / ".".join(task.event), row_type(spec, task), own.sum())
        logs[task.event] = log = Log(rows, own)
        if len(log.counts) != seats or len(rows) != log.counts.sum():
            raise EngineError(f"the simulation's output in {folder.parent} is incomplete. Is the disk full?")
    return logs
