"""The rate circuit against other simulators and hand-written code, on one core, with the same model and protocol."""

import contextlib
import io
import math
import re
import sys

from timing import clocked, header, python, row

SUBJECTS = 10_000
# Older instruction sets of x86-64: the compiler's name for each, and what NumPy must then do without.
NARROWER = {"AVX2": ("x86-64-v3", "512|V4"), "SSE4.2": ("x86-64-v2", "AVX|F16C|FMA|V3|V4")}


def design_for(seed):
    import expectancy as ex

    return ex.load_design("omission").only("same/original").replace(subjects=SUBJECTS, seed=seed)


def paces(seed):
    """Prints our subject-trials per CPU second and NumPy's, timed in turns, for a process with other settings."""
    import numpy as np
    from peers import by_numpy, task

    import expectancy as ex

    design, generator = design_for(seed), np.random.default_rng(seed)

    def numpy():
        for _ in range(SUBJECTS // by_numpy.SUBJECTS):
            by_numpy.simulate(task.own_draws(generator, by_numpy.SUBJECTS))

    ex.run(design, subjects=1)
    times = [[clocked(call).cpu for call in (lambda: ex.run(design, jobs=1), numpy)] for _ in range(3)]
    print(*SUBJECTS * task.TRIALS / np.min(times, axis=0))


def other_builds(seed):
    """The same against NumPy with zig, and with each narrower instruction set."""
    import numpy as np

    found = np.show_config(mode="dicts")["SIMD Extensions"]["found"]
    builds = {"hand-vectorised NumPy; ours built by zig": {"PATH": "", "CXX": ""}}
    for name, (processor, wider) in NARROWER.items():
        if unused := [feature for feature in found if re.search(wider, feature)]:
            builds[f"hand-vectorised NumPy; both limited to {name}"] = {
                "CXX": f"g++ -march={processor}",
                "NPY_DISABLE_CPU_FEATURES": " ".join(unused),
            }
    for name, settings in builds.items():
        ours, theirs = map(float, python(__file__, seed, **settings)[2].split())
        row(name, f"{theirs:,.0f}", f"{ours / theirs:.2f}")


def main(scratch, seed):
    import numpy as np
    from peers import by_numba, by_numpy, task, usual_brian2

    import expectancy as ex

    with contextlib.redirect_stdout(io.StringIO()):
        from peers import by_annarchy

    design = design_for(seed)
    result = ex.run(design)
    ours = SUBJECTS * task.TRIALS / clocked(lambda: ex.run(design, jobs=1), 3).cpu
    curve = result.values("correct", "same/original", "transfer").reshape(SUBJECTS, -1, 20).mean(axis=(0, 2))
    header("Simulator", "Subject-trials per CPU second", "`expectancy` is faster by")
    row("`expectancy`", f"{ours:,.0f}", "")

    def measure(name, simulate, at_a_time, subjects=SUBJECTS):
        same = simulate(task.draws_of(result, at_a_time)) == result.data["response"].values[:at_a_time].T
        assert same.all(), f"{name} chose differently on the same draws"
        generator, made = np.random.default_rng(seed), []

        def run():
            made.clear()
            for _ in range(subjects // at_a_time):
                draws = task.own_draws(generator, at_a_time)
                made.append(simulate(draws) == draws.stimulus)

        theirs = subjects * task.TRIALS / clocked(run, 3).cpu
        blocks = np.hstack(made)[-task.PHASES[-1] :].reshape(-1, 20, subjects).mean(axis=(1, 2))
        assert abs(blocks - curve).max() < 2.5 / math.sqrt(subjects), f"{name} has another learning curve"
        row(name, f"{theirs:,.0f}", f"{ours / theirs:,.{0 if ours > 100 * theirs else 2}f}")

    measure("Brian2 as usually written", usual_brian2.simulate, 1, subjects=1)
    for form in by_annarchy.FORMS:
        with contextlib.redirect_stdout(io.StringIO()):
            network = by_annarchy.Network(form, scratch / form.replace(" ", "-"))
        measure(f"ANNarchy, {form}", network.simulate, by_annarchy.SUBJECTS, subjects=by_annarchy.SUBJECTS)
    measure("hand-vectorised NumPy", by_numpy.simulate, by_numpy.SUBJECTS)
    other_builds(seed)
    measure("hand-fused numba", by_numba.simulate, by_numba.SUBJECTS)


if __name__ == "__main__":
    paces(int(sys.argv[1]))
