"""Finds the processes that a command has started."""

import os
import time

import psutil
import pytest

from expectancy.engine.compilers import PROGRAM

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")
SIMULATION = os.sep + PROGRAM  # in the command line of a compiled one


def alive(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


def descendants(process, wanted):
    """Its descendants, once the command line of one has the text `wanted`. That one comes first."""
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            found = psutil.Process(process.pid).children(recursive=True)
            if matching := [child for child in found if wanted in " ".join(child.cmdline())]:
                return list(dict.fromkeys(matching + found))
        except psutil.Error:  # one has just ended
            continue
        time.sleep(0.01)
    process.kill()
    pytest.fail(f"nothing with {wanted!r} was started")


def ended(processes):
    """Whether they all end soon."""
    deadline = time.monotonic() + 20
    while alive(processes) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not alive(processes)
