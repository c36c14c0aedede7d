"""A subject's run depends on nothing but its seed, group and number; and no failure passes for a result."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import brian2 as b2
import numpy as np
import pandas as pd
import psutil
import pytest
from designs import TOML, TRAINING, TRANSFER, behaviour, design, one_group, paired
from watching import SIMULATION, descendants, ended, paused, posix

import expectancy as ex
from expectancy.engine import cache, processes, runner


def test_batch_size_jobs_and_other_groups_make_no_difference():
    alone = behaviour(ex.run(one_group(TRANSFER, subjects=5), jobs=1))
    other = {
        "subjects": 126,
        "phases": {"x": "9 blue+green:up>small / 9 red:right>rich / 9 tone:left>lean"},
        "steps": 13,
    }
    crowd = ex.run(design({"other": other, "g": {"phases": TRANSFER, "subjects": 140}}), jobs=2)
    pd.testing.assert_frame_equal(alone, behaviour(crowd, "g").query("subject <= 5"), check_exact=True)


def test_seeds_groups_and_subjects_have_their_own_draws():
    groups = {"a": {"phases": {"p": TRAINING}}, "b": {"like": "a"}}
    runs = [ex.run(design(groups, subjects=130), seed=seed).data["response"].values for seed in (1, 2)]
    assert len(np.unique(np.vstack(runs), axis=0)) == 520


def busy_design():
    lesions = [
        {"site": "xor", "strength": 0.5, "from": "pavlovian"},
        {"site": "response_expectancy", "effect": "noise", "strength": 0.2},
        {"site": "e_r", "effect": "erase", "strength": 0.3, "from": "transfer"},
        {"site": "reinforcer", "effect": "excite", "strength": 0.3, "trials": "red", "steps": [3]},
    ]
    phases = TRANSFER | {
        "acquisition": {"trials": TRAINING, "criterion": {"accuracy": 0.8, "window": 10}, "retention": 2}
    }
    return paired({"lesioned": {"lesions": lesions, "parameters": {"zeta": {"low": 1, "high": 6}}}}, phases, subjects=6)


def test_the_targets_agree_to_the_bit():
    recorded = busy_design().replace(record=["omega", "theta_o"])
    compiled, plain = ex.run(recorded, target="cpp"), ex.run(recorded, target="numpy")
    assert (compiled.provenance["target"], plain.provenance["target"]) == ("cpp", "numpy")
    assert compiled.data.identical(plain.data)
    assert all(array.identical(plain.traces[key]) for key, array in compiled.traces.items())


def assert_as_the_live_network(design, steps, **options):
    """It is stock Brian2, and runs every task at every step. Returns the engine's result."""
    network, result = ex.network(design, **options), ex.run(design, **options)
    network.run(steps * network["driver"].clock.dt)
    log = network["driver_trial_over_monitor"]
    ran = log.position[:] >= 0
    cells = log.i[:][ran], log.position[:][ran]
    assert ran.sum() == len(result.trials)
    np.testing.assert_array_equal(log.response[:][ran], result.data["response"].values[cells])
    np.testing.assert_array_equal(log.conditioned[:][ran], result.data["cr"].values[cells])
    return result


def test_skipping_idle_tasks_changes_nothing():
    assert_as_the_live_network(busy_design(), 2402)


@pytest.mark.parametrize(
    "circuit", ["aff-atp", *(pytest.param(name, marks=pytest.mark.slow) for name in ("atp", "actor-critic"))]
)
def test_full_lanes_equal_stock_brian2_with_late_cues_probes_and_forced_trials(circuit):
    """A late cue's spike is still on its way as the next trial begins. Only some of the lanes need each switch."""
    mixed = "4 red:left>rich / 4 green:right>lean / 2 red+green>small"
    groups = {
        "plain": {"phases": {"p": mixed, "q": mixed}, "subjects": 40},
        "late": {"like": "plain", "steps": 12, "cues": {"red": {"onset": 4, "offset": 6}}, "subjects": 14},
        "probed": {"phases": {"p": mixed, "q": "5# red:left>rich / 5 green:right!>rich"}, "subjects": 14},
    }
    result = assert_as_the_live_network(design(groups), 20 * 12 + 2, circuit=circuit)
    assert result.trials["cr"].nunique() > 50


