"""Writes files so that they appear whole or not at all, and never in place of a result unless asked."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from expectancy.core.errors import InputError

RESULT, CSV, REPORT, FIGURES = "result.nc", "trials.csv", "report.html", "figures"
MEASURE_FIGURES = {"correct": "accuracy", "cr": "conditioned-response", "steps": "steps"}
CHECKED_FIGURES = [f"measure-{number}" for number in range(1, 5)]  # other measures that a design's checks use
FIGURE_NAMES = [*MEASURE_FIGURES.values(), *CHECKED_FIGURES, "checks", "maze"]
FIGURE_NAMES += [f"figure-{number:02}" for number in (4, 12, 13, 14, 15, 16, 17)]
FORMATS = ("png", "svg", "pdf")


def figure_files(name: str) -> list[str]:
    """The files of one figure."""
    return [f"{name}.{kind}" for kind in FORMATS]


OURS = [RESULT, CSV, REPORT, *(file for name in FIGURE_NAMES for file in figure_files(f"{FIGURES}/{name}"))]


def _refuse_existing(paths: list[Path], overwrite: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path}: a folder is in the way.")
        if path.exists() and not overwrite:
            raise InputError(
                f"{path} already exists. Choose another place, or ask to overwrite (--overwrite, overwrite=True)."
            )


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror or error}.") from None


@contextmanager
def replacing(path: str | PathLike[str], overwrite: bool) -> Iterator[Path]:
    """A temporary name to write to. If that succeeds, the file becomes `path`."""
    path = Path(path)
    partial = path.parent / f".partial-{uuid.uuid4().hex}"
    with _writing(path):
        _refuse_existing([path], overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            _refuse_existing([path], overwrite)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def check_place(out: Path, overwrite: bool, names: list[str]) -> None:
    """Raise if `out` cannot take files of these names."""
    ours = [out / name for name in names]
    with _writing(out):
        if blocked := [path for path in {path.parent for path in ours} if path.exists() and not path.is_dir()]:
            raise InputError(f"{blocked[0]}: this is a file, not a folder.")
        _refuse_existing(ours, overwrite)


@contextmanager
def publishing(out: str | PathLike[str] | None, overwrite: bool, names: list[str] = OURS) -> Iterator[Path | None]:
    """A hidden folder to write outputs to. If that succeeds, those of `names` move to `out`; others there stay.

    Enter it before a long run, to learn at once that `out` is taken or cannot be written.
    """
    if out is None:
        yield None
        return
    out = Path(out)
    check_place(out, overwrite, names)
    with _writing(out):
        partial = (out if out.exists() else out.parent) / f".partial-{uuid.uuid4().hex}"
        partial.mkdir(parents=True)
    try:
        with _writing(out):
            yield partial
    except BaseException:
        shutil.rmtree(partial, ignore_errors=True)
        raise
    try:
        _move(partial, out, overwrite, names)
    except (InputError, OSError) as error:  # as when another run took the place meanwhile
        raise InputError(f"{error} This run's outputs are in {partial}.") from None


def _move(partial: Path, out: Path, overwrite: bool, names: list[str]) -> None:
    if not out.exists():
        partial.rename(out)
        return
    _refuse_existing([out / name for name in names], overwrite)
    # What was made from the old result goes before it, and the new result comes before what is made from it.
    for name in names[1:]:
        (out / name).unlink(missing_ok=True)
    for name in names:
        if (partial / name).exists():
            (out / name).parent.mkdir(exist_ok=True)
            (partial / name).replace(out / name)
    shutil.rmtree(partial)
