"""The `expectancy` command: a thin layer over the public functions."""

import contextlib
import gc
import os
import signal
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

import expectancy
from expectancy.core.errors import ExpectancyError, InputError
from expectancy.core.limits import usable_cores

app = typer.Typer(
    help="Simulate how animals learn what to expect, as Brian2 circuits.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Out = Annotated[Path, typer.Option(metavar="DIR", help="Folder for result.nc, figures and report.html.")]
Circuit = Annotated[
    str | None, typer.Option(metavar="NAME", help="A circuit from `list`, or your own as FILE.py:Class.")
]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Processes to use. [default: all cores]")]
Target = Annotated[str, typer.Option(metavar="NAME", help="cpp, numpy, or auto for cpp if there is a compiler.")]
Csv = Annotated[bool, typer.Option(help="Also write trials.csv.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result in DIR.")]
Design = Annotated[str, typer.Argument(metavar="DESIGN", help="A TOML file, or a bundled design's name.")]
Folder = Annotated[
    Path, typer.Option(metavar="DIR", help="Folder for the report, table and figure. A job resumes from it.")
]
First = Annotated[int | None, typer.Option(metavar="N", help="Score only each phase's first N trials.")]
Last = Annotated[int | None, typer.Option(metavar="N", help="Score only each phase's last N trials.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Sites = Annotated[list[str] | None, typer.Option("--site", metavar="NAME", help="Repeat for several. [default: all]")]
SUBJECTS, SEED = typer.Option(metavar="N", help="Subjects per group."), typer.Option(metavar="N", help="Random seed.")


def _version(asked: bool) -> None:
    if asked:
        print(f"expectancy {expectancy.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Options of the command itself."""


@app.command()
def replicate(
    out: Out = Path("replication"),
    simulation: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only omission, magnitude, common or xor-lesion.")
    ] = None,
    subjects: Annotated[int | None, SUBJECTS] = None,
    seed: Annotated[int, SEED] = 1,
    circuit: Circuit = None,
    csv: Csv = False,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    target: Target = "auto",
) -> None:
    """Replicate Lowe & Billing (2017), and judge its claims."""
    _simulate("replicate", **locals())


@app.command()
def run(
    design: Design,
    out: Out = Path("results"),
    subjects: Annotated[int | None, SUBJECTS] = None,
    seed: Annotated[int | None, SEED] = None,
    circuit: Circuit = None,
    csv: Csv = True,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    target: Target = "auto",
) -> None:
    """Run an experiment."""
    _simulate("run", **locals())


@app.command()
def sweep(
    design: Design,
    vary: Annotated[
        list[str], typer.Option(metavar="NAME=VALUES", help="LOW:HIGH:COUNT or A,B,C. Repeat for several.")
    ],
    out: Folder = Path("sweep"),
    sobol: Annotated[int | None, typer.Option(metavar="N", help="Draw N samples of the ranges LOW:HIGH.")] = None,
    measures: Annotated[list[str] | None, typer.Option("--measure", metavar="NAME", help="Repeat for several.")] = None,
    first: First = None,
    last: Last = None,
    subjects: Annotated[int | None, SUBJECTS] = None,
    seed: Annotated[int | None, SEED] = None,
    circuit: Circuit = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    target: Target = "auto",
) -> None:
    """Run a design over many values of its parameters."""
    print(f"{_call('sweep', **locals())}\n\nWrote {out / 'sweep.html'} and {out / 'sweep.csv'}")


@app.command()
def screen(
    design: Design,
    out: Folder = Path("screen"),
    sites: Sites = None,
    pairs: Annotated[bool, typer.Option(help="Also lesion every two sites together.")] = True,
    strengths: Annotated[
        list[float] | None, typer.Option("--strength", help="Repeat for several. [default: 1]")
    ] = None,
    onsets: Annotated[
        list[str] | None, typer.Option("--onset", metavar="PHASE", help="Repeat for several. [default: start]")
    ] = None,
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="[default: each phase's first main measure]")
    ] = None,
    first: First = None,
    last: Last = None,
    subjects: Annotated[int | None, SUBJECTS] = None,
    seed: Annotated[int | None, SEED] = None,
    circuit: Circuit = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    target: Target = "auto",
) -> None:
    """Lesion every site, and compare with a sham."""
    print(f"{_call('screen', **locals())}\n\nWrote {out / 'screen.html'} and {out / 'screen.csv'}")


@app.command()
def power(
    design: Design,
    group: Annotated[str, typer.Argument(metavar="GROUP", help="The treated group.")],
    reference: Annotated[str, typer.Argument(metavar="REFERENCE", help="The group to compare it with.")],
    phase: Annotated[str, typer.Option(metavar="NAME", help="The phase that is scored.")],
    variation: Annotated[
        float, typer.Option(metavar="SHARE", help="How much animals differ: 0.2 is an SD of 20% of each parameter.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the report, table and figure.")] = Path("power"),
    measure: Annotated[str, typer.Option(metavar="NAME", help="What is scored.")] = "correct",
    first: First = None,
    last: Last = None,
    alpha: Annotated[float, typer.Option(metavar="P", help="The test's significance level.")] = 0.05,
    wanted: Annotated[float, typer.Option(metavar="P", help="The power that is enough.")] = 0.8,
    population: Annotated[int, typer.Option(metavar="N", help="Subjects to simulate per group.")] = 2000,
    seed: Annotated[int | None, SEED] = None,
    circuit: Circuit = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    target: Target = "auto",
) -> None:
    """Estimate how many animals a study needs."""
    table = expectancy.power(**locals()).to_string(index=False, float_format="{:.3f}".format)
    print(f"{table}\n\nWrote {out / 'power.html'} and {out / 'power.csv'}")


Data = Annotated[
    list[str], typer.Argument(metavar="DATA...", help="CSV, TSV or xlsx files with a row per trial, or a pattern.")
]
Fitted = Annotated[str, typer.Option(metavar="NAME", help="The circuit to fit, or your own as FILE.py:Class.")]
Columns = Annotated[str | None, typer.Option(metavar="OURS=YOURS,...", help="Your headers, as in subject=subno.")]
Missing = Annotated[
    list[str] | None, typer.Option(metavar="CODE", help="Your code for no response. Repeat for several.")
]
Offered = Annotated[str | None, typer.Option(metavar="A|B", help="The responses on offer in every trial.")]
NoGo = Annotated[str | None, typer.Option(metavar="CODE", help="The response that is withholding.")]
RewardScale = Annotated[
    float | None, typer.Option(metavar="X", help="The reward that the circuit senses as 1. [default: the largest]")
]
Free = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME[=LOW:HIGH]", help="Also fit this, or SITE.strength. Repeat for several."),
]
Fixed = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Hold this. Repeat for several.")]


