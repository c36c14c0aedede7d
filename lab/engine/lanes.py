"""A Brian2 code generation target that runs subjects in the lanes of the processor's vector registers.

Brian2 builds one subject's network, checks its code and translates each statement to C++. Here every variable gains a
last index, the lane, and `program.cpp.jinja` puts all the statements in one program, in the order of the tasks.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from brian2.codegen.codeobject import CodeObject
from brian2.codegen.generators.cpp_generator import CPPCodeGenerator, c_data_type
from brian2.codegen.templates import CodeObjectTemplate
from brian2.core.functions import Function
from brian2.core.variables import ArrayVariable, Constant
from brian2.groups.group import CodeRunner
from jinja2 import StrictUndefined, Template

from expectancy.core import streams
from expectancy.core.spec import Spec, Task
from expectancy.engine.network import Live
from expectancy.engine.tile import row_type

HARMLESS = {"int_", "_clip", "maximum", "_brian_abs", "floor"}  # functions that are quick, whatever their arguments


def array_name(variable: Any, access_data: bool = True) -> str:
    """What is constant, and the clock, are alike in all subjects. Other variables have a value in each lane."""
    return f"_{'shared' if variable.constant or variable.scalar else 'own'}_{variable.owner.name}__{variable.name}"


class LaneGenerator(CPPCodeGenerator):
    """Brian2's C++, with our names for its arrays."""

    get_array_name = staticmethod(array_name)


@dataclass
class Snippet:
    """The C++ of one task."""

    once: list[str]
    per_element: list[str]
    per_lane: list[str]

    @property
    def moving_indices(self) -> list[str]:
        """The lines that read an index which can differ between lanes. In subjects that keep step, it does not."""
        used = set(re.findall(r"\[(\w+)\]\[_lane\]", " ".join(self.per_lane)))
        return [line for line in self.per_lane if (read := re.match(r"const \w+ (\w+) =", line)) and read[1] in used]

    @property
    def blended(self) -> list[str] | None:
        """Code that computes in all lanes, and stores only where `_in` is true. None if that could fault or be slow."""
        if self.moving_indices or set(re.findall(r"(\w+)\(", " ".join(self.per_lane))) - HARMLESS:
            return None
        kept = r"{ const auto _old = \1; \1 = _in ? \2 : _old; }"
        return [re.sub(r"^(_own_\S+) = (\w+);$", kept, line) for line in self.per_lane]


class SnippetTemplate(CodeObjectTemplate):
    """Hands the translated statements on. The loops around them are the program's."""

    def __call__(self, scalar_code: Any, vector_code: Any, **given: Any) -> Snippet:
        """Sort the lines by how often they must run."""
        constants = [
            f"const {c_data_type(variable.dtype)} {name} = {_literal(variable.value)};"
            for name, variable in given["variables"].items()
            if isinstance(variable, Constant) and name != "inf"
        ]
        lines = [re.sub(r"\b_own_\w+\[\w+\]", r"\g<0>[_lane]", line) for line in vector_code[None]]
        shared = [line for line in lines if re.search(r"= _shared_\w+\[\w+\];", line)]
        return Snippet(constants + scalar_code[None], shared, [line for line in lines if line not in shared])


class LaneCodeObject(CodeObject):
    """Holds a `Snippet`."""

    class_name, generator_class = "lanes", LaneGenerator
    templater = SimpleNamespace(
        **dict.fromkeys(["stateupdate", "threshold", "reset", "synapses", "summed_variable"], SnippetTemplate(None, ""))
    )

    def compile_block(self, block: str) -> None:
        """The program is compiled as a whole."""

    def run_block(self, block: str) -> None:
        """And runs as a whole, in a process of its own."""
        raise NotImplementedError


def program(spec: Spec, live: Live, lanes: int) -> str:
    """The C++ source that simulates any number of subjects of `live`, a one-subject network, `lanes` at a time."""
    tasks = list(zip(spec.tasks, live.doers, strict=True))
    # What a part's own model asks for, such as a differential equation, comes first in each tick, as in Brian2.
    tasks[:0] = [
        (Task(kind="run_regularly", owner=runner.group.name, name=runner.name), runner)
        for runner in live.network.sorted_objects
        if isinstance(runner, CodeRunner) and runner not in live.doers and runner.template == "stateupdate"
    ]
    entries = [entry for task, doer in tasks if (entry := _entry(spec, live, task, doer))]
    variables = [own for entry in entries for own in entry["variables"]] + [live.variable(*spec.seat)]
    arrays = {
        array_name(own): own for own in variables if isinstance(own, ArrayVariable) and own.owner.name in live.parts
    }
    functions = [own.implementations[LaneCodeObject].get_code(None) for own in variables if isinstance(own, Function)]
    template = Template(Path(__file__).with_name("program.cpp.jinja").read_text("utf-8"), undefined=StrictUndefined)
    return template.render(
        spec=spec,
        lanes=lanes,
        entries=entries,
        arrays=arrays,
        seat=array_name(live.variable(*spec.seat)),
        support=[CPPCodeGenerator.universal_support_code, *dict.fromkeys(filter(None, functions))],
        streams=streams.CPP,
        c_type=lambda dtype: c_data_type(np.dtype(dtype).type),
        listed=lambda values: ", ".join(map(_literal, values)),
        name_of=array_name,
    )


def _entry(spec: Spec, live: Live, task: Task, doer: Any) -> dict[str, Any] | None:
    """All that the program's template needs to know of a task. None if it has no code."""
    part = live.parts[task.owner]
    entry: dict[str, Any] = {"task": task, "size": len(part), "event": f"{task.owner}__{task.name}"}
    if task.kind == "monitor":
        columns = [part.variables[name] for name in task.variables]
        return entry | {"variables": columns, "row": row_type(spec, task)}
    doer.codeobj_class = LaneCodeObject
    try:
        if not (made := doer.create_default_code_object({})):
            return None
    except Exception as error:  # a mistake in a circuit's code, for which the traceback is no help
        raise SystemExit(f"In {doer.name}: {error.__cause__ or error!r}") from None
    entry |= {"code": made.code, "variables": list(made.variables.values())}
    if task.kind == "summed":
        entry |= {"target": doer.target_var, "index": doer.template_kwds["_index_var"]}
    if task.kind == "pathway":
        sources = doer.synapse_sources.get_value()
        entry |= {
            "event": f"{doer.source.name}__{doer.event}",
            "synapses": np.argsort(sources, kind="stable"),  # by their source, whose run of them begins at `first`
            "first": np.searchsorted(np.sort(sources), np.arange(len(doer.source) + 1)),
            "delays": np.round(doer.delay_[:] / spec.dt).astype(int),
        }
    return entry


def _literal(value: Any) -> str:
    return repr(np.asarray(value).item()).lower().replace("inf", "INFINITY")
