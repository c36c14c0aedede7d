"""The child process in which Brian2 works, so that the user's own device and preferences stay untouched.

python -m expectancy.engine.child compile FOLDER SUBJECTS COMPILER...   builds FOLDER/spec.json into FOLDER/main
python -m expectancy.engine.child run FOLDER SUBJECTS                   runs the tile in FOLDER on the numpy target
"""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import brian2 as b2

from expectancy.core.spec import Spec
from expectancy.engine import network, unity
from expectancy.engine.tile import Tile

FOREVER = 2**40  # steps; a run ends when its subjects are done


def compile_binary(folder: Path, spec: Spec, subjects: int, compiler: list[str]) -> None:
    """Generate and compile a standalone project."""
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs.core.stop_on_keyboard_interrupt = False  # Ctrl+C must kill the binary, not end its run early
    b2.prefs.devices.cpp_standalone.openmp_threads = 0
    live = network.build(spec, subjects, {})
    unity.add_hooks(b2.device)
    live.network.run(FOREVER * spec.dt * b2.second, namespace={})
    b2.device.build(directory=str(folder), compile=False, run=False)
    sources = unity.write(folder, b2.get_device(), spec, live, subjects)
    flags = ["-std=c++17", "-w", "-I.", "-ffp-contract=off"]  # without fused multiply-adds, NumPy gives the same bits
    compilations = [subprocess.Popen([*compiler, *flags, "-c", *source], cwd=folder) for source in sources]
    if any([compilation.wait() for compilation in compilations]):  # noqa: C419 (wait for all of them)
        sys.exit("the C++ compiler failed")
    objects = [Path(source[0]).with_suffix(".o") for source in sources]
    subprocess.run([*compiler, *objects, "-o", "main"], cwd=folder, check=True)


def run_numpy(folder: Path, spec: Spec, subjects: int) -> None:
    """Run one tile on the numpy target. Prints the first monitor's count now and then, for the progress bar."""
    b2.prefs.codegen.target = "numpy"
    b2.prefs.core.stop_on_keyboard_interrupt = False
    tile = Tile.read(folder, spec)
    live = network.build(spec, subjects, tile.tables, target="numpy")
    outputs = live.outputs(spec)

    def events(event: tuple[str, str]) -> Any:
        return live.events(event).get_value()

    def skipping(run: Callable[[], None], space: Any) -> Callable[[], None]:
        return lambda: run() if space[-1] else None

    for task, doer in zip(spec.tasks, live.doers, strict=True):
        if task.switch and task.switch not in tile.switches:
            doer.active = False
        for event in task.only_on:
            doer.run = skipping(doer.run, events(event))

    busy, parent = events(spec.busy), os.getppid()
    live.network.add(
        b2.NetworkOperation(lambda: busy[-1] or live.network.stop(), clock=live.doers[0].clock, when="end")
    )
    count = next(variable for name, variable in outputs.items() if name.endswith(".N"))

    def report(*_: Any) -> None:
        if os.getppid() != parent:
            sys.exit("the parent process is gone")
        print(count.get_value().item(), flush=True)

    live.network.run(FOREVER * spec.dt * b2.second, namespace={}, report=report, report_period=0.5 * b2.second)
    if busy[-1]:
        sys.exit("the run was cut short")
    for name, variable in outputs.items():
        (folder / name).write_bytes(variable.get_value().tobytes())
    (folder / "dtypes").write_text(
        "".join(f"{name} {variable.get_value().dtype}\n" for name, variable in outputs.items())
    )


def main(action: str, path: str, subjects: str, *compiler: str) -> None:
    """Do what the command line asks."""
    sys.excepthook = sys.__excepthook__  # Brian2's own would blame Brian2
    b2.prefs.codegen.loop_invariant_optimisations = False  # keep the arithmetic in the order in which it is written
    b2.prefs.core.default_float_dtype = b2.numpy.float64  # whatever the user's preference file says
    folder = Path(path)
    spec = Spec.model_validate_json((folder / "spec.json").read_bytes())
    if action == "compile":
        compile_binary(folder, spec, int(subjects), list(compiler))
    else:
        run_numpy(folder, spec, int(subjects))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except b2.BrianObjectException as error:  # a mistake in a circuit's code, for which the traceback is no help
        sys.exit(f"In {error._brian_objname}: {error.__cause__!r}")
