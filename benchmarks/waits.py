"""Every circuit through every job, from the command line and from Python, cold and warm, at three sizes."""

import json
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import random_designs
from timing import clocked, command, header, python, row

CIRCUITS = ["aff-atp", "aff-atp-spiking", "five-factor", "atp", "actor-critic", "rescorla-wagner", "moren"]
# The usual number of subjects a group; or, in `fit`, in the file. The slower circuits get fewer.
USUAL = {"replicate": 200, "run": 200, "sweep": 100, "screen": 20, "fit": 2, "phenomena": 50}
FEWER = {"aff-atp-spiking": 100, "five-factor": 10}
CANNOT = {"aff-atp-spiking": ["fit"], "five-factor": ["fit"], "moren": ["replicate", "fit"]}
SWEPT = {"five-factor": "alpha", "moren": "alpha", "rescorla-wagner": "learning_rate"}
ON_RESULTS = ["save", "load", "CSV", "plot", "report"]


def sizes(circuit, job):
    usual = max(1, USUAL.get(job, USUAL["run"]) // FEWER.get(circuit, 1))
    return max(1, usual // 10), usual, 10 * usual


def arguments(circuit, job, folder, subjects):
    """A job's input, and its options, which the command and the function name alike."""
    options = {"circuit": circuit, "subjects": subjects}
    if job == "fit":
        return [folder / f"{subjects}.csv"], {"circuit": circuit}
    if job == "sweep":
        options["vary"] = f"{SWEPT.get(circuit, 'gamma')}=0.5:0.9:10"
    if job == "screen" and circuit in FEWER:
        options["pairs"] = False
    if job == "phenomena" and circuit == "aff-atp-spiking":
        options["design"] = "blocking"  # alone, as the whole grid would take minutes
    return [folder / "design.toml"] * (job in ("run", "sweep", "screen")), options


def from_the_shell(circuit, job, folder, subjects):
    inputs, options = arguments(circuit, job, folder, subjects)
    flags = [f"--no-{key}" if value is False else f"--{key}={value}" for key, value in options.items()]
    return command(job, *inputs, *flags, "--out", folder / "out", "--overwrite", PYTHONWARNINGS="ignore")


def in_python(circuit, job, folder):
    """Prints the times of the first call, and then of each size. It runs in a process of its own."""
    import matplotlib.pyplot as plt

    import expectancy as ex

    def call(subjects):
        if job in USUAL:
            inputs, options = arguments(circuit, job, folder, subjects)
            if job == "phenomena":
                options |= {f"{key}s": options.pop(key) for key in ("circuit", "design") if key in options}
            return lambda: repr(getattr(ex, job)(*inputs, **options))  # as a notebook would show it
        result = ex.run(folder / "design.toml", subjects=subjects)
        result.save(folder / "result.nc", overwrite=True)
        return {
            "save": lambda: result.save(folder / "again.nc", overwrite=True),
            "load": lambda: ex.load(folder / "result.nc"),
            "CSV": lambda: result.to_csv(folder / "trials.csv", overwrite=True),
            "plot": lambda: ex.plot_curves(result, result.main_measures()[0]).figure.canvas.draw(),
            "report": lambda: result.write(folder / "out", overwrite=True),
        }[job]

    plt.switch_backend("Agg")
    warnings.simplefilter("ignore")
    small, *larger = sizes(circuit, job)
    print(json.dumps([clocked(call(subjects)).wall for subjects in (small, small, *larger)]))


def main(scratch, seed):
    header(
        "Circuit",
        "Job",
        "Usual subjects",
        "Shell: cold, small",
        "small",
        "usual",
        "10x",
        "Python: cold, small",
        "small",
        "usual",
        "10x",
        "Peak MB",
    )
    for circuit in CIRCUITS:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        (folder / "design.toml").write_text(random_designs.trials(seed, circuit))
        for job in (job for job in [*USUAL, *ON_RESULTS] if job not in CANNOT.get(circuit, [])):
            small, usual, large = sizes(circuit, job)
            shell, peak = [""] * 4, 0
            if job == "fit":
                python(__file__, "data", circuit, folder)
            if job in USUAL:
                shutil.rmtree(scratch / "cache", ignore_errors=True)
                runs = [from_the_shell(circuit, job, folder, subjects) for subjects in (small, small, usual, large)]
                shell, peak = [f"{run[0]:.1f}" for run in runs], runs[-1][1]
                shutil.rmtree(scratch / "cache")
            _, memory, printed = python(__file__, job, circuit, folder)
            row(
                circuit,
                job,
                usual,
                *shell,
                *(f"{time:.2f}" for time in json.loads(printed)),
                f"{max(peak, memory):.0f}",
            )


def write_data(circuit, folder):
    import expectancy as ex

    for subjects in sizes(circuit, "fit"):
        ex.run(ex.load_design(folder / "design.toml").only("sham"), subjects=subjects).to_csv(
            folder / f"{subjects}.csv"
        )


if __name__ == "__main__":
    job, circuit, folder = sys.argv[1:]
    write_data(circuit, Path(folder)) if job == "data" else in_python(circuit, job, Path(folder))
