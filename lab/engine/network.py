"""Makes the live Brian2 objects that a specification describes, for many subjects side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import brian2 as b2
import numpy as np
from numpy.typing import NDArray

from expectancy.core import streams
from expectancy.core.blueprint import statements
from expectancy.core.spec import Link, Part, Spec, Task
from expectancy.engine.vectorised import Vectorised


@dataclass
class Live:
    """A Brian2 network, and the object that does each task of its specification."""

    network: b2.Network
    parts: dict[str, Any]
    doers: list[Any]

    def events(self, event: tuple[str, str]) -> Any:
        """The Brian2 variable that lists the units with an event. Their count comes last."""
        return self.variable(event[0], f"_{event[1]}space")

    def variable(self, part: str, name: str) -> Any:
        """One of a part's Brian2 variables."""
        return self.parts[part].variables[name]


def _function(name: str, compute: Callable[..., Any], arguments: list[str], returns: str) -> b2.Function:
    """A function for use in code. On the compiled target, program.cpp.jinja defines it under the same name."""
    function = b2.Function(
        compute, arg_units=[1] * len(arguments), return_unit=1, arg_types=arguments, return_type=returns
    )
    function.implementations.add_implementation("numpy", compute)
    function.implementations.add_implementation("cpp", code="", name=name)
    return function


def _namespace(spec: Spec, tables: Mapping[str, NDArray[Any]]) -> dict[str, b2.Function]:
    def reader(name: str) -> Callable[[Any], Any]:
        return lambda index: tables[name][index]

    functions = {
        "uniform": _function("uniform", streams.uniform, ["integer"] * 3, "float"),
        "subkey": _function("subkey", streams.subkey, ["integer"] * 2, "integer"),
        "maximum": _function("maximum", lambda a, b: np.maximum(a, b), ["any"] * 2, "float"),
    }
    for name, dtype in spec.tables.items():
        returns = "integer" if np.dtype(dtype).kind == "i" else "float"
        functions[name] = _function(f"table_{name}", reader(name), ["integer"], returns)
    return functions


def build(spec: Spec, subjects: int, tables: Mapping[str, NDArray[Any]]) -> Live:
    """Create the network, on the numpy target. Element `k` of subject `s` gets the index `k * subjects + s`."""
    clock = b2.Clock(dt=spec.dt * b2.second, name="clock_of_ticks")
    namespace = _namespace(spec, tables)

    def side_by_side(elements: list[int]) -> NDArray[np.int32]:
        return (np.array(elements)[:, None] * subjects + np.arange(subjects)).ravel().astype(np.int32)

    def common(part: Part) -> dict[str, Any]:
        dtype = {name: np.dtype(kind).type for name, kind in part.dtype.items()}
        return {"name": part.name, "clock": clock, "namespace": namespace, "dtype": dtype, "codeobj_class": Vectorised}

    parts: dict[str, Any] = {}
    for group in spec.groups:
        parts[group.name] = b2.NeuronGroup(group.size * subjects, group.model, events=group.events, **common(group))
    for links in spec.synapses:
        code = {
            f"on_{side}": {
                name: statements(pathway.code) for name, pathway in links.pathways.items() if pathway.side == side
            }
            for side in ("pre", "post")
        }
        on_event = {name: pathway.event for name, pathway in links.pathways.items()}
        ends = parts[links.source], parts[links.target]
        parts[links.name] = synapses = b2.Synapses(*ends, links.model, on_event=on_event, **code, **common(links))
        synapses.connect(i=side_by_side(links.i), j=side_by_side(links.j))
        for name, pathway in links.pathways.items():
            if pathway.delay:
                getattr(synapses, name).delay = np.repeat(pathway.delay, subjects) * clock.dt
    for part in [*spec.groups, *spec.synapses]:
        for name, values in part.initial.items():
            if any(values):
                setattr(parts[part.name], name, np.repeat(values, subjects))
        indices: dict[tuple[int, ...], str] = {}
        for link in part.links:
            _link(parts[part.name], parts[link.owner], link, indices, side_by_side)

    doers = [_doer(task, parts[task.owner]) for task in spec.tasks]
    for order, doer in enumerate(doers):
        doer.when, doer.order, doer.codeobj_class = "groups", order, Vectorised
    monitors = [doer for doer in doers if isinstance(doer, b2.EventMonitor)]
    live = Live(b2.Network(*parts.values(), *monitors, name="experiment"), parts, doers)
    live.variable(*spec.seat).set_value(np.arange(subjects))
    for first, task in enumerate(spec.tasks):
        if task.repeats:
            _repeat(doers[first : first + task.repeats + 1], live.events((task.owner, task.name)))
    for task, doer in zip(spec.tasks, doers, strict=True):
        if task.tick is not None:
            doer.run = _in_tick(doer.run, clock.variables["timestep"], spec.ticks, task.tick)
    return live


def _in_tick(run: Callable[[], None], timestep: Any, ticks: int, tick: int) -> Callable[[], None]:
    """A second, slower clock would drift against the first by rounding. Counting ticks cannot."""
    return lambda: run() if timestep.get_value()[0] % ticks == tick else None


def _repeat(doers: list[Any], events: Any) -> None:
    """Have a threshold run itself and the tasks after it until it finds no event. The C++ does the same."""
    test, *body = (doer.run for doer in doers)

    def wave() -> None:
        test()
        while events.get_value()[-1]:
            for run in body:
                run()
            test()

    for doer in doers:
        doer.run = wave if doer is doers[0] else lambda: None


def _link(
    part: Any, owner: Any, link: Link, indices: dict[tuple[int, ...], str], side_by_side: Callable[[list[int]], Any]
) -> None:
    """What `linked_var` does, but between groups and synapses alike, and with index arrays shared between links."""
    index = link.index or "_idx"
    if isinstance(index, list):
        elements = tuple(index)
        if elements not in indices:
            indices[elements], values = f"_link_index_{len(indices)}", side_by_side(index)
            part.variables.add_array(indices[elements], len(values), dtype=np.int32, constant=True, values=values)
        index = indices[elements]
    elif link.index:
        part.variables[index].unique = True  # so the numpy target can write through it without a Python loop
    part.variables.add_reference(link.name, owner, link.variable, index=index)


def _doer(task: Task, owner: Any) -> Any:
    code = statements(task.code)
    match task.kind:
        case "run_regularly":
            return owner.run_regularly(code, name=task.name)
        case "threshold":
            return owner.thresholder[task.name]
        case "run_on_event":
            owner.run_on_event(task.name, code)
            return owner.resetter[task.name]
        case "pathway":
            return getattr(owner, task.name)
        case "summed":
            return owner.summed_updaters[task.name]
        case "monitor":
            return b2.EventMonitor(owner, task.name, variables=task.variables, name=f"{owner.name}_{task.name}_monitor")
