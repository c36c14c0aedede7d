"""Builds every bundled circuit's program for Windows and aarch64, runs it under Wine and qemu, and compares its logs.

python .ci/cross.py    It needs the extra `compiler`, and Debian's wine and qemu-user. For macOS, it only builds.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import expectancy as ex
from expectancy.circuits import CIRCUITS
from expectancy.engine.compilers import FLAGS
from expectancy.engine.lanes import Program
from expectancy.engine.tile import monitors, read_logs, write_arrays
from expectancy.simulation.run import prepare

ZIG = [sys.executable, "-m", "ziglang"]
# Each system's zig target and processor, and what runs its programs. The first is the reference.
SYSTEMS = {
    "here": ("native", "native", []),
    "Windows": ("x86_64-windows-gnu", "native", ["wine"]),
    "aarch64": ("aarch64-linux-musl", "baseline", ["qemu-aarch64"]),
    "macOS": ("aarch64-macos", "apple_m1", None),
}
OUTCOMES = {"rich": {}, "lean": {"omission": 0.5}}
RECORD = ex.Record("intensity", per="step")


def designs():
    """A short, noisy design for each circuit, and a maze."""
    for name, circuit in CIRCUITS.items():
        count = 4 if circuit.ticks > 100 else 30
        red, green = ("red:left", "green:right") if circuit.senses.responses else ("red", "green")
        phases = {"training": f"{count} {red}>rich / {count} {green}>lean"}
        yield name, ex.Design(circuit=name, outcomes=OUTCOMES, groups={"rats": {"phases": phases}}, record=RECORD)
    yield "five-factor, in a maze", "sutton-maze"


def trials(folder, spec, seats, target, processor, runner):
    """All that one system's program logs."""
    flags = ["-target", target, f"-mcpu={processor}"]
    compiling = ["c++", *flags, *FLAGS, "-c", "-fno-exceptions", "-fno-rtti", "main.cpp", "-o", "main.o"]
    for step in (compiling, ["cc", *flags, "main.o", "-lm", "-o", "main.exe"]):
        subprocess.run([*ZIG, *step], cwd=folder, check=True)
    if runner is None:
        return None
    for name in ("counts", *(".".join(task.event) for task in monitors(spec))):  # or the last system's would pass
        (folder / name).unlink(missing_ok=True)
    quiet = os.environ | {"WINEDEBUG": "-all"}
    subprocess.run([*runner, "./main.exe"], cwd=folder, env=quiet, check=True)
    return [log.rows for log in read_logs(folder, spec, seats).values()]


def verdict(theirs, ours):
    """Each system has its own `exp` and `log`, which may differ in the last bit."""
    if theirs is None:
        return "builds"
    if [rows.tobytes() for rows in theirs] == [rows.tobytes() for rows in ours]:
        return "same bytes"
    for their_rows, rows in zip(theirs, ours, strict=True):
        for name in rows.dtype.names:
            np.testing.assert_allclose(their_rows[name], rows[name], rtol=1e-6, atol=1e-9, err_msg=name)
    return "same choices; values within 1e-6"


def main(folder):
    warnings.simplefilter("ignore")
    for name, design in designs():
        experiment = prepare(design, subjects=4)
        spec, lanes = experiment.assembly.spec, experiment.assembly.lanes
        program = Program(spec, lanes)
        (folder / "main.cpp").write_text(program.source, "utf-8")
        write_arrays(folder / "constants", program.constants.values())
        next(experiment.tiles(lanes)).tile().write(folder, spec)
        logs = {system: trials(folder, spec, lanes, *how) for system, how in SYSTEMS.items()}
        ours = logs.pop("here")
        print(name, *(f"{system}: {verdict(log, ours)}" for system, log in logs.items()), sep=" | ")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
