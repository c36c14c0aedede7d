"""Every use that we make of what Brian2 does not document. If a new version of it breaks us, look here."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol
from unittest.mock import patch

import brian2 as b2
import numpy as np
from brian2.codegen.generators.numpy_generator import NumpyCodeGenerator
from brian2.codegen.statements import Statement
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS
from brian2.core.names import find_name
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.tracking import InstanceFollower
from brian2.core.variables import (
    ArrayVariable,
    AuxiliaryVariable,
    Constant,
    Subexpression,
    Variable,
    Variables,
    VariableView,
)
from brian2.devices.device import RuntimeDevice
from brian2.equations.codestrings import Expression
from brian2.equations.unitcheck import check_units_statements
from brian2.groups.group import CodeRunner
from brian2.groups.neurongroup import Resetter, Thresholder
from brian2.synapses.synapses import SummedVariableUpdater, SynapticPathway
from brian2.units.fundamentalunits import get_or_create_dimension
from numpy.typing import NDArray

from expectancy.core.errors import InputError

__all__ = ["DEFAULT_FUNCTIONS", "DEFAULT_UNITS", "ArrayVariable", "CodeRunner", "Constant", "Subexpression"]

# Building a circuit


class Interceptor(Protocol):
    """Sees each assignment and connection before Brian2 makes it."""

    def assign(self, view: Any, item: Any, value: Any, namespace: Mapping[str, Any]) -> bool:
        """Returns true if it has taken the assignment over."""

    def read(self, view: Any) -> None:
        """Raises if the values are not known yet."""

    def connect(self, synapses: Any, connect: Callable[..., None], arguments: dict[str, Any]) -> None:
        """Makes the connections, by calling `connect`."""


class Workbench(RuntimeDevice):
    """A device of our own, so that the user's stays as it is. It notes every object that is made on it."""

    def __init__(self, interceptor: Interceptor) -> None:
        super().__init__()
        self.interceptor = interceptor
        self.made: list[Any] = []
        self.names: set[str] = set()
        self.models: list[str] = []  # as they were written, since Brian2 drops their comments

    def code_object_class(self, *_: Any, **__: Any) -> Any:
        return b2.NumpyCodeObject

    def network_run(self, *_: Any, **__: Any) -> None:
        raise InputError("`build` only makes the objects. Leave out Brian2's `run`: the design says how long they run.")

    @property
    def wholes(self) -> list[Any]:
        """The objects that are no part of another, and that Brian2's `run` would collect."""
        objects = [thing for thing in self.made if isinstance(thing, b2.BrianObject) and hasattr(thing, "_clock")]
        parts = {id(part) for thing in objects for part in contents(thing) if part is not thing}
        return [thing for thing in objects if id(thing) not in parts and not isinstance(thing, b2.Subgroup)]

    def variableview_set_with_expression(self, view: Any, item: Any, code: str, **options: Any) -> None:
        if not self.interceptor.assign(view, item, code, options["run_namespace"]):
            VariableView.set_with_expression.original_function(view, item, code, **options)

    def variableview_set_with_expression_conditional(self, view: Any, item: str, code: str, **options: Any) -> None:
        if not self.interceptor.assign(view, item, code, options["run_namespace"]):
            VariableView.set_with_expression_conditional.original_function(view, item, code, **options)

    def variableview_set_with_index_array(self, view: Any, item: Any, value: Any, check_units: bool) -> None:
        if not self.interceptor.assign(view, item, value, {}):
            VariableView.set_with_index_array.original_function(view, item, value, check_units)

    def variableview_get_with_index_array(self, view: Any, item: Any) -> Any:
        self.interceptor.read(view)
        return VariableView.get_with_index_array.original_function(view, item)

    def variableview_get_with_expression(self, view: Any, code: str, run_namespace: Any) -> Any:
        self.interceptor.read(view)
        return VariableView.get_with_expression.original_function(view, code, run_namespace)

    def synapses_connect(self, synapses: Any, *given: Any, **named: Any) -> None:
        arguments = dict(zip(("condition", "i", "j", "p", "n", "skip_if_invalid"), given, strict=False)) | named
        caller = sys._getframe(2 + arguments.pop("level", 0))
        if arguments.get("namespace") is None:
            arguments["namespace"] = caller.f_globals | dict(caller.f_locals)
        self.interceptor.connect(
            synapses, lambda **kept: b2.Synapses.connect.original_function(synapses, **kept), arguments
        )


