"""A small process that cleans up after a run that is killed outright, and so cannot do that itself.

While a run has child processes or half-written files, it lists them on the guardian's input. If that input ends, the
run is dead, and the guardian kills and removes whatever is still listed. This file imports nothing of ours.
"""

import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def kill_tree(pid: int) -> None:
    """Kill a process, and all that it has started."""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        process.suspend()  # so that it starts no more
        for child in process.children():
            kill_tree(child.pid)
        process.kill()


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


class Guardian:
    """The run's end of the list. The process lives only while something is on it."""

    def __init__(self) -> None:
        self._lock, self._numbers = threading.Lock(), itertools.count()
        self._listed: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None

    @contextmanager
    def watching(self, *, pid: int | None = None, path: Path | None = None) -> Iterator[None]:
        """List a process or a path for the length of a `with` block. With neither, just keep the guardian alive."""
        number = next(self._numbers)
        try:
            self._tell(number, {"pid": pid, "path": path and str(path.absolute())})
            yield
        finally:
            self._tell(number, None)

    def _tell(self, number: int, entry: dict[str, object] | None) -> None:
        with self._lock:
            self._listed = self._listed | {number} if entry else self._listed - {number}
            if self._listed and not self._process:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", __file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # a signal to the run's whole group must not reach it
                )
            if self._process and self._process.stdin:
                with suppress(OSError):  # if someone has killed it, the run goes on unguarded
                    os.write(self._process.stdin.fileno(), json.dumps([number, entry]).encode() + b"\n")
            if self._process and not self._listed:
                with self._process as process:
                    self._process = None
                    process.kill()


GUARDIAN = Guardian()


def main() -> None:
    """Keep the list until the input ends, and then clean up."""
    listed = {}
    for line in sys.stdin:
        number, entry = json.loads(line)
        listed[number] = entry
        if not entry:
            del listed[number]
    for entry in listed.values():
        if entry["pid"]:
            kill_tree(entry["pid"])
    for entry in listed.values():
        if entry["path"]:
            remove(Path(entry["path"]))


if __name__ == "__main__":
    main()
