"""Times the product against Brian2 as usually written, and times what a user waits for: python benchmarks/speed.py

Run it on an idle machine. It needs a C++ compiler, and Linux or macOS.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import expectancy as ex
from expectancy.core.streams import draw_number, subject_keys, subkey, uniform

GROUP = "same/original"


def clocked(call):
    """The value of `call`, its wall time, and the CPU time of this process and its children."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    return call(), time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def peer_rate(result, subjects):
    """Subject-trials per CPU second of the usual script, on the draws of the product's first subjects."""
    import usual_brian2  # only now, or its memory would count in the commands' peak

    names, spent, trials = np.array(result.labels("type_name")), 0.0, result.data.sizes["trial"]
    for subject in range(subjects + 1):
        kinds = names[result.data["trial_type"].values[subject]]
        keys = subkey(subject_keys(result.design["seed"], GROUP, subject + 1), np.arange(trials))
        has = {word: np.char.find(kinds, word) >= 0 for word in ("green", "left", "right", "lean")}
        inputs = (
            has["green"].astype(int),
            has["left"] + 2 * has["right"] - 1,
            1.0 * (~has["lean"] | (uniform(keys, 0, draw_number("outcome")) < 1 - 0.8)),
            0.1 * uniform(keys[:, None, None], np.arange(1, 11)[:, None], draw_number("sr noise") + np.arange(2)),
            uniform(keys, 8, draw_number("exploration")) < 0.05,
        )
        responses, _, cpu = clocked(lambda inputs=inputs: usual_brian2.simulate(*inputs))
        assert np.array_equal(responses, result.data["response"].values[subject]), "the peer chose differently"
        spent += cpu * (subject > 0)  # the first subject pays for Cython's compiling
    return subjects * trials / spent


def against_usual_brian2():
    design = ex.load_design("omission")
    design = design.replace(groups={GROUP: design.groups[GROUP]})
    ex.run(design, subjects=1)
    print(f"\n{'Simulation 1, ' + GROUP:<48}{'wall, s':>10}{'subject-trials per CPU s':>28}")
    for subjects, jobs in ((20, None), (1000, None), (10_000, 1), (10_000, None)):
        result, wall, cpu = clocked(lambda subjects=subjects, jobs=jobs: ex.run(design, subjects=subjects, jobs=jobs))
        rate = result.data["correct"].size / cpu
        print(f"{f'{subjects:,} subjects, ' + ('one core' if jobs else 'all cores'):<48}{wall:>10.2f}{rate:>28,.0f}")
    usual = peer_rate(result, subjects=3)
    print(f"{'Brian2 as usually written, same choices':<58}{usual:>28,.0f}\nratio: {rate / usual:,.0f}")


def by_size():
    """Random designs, which nothing was tuned to."""
    generator = np.random.default_rng()
    print(f"\n{'stimuli x responses x steps, 1,024 subjects':<48}{'first, s':>10}{'again, s':>10}{'ns per step':>14}")
    for stimuli, responses, steps in ((2, 2, 10), (2, 2, 100), (20, 2, 10), (12, 6, 50)):
        outcomes = {
            f"o{k}": {"magnitude": generator.uniform(0.2, 1), "omission": generator.uniform(0, 0.8)}
            for k in range(responses)
        }
        trials = [f"{600 // stimuli} s{k}:r{k % responses}>o{generator.integers(responses)}" for k in range(stimuli)]
        design = ex.Design(subjects=1024, steps=steps, outcomes=outcomes, groups={"g": {"phases": {"p": trials}}})
        (_, first, _), (_, again, cpu) = (clocked(lambda design=design: ex.run(design)) for _ in range(2))
        per_step = cpu / (1024 * 600 * steps) * 1e9
        print(f"{f'{stimuli} x {responses} x {steps}':<48}{first:>10.2f}{again:>10.2f}{per_step:>14.0f}")


def commands(folder):
    print(f"{'command':<48}{'wall, s':>10}{'peak MB, one process':>24}")
    lines = [
        ("--help", ""),
        ("replicate", ", empty cache"),
        ("replicate", ""),
        ("replicate --subjects 20 --target numpy", ""),
        ("run lesion-by-procedure", ", first of its shape"),
        ("run lesion-by-procedure", ""),
        ("run omission", ", 1.76M rows of CSV"),
    ]
    for number, (line, note) in enumerate(lines):
        start, out = time.perf_counter(), ["--out", folder / str(number)] * (line != "--help")
        process = subprocess.Popen([sys.executable, "-m", "expectancy", *line.split(), *out], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(f"{line + note:<48}{time.perf_counter() - start:>10.2f}{megabytes:>24.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EXPECTANCY_CACHE"] = str(Path(scratch) / "cache")
        commands(Path(scratch))
        against_usual_brian2()
        by_size()
