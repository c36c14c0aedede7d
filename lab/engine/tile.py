"""A tile: the subjects that one process simulates side by side. Its input and output are flat arrays in a folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expectancy.core.errors import EngineError
from expectancy.core.spec import Spec

Columns = dict[str, NDArray[Any]]
SWITCHES = "switches"  # the table that holds a 1 for each switch that is on


@dataclass
class Tile:
    """What a run needs beside the specification."""

    tables: Columns
    switches: set[str]

    def write(self, folder: Path, spec: Spec) -> None:
        """Put the tables where the simulation reads them."""
        switches = np.array([name in self.switches for name in spec.switches] + [0], np.int32)
        (folder / f"{SWITCHES}.table").write_bytes(switches.data)
        for name, dtype in spec.tables.items():
            (folder / f"{name}.table").write_bytes(np.ascontiguousarray(self.tables[name], dtype).data)

    @classmethod
    def read(cls, folder: Path, spec: Spec) -> "Tile":
        """The tile that `write` left in `folder`."""
        switches = np.fromfile(folder / f"{SWITCHES}.table", np.int32)
        tables = {name: np.fromfile(folder / f"{name}.table", dtype) for name, dtype in spec.tables.items()}
        return cls(tables, {name for name, on in zip(spec.switches, switches, strict=False) if on})


def output_name(group: str, event: str, column: str) -> str:
    """The file that holds one column of a monitor."""
    return f"{group}.{event}.{column}"


def read_outputs(folder: Path, spec: Spec) -> dict[tuple[str, str], Columns]:
    """Each monitor's columns, by (group, event). A run writes `dtypes` last, and only if it came to its end."""
    if not (folder / "dtypes").exists():
        raise EngineError("the simulation stopped before its end. No result was kept.")
    dtypes = dict(line.split() for line in (folder / "dtypes").read_text().splitlines())
    outputs = {}
    for task in spec.tasks:
        if task.kind == "monitor":
            names = {column: output_name(task.owner, task.name, column) for column in ["i", "N", *task.variables]}
            columns = {column: np.fromfile(folder / name, dtypes[name]) for column, name in names.items()}
            count = columns.pop("N")
            if any([len(values)] != count.tolist() for values in columns.values()):
                raise EngineError(f"the simulation's output in {folder.parent} is incomplete. Is the disk full?")
            outputs[task.owner, task.name] = columns
    return outputs
