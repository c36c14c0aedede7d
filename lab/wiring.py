"""Reads from a circuit's own code which of its parts feeds which, and where each lesion site lies."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from expectancy.analysis.diagram import Box, Row, Wiring
from expectancy.assembly import Assembly
from expectancy.core.blueprint import DECLARATION, statements
from expectancy.core.sites import Anatomy
from expectancy.core.spec import Group, Synapses, Task

# The ports that are drawn. Others, such as the step's number, only time the circuit.
INPUTS = {"intensity": "stimuli", "place": "place", "reward": "reward", "outcome_kind": "reward", "drive": "drives"}
OUTPUTS = {"choice": "choice", "cr": "conditioned response"}

Named = tuple[str, str]  # a part, and one of its variables


def wiring(assembly: Assembly) -> Wiring:
    """A box for each group, and for synapses that store something; an arrow wherever one reads another."""
    net = assembly.net
    flows = [(task.owner, *flow) for task in assembly.tasks for flow in _flows(net, task)]
    flows = [flow for flow in flows if flow[1] != ("ports", "value")]  # a measure, which nothing in the circuit reads
    signals = _signals(net, flows)
    neurons = {name: pools for name, pools in net.pooled.items() if name not in net.pooled.values()}
    # Other ports that the circuit sets count as part of what sets them.
    setters = {written: owner for owner, written, _ in flows if written[0] in ("ports", "responses")}

    def box(part: str, name: str = "") -> str:
        port = (INPUTS | OUTPUTS).get(name)
        return f"port {port}" if port else setters.get((part, name)) or neurons.get(part, part)

    rows: dict[str, list[Row]] = defaultdict(list)
    for name, site in net.sites.items():
        shown = [(net.variables[variable].owner, variable) for variable in site.variables]
        for owner, variable in shown or [(user, "") for user in _users(assembly, name)]:
            rows[box(owner)].append(Row(name, variable))

    drawn = {*rows, *(variable.owner for variable in net.variables.values())}
    arrows: dict[tuple[str, str], bool] = {}  # true if it only trains the synapses at its end
    for owner, written, reads in flows:
        part = net.parts[owner]
        direct = written[1] == "cr" or (isinstance(part, Synapses) and owner not in drawn)
        via = box(*written) if direct else box(owner)
        for read in sorted(reads & signals - {written}):
            trains = isinstance(part, Synapses) and written[0] == owner and read[0] != part.source
            for ends, kind in (((box(*read), via), trains), ((via, box(*written)), False)):
                if ends[0] != ends[1]:
                    arrows[ends] = arrows.get(ends, True) and kind

    used = {*rows, *(name for arrow in arrows for name in arrow)}
    boxes = {f"port {name}": Box(name, "input", ()) for name in INPUTS.values()}
    for name, part in net.parts.items():
        own = sorted(rows[name], key=lambda row: not row.variable)
        if assembly.circuit.shown:
            own[:0] = [Row("", k) for k in assembly.circuit.shown if net.variables[k].owner == name]
        elif not any(row.variable for row in own):  # then its first variable stands for it
            declared = re.findall(r"^\s*(\w+)\s*:\s*1\b", part.model, re.MULTILINE)
            own[:0] = [Row("", k) for k in declared if (name, k) in signals and k in assembly.recordable][:1]
        kind_of_part: Any = "synapses" if isinstance(part, Synapses) else "population"
        boxes[name] = Box(name.removesuffix("_pools"), kind_of_part, tuple(own))
    boxes |= {f"port {name}": Box(name, "output", ()) for name in OUTPUTS.values()}
    return Wiring({name: own for name, own in boxes.items() if name in used}, arrows)


def _users(assembly: Assembly, site: str) -> list[str]:
    """The parts whose code has the site as a factor, or reads its settings."""
    net = assembly.net
    pattern = rf"\b{re.escape(site)}\b|setting \+ {net.sites[site].columns['gain'].start}\b"
    return list(dict.fromkeys(task.owner for task in assembly.tasks if re.search(pattern, statements(net.code(task)))))


def _signals(net: Anatomy, flows: list[tuple[str, Named, set[Named]]]) -> set[Named]:
    """The variables that follow from an input, a neuron or a lesion site, and not from the clock alone."""
    seeds = [*INPUTS, *(name for site in net.sites.values() for name in site.variables)]
    signals = {(net.variables[name].owner, name) for name in seeds if name in net.variables}
    signals |= {written for _, written, _ in flows if written[0] in net.pooled}
    while more := {written for _, written, reads in flows if reads & signals} - signals:
        signals |= more
    return signals


def _flows(net: Anatomy, task: Task) -> Iterator[tuple[Named, set[Named]]]:
    """For each variable that a task sets, the variables from which it does."""
    part, local = net.parts[task.owner], dict[str, set[Named]]()

    def reads(owner: str, code: ast.AST) -> set[Named]:
        names = {node.id for node in ast.walk(code) if isinstance(node, ast.Name)}
        return {read for name in names for read in local.get(name) or filter(None, [_find(net, owner, name)])}

    trigger: set[Named] = set()
    if task.kind in ("pathway", "run_on_event"):
        emitter, event = part, task.name
        if isinstance(part, Synapses):
            pathway = part.pathways[task.name]
            emitter, event = net.parts[part.source if pathway.side == "pre" else part.target], pathway.event
        assert isinstance(emitter, Group)
        trigger = reads(emitter.name, ast.parse(emitter.events[event]))
    for line in ast.parse(statements(net.code(task))).body:
        assert isinstance(line, ast.Assign | ast.AugAssign)
        name = ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)
        if written := _find(net, part.name, name):
            yield written, reads(part.name, line.value) | trigger
        else:
            local[name] = local.get(name, set()) | reads(part.name, line.value)


def _find(net: Anatomy, owner: str, name: str) -> Named | None:
    """The variable that `name` stands for in a part's code, by Brian2's rules. None for a temporary or a function."""
    part = net.parts[owner]
    for link in part.links:
        if link.name == name:
            return link.owner, link.variable
    if name in dict(DECLARATION.findall(part.model)) and not name.endswith("_post"):
        return owner, name
    if isinstance(part, Synapses):
        end = part.source if name.endswith("_pre") else part.target
        return _find(net, end, name.removesuffix("_pre").removesuffix("_post"))
    return None
