"""The child process in which Brian2 works, so that the user's own device and preferences stay untouched.

python -m expectancy.engine.child compile FOLDER LANES COMPILER...   builds FOLDER/spec.json into FOLDER/main
python -m expectancy.engine.child run FOLDER                         runs the tile in FOLDER on the numpy target
"""

# ruff: noqa: E402
import gc

gc.set_threshold(1_000_000)  # searching Brian2's many objects for garbage would take a third of a build

import logging

logging.raiseExceptions = False  # on a full disk, Brian2's debugging log would bury the one message in tracebacks

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import brian2 as b2
import numpy as np

from expectancy.core.spec import Spec
from expectancy.engine import network
from expectancy.engine.tile import Log, Tile, row_type, write_logs

FOREVER = 2**40  # steps; a run ends when its subjects are done
FLAGS = ["-std=c++14", "-w", "-O2", "-ftree-vectorize", "-fno-trapping-math", "-fno-math-errno"]
FLAGS += ["-ffp-contract=off"]  # without fused multiply-adds, NumPy gives the same bits


def compile_binary(folder: Path, spec: Spec, lanes: str, *compiler: str) -> None:
    """Generate and compile the program."""
    from expectancy.engine.lanes import program

    (folder / "main.cpp").write_text(program(spec, network.build(spec, 1, {}), int(lanes)), "utf-8")
    if subprocess.run([*compiler, *FLAGS, "main.cpp", "-o", "main"], cwd=folder, check=False).returncode:
        sys.exit("the C++ compiler failed")


def run_numpy(folder: Path, spec: Spec) -> None:
    """Run one tile on the numpy target. Prints the first monitor's count now and then, for the progress bar."""
    tile = Tile.read(folder, spec)
    subjects = len(tile.switches)
    live = network.build(spec, subjects, tile.tables)
    recorders = [(task, doer) for task, doer in zip(spec.tasks, live.doers, strict=True) if task.kind == "monitor"]

    def events(event: tuple[str, str]) -> Any:
        return live.events(event).get_value()

    def skipping(run: Callable[[], None], space: Any) -> Callable[[], None]:
        return lambda: run() if space[-1] else None

    for task, doer in zip(spec.tasks, live.doers, strict=True):
        if task.switch and not tile.switches[:, spec.switches.index(task.switch)].any():
            doer.active = False
        for event in task.only_on:
            doer.run = skipping(doer.run, events(event))

    busy = events(spec.busy)
    live.network.add(
        b2.NetworkOperation(lambda: busy[-1] or live.network.stop(), clock=live.doers[0].clock, when="end")
    )

    def report(*_: Any) -> None:
        print(recorders[0][1].variables["N"].get_value().item(), flush=True)

    live.network.run(FOREVER * spec.dt * b2.second, namespace={}, report=report, report_period=0.5 * b2.second)
    if busy[-1]:
        sys.exit("the run was cut short")
    write_logs(folder, spec, [_log(monitor, row_type(spec, task), subjects) for task, monitor in recorders])


def _log(monitor: Any, fields: Any, subjects: int) -> Log:
    units, seats = np.divmod(monitor.variables["i"].get_value(), subjects)
    order, rows = np.argsort(seats.astype(np.min_scalar_type(subjects)), kind="stable"), np.empty(len(seats), fields)
    for name in fields.names:
        rows[name] = (units if name == "unit" else monitor.variables[name].get_value())[order]
    return Log(rows, np.bincount(seats, minlength=subjects))


def main(action: str, path: str, *options: str) -> None:
    """Do what the command line asks."""
    sys.excepthook = sys.__excepthook__  # Brian2's own would blame Brian2
    b2.BrianLogger.log_level_error()  # its warnings would bury the cause of a failure
    b2.prefs.codegen.target = "numpy"
    b2.prefs.core.stop_on_keyboard_interrupt = False  # Ctrl+C must kill the run, and not end it early
    b2.prefs.codegen.loop_invariant_optimisations = False  # keep the arithmetic in the order in which it is written
    b2.prefs.core.default_float_dtype = b2.numpy.float64  # whatever the user's preference file says
    folder = Path(path)
    spec = Spec.model_validate_json((folder / "spec.json").read_bytes())
    (compile_binary if action == "compile" else run_numpy)(folder, spec, *options)  # type: ignore[operator]


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
        gc.freeze()  # or Python searches once more, as it exits
    except b2.BrianObjectException as error:  # a mistake in a circuit's code, for which the traceback is no help
        sys.exit(f"In {error._brian_objname}: {error.__cause__!r}")
    except OSError as error:  # such as a full disk
        sys.exit(error.strerror or str(error))
