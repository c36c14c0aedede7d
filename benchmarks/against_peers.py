"""The rate circuit against other simulators and hand-written code, on one core, with the same model and protocol."""

import contextlib
import io
import math

from timing import clocked, header, row

SUBJECTS = 10_000


def main(scratch, seed):
    import numpy as np
    from peers import by_numba, by_numpy, task, usual_brian2

    import expectancy as ex

    with contextlib.redirect_stdout(io.StringIO()):
        from peers import by_annarchy

    design = ex.load_design("omission").only("same/original").replace(subjects=SUBJECTS, seed=seed)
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
    measure("hand-fused numba", by_numba.simulate, by_numba.SUBJECTS)