@app.command()
def fit(
    data: Data,
    out: Folder = Path("fits"),
    circuit: Fitted = "rescorla-wagner",
    columns: Columns = None,
    missing: Missing = None,
    offered: Offered = None,
    no_go: NoGo = None,
    reward_scale: RewardScale = None,
    free: Free = None,
    fixed: Fixed = None,
    hierarchical: Annotated[bool, typer.Option("--hierarchical", help="Pool the subjects of each group.")] = False,
    held_out: Annotated[bool, typer.Option(help="Also fit half the trials, and score the rest.")] = True,
    record: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A variable for regressors.csv. Repeat for several.")
    ] = None,
    seed: Annotated[int, SEED] = 1,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    target: Target = "auto",
) -> None:
    """Fit a circuit to subjects' choices."""
    print(f"{_call('fit', **locals())}\n\nWrote {out / 'report.html'}, fits.csv and regressors.csv")


@app.command()
def fit_lesion(
    data: Data,
    out: Folder = Path("lesion"),
    circuit: Fitted = "rescorla-wagner",
    sham: Annotated[str, typer.Option(metavar="GROUP", help="The group without the lesion.")] = "sham",
    lesioned: Annotated[str | None, typer.Option(metavar="GROUP", help="[default: the other one]")] = None,
    sites: Sites = None,
    columns: Columns = None,
    missing: Missing = None,
    offered: Offered = None,
    no_go: NoGo = None,
    reward_scale: RewardScale = None,
    free: Free = None,
    fixed: Fixed = None,
    seed: Annotated[int, SEED] = 1,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    target: Target = "auto",
) -> None:
    """Rank a circuit's sites by how well each explains a lesioned group."""
    print(f"{_call('fit_lesion', **locals())}\n\nWrote {out / 'report.html'} and sites.csv")


@app.command()
def compare(fits: Annotated[list[str], typer.Argument(metavar="DIR...", help="Folders that `fit` wrote.")]) -> None:
    """Compare fits to the same choices."""
    print(expectancy.compare(fits).to_string(index=False, float_format="{:.3f}".format))


