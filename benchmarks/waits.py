"""What a user waits for: each job from the shell and from Python, small and large, on designs drawn at random."""

import json
import re
import shutil
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import random_designs
from timing import clocked, command, header, python, row

DOCS = Path(__file__).parents[1] / "docs"


class Job(NamedTuple):
    """A command and its function take the same names. In a fit, the sizes are those of each group in the file."""

    label: str
    command: str
    circuit: str
    sizes: tuple[int, int]  # subjects a group
    options: dict = {}


JOBS = [
    Job("`replicate`", "replicate", "aff-atp", (20, 200)),
    Job("`run`, `aff-atp`", "run", "aff-atp", (20, 2000)),
    Job("`run`, `synthesis`", "run", "synthesis", (20, 2000)),
    Job("`run`, `kalman`", "run", "kalman", (20, 2000)),
    Job("`run`, `five-factor`", "run", "five-factor", (20, 200)),
    Job("`run`, a 30 x 30 maze", "run", "maze", (4, 32)),
    Job("`run`, `aff-atp-spiking`", "run", "aff-atp-spiking", (2, 32)),
    Job("`run`, `aff-atp-physiological`, 120 trials", "run", "aff-atp-physiological", (2, 16)),
    Job("`run`, [your own spiking model](brian2.md)", "run", "mine", (2, 32)),
    Job("`sweep`, 100 points", "sweep", "aff-atp", (10, 100), {"vary": "gamma=0.5:0.9:100"}),
    Job("`screen`, every site and pair", "screen", "aff-atp", (5, 20)),
    Job("`phenomena`, `rescorla-wagner`", "phenomena", "rescorla-wagner", (5, 50)),
    Job("`fit`, `rescorla-wagner`", "fit", "rescorla-wagner", (2, 40)),
    Job("`fit --hierarchical`", "fit", "rescorla-wagner", (4, 40), {"hierarchical": True}),
    Job("`fit`, `aff-atp`", "fit", "aff-atp", (1, 10)),
    Job("`fit-lesion`, `rescorla-wagner`", "fit-lesion", "rescorla-wagner", (4, 20)),
]


def write_inputs(job, folder, seed):
    if job.circuit == "maze":
        text = random_designs.maze(seed, 30)
    else:
        text = random_designs.trials(seed, job.circuit, count=120 if "physiological" in job.circuit else 600)
    (folder / "design.toml").write_text(text)
    (folder / "model.py").write_text(
        re.findall(r"```python\n(.*?)```", (DOCS / "brian2.md").read_text("utf-8"), re.S)[0]
    )
    for subjects in job.sizes if job.command.startswith("fit") else ():
        command("run", folder / "design.toml", "--subjects", subjects, "--out", folder / str(subjects), "--overwrite")


def arguments(job, folder, subjects):
    """A job's input, and its options."""
    if job.command.startswith("fit"):
        return [folder / str(subjects) / "trials.csv"], {"circuit": job.circuit} | job.options
    options = {"subjects": subjects} | job.options
    if job.circuit != "maze":
        options["circuit"] = f"{folder / 'model.py'}:Mine" if job.circuit == "mine" else job.circuit
    return [] if job.command in ("replicate", "phenomena") else [folder / "design.toml"], options


def from_the_shell(job, folder, subjects):
    inputs, options = arguments(job, folder, subjects)
    flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in options.items()]
    shutil.rmtree(folder / "out", ignore_errors=True)
    return command(job.command, *inputs, *flags, "--out", folder / "out", PYTHONWARNINGS="ignore")[0]


def in_python(job, folder):
    """Prints the time of each size, after a first call. It runs in a process of its own."""
    import expectancy as ex

    def call(subjects):
        inputs, options = arguments(job, folder, subjects)
        if job.command == "phenomena":
            options["circuits"] = options.pop("circuit")
        return lambda: repr(getattr(ex, job.command.replace("-", "_"))(*inputs, **options))  # as a notebook shows it

    warnings.simplefilter("ignore")
    call(job.sizes[0])()
    print(json.dumps([clocked(call(subjects)).wall for subjects in job.sizes]))


def main(scratch, seed):
    header("Job", "Subjects a group", "Shell, first time", "Shell", "Python")
    for number, job in enumerate(JOBS):
        write_inputs(job, scratch, seed)
        shutil.rmtree(scratch / "cache", ignore_errors=True)
        cold, *shell = (from_the_shell(job, scratch, subjects) for subjects in (job.sizes[0], *job.sizes))
        called = json.loads(python(__file__, number, scratch)[2])
        row(
            job.label,
            " / ".join(f"{size:,}" for size in job.sizes),
            f"{cold:.1f}",
            " / ".join(f"{time:.1f}" for time in shell),
            " / ".join(f"{time:.{2 if time < 1 else 1}f}" for time in called),
        )


if __name__ == "__main__":
    in_python(JOBS[int(sys.argv[1])], Path(sys.argv[2]))
