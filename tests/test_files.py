"""A run touches only its own files, and however it ends, it leaves one message, no process and no litter."""

import os
import platform
import shutil
import signal
import subprocess
import sys
import time

import pytest
from designs import TOML, one_group
from watching import SIMULATION, descendants, ended, posix

import expectancy as ex
from expectancy.engine.runner import Engine

LONG = TOML.replace("20 ", "50000 ").replace("= 6", "= 500")


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("overwrite", [True, False])
def test_files_that_only_have_our_names_are_kept(tmp_path, overwrite):
    mine = {"trials.csv": b"my rats", "figures/maze.png": b"my maze", "figures/figure-12.pdf": b"my paper"}
    for name, content in mine.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    result = ex.run(one_group(), out=tmp_path, csv=False, overwrite=overwrite)
    result.write(tmp_path, overwrite=True)
    assert mine.items() <= files(tmp_path).items() and ex.load(tmp_path).trials.equals(result.trials)


def test_an_earlier_runs_files_go_unless_someone_has_changed_them(tmp_path):
    ex.run(one_group(), out=tmp_path)
    (tmp_path / "figures" / "accuracy.svg").write_text("touched up")
    ex.sweep(one_group(), {"zeta": [1, 2]}, out=tmp_path, overwrite=True)
    assert "trials.csv" in files(tmp_path)
    ex.run(one_group("9 red>rich / 9 green>lean"), out=tmp_path, csv=False, overwrite=True)
    left = files(tmp_path)
    assert [name for name in left if "accuracy" in name or "trials" in name] == ["figures/accuracy.svg"]
    assert left["figures/accuracy.svg"] == b"touched up" and "sweep.csv" in left


@posix
@pytest.mark.parametrize(
    ("kilobytes", "arguments"),
    [
        (24, ["run", "d.toml", "--no-csv"]),
        (24, ["run", "d.toml"]),
        (2, ["run", "d.toml"]),
        (24, ["sweep", "d.toml", "--vary", "zeta=1"]),
    ],
)
def test_a_full_disk_ends_with_one_message(tmp_path, kilobytes, arguments):
    import resource

    (tmp_path / "d.toml").write_text(TOML)
    ex.run(tmp_path / "d.toml")  # so that it is built
    done = subprocess.run(
        [sys.executable, "-m", "expectancy", *arguments, "--out", "new/out"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024,) * 2),
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "File too large" in done.stderr, done.stderr
    assert [name for name in files(tmp_path) if ".checkpoints-" not in name] == ["d.toml"]
    assert arguments[0] == "sweep" or not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("compiler", "cause"),
    [
        ("no-such-compiler", "no such program"),
        ("{folder}", "no such program"),
        pytest.param("{folder}/text", "no working C.. compiler", marks=posix),
        (sys.executable + " -c pass", "no working C.. compiler"),
        ("g++ 'open", "no closing quotation"),
    ],
)
def test_a_bad_compiler_is_refused_unless_none_is_needed(tmp_path, monkeypatch, compiler, cause):
    (tmp_path / "text").write_text("no program")
    (tmp_path / "text").chmod(0o755)
    monkeypatch.setenv("CXX", compiler.format(folder=tmp_path))
    with pytest.raises(ex.InputError, match=f"^CXX=.*{cause}"):
        ex.run(one_group())
    assert Engine("numpy").target == "numpy"


@pytest.mark.parametrize(
    ("name", "arguments", "doing"),
    [
        pytest.param("SIGTERM", ["sweep", "--vary", "zeta=1:5:9", "--target", "numpy"], "child run", marks=posix),
        pytest.param("SIGHUP", ["run"], SIMULATION, marks=posix),
        pytest.param("SIGINT", ["screen"], SIMULATION, marks=posix),
        pytest.param("SIGQUIT", ["run"], "main.cpp", marks=posix),
        ("kill", ["run"], "main.cpp"),
        ("kill", ["run"], SIMULATION),
        ("kill", ["sweep", "--vary", "zeta=1:5:9", "--target", "numpy"], "child run"),
    ],
)
def test_a_signal_stops_everything(tmp_path, name, arguments, doing):
    (tmp_path / "d.toml").write_text(LONG)
    (tmp_path / "temporary").mkdir()
    ex.run(one_group())  # so that it is built, unless the signal is to come while it is being built
    cache = {"EXPECTANCY_CACHE": str(tmp_path / "cache")} if doing == "main.cpp" else {}
    number = getattr(signal, name, None)
    process = subprocess.Popen(
        [sys.executable, "-m", "expectancy", arguments[0], "d.toml", *arguments[1:], "--out", "out"],
        cwd=tmp_path,
        env=os.environ | cache | {"TMPDIR": str(tmp_path / "temporary")},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=number and (lambda: signal.signal(number, signal.SIG_DFL)),
    )
    children = descendants(process, doing)
    process.send_signal(number) if number else process.kill()
    errors = process.communicate(timeout=20)[1]  # left alone, the NumPy sweep would take hours
    if number:  # after a kill, its guardian has to clean up
        assert (process.returncode, errors) == (128 + number, f"stopped by {name}, before its end.\n")
    assert ended(children) and not list((tmp_path / "temporary").iterdir())
    whole = (".lock", ".compiler", ".description")  # the latter is written at once, before the compiler starts
    assert [name for name in files(tmp_path) if not name.endswith(whole) and ".checkpoints-" not in name] == ["d.toml"]


