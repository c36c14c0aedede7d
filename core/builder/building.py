"""Builds the driver and a circuit as Brian2 objects, checks them, and describes the result."""

import itertools
import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import brian2 as b2
import numpy as np

from expectancy.core import brian, ports
from expectancy.core.blueprint import Blueprint
from expectancy.core.builder.automatic_sites import AutomaticSites, declare_gains
from expectancy.core.builder.births import Births
from expectancy.core.builder.lowering import Lowering
from expectancy.core.description import CHANGED, Description
from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.core.spec import Spec, Task

Stage = Callable[[Blueprint], None]
Defaults = Mapping[str, tuple[float, str | None]]  # each parameter's value and unit
BOOKKEEPING = {"step", "forced", "trial_key", "sampled", "choice", "route", "outcome_kind", "place"}  # never recorded
BOOKKEEPING |= {"setting", "setting_before"}


def describe_network(
    shape: ports.Shape, step: float, ticks: int, parameters: Defaults, present: Stage, build: Stage, collect: Stage
) -> Description:
    """The network in which the driver's `present` and `collect` come before and after the circuit's `build`."""
    births = Births()
    with brian.workbench(step / ticks, births) as bench:
        net = Blueprint(shape, ticks, bench.models)
        births.parameters = net.parameters
        with _driving(net, 0):
            present(net)
        net.first_of_circuit = len(net.turns)
        with _explained():
            for name, (default, unit) in parameters.items():
                net.parameter(name, default, unit)
            births.inputs = {member.thing.id for member in net.members.values()}
            _build(net, build)
            births.inputs = set()
            if not math.isclose(float(bench.defaultclock.dt), step / ticks):
                raise InputError("it sets `defaultclock.dt`. Give the class a `step` and `ticks`: dt is their ratio.")
            _refuse_strays(net, bench)
            declare_gains(net)
        with _driving(net, ticks - 1):
            collect(net)
        with _driving(net, 0), _explained():
            _load_parameters(net)
        return _describe(Lowering(net, births, step / ticks), list(parameters))


@contextmanager
def _driving(net: Blueprint, tick: int) -> Iterator[None]:
    net.driving = True
    with net.at_tick(tick):
        yield
    net.driving = False


@contextmanager
def _explained() -> Iterator[None]:
    """Turn any error into one message, with the part that was being made and the user's line."""
    try:
        yield
    except Exception as error:
        frames = list(traceback.walk_tb(error.__traceback__))
        libraries = tuple(str(Path(path).parent) for path in (b2.__file__, brian.__file__, np.__file__))
        theirs = [(f.f_code.co_filename, line) for f, line in frames if not f.f_code.co_filename.startswith(libraries)]
        theirs = [(file, line) for file, line in theirs if "site-packages" not in file and "contextlib" not in file]
        made = [f.f_locals["name"] for f, _ in frames if f.f_code.co_name == "__init__" and "name" in f.f_locals]
        place = [f"in {made[0].rstrip('*')}"] if made and isinstance(made[0], str) else []
        place += [f"{theirs[-1][0]}, line {theirs[-1][1]}"] if theirs else []
        cause = " ".join(str(error.args[0] if isinstance(error, KeyError) else error).split())
        if not isinstance(error, InputError):
            cause = f"{type(error).__name__}: {cause}"
        raise InputError(f"{' at '.join(place)}: {cause}" if place else cause) from None


def _build(net: Blueprint, build: Stage) -> None:
    before: Any = np.random.get_state()
    try:
        build(net)
        after: Any = np.random.get_state()
    finally:
        np.random.set_state(before)
    if not all(map(np.array_equal, before, after, strict=True)):
        raise InputError(
            "it uses or seeds NumPy's global random numbers, which would be the same in all subjects. Write 'rand()' "
            "or 'randn()' in a string for each subject's own, or use np.random.default_rng(SEED) for shared ones."
        )


def _refuse_strays(net: Blueprint, bench: brian.Workbench) -> None:
    """Raise if an object was made and not added, or the reverse."""
    added, made = {member.thing.id for member in net.members.values()}, {thing.id: thing for thing in bench.wholes}
    for member in net.members.values():
        if member.thing.id not in made and not isinstance(member.thing, b2.TimedArray):
            raise InputError(
                f"{member.name} was made outside `build`. Make it there, so that each subject has its own."
            )
    for thing in made.values():
        if thing.id not in added:
            raise InputError(f"{thing.name} ({brian.made_at(thing)}) was made, but never given to `net.add`.")