@app.command()
def phenomena(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for phenomena.csv and .html.")] = Path("phenomena"),
    circuits: Annotated[
        list[str] | None,
        typer.Option(
            "--circuit",
            metavar="NAME",
            help="Repeat for several. [default: all but spiking ones, q-learning and rlwm]",
        ),
    ] = None,
    designs: Annotated[
        list[str] | None,
        typer.Option("--design", metavar="DESIGN", help="Repeat for several. [default: the bundled ones]"),
    ] = None,
    subjects: Annotated[int | None, SUBJECTS] = None,
    seed: Annotated[int | None, SEED] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Seeds on which a verdict must hold.")] = 5,
    lesions: Annotated[
        list[str] | None,
        typer.Option("--lesion", metavar="SITE", help="Also without this site, or all. Repeat for several."),
    ] = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    target: Target = "auto",
) -> None:
    """Put the circuits against published phenomena."""
    print(f"{expectancy.phenomena(**locals())}\n\nWrote {out / 'phenomena.html'} and {out / 'phenomena.csv'}")


@app.command("list")
def list_designs() -> None:
    """List the bundled designs and circuits."""
    print(expectancy.list_designs())


@app.command()
def describe(
    what: Annotated[str, typer.Argument(metavar="NAME", help="A circuit, a design file or a bundled design.")],
    toml: Annotated[bool, typer.Option("--toml", help="Print the design's file, to copy as a start.")] = False,
    circuit: Circuit = None,
) -> None:
    """Show a design's resolved table, or a circuit's insides."""
    if toml:  # it is UTF-8 by definition, which is not Windows' default for a redirection
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    print(expectancy.describe(what, toml=toml, circuit=circuit))


@app.command()
def diagram(
    what: Annotated[str, typer.Argument(metavar="NAME", help="A circuit, a design file or a bundled design.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A PNG, SVG or PDF file.")] = Path("diagram.svg"),
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Whose lesions. [default: the last]")] = None,
    phase: Annotated[str | None, typer.Option(metavar="NAME", help="Of the trial. [default: the last]")] = None,
    trial: Annotated[int | None, typer.Option(metavar="N", help="Show activity and weights in this trial.")] = None,
    step: Annotated[int | None, typer.Option(metavar="N", help="[default: that of the choice]")] = None,
    circuit: Circuit = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE.")] = False,
) -> None:
    """Draw a circuit, with a group's lesions and activity."""
    figure = expectancy.diagram(what, group=group, phase=phase, trial=trial, step=step, circuit=circuit)
    expectancy.save_figure(figure, out, overwrite=overwrite)
    print(f"Wrote {out}")


def _call(function: str, **options: Any) -> Any:
    """A public function's result, with helpers to draw its figures."""
    from expectancy.analysis.plots.drawing import helpers

    cores = options["jobs"] or usable_cores()
    with helpers(cores if function in ("run", "replicate") else min(cores, 2)):  # first, so that they load meanwhile
        return getattr(expectancy, function)(**options)


def _simulate(function: str, **options: Any) -> None:
    print(f"{_call(function, **options)}\n\nWrote {options['out'] / 'report.html'} and {options['out'] / 'result.nc'}")


class Stopped(BaseException):
    """Unwinds the command after a signal, so that its children and half-written files go too."""


def _stop_on_signals(received: list[int]) -> None:
    def stop(number: int, _: object) -> None:
        received.append(number)
        raise Stopped

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # as under nohup
            signal.signal(getattr(signal, name), stop)


def _fail(message: str, code: int) -> NoReturn:
    with contextlib.suppress(OSError):  # after SIGHUP, the terminal is gone
        print(message, file=sys.stderr)
    sys.stdout = None  # or Python would try to flush it once more, and report the same failure
    sys.exit(code)


def main() -> None:
    """Exit 2 on bad input, 1 if a simulation or a disk fails, and 128 and its number on a signal."""
    gc.set_threshold(100_000)  # imports and figures make many objects, and little garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on the cores that we need
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    warnings.formatwarning = lambda message, *_: f"warning: {message}\n"  # type: ignore[assignment]
    signals: list[int] = []
    try:
        _stop_on_signals(signals)
        app(prog_name="expectancy")
    except BaseException as error:
        if signals:  # whatever a library has turned it into
            _fail(f"stopped by {signal.Signals(signals[0]).name}, before its end.", 128 + signals[0])
        if isinstance(error, ExpectancyError | OSError):
            _fail(f"error: {error}", 2 if isinstance(error, InputError) else 1)
        raise
    finally:
        gc.freeze()  # or Python searches them all once more, as it exits
