"""Starts child processes, turns their failures into errors, and kills them when a run is abandoned."""

import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from expectancy.core.errors import EngineError

CHILD = [sys.executable, "-P", "-m", "expectancy.engine.child"]  # -P: files in the user's folder shadow no module


class Processes:
    """The child processes of one run. On leaving its `with` block, none is left and none can start."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[str]] = set()
        self._lock = threading.Lock()
        self._closed = False

    def __enter__(self) -> "Processes":
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            for process in self._running:
                process.kill()

    def run(self, what: str, command: Sequence[str | Path], cwd: Path, heard: Callable[[str], object] = len) -> None:
        """Run `command` to its end, passing each line that it prints to `heard`."""
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            with self._lock:
                if self._closed:
                    raise EngineError(f"{what} was abandoned.")
                process = subprocess.Popen(
                    command, cwd=cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, text=True
                )
                self._running.add(process)
            with process:  # on leaving, waits for it
                try:
                    for line in process.stdout or ():
                        heard(line)
                except BaseException:
                    process.kill()
                    raise
            with self._lock:
                self._running.discard(process)
            if code := process.returncode:
                errors.seek(0)
                how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"failed with exit code {code}"
                raise EngineError(f"{what} {how}. No result was kept.\n{errors.read()[-3000:]}".strip())