_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def workbench(dt: float, interceptor: Interceptor) -> Iterator[Workbench]:
    """Make Brian2 objects with a default clock of `dt` seconds. Afterwards, Brian2 is as the user left it."""
    parser = sys.modules["brian2.equations.equations"]
    parse, logger = parser.parse_string_equations, logging.getLogger("brian2")
    with _ONE_AT_A_TIME, ExitStack() as restoring:
        device = Workbench(interceptor)

        def noting(model: str) -> Any:
            device.models.append(model)
            return parse(model)

        def naming(wanted: str, *_: Any) -> str:
            """Brian2 numbers names among all objects that are alive, but random draws and the schedule go by them."""
            device.names.add(name := find_name(wanted, device.names))
            return str(name)

        restoring.enter_context(patch.object(InstanceFollower, "add", lambda _, thing: device.made.append(thing)))
        restoring.callback(lambda: [vars(thing).update(_network="ours") for thing in device.made])  # or each warns
        restoring.enter_context(patch.object(sys.modules["brian2.core.names"], "find_name", naming))
        restoring.enter_context(patch.object(parser, "parse_string_equations", noting))
        restoring.enter_context(patch.object(sys.modules["brian2.devices.device"], "active_device", device))
        restoring.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        restoring.callback(b2.prefs.__setitem__, "core.default_float_dtype", b2.prefs["core.default_float_dtype"])
        b2.prefs["core.default_float_dtype"] = np.float64
        device.defaultclock = b2.Clock(dt * b2.second, name="defaultclock")
        yield device


def unproxied(thing: Any) -> Any:
    """The object behind one of Brian2's weak references."""
    return thing.__repr__.__self__


def built_in(name: str) -> Any:
    """Brian2's own constant, unit or function of this name, if there is one."""
    return next((table[name] for table in (DEFAULT_CONSTANTS, DEFAULT_UNITS, DEFAULT_FUNCTIONS) if name in table), None)


def as_variable(name: str, thing: Any) -> Any:
    """A value from Python as code can use it: a constant or a function. None if it is neither."""
    if isinstance(thing, Variable | b2.Function):
        return thing
    if hasattr(thing, "_arg_units") and callable(thing):
        return b2.Function(thing)
    if isinstance(thing, int | float | np.number | np.bool_) or (isinstance(thing, np.ndarray) and not thing.ndim):
        return Constant(name, value=np.asarray(thing), dimensions=b2.get_dimensions(thing))
    return None


def is_noise(variable: Any) -> bool:
    """Whether it is `xi` or the like, which a state updater sets as it would a temporary."""
    return isinstance(variable, AuxiliaryVariable) and variable.name.startswith("xi")


def dimensions(variable: Any) -> tuple[float, ...]:
    """Its powers of the SI's base units. Empty if it has none."""
    return () if variable.dim.is_dimensionless else tuple(variable.dim._dims)


def check_units(code: str, variables: Mapping[str, Any]) -> None:
    """Brian2's check of some statements."""
    plain = {  # a subexpression's own names may be another group's, and it has been checked there
        name: AuxiliaryVariable(name, variable.dim, variable.dtype) if isinstance(variable, Subexpression) else variable
        for name, variable in variables.items()
    }
    check_units_statements(code, plain)


def check_equations(group: Any, namespace: Mapping[str, Any]) -> None:
    """The checks that a group makes before it runs."""
    group.before_run(namespace)


def index_of(group: Any, name: str) -> Any:
    """How a group indexes a variable that it sees: None for one to one, 0, or by another of its variables."""
    index = group.variables.indices[name]
    return None if index == "_idx" else 0 if index == "0" else group.variables[index]


def ends(synapses: Any) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each synapse's source and target, counted in their whole groups."""
    return synapses.variables["_synaptic_pre"].get_value(), synapses.variables["_synaptic_post"].get_value()


def is_connected(synapses: Any) -> bool:
    """Whether `connect` was called."""
    return bool(synapses._connect_called)


def declared(group: Any) -> list[str]:
    """The variables of a group's own model, without those that are linked or that Brian2 adds."""
    if isinstance(group, b2.PoissonGroup):
        return ["rates"]
    hidden = {"i", "j", "N", "N_incoming", "N_outgoing", "lastupdate", "delay", *group._linked_variables}
    return [
        name
        for name, variable in group.variables.items()
        if name == variable.name
        and name not in hidden
        and not name.startswith("_")
        and not name.endswith(("_pre", "_post"))
        and getattr(variable.owner, "id", None) == group.id
        and isinstance(variable, ArrayVariable | Subexpression)
        and not any(name in end.variables for end in _ends_of(group))
    ]


def _ends_of(group: Any) -> list[Any]:
    return [group.target] if isinstance(group, b2.Synapses) else []


