"""Draws a report's figures on spare cores. Drawing each in three formats is most of a small run's wait.

Only the command starts helper processes: Python would run a user's script again in each of them.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_HELPERS = 3  # figures are made one after another, too slowly to keep more busy
_idle: deque[tuple[Any, int]] = deque()  # for each helper that has nothing to draw, a pipe and the sign of its end


@contextmanager
def helpers(cores: int) -> Iterator[None]:
    """Start helpers for all but one of these cores. They load Matplotlib while the run goes on."""
    os.environ["PYTHONSAFEPATH"] = "1"  # so that files in the user's folder shadow none of their modules
    context, processes = multiprocessing.get_context("spawn"), []
    try:
        for _ in range(min(cores - 1, MOST_HELPERS)):
            ours, theirs = context.Pipe()
            with theirs:
                (process := context.Process(target=_serve, args=[theirs], daemon=True)).start()
            processes.append(process)
            _idle.append((ours, process.sentinel))
        yield
    finally:
        _idle.clear()
        for process in processes:
            process.kill()
            process.join()


def _serve(pipe: Any) -> None:
    """A helper's life. It writes no file, and ends when the command's end of the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(100_000)  # imports and figures make many objects, and little garbage
    from expectancy.analysis.plots.style import in_all_formats

    for backend in ("agg", "svg", "pdf"):
        import_module(f"matplotlib.backends.backend_{backend}")
    with suppress(EOFError, OSError):
        while True:
            pipe.send("ready")
            pipe.send(in_all_formats(pipe.recv()))


class FigureFiles:
    """The figures of one folder. Helpers begin on them at once, and `write` draws those that are left."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._figures: dict[str, Figure] = {}
        self._waiting: deque[str] = deque()
        self._drawn: dict[str, dict[str, bytes]] = {}
        self._threads: list[threading.Thread] = []

    def add(self, name: str, figure: Figure) -> None:
        """Hand over a finished figure."""
        self._figures[name] = figure
        self._waiting.append(name)
        if _idle:
            self._threads.append(threading.Thread(target=self._keep_busy, args=_idle.pop(), daemon=True))
            self._threads[-1].start()

    def _take(self) -> Iterator[str]:
        with suppress(IndexError):
            while True:
                yield self._waiting.popleft()

    def _keep_busy(self, pipe: Any, ended: int) -> None:
        with suppress(EOFError, OSError):  # if the helper is killed, `write` draws its figure
            while ended not in wait([pipe, ended]) and (name := next(self._take(), None)):
                pipe.recv()  # that it is ready
                pipe.send(self._figures[name])
                self._drawn[name] = pipe.recv()
            _idle.append((pipe, ended))

    def write(self) -> dict[str, bytes]:
        """Write each figure in all formats. Returns the SVG files, by name."""
        from expectancy.analysis.plots.style import in_all_formats

        for name in self._take():
            self._drawn[name] = in_all_formats(self._figures[name])
        for thread in self._threads:
            thread.join()
        for name, figure in self._figures.items():
            self._drawn[name] = self._drawn.get(name) or in_all_formats(figure)
            self.folder.mkdir(exist_ok=True)
            for kind, content in self._drawn[name].items():
                (self.folder / f"{name}.{kind}").write_bytes(content)
        return {name: files["svg"] for name, files in self._drawn.items()}
