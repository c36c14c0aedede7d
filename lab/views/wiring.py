"""Reads from a circuit's own code which of its parts feeds which, and where each lesion site lies."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from expectancy.analysis.plots.diagram import Box, Row, Wiring
from expectancy.core.description import Description
from expectancy.core.ports import GROUPS
from expectancy.core.spec import IDENTIFIER, RESULT, Event, Ref, Task
from expectancy.simulation.assembly import Assembly

# The ports that are drawn. Others, such as the step's number, only time the circuit.
INPUTS = {"intensity": "stimuli", "place": "place", "reward": "reward", "outcome_kind": "reward", "drive": "drives"}
INPUTS |= {"room_number": "stimuli"}
OUTPUTS = {"choice": "choice", "cr": "conditioned response"}

Named = tuple[str, str]  # a part, and one of its variables or events


class Flow(NamedTuple):
    """A part's code sets one variable from some others."""

    owner: str
    written: Named
    reads: set[Named]


def wiring(assembly: Assembly) -> Wiring:
    """A box for each group, and for synapses that store something; an arrow wherever one reads another."""
    net, parts = assembly.network, assembly.network.spec.parts
    tasks = net.spec.tasks[slice(*net.circuit_tasks)]
    flows = [flow for task in tasks for flow in _flows(net, task)]
    flows = [flow for flow in flows if flow.written != ("ports", "value")]  # a measure, which no part reads
    signals = _signals(net, flows)
    # Other ports that the circuit sets count as part of what sets them.
    setters = {flow.written: flow.owner for flow in flows if flow.written[0] in GROUPS}

    def box(part: str, name: str = "") -> str:
        if part in GROUPS and (port := (INPUTS | OUTPUTS).get(name)):
            return f"port {port}"
        part = setters.get((part, name), part)
        return net.drawn_in.get(part, part)

    rows: dict[str, list[Row]] = defaultdict(list)
    for name, site in net.sites.items():
        shown = [(part, net.name_of(part, variable)) for part, variable in map(_named, site.variables)]
        users = [site.part] if site.part else _users(net, tasks, name)
        for owner, variable in [pair for pair in shown if pair[1]] or [(user, "") for user in users]:
            rows[box(owner)].append(Row(name, variable or ""))

    drawn = {*rows, *(variable.part for variable in net.variables.values())}
    arrows: dict[tuple[str, str], bool] = {}  # true if it only trains the synapses at its end
    for owner, written, reads in flows:
        ends = parts[owner].ends
        direct = owner not in drawn if ends else written == ("ports", "cr")
        via = box(*written) if direct else box(owner)
        for read in sorted(reads & signals - {written}):
            trains = bool(ends) and written[0] == owner and read[0] != (ends and ends[0].part)
            for arrow, kind in (((box(*read), via), trains), ((via, box(*written)), False)):
                if arrow[0] != arrow[1]:
                    arrows[arrow] = arrows.get(arrow, True) and kind

    used = {*rows, *(name for arrow in arrows for name in arrow)}
    boxes = {f"port {name}": Box(name, "input", ()) for name in INPUTS.values()}
    for name, part in parts.items():
        box_rows = sorted(rows[name], key=lambda row: not row.variable)
        variables = {key: variable for key, variable in net.variables.items() if variable.part == name}
        if assembly.circuit.shown:
            box_rows[:0] = [Row("", key) for key in assembly.circuit.shown if key in variables]
        elif not any(row.variable for row in box_rows):  # then its spikes, or its first variable, stand for it
            spikes = [key for key, variable in variables.items() if variable.spikes]
            graded = [
                key for key, v in variables.items() if (name, v.name) in signals and _is_graded(net, name, v.name)
            ]
            box_rows[:0] = [Row("", key) for key in [*spikes, *graded][:1]]
        kind_of_part: Any = "synapses" if part.ends else "population"
        boxes[name] = Box(name.removesuffix("_pools"), kind_of_part, tuple(box_rows))
    boxes |= {f"port {name}": Box(name, "output", ()) for name in OUTPUTS.values()}
    return Wiring({name: drawn_box for name, drawn_box in boxes.items() if name in used}, arrows)


def _named(variable: str) -> Named:
    part, _, name = variable.partition(".")
    return part, name


def _is_graded(net: Description, part: str, name: str) -> bool:
    return name in net.spec.parts[part].arrays and net.spec.dtype(Ref(part, name)).kind == "f"


def _home(net: Description, part: str) -> str:
    return net.spec.parts[part].of or part


def _users(net: Description, tasks: list[Task], site: str) -> list[str]:
    """The parts whose code has the site as a factor, or reads its settings."""
    gain = net.sites[site].columns["gain"][0]
    factors = {("parameters", name) for name, column in net.parameters.items() if column == gain}
    column = re.compile(rf"setting__\d+r \+ {gain}\b")
    return list(
        dict.fromkeys(
            _home(net, task.part)
            for task in tasks
            if factors & {ref[:2] for ref in task.reads} or any(column.search(s.value) for s in task.code)
        )
    )


def _signals(net: Description, flows: list[Flow]) -> set[Named]:
    """The variables that follow from an input, a neuron or a lesion site, and not from the clock alone."""
    signals = {(part, name) for part in GROUPS[:-1] for name in INPUTS}
    signals |= {_named(variable) for site in net.sites.values() for variable in site.variables}
    whole = {*net.drawn_in, *net.drawn_in.values(), *(site.part for site in net.sites.values())}
    signals |= {flow.written for flow in flows if flow.written[0] in whole}
    while more := {flow.written for flow in flows if flow.reads & signals} - signals:
        signals |= more
    return signals


def _as_variable(event: Event) -> Named:
    return event[0], f"event {event[1]}"


def _flows(net: Description, task: Task) -> Iterator[Flow]:
    """For each variable that a task sets, the variables from which it does."""
    known = {name: {(_home(net, ref.part), ref.array)} for name, ref in task.names.items()}
    known = {name: read for name, read in known.items() if task.names[name].array != "not_refractory"}  # only a gate
    trigger = {_as_variable(task.event)} if task.event and task.kind != "threshold" else set()
    for line in task.code:
        reads = {read for name in IDENTIFIER.findall(line.value) for read in known.get(name, ())}
        if ref := task.target if line.target == RESULT else task.names.get(line.target):
            yield Flow(_home(net, task.part), (_home(net, ref.part), ref.array), reads | trigger)
        elif line.target == RESULT and task.event:
            if any(other.event == task.event and other is not task for other in net.spec.tasks):
                yield Flow(task.part, _as_variable(task.event), reads)
        else:
            known[line.target] = reads