def differential_equations(group: Any) -> dict[str, Any]:
    """A group's differential equations, those that are event-driven too, by their variable."""
    tables = [getattr(group, "equations", None), getattr(group, "event_driven", None)]
    return {name: table[name] for table in tables if table is not None for name in table.diff_eq_names}


def statements_of(group: Any) -> list[str]:
    """The code that the user gave a group to run: in its pathways, and with `run_regularly`."""
    runners = [thing for thing in contents(group) if isinstance(thing, CodeRunner)]
    return [
        r.code if isinstance(r, SynapticPathway) else r.abstract_code
        for r in runners
        if type(r) in (CodeRunner, SynapticPathway)
    ]


def unlinked(group: Any) -> list[str]:
    """Variables that are declared as linked, and never were."""
    return sorted(name for name in getattr(group, "_linked_variables", ()) if name not in group.variables)


def add_sum(synapses: Any, target: str, expression: str) -> Any:
    """What `(summed)` in a model does, for synapses that already exist."""
    side = target.rpartition("_")[2]
    group = synapses.source if side == "pre" else synapses.target
    updater = SummedVariableUpdater(Expression(expression), target, synapses, group, f"N_{side}", f"_synaptic_{side}")
    synapses.contained_objects.append(updater)
    return updater


def add_event(group: Any, name: str, condition: str) -> Any:
    """What `events` does, for a group that already exists. Returns its threshold."""
    group.events[name] = condition
    group.variables.add_array(f"_{name}space", size=len(group) + 1, dtype=np.int32)
    group.thresholder[name] = Thresholder(group, when="after_thresholds", event=name)
    group.contained_objects.append(group.thresholder[name])
    return group.thresholder[name]


def add_pathway(synapses: Any, side: str, name: str, event: str, code: str) -> Any:
    """What `on_pre` or `on_post` does, for synapses that already exist."""
    vars(synapses)["N"] = len(synapses)  # it sizes the delays by this, and cannot take a variable
    try:
        synapses._add_updater(code, side, objname=f"_{name}", event=event)
        return synapses._pathways[-1]
    finally:
        del vars(synapses)["N"]


def contents(thing: Any) -> Iterator[Any]:
    """An object, and all that it contains."""
    yield thing
    for inner in thing.contained_objects:
        if not isinstance(inner, b2.Synapses):  # `run_regularly` takes those for a subgroup of their source
            yield from contents(inner)


def schedule_key(runner: Any) -> tuple[int, int, str]:
    """Where a runner comes in Brian2's default schedule."""
    slots = [
        f"{edge}{slot}" for slot in b2.prefs["core.network.default_schedule"] for edge in ("before_", "", "after_")
    ]
    return slots.index(runner.when), runner.order, runner.name


def made_at(thing: Any) -> str:
    """The file and line in which an object was made."""
    place = thing._creation_stack.strip().splitlines()[0] if thing._creation_stack.strip() else ""
    return place.removeprefix("File ").replace("'", "").replace('"', "").partition(", in ")[0]


@dataclass
class AbstractCode:
    """What a runner does, as Brian2's abstract code."""

    kind: str
    code: str
    integrates: bool = False  # whether Brian2 wrote it from equations, whose units it checks in another way
    preamble: str = ""  # what Brian2 puts before and after the user's code, for event-driven equations
    epilogue: str = ""
    event: tuple[Any, str] | None = None
    side: int = 0
    delays: Any = None  # in seconds
    target: tuple[Any, str] | None = None  # of a sum: the group, and the synapses' name for the variable
    ignores_refractoriness: bool = False
    binomials: dict[str, tuple[int, float]] = field(default_factory=dict)  # a function's name -> its n and p


