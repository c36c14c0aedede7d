"""Finds the processes that a command has started."""

import os
import re
import time
from contextlib import suppress

import psutil
import pytest

from expectancy.engine.compilers import PROGRAM

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
SIMULATION = re.escape(os.sep + PROGRAM) + "$"  # a compiled one's command line; a folder may have that name too


def alive(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


def descendants(process, wanted):
    """Its descendants, once the command line of one has the pattern `wanted`. That one comes first."""
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            found = psutil.Process(process.pid).children(recursive=True)
            if matching := [child for child in found if re.search(wanted, " ".join(child.cmdline()))]:
                return list(dict.fromkeys(matching + found))
        except psutil.Error:  # one has just ended
            continue
        time.sleep(0.01)
    process.kill()
    pytest.fail(f"nothing with {wanted!r} was started")


def paused(process, wanted):
    """The same, with that one suspended, so that it cannot end before a signal reaches it."""
    while True:
        first, *rest = descendants(process, wanted)
        with suppress(psutil.NoSuchProcess):
            first.suspend()
            while (status := first.status()) not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                time.sleep(0.001)
            if status == psutil.STATUS_STOPPED:
                return [first, *rest]


def ended(processes):
    """Whether they all end soon."""
    deadline = time.monotonic() + 20
    while alive(processes) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not alive(processes)
