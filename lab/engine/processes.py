"""Starts child processes, turns their failures into errors, and kills them when a run is abandoned."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from expectancy.core.errors import EngineError
from expectancy.core.guardian import GUARDIAN, kill_tree

CHILD = [sys.executable, "-P", "-m", "expectancy.engine.child"]  # -P: files in the user's folder shadow no module
_thread = threading.local()  # its `job` has the processes of the job for which this thread works, if any


class Processes:
    """The child processes of one run or job. On leaving its `with` block, none is left and none can start."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[str]] = set()
        self._lock, self._guarded = threading.Lock(), ExitStack()
        self._closed = False
        self._owners = [self, *([_thread.job] if hasattr(_thread, "job") else [])]

    def __enter__(self) -> Processes:
        self._guarded.enter_context(GUARDIAN.watching())
        return self

    def __exit__(self, *_: object) -> None:
        with self._guarded, self._lock:
            self._closed = True
            for process in self._running:
                _kill(process)

    def adopt_thread(self) -> None:
        """Let these also own every process that a run starts from the calling thread."""
        _thread.job = self

    def run(
        self,
        what: str,
        command: Sequence[str | Path],
        cwd: Path,
        heard: Callable[[str], object] = len,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """Run `command` to its end, passing each line that it prints to `heard`. Its temporary files go in `cwd`."""
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=os.environ | {"TMPDIR": str(cwd), **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
            try:
                with GUARDIAN.watching(pid=process.pid):
                    if not all(owner._own(process) for owner in self._owners):
                        raise EngineError(f"{what} was abandoned.")
                    for line in process.stdout or ():
                        heard(line)
                    process.wait()
            finally:
                with process:  # on leaving, waits for it
                    _kill(process)
                for owner in self._owners:
                    with owner._lock:
                        owner._running.discard(process)
            if code := process.returncode:
                errors.seek(0)
                how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"failed with exit code {code}"
                cause = errors.read()[-3000:].strip()
                gap = "\n" if "\n" in cause else " "
                raise EngineError(f"{what} {how}. No result was kept.{gap}{cause}".strip())

    def _own(self, process: subprocess.Popen[str]) -> bool:
        """Take on a process, unless it is too late."""
        with self._lock:
            self._running.add(process)
            return not self._closed


def _kill(process: subprocess.Popen[str]) -> None:
    if process.poll() is None:
        kill_tree(process.pid)