def work_of(runner: Any, namespace: Mapping[str, Any]) -> AbstractCode | None:
    """None for a runner of a sort that we do not know."""
    group = runner.group
    if isinstance(runner, SummedVariableUpdater):
        return AbstractCode("summed", runner.expression.code, target=(runner.target, runner.target_varname))
    if isinstance(runner, Thresholder):
        condition = group.events[runner.event]
        refractory = runner.template_kwds["_uses_refractory"]
        code = f"({condition}) and not_refractory" if refractory else condition
        epilogue = "not_refractory = False; lastspike = t" if refractory else ""
        return AbstractCode("threshold", code, event=(group, runner.event), epilogue=epilogue)
    runner.update_abstract_code(run_namespace=namespace)
    if isinstance(runner, Resetter):
        return AbstractCode("on_event", runner.abstract_code, event=(group, runner.event), ignores_refractoriness=True)
    if isinstance(runner, SynapticPathway):
        preamble, _, epilogue = runner.abstract_code.rpartition(f"{runner.code}\n")
        event, side = (runner.source, runner.event), int(runner.prepost == "post")
        delays = runner.variables["delay"].get_value()
        return AbstractCode(
            "pathway", runner.code, preamble=preamble, epilogue=epilogue, event=event, side=side, delays=delays
        )
    if isinstance(runner, b2.PoissonInput):
        (name,) = runner.variables
        chance = float(runner.rate * runner.clock.dt)
        return AbstractCode("run", runner.abstract_code, binomials={name: (int(runner.N), chance)})
    if runner.template != "stateupdate" or "GSL" in str(getattr(runner, "method_choice", "")).upper():
        return None
    return AbstractCode("run", runner.abstract_code, integrates=hasattr(runner, "method_choice"))


# Running a specification on the numpy target


class Generator(NumpyCodeGenerator):
    """Brian2 turns `+=` into `add.at`. This has it do so for a maximum, and then swaps in `maximum.at`."""

    def vectorise_code(self, statements: list[Any], variables: Any, variable_indices: Any, **options: Any) -> list[str]:
        """The Python lines for statements that may write to one element several times."""
        rewritten, calls = [], []
        for statement in statements:
            start = f"maximum({statement.var}, "
            if variable_indices[statement.var] != "_idx" and statement.op == "=" and statement.expr.startswith(start):
                calls.append(f"_numpy.add.at({b2.device.get_array_name(variables[statement.var])},")
                statement = Statement(statement.var, "+=", statement.expr[len(start) : -1], "", statement.dtype)
            rewritten.append(statement)
        lines = super().vectorise_code(rewritten, variables, variable_indices, **options)
        if sum(call in line for call in set(calls) for line in lines) != len(calls):  # it needs a loop, or also adds
            with patch.object(self, "_use_ufunc_at_vectorisation", False):
                return super().vectorise_code(statements, variables, variable_indices, **options)  # type: ignore[no-any-return]
        for call in calls:
            lines = [line.replace(call, call.replace("add.at", "maximum.at")) for line in lines]
        return lines  # type: ignore[no-any-return]


class Vectorised(b2.NumpyCodeObject):
    """The numpy target, with that generator."""

    generator_class = Generator


def add_array(group: Any, name: str, values: NDArray[Any], powers: Sequence[float] = (), unique: bool = False) -> None:
    """Give a group a variable that its model does not declare. An index that is `unique` needs no Python loop."""
    dimension = get_or_create_dimension(list(powers) or [0] * 7)
    group.variables.add_array(name, len(values), dimension, values, values.dtype, unique=unique)


def add_names(runner: Any, names: Mapping[str, tuple[Any, str]]) -> None:
    """Let a runner's code read each name as (a Brian2 variable, the name of its group's index into that)."""
    for name, (variable, index) in names.items():
        runner.variables._variables[name], runner.variables.indices[name] = variable, index
    runner.check_units = False  # they were checked as the circuit was built


def event_space(group: Any, event: str) -> Any:
    """The Brian2 variable that lists the elements with an event. Their count comes last."""
    return group.variables[f"_{event}space"]


def bare_group(size: int, events: Sequence[str], **options: Any) -> Any:
    """A `NeuronGroup` that has these events, and does nothing of itself."""
    group = b2.NeuronGroup(size, "", events=dict.fromkeys(events, "False"), **options)
    group.contained_objects.clear()
    return group


def add_runner(group: Any, kind: str, code: str, name: str, *, event: Any = None, target: Any = None) -> Any:
    """Have a group run abstract code: everywhere, as a threshold, on the `event`, or as a sum into `target`."""
    template = {"run": "stateupdate", "on_event": "reset", "summed": "summed_variable"}.get(kind, kind)
    given: dict[str, Any] = {"_uses_refractory": False}
    needed = {}
    if event is not None:
        given["eventspace_variable"] = needed["_events"] = event
    if target is not None:
        needed["_target_var"], needed["_index_var"], given["_target_start"], given["_target_stop"] = target
        given |= needed
    runner = CodeRunner(
        group, template, code, clock=group.clock, name=name, template_kwds=given, needed_variables=list(needed)
    )
    runner.variables = Variables(runner)
    for key, variable in needed.items():
        runner.variables._variables[f"{key}_needed"] = variable
    runner.needed_variables = list(runner.variables)
    runner.variables.add_auxiliary_variable("_cond", dtype=bool)
    group.contained_objects.append(runner)
    return runner
