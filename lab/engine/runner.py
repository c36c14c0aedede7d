"""Runs tiles on all cores: as a cached binary or, with no compiler, on Brian2's numpy target."""

import functools
import math
import shutil
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

from expectancy.core.errors import EngineError, InputError, unknown
from expectancy.core.guardian import GUARDIAN
from expectancy.core.limits import usable_cores
from expectancy.core.spec import Spec
from expectancy.engine import cache
from expectancy.engine.compilers import REMEDY, find_compiler
from expectancy.engine.processes import CHILD, Processes
from expectancy.engine.tile import CONSTANTS, Logs, Tile, read_logs

TARGETS = ("auto", "cpp", "numpy")
COMPILED_TRIALS = 500_000  # in a tile: enough to pay for its process, and few enough to stay in the processor's cache
# NumPy's cost per call makes large tiles faster. These bound their memory.
NUMPY_TILE, NUMPY_TRIALS, NUMPY_ELEMENTS = 2048, 5_000_000, 5_000_000
NUMPY_WORTHWHILE = 256  # subjects of a rate circuit; with fewer, a second process would only repeat the cost per call


class Work(Protocol):
    """One tile's input, and the use of its output."""

    @property
    def trials(self) -> int:
        """Its share of the progress bar."""

    def tile(self) -> Tile:
        """Make the input."""

    def take(self, logs: Logs) -> None:
        """Use the monitors' logs."""


class Engine:
    """A choice of target and number of processes."""

    def __init__(self, target: str = "auto", jobs: int | None = None, progress: bool | None = None) -> None:
        if target not in TARGETS:
            raise unknown("target", "target", target, TARGETS)
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            raise InputError(f"jobs: should be a whole number of at least 1, but is {jobs!r}.")
        self.compiler = None if target == "numpy" else find_compiler()
        if target == "cpp" and not self.compiler:
            raise InputError(f"target: 'cpp' needs a C++ compiler, and none was found. {REMEDY}")
        if target == "auto" and not self.compiler:
            _say_that_numpy_is_used()
        self.target = "cpp" if self.compiler else "numpy"
        self.jobs = jobs or usable_cores()
        self.progress, self.requested = progress, target

    def tile_size(self, spec: Spec, subjects: int, weight: int, lanes: int) -> int:
        """How many of `subjects` subjects go in one tile. Each takes the time or memory of `weight` plain trials."""
        if self.compiler:
            turns = math.ceil(subjects / lanes)
            rounds = math.ceil(turns * lanes * weight / (self.jobs * COMPILED_TRIALS))
            return lanes * math.ceil(turns / (self.jobs * rounds))
        elements = sum(part.size for part in spec.parts.values())
        most = max(1, min(NUMPY_TILE, NUMPY_TRIALS * spec.ticks // weight, NUMPY_ELEMENTS // elements))
        worthwhile = math.ceil(subjects * spec.ticks / NUMPY_WORTHWHILE)
        return math.ceil(subjects / max(min(self.jobs, worthwhile), math.ceil(subjects / most)))

    def run(self, spec: Spec, lanes: int, works: Sequence[Work]) -> None:
        """Run every tile, or raise. No process outlives the call."""
        bar = progress_bar(sum(work.trials for work in works), self.progress, "trials")
        lock = threading.Lock()

        def advance(trials: int) -> None:
            with lock:
                bar.update(trials)

        def compiling() -> None:
            bar.delay = 0  # or else a bar that ends within its delay would not erase this
            bar.set_description("compiling")

        with bar, _Folders() as folders, ThreadPoolExecutor(self.jobs) as pool, Processes() as processes:
            program = None
            if self.compiler:
                program = cache.binary(spec, lanes, self.compiler, processes, compiling)
                bar.set_description("simulating", refresh=False)
            try:
                left = {pool.submit(_run_tile, spec, work, program, folders, processes, advance) for work in works}
                while left:  # wakes now and then, since an endless wait is not always broken by Ctrl+C
                    done, left = wait(left, timeout=0.2, return_when=FIRST_EXCEPTION)
                    for future in done:
                        future.result()
            finally:
                pool.shutdown(wait=False, cancel_futures=True)


@functools.cache
def _say_that_numpy_is_used() -> None:
    """Once in a process."""
    warnings.warn(f"No C++ compiler was found, so simulations run on NumPy, more slowly. {REMEDY}", stacklevel=4)


def progress_bar(total: int, asked: bool | None, unit: str) -> Any:
    """A bar that, unless `asked` says, appears in terminals and notebooks."""
    from tqdm import tqdm

    in_notebook = "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
    shown = (sys.stderr.isatty() or in_notebook) if asked is None else asked
    delay = 1 if asked is None else 0  # seconds; a short run leaves nothing in a notebook
    options: dict[str, Any] = {"unit": f" {unit}", "unit_scale": total > 9999}
    if in_notebook:
        options |= {"file": _NotebookLine(), "ncols": 90}
    return tqdm(total=total, desc="simulating", leave=False, delay=delay, disable=not shown, **options)


class _NotebookLine:
    """A line of a cell's output that is rewritten in place. A widget, once closed, would leave an error when saved."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._display: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        line = {"text/plain": text.strip()}
        if self._display and text.strip("\r\n"):  # spaces erase the bar
            self._display.update(line, raw=True)
        elif text.strip():
            self._display = display(line, raw=True, display_id=True)

    def flush(self) -> None:
        pass


class _Folders(ExitStack):
    """A temporary folder for each thread. To write over the last tile's files is far quicker than to make new ones."""

    def __init__(self) -> None:
        super().__init__()
        self._thread = threading.local()

    def own(self, spec: Spec, program: Path | None) -> Path:
        """The calling thread's folder, with what all tiles need."""
        if not hasattr(self._thread, "folder"):
            folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="expectancy-")))
            self.enter_context(GUARDIAN.watching(path=folder))
            if (
                program
            ):  # a copy, since on Windows a C program cannot open a path in every script, such as a user's name
                shutil.copyfile(program.with_name(CONSTANTS), folder / CONSTANTS)
            else:
                (folder / "spec.json").write_bytes(spec.text)
            self._thread.folder = folder
        return Path(self._thread.folder)


def _run_tile(
    spec: Spec,
    work: Work,
    program: Path | None,
    folders: _Folders,
    processes: Processes,
    advance: Callable[[int], None],
) -> None:
    counted = 0

    def count(trials: int) -> None:
        nonlocal counted
        advance(trials - counted)
        counted = trials

    try:
        (tile := work.tile()).write(folder := folders.own(spec, program), spec)
        if program:
            processes.run("the simulation", [program], folder)
        else:
            command = [*CHILD, "run", str(folder)]
            processes.run("the simulation", command, folder, lambda line: count(min(int(line), work.trials)))
        logs = read_logs(folder, spec, len(tile.switches))
    except OSError as error:
        raise EngineError(f"the simulation could not run: {error}. No result was kept.") from None
    work.take(logs)
    count(work.trials)
