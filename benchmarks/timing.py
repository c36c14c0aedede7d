"""Clocks, and rows of a table."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Spent(NamedTuple):
    """Seconds. The CPU's include those of child processes."""

    wall: float
    cpu: float


def clocked(call, repeats=1):
    """The least that `call` took."""
    times = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        call()
        times.append((time.perf_counter() - wall, sum(os.times()[:4]) - cpu))
    return Spent(*map(min, zip(*times, strict=True)))


def python(*arguments, **env):
    """A fresh Python's wall time, the peak megabytes of its largest process, and what it printed."""
    start, line = time.perf_counter(), [sys.executable, *map(str, arguments)]
    with subprocess.Popen(line, env=os.environ | env, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, line
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), printed


def command(*arguments, **env):
    """The same, of `expectancy ...`."""
    return python("-m", "expectancy", *arguments, **env)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells):
    row(*cells)
    print("|---" * len(cells) + "|")