class Leaky(ex.Circuit):
    """Uses what no bundled circuit does: an index that moves, and unlike delays."""

    name, parameters, senses = "leaky", ex.Parameters, ex.Senses(responses=False)

    def build(self, net):
        model = "dv/dt = (charge - v) / (3 * ms) : 1\ncharge : 1\nslot : integer\nstored : 1 (linked)"
        cells = net.group("cells", model, per="stimulus", threshold="v > rand()", method="euler")
        total, store = net.group("total", "heard : 1"), b2.NeuronGroup(3 * len(cells), "kept : 1", name="store")
        cells.stored = b2.linked_var(store, "kept", index="slot")
        cells.run_regularly("slot = int(3 * rand()) * N + i", when="start")
        cells.run_regularly("stored += 0.1 * (reward - stored); charge = intensity + stored", when="start", order=1)
        axons = b2.Synapses(cells, total, "w : 1", on_pre="w += 0.01; heard = 0.9 * heard + w * v_pre", name="axons")
        axons.connect(n=3)
        axons.delay = [4, 1, 0, 0, 2, 13] * b2.ms
        net.add(store, axons)
        net.run(total, "cr = heard")


def test_the_compiled_lanes_equal_stock_brian2_where_subjects_fall_out_of_step():
    groups = {"a": {"phases": {"p": "9 red>rich / 9 green>small"}}, "b": {"like": "a", "steps": 13, "subjects": 30}}
    result, network = ex.run(design(groups), circuit=Leaky), ex.network(design(groups), circuit=Leaky)
    network.run((18 * 13 + 2) * network["driver"].clock.dt)
    log = network["driver_trial_over_monitor"]
    ran = log.position[:] >= 0
    assert ran.sum() == len(result.trials) and result.trials["cr"].nunique() > 500
    np.testing.assert_allclose(
        log.conditioned[:][ran], result.data["cr"].values[log.i[:][ran], log.position[:][ran]], 1e-6
    )


@pytest.mark.parametrize("variant", ["events alone", "a shared budget", "lesion sites", "a leak"])
def test_a_wave_that_retests_only_changed_units_equals_one_that_tests_all(variant):
    class Sandpile(ex.Circuit):
        """A cell with two grains or more passes one down the line, and drops another."""

        name, parameters, senses = "sandpile", ex.Parameters, ex.Senses(responses=False)

        def build(self, net):
            cells = b2.NeuronGroup(70, "grains : 1", name="cells")
            pile = net.group("pile", "topples : 1")
            line, counter = b2.Synapses(cells, cells, name="line"), b2.Synapses(cells, pile, name="counter")
            line.connect(j="i + 1", skip_if_invalid=True)
            counter.connect()
            for part in (cells, line, counter):
                net.add(part) if variant == "lesion sites" else net.include(part)
            net.run(pile, "topples = 0")
            net.run(cells, "grains += int(rand() < 0.1) * int(6 * rand())")
            budget = " and grains >= 6 - 0.2 * topples" if variant == "a shared budget" else ""
            with net.wave(cells, "topple", f"grains >= 2{budget}") as toppled:
                net.on_event(toppled, "grains -= 2")
                net.on_pre(line, "pass_on", toppled, "grains_post += 1")
                net.on_pre(counter, "count", toppled, "topples_post += 1")
                if variant == "a leak":
                    net.run(cells, "grains += 0.25 * int(grains >= 1 and grains < 2)")
            net.run(pile, "cr = topples")

    task = one_group("6 red>rich", subjects=5)
    if variant == "a leak":  # it would go on for as long as any other subject's wave
        with pytest.raises(ex.InputError, match="a wave can hold only"):
            ex.run(task, circuit=Sandpile)
        return
    compiled, plain = (ex.run(task, circuit=Sandpile, target=target).data for target in ("cpp", "numpy"))
    assert compiled.identical(plain) and len(np.unique(plain["cr"])) > 5
    if variant != "a shared budget":
        assert (
            not ex.run(task.replace(record=ex.Record("grains", per="step")), circuit=Sandpile).trace("grains").max()
            >= 2
        )
        assert (compiled["cr"] > 0).all()