@posix
def test_a_sweep_stops_whichever_thread_gets_the_signal(tmp_path):
    (tmp_path / "d.toml").write_text(LONG)
    script = """
import signal, threading, time, expectancy.cli, expectancy.studies.points as points
score = points._score
def interrupted(*piece):
    time.sleep(0.5)  # until the main thread waits
    signal.pthread_kill(threading.get_ident(), signal.SIGTERM)
    return score(*piece)
points._score = interrupted
expectancy.cli.main()
"""
    line = [sys.executable, "-c", script, "sweep", "d.toml", "--vary", "zeta=1", "--target", "numpy", "--jobs", "1"]
    assert subprocess.run(line, cwd=tmp_path, timeout=60, capture_output=True).returncode == 143


def test_a_run_that_is_killed_while_it_writes_leaves_no_partial_files(tmp_path):
    script = """
import psutil, expectancy as ex, expectancy.analysis.reports.report as report
report.design_page = lambda *_, **parts: psutil.Process().kill()
ex.run("savings", out="out")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode in (-9, 15)  # 15 on Windows
    deadline = time.monotonic() + 20
    while list(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("g++"), reason="names a processor to g++")
def test_a_processor_that_is_named_in_cxx_is_the_one_compiled_for(monkeypatch):
    monkeypatch.setenv("CXX", "g++ -march=x86-64")
    assert b"__SSE2__" in Engine().compiler.identity and b"__SSE4_2__" not in Engine().compiler.identity


def test_a_design_is_printed_as_utf_8_and_runs_from_a_cache_in_any_script(tmp_path, monkeypatch):
    (tmp_path / "d.toml").write_text(f"# süß{TOML}", "utf-8")
    line = [sys.executable, "-m", "expectancy", "describe", "d.toml", "--toml"]
    printed = subprocess.check_output(line, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "süß" in printed.decode("utf-8")
    expected = ex.run(one_group()).data
    monkeypatch.setenv("EXPECTANCY_CACHE", str(tmp_path / "кеш"))
    assert ex.run(one_group()).data.identical(expected)


def test_dollar_signs_in_names_stay_text_in_every_figure(tmp_path):
    import matplotlib.pyplot as plt

    phases = {"$5_$10": "9 $a_$:$x_$>$o_$ / 9 b:y>none"}
    study = ex.Design(subjects=3, outcomes={"$o_$": {}}, groups={"$g_$": {"phases": phases}})
    one, two = (
        ex.sweep(study, {"$o_$.omission": [0, 0.5]} | more, measures="response:$x_$") for more in ({}, {"zeta": [1, 2]})
    )
    screen, result = ex.screen(study, sites=["xor"], onsets=["$5_$10"], measure="response:$x_$"), ex.run(study)
    figures = [own.figure() for own in (one, two, screen)] + [ex.diagram(study, trial=1, screen=screen)]
    for plot in (
        one.plot,
        two.plot_map,
        screen.plot,
        lambda ax: ex.plot_curves(result, "response:$x_$", by="stimulus", ax=ax),
    ):
        figures.append(plot(ax=plt.subplots()[1]).figure)
    for figure in figures:
        figure.savefig(tmp_path / "figure.png")  # as mathematics, each of these names is an error
    one.write_files(tmp_path)
    assert "$5_$10" in (tmp_path / "sweep.svg").read_text("utf-8")
    plt.close("all")
