"""Long jobs: independent pieces that run on local cores or on Dask, and that a rerun need not repeat."""

import hashlib
import json
import shutil
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from expectancy import __version__
from expectancy.analysis.io.folders import Destination, replacing
from expectancy.core.errors import InputError, needing_extra
from expectancy.core.guardian import GUARDIAN
from expectancy.engine.processes import Processes
from expectancy.engine.runner import Engine, progress_bar

Arrays = dict[str, NDArray[Any]]
DASK_WINDOW = 512  # pieces handed to the scheduler at a time


class Job:
    """Where a job runs, and the folder `out` that is to get the files `names`. It is checked at once.

    Use it in a `with` block. On leaving that, nothing of the job runs any more.
    """

    def __init__(
        self, engine: Engine, scheduler: Any, out: str | PathLike[str] | None, overwrite: bool, names: list[str]
    ) -> None:
        self.engine, self.scheduler, self.destination = engine, scheduler, Destination(out, overwrite, names)
        self.checkpoints: Path | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(GUARDIAN.watching())  # one for all the job's runs
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def run(
        self, work: Callable[..., Arrays], pieces: Iterable[tuple[Any, ...]], count: int, identity: Any
    ) -> Iterator[Arrays]:
        """`work(*piece)` for each piece, in order. Checkpoints belong to one `identity`, and to one version."""
        if out := self.destination.out:
            text = json.dumps([identity, count, __version__, version("brian2"), version("scipy")])
            self.checkpoints = out / f".checkpoints-{hashlib.sha256(text.encode()).hexdigest()[:16]}"
        submit, window = self._executor()
        bar = self._stack.enter_context(progress_bar(count, self.engine.progress, "pieces"))
        pending: deque[tuple[int, Any]] = deque()
        self._stack.callback(lambda: [future.cancel() for _, future in pending if not isinstance(future, dict)])

        def finish() -> Arrays:
            number, done = pending.popleft()
            if not isinstance(done, dict):
                self._keep(number, done := _result(done))
            bar.update()
            return done

        for number, piece in enumerate(pieces):
            pending.append((number, self._kept(number) or submit(work, *piece)))
            if len(pending) >= window:
                yield finish()
        while pending:
            yield finish()

    def publish(self, write: Callable[[Path], None]) -> None:
        """Write the outputs, and only then drop the checkpoints."""
        self.destination.publish(write)
        if self.checkpoints:
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    def _executor(self) -> tuple[Callable[..., Any], int]:
        """A function that starts a piece, and how many to start ahead."""
        if self.scheduler is None:
            processes = Processes()
            pool = self._stack.enter_context(ThreadPoolExecutor(self.engine.jobs, initializer=processes.adopt_thread))
            self._stack.enter_context(processes)  # they are killed first, or the pool would wait for them
            return pool.submit, 3 * self.engine.jobs
        client = self.scheduler
        if not hasattr(client, "submit"):  # an address, or a cluster
            with needing_extra("dask", "scheduler"):
                from distributed import Client
            try:
                client = self._stack.enter_context(Client(client, set_as_default=False))
            except (OSError, TypeError, ValueError) as error:
                raise InputError(f"scheduler: cannot reach {client}: {error}") from None
        return lambda work, *piece: client.submit(
            _on_worker, __version__, work, piece, pure=False, retries=1
        ), DASK_WINDOW

    def _kept(self, number: int) -> Arrays | None:
        if not self.checkpoints:
            return None
        try:
            with np.load(self.checkpoints / f"{number}.npz", allow_pickle=False) as file:
                return dict(file)
        except OSError, ValueError, EOFError, zipfile.BadZipFile:  # none, or damaged: it is done again
            return None

    def _keep(self, number: int, arrays: Arrays) -> None:
        if self.checkpoints:
            with replacing(self.checkpoints / f"{number}.npz", overwrite=True) as partial, partial.open("wb") as file:
                np.savez(file, **arrays)  # type: ignore[arg-type]


def _result(future: Any) -> Arrays:
    """Wait in short spells: an endless wait misses Ctrl+C on Windows, and any signal that another thread receives."""
    while not future.done():
        with suppress(TimeoutError):
            future.result(timeout=0.2)
    arrays: Arrays = future.result()
    return arrays


def _on_worker(ours: str, work: Callable[..., Arrays], piece: tuple[Any, ...]) -> Arrays:
    if ours != __version__:
        raise InputError(f"scheduler: a worker has expectancy {__version__}, but this is {ours}.")
    with GUARDIAN.watching():  # one for all the piece's runs
        return work(*piece)