def test_without_a_compiler_it_runs_on_numpy_and_says_so_once(command, tmp_path):
    (tmp_path / "d.toml").write_text(TOML)
    (tmp_path / "ziglang.py").touch()  # hides the real one
    bare = {"PATH": "", "CXX": "", "PYTHONPATH": str(tmp_path)}
    done = command("run", "d.toml", "--out", "a", **bare)
    assert done.returncode == 0 and done.stderr.count(".[compiler]") == 1
    assert ex.load(tmp_path / "a").provenance["target"] == "numpy"
    assert ex.load(tmp_path / "a").data.identical(ex.run(tmp_path / "d.toml").data)
    refused = command("run", "d.toml", "--target", "cpp", **bare)
    assert refused.returncode == 2 and "needs a C++ compiler" in refused.stderr


@posix
@pytest.mark.slow
def test_zig_stands_in_for_a_compiler_that_cannot_link(command, tmp_path):
    (tmp_path / "d.toml").write_text(TOML)
    (broken := tmp_path / "g++").write_text(f"#!{sys.executable}\nprint('#define __cplusplus 201703L')\n")
    broken.chmod(0o755)
    done = command("run", "d.toml", "--out", "a", PATH=str(tmp_path), CXX="")
    assert done.returncode == 0 and not done.stderr, done.stderr
    assert ex.load(tmp_path / "a").provenance["target"] == "cpp"
    assert ex.load(tmp_path / "a").data.identical(ex.run(tmp_path / "d.toml").data)


