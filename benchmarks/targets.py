"""The waits that we have targets for, and how time and memory grow."""

import random_designs
from timing import clocked, command, header, python, row

RUN = "import sys, time, expectancy as ex; ex.run(sys.argv[1], subjects=1); start = time.perf_counter()\n"
RUN += "ex.run(sys.argv[1], subjects=int(sys.argv[2])); print(time.perf_counter() - start)"


def main(scratch, seed):
    def file(text):
        (path := scratch / "design.toml").write_text(text)
        return path

    def best(*arguments):
        return f"{min(python(*arguments)[0] for _ in range(5)):.2f} s"

    def grown(text, subjects):
        runs = [python("-c", RUN, file(text), subjects) for _ in range(3)]
        return min(float(printed) for *_, printed in runs), runs[-1][1]

    out = "--out", scratch / "out", "--overwrite"
    header("What", "Target", "Measured")
    row("`expectancy --help`", "0.3 s", best("-m", "expectancy", "--help"))
    row("`import expectancy`", "0.3 s", best("-c", "import expectancy"))
    row(
        "no compiler: `replicate --subjects 20`",
        "15 s",
        f"{command('replicate', '--subjects', 20, '--target=numpy', *out)[0]:.1f} s",
    )
    sizes = {"subjects": (2, 600, 20_000), "trials": (2, 6000, 2000), "stimuli": (20, 600, 2000)}
    time, memory = grown(random_designs.trials(seed, stimuli=2), 2000)
    for what, (stimuli, count, subjects) in sizes.items():
        more, peak = grown(random_designs.trials(seed, stimuli=stimuli, count=count), subjects)
        row(f"ten times the {what}", "12x the time", f"{more / time:.1f}x; from {memory:.0f} to {peak:.0f} MB")

    import expectancy as ex

    design = ex.load_design("omission").replace(subjects=20)
    ex.run(design)
    built, longer = set((scratch / "cache").iterdir()), {"phases": {"p": "1500 red:left>rich / 1500 green:right>lean"}}
    changes = {
        "a parameter": lambda: design.with_parameters(zeta=3),
        "a lesion": lambda: design.with_lesions({"cut": "xor"}, like="same/original"),
        "trial counts": lambda: design.replace(groups=design.groups | {"same/original": longer}),
    }
    for what, changed in changes.items():
        row(
            f"20 subjects a group, after changing {what}",
            "0.3 s",
            f"{clocked(lambda own=changed: ex.run(own())).wall:.2f} s",
        )
    assert set((scratch / "cache").iterdir()) == built, "a change needed a build"
    one, two = (clocked(lambda jobs=jobs: ex.run(design, subjects=2500, jobs=jobs), 3).wall for jobs in (1, 2))
    row("two cores against one, 10,000 subjects", "1.8x", f"{one / two:.2f}x")
