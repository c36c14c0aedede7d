"""Draws a report's figures on spare cores. Drawing each in three formats is most of a small run's wait.

Only the command starts helper processes: Python would run a user's script again in each of them.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

from expectancy.analysis.io.folders import FORMATS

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
    from expectancy.analysis.plots.style import in_formats, panels

    in_formats(panels(1, 1, (1, 1))[0], FORMATS)  # which loads the fonts and all libraries, while there is time
    with suppress(EOFError, OSError):
        while True:
            pipe.send("ready")
            pipe.send(in_formats(*pipe.recv()))


class FigureFiles:
    """The figures of one folder. Helpers begin on them at once, and `write` draws those that are left."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._figures: dict[str, Figure] = {}
        self._waiting: deque[str] = deque()
        self._pdf: deque[tuple[str, bytes]] = deque()  # the last figure, packed for a helper to draw as PDF
        self._drawn: dict[str, dict[str, bytes]] = {}
        self._threads: list[threading.Thread] = []

    def add(self, name: str, figure: Figure, *, alone: bool = False) -> None:
        """Hand over a finished figure. One that is `alone` in its folder is kept for `write`, to share by format."""
        self._figures[name], self._drawn[name] = figure, {}
        self._waiting.append(name)
        if not alone:
            self._call_a_helper()

    def _call_a_helper(self) -> None:
        if _idle:
            self._threads.append(threading.Thread(target=self._keep_busy, args=_idle.pop(), daemon=True))
            self._threads[-1].start()

    def _orders(self) -> Iterator[tuple[str, bytes]]:
        for name in _taken(self._waiting):
            yield name, pickle.dumps((self._figures[name], FORMATS))
        yield from _taken(self._pdf)

    def _keep_busy(self, pipe: Any, ended: int) -> None:
        with suppress(EOFError, OSError):  # if the helper is killed, `write` draws its figure
            while ended not in wait([pipe, ended]) and (order := next(self._orders(), None)):
                pipe.recv()  # that it is ready
                pipe.send_bytes(order[1])
                self._drawn[order[0]].update(pipe.recv())
            _idle.append((pipe, ended))

    def write(self) -> dict[str, bytes]:
        """Write each figure in all formats. Returns the SVG files, by name."""
        from expectancy.analysis.plots.style import in_formats, lay_out

        def draw(name: str, but: str = "") -> None:
            if kinds := [kind for kind in FORMATS if kind not in self._drawn[name] and kind != but]:
                self._drawn[name].update(in_formats(self._figures[name], kinds))

        for name in _taken(self._waiting):
            if shared := not self._waiting and bool(self._threads or _idle):
                lay_out(self._figures[name])
                self._pdf.append((name, pickle.dumps((self._figures[name], ["pdf"]))))
                self._call_a_helper()
            draw(name, but="pdf" if shared else "")
        for name, _ in _taken(self._pdf):  # no helper was free
            draw(name)
        for thread in self._threads:
            thread.join()
        for name, files in self._drawn.items():
            draw(name)
            self.folder.mkdir(exist_ok=True)
            for kind, content in files.items():
                (self.folder / f"{name}.{kind}").write_bytes(content)
        return {name: files["svg"] for name, files in self._drawn.items()}


def _taken[T](queue: deque[T]) -> Iterator[T]:
    """Empty a queue that other threads also take from."""
    with suppress(IndexError):
        while True:
            yield queue.popleft()