def test_it_leaves_the_users_brian2_alone(tmp_path):
    script = """
import sys, expectancy as ex
first = ex.run("savings")
assert "brian2" not in sys.modules
import brian2 as b2
b2.prefs.codegen.target = "numpy"
cell = b2.NeuronGroup(1, "dv/dt = 1/second : 1", method="euler")
b2.run(1 * b2.ms)
assert ex.run("savings").data.identical(first.data)
b2.run(1 * b2.ms)
assert abs(cell.v[0] - 0.002) < 1e-9
b2.set_device("cpp_standalone", build_on_run=False)
assert ex.run("savings", target="numpy").data.identical(first.data)
assert not b2.get_device().code_objects
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, timeout=200).returncode == 0


@pytest.fixture
def builds(monkeypatch):
    """Counts the builds of this process."""
    calls, build = [], cache._build
    monkeypatch.setattr(cache, "_build", lambda *arguments: (calls.append(arguments), build(*arguments)))
    return calls


def test_parameters_lesions_and_counts_need_no_build(builds):
    ex.run(one_group())
    builds.clear()
    ex.run(busy_design(), subjects=300, seed=9)
    ex.run(one_group("7 a:x>small / 3 b:y>rich", circuit={"gamma": 0.5}))
    assert not builds


@pytest.mark.slow
def test_two_processes_build_at_once_and_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch, builds):
    (tmp_path / "d.toml").write_text(TOML)
    expected = ex.run(tmp_path / "d.toml").data
    monkeypatch.setenv("EXPECTANCY_CACHE", str(tmp_path / "cache"))
    line = [sys.executable, "-m", "expectancy", "run", "d.toml", "--out"]
    racers = [subprocess.Popen([*line, name], cwd=tmp_path, stdout=subprocess.DEVNULL) for name in "ab"]
    assert [racer.wait(200) for racer in racers] == [0, 0]
    assert all(ex.load(tmp_path / name).data.identical(expected) for name in "ab")

    (program,) = (tmp_path / "cache").glob(f"*/{cache.PROGRAM}")
    for damage in (lambda: program.write_bytes(b"#!/bin/sh\n"), lambda: (program.parent / "checksum").unlink()):
        damage()
        builds.clear()
        assert ex.run(tmp_path / "d.toml").data.identical(expected)
        assert len(builds) == 1


def test_a_cache_that_cannot_be_written_is_a_clear_error(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("EXPECTANCY_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(ex.EngineError, match="EXPECTANCY_CACHE"):
        ex.run(one_group())


@pytest.mark.parametrize("lost", ["counts", "driver.trial_over"])
def test_output_that_is_missing_or_cut_is_an_error(monkeypatch, lost):
    ex.run(one_group())
    run = processes.Processes.run

    def run_and_lose(self, what, line, folder):
        run(self, what, line, folder)
        path = folder / lost
        path.unlink() if lost == "counts" else path.write_bytes(path.read_bytes()[:-4])

    monkeypatch.setattr(processes.Processes, "run", run_and_lose)
    with pytest.raises(ex.EngineError, match=r"before its end|incomplete"):
        ex.run(one_group())


def test_what_an_earlier_tile_left_is_never_taken_for_a_later_ones(monkeypatch):
    shorter = design({"long": {"phases": TRANSFER}, "short": {"phases": {"p": "5 red:left>rich / 5 green:right>lean"}}})
    whole = ex.run(shorter, subjects=64, jobs=1)
    monkeypatch.setattr(runner.Engine, "tile_size", lambda *_: 32)
    assert ex.run(shorter, subjects=64, jobs=1).data.identical(whole.data)

    calls = iter([processes.Processes.run])
    monkeypatch.setattr(processes.Processes, "run", lambda *given: next(calls, lambda *_: None)(*given))
    with pytest.raises(ex.EngineError, match="before its end"):
        ex.run(shorter.only("long"), subjects=64, jobs=1)


@posix
@pytest.mark.parametrize(
    ("victim", "name", "target", "code"),
    [
        ("everyone", "SIGINT", "cpp", 130),
        ("command", "SIGINT", "cpp", 130),
        ("command", "SIGTERM", "cpp", 143),
        ("simulation", "SIGINT", "cpp", 1),
        ("simulation", "SIGKILL", "cpp", 1),
        ("simulation", "SIGSEGV", "cpp", 1),
        pytest.param("simulation", "SIGINT", "numpy", 1, marks=pytest.mark.slow),
    ],
)
def test_an_interrupted_run_leaves_no_result_and_no_process(tmp_path, victim, name, target, code):
    (tmp_path / "d.toml").write_text(TOML.replace("20 ", "50000 ").replace("= 6", "= 500"))
    line = [sys.executable, "-m", "expectancy", "run", "d.toml", "--out", "out", "--target", target]
    process = subprocess.Popen(
        line,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell would have it ignored
    )
    children = paused(process, SIMULATION) if target == "cpp" else descendants(process, "child run")
    time.sleep(0 if target == "cpp" else 4)  # for Python to start
    pid = {"everyone": -process.pid, "command": process.pid, "simulation": children[0].pid}[victim]
    os.kill(pid, getattr(signal, name))
    with suppress(psutil.NoSuchProcess):
        children[0].resume()
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == code, errors
    assert code != 1 or "No result was kept" in errors
    assert [path.name for path in tmp_path.iterdir()] == ["d.toml"]
    assert ended(children)


def test_the_progress_bar_can_be_asked_for(capsys):
    ex.run(one_group(), progress=True)
    assert "simulating" in capsys.readouterr().err