def _load_parameters(net: Blueprint) -> None:
    """Add the group that holds the parameters. It follows the settings table just before the circuit's step."""
    model, loads = [], []
    for name, column in net.parameters.items():
        if (unit := net.units.get(name)) and unit not in brian.DEFAULT_UNITS:
            raise unknown(f"parameter {name}", "unit", unit, brian.DEFAULT_UNITS)
        model.append(f"{name} : {b2.get_unit(brian.DEFAULT_UNITS[unit].dim)!r}" if unit else f"{name} : 1")
        loads.append(f"{name} = settings(setting + {column})" + (f" * {unit}" if unit else ""))
    later, net.turns = net.turns[net.first_of_circuit :], net.turns[: net.first_of_circuit]
    net.include(b2.NeuronGroup(1, "\n".join(model), name=CHANGED[0]))
    net.on_event(net.event(*CHANGED, "setting != setting_before"), "\n".join(loads))
    net.first_of_circuit = len(net.turns)
    net.turns += later


def _describe(lowering: Lowering, parameters: list[str]) -> Description:
    net, spec = lowering.net, lowering.spec
    tasks: list[Task] = []
    sums: list[Task] = []
    start, stop, sequenced = 0, 0, {turn.runner.id for turn in net.turns}
    for number, turn in enumerate(lowering.schedule()):
        tasks += (added := lowering.tasks_of(turn, tasks))
        sums += [task for task in added if task.target and turn.runner.id not in sequenced]
        start = len(tasks) if number < net.first_of_circuit else start
        stop = max(start, stop) if turn.internal else len(tasks)
    circuit = tasks[start:stop]
    _refuse_rival_sums(sums)
    births = lowering.births()
    read = {ref.array for task in (*births, *circuit) for ref in task.reads if ref.part == CHANGED[0]}
    outputs = {ref.array for task in circuit for ref in task.writes if ref.part in ports.GROUPS}
    if not outputs & {"cr", "choice"}:
        raise InputError("it has no output: nothing sets `cr` or `choice`.")
    sites = AutomaticSites(lowering, circuit)
    _refuse_other_work_in_waves(circuit)
    before = [*tasks[:start], *births, *sites.loading]
    spec.tasks = [*before, *circuit, *tasks[stop:]]
    spec.busy, spec.seat = ports.BUSY, lowering.array_of(net[ports.SEAT[0]].variables[ports.SEAT[1]])
    variables = lowering.variables(BOOKKEEPING | (ports.OPTIONAL - outputs))
    for variable in variables.values():
        variable.spikes = variable.spikes and sites.spikes.get(variable.part, variable.spikes)
    _finish(spec)
    return Description(
        spec=spec,
        circuit_tasks=(len(before), len(before) + len(circuit)),
        axes={name: list(labels) for name, labels in net.axes.items()},
        layouts=lowering.layouts,
        variables=variables,
        sites=net.sites,
        defaults=net.defaults,
        parameters=net.parameters,
        blocks=net.blocks,
        unread=[name for name in parameters if name not in read],
        outputs=sorted(outputs),
        equations=lowering.equations,
        drawn_in={m.name: net.member(m.drawn_in).name for m in net.members.values() if m.drawn_in is not None},
    )


def _refuse_other_work_in_waves(tasks: list[Task]) -> None:
    """A wave goes on while any subject needs it. So only what its own events set off can be the same for all."""
    for first, wave in enumerate(tasks, 1):
        for task in tasks[first : first + wave.repeats]:
            delayed = task.delays is not None and task.delays.any()
            if task.kind not in ("on_event", "pathway") or task.event != wave.event or delayed:
                raise InputError(
                    f"{task.name}: a wave can hold only `on_event`, `on_pre` and `on_post` of its own event, without "
                    "delays. Anything else would run as often as the slowest subject needs."
                )


def _refuse_rival_sums(sums: list[Any]) -> None:
    """As Brian2 does, where it schedules them: each sum would replace the other."""
    for a, b in itertools.combinations(sums, 2):
        if a.target[:2] == b.target[:2] and a.span[0] < b.span[1] and b.span[0] < a.span[1]:
            raise InputError(f"{a.part} and {b.part} both sum into {a.target.array}. Give each a variable of its own.")


def _finish(spec: Spec) -> None:
    spec.parts = {name: part for name, part in spec.parts.items() if part.size}
    changing = sum(spec.parts[part].size for part, _ in spec.written)
    check_limit("network", "values that change in a subject", changing)
