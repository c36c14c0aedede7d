"""One subject's network as plain data: arrays, and the statements that run on them, in order.

`lowering.py` makes it from Brian2 objects, once Brian2 has checked their units and turned their equations into
statements. The engine runs it for many subjects. Its JSON is the key of the cache, and all that a child process needs.
"""

import base64
import re
import zlib
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

Event = tuple[str, str]  # a part, and the name of one of its events
RESULT = "_result"  # what the last statement of a threshold or a sum sets
IDENTIFIER = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
NOT_CALLED = re.compile(IDENTIFIER.pattern + r"\b(?!\()")


def _packed(array: NDArray[Any]) -> str:
    return f"{array.dtype.name} {base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()}"


def _unpacked(value: Any) -> NDArray[Any]:
    if not isinstance(value, str):
        return np.asarray(value)
    dtype, text = value.split()
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)


Values = Annotated[NDArray[Any], PlainValidator(_unpacked), PlainSerializer(_packed)]


class Data(BaseModel):
    """Plain data, whose checks are prepared only once it is used."""

    model_config = ConfigDict(defer_build=True)


class Ref(NamedTuple):
    """The array that a name in a task stands for, and which of its elements each of the task's own elements reads."""

    part: str
    array: str
    at: int | str | None = None  # one element for all; a key of `Spec.indices`; or None, for one to one
    moving: str | None = None  # in place of `at`: an array of the task's part, which can change from step to step


class Statement(NamedTuple):
    """`target = value`, or `target += value`. A target that is no `Ref` is a temporary, and is set only once."""

    target: str
    value: str
    adds: bool = False


class Part(Data):
    """A `NeuronGroup` or, with `ends`, a `Synapses` object."""

    size: int
    arrays: dict[str, Values] = {}  # their first values, in SI units: one for each element, or one for all
    dimensions: dict[str, tuple[float, ...]] = {}  # of the arrays that have any, as powers of the SI's base units
    ends: tuple[Ref, Ref] | None = None  # each synapse's source and target
    of: str | None = None  # the part to which it belongs, if it is a subgroup or holds shared variables


class Task(Data):
    """One entry in the schedule of a tick.

    `only_on`, `switch` and `guarded` say when the task has no effect, so that the engine may choose. They never change
    a result: a network that runs every task at every step gives the same one.
    """

    kind: Literal["run", "threshold", "on_event", "pathway", "summed", "monitor"]
    part: str  # on whose elements it runs
    name: str
    code: list[Statement] = []
    names: dict[str, Ref] = {}  # what the names in `code` stand for; for a monitor, its columns
    event: Event | None = None  # that it emits, or acts on
    side: int = 0  # of a pathway: 0 if the event is the source's, and 1 if it is the target's
    delays: Values | None = None  # of a pathway: for each synapse, how many of its runs later an event arrives
    target: Ref | None = None  # of a sum
    span: tuple[int, int] = (0, 0)  # the elements of that target which it sets
    only_on: list[Event] = []  # it is idle in ticks when no subject has one of these events
    switch: str | None = None  # it is idle in runs that do not turn this switch on
    guarded: bool = (
        False  # of a pathway: its code changes nothing in a subject that lacks the event, so it may run in all
    )
    repeats_event: Event | None = None  # of a threshold: while its switch is off, it emits just what this one has
    period: int = 1  # it runs every so many ticks; for 0, only in the very first
    offset: int = 0  # in this tick of its period
    repeats: int = 0  # of a threshold: it and this many tasks after it run again and again, while it finds events
    internal: bool = False  # whether it is the driver's or an instrument's, and not the circuit's

    def name_for(self, ref: Ref) -> str:
        """The name by which the task's code reads `ref`. It is added if there is none."""
        for name, known in self.names.items():
            if known == ref:
                return name
        name = f"{ref.array}__{len(self.names)}r"
        self.names[name] = ref
        return name

    def substitute(self, change: Callable[[str], str], names: re.Pattern[str] = IDENTIFIER) -> None:
        """Replace each name that the code reads."""
        self.code = [line._replace(value=names.sub(lambda name: change(name[0]), line.value)) for line in self.code]

    @property
    def reads(self) -> set[Ref]:
        """The arrays that its statements read."""
        names = {name for line in self.code for name in IDENTIFIER.findall(line.value)}
        return {self.names[name] for name in names if name in self.names}

    @property
    def writes(self) -> set[Ref]:
        """The arrays that it sets."""
        assigned = {self.names[line.target] for line in self.code if line.target in self.names}
        return assigned | {self.target} if self.target else assigned


class Spec(Data):
    """A network: its parts, and what they do in each tick, in order."""

    dt: float  # of a tick, in seconds
    ticks: int  # in one step of a trial
    parts: dict[str, Part] = {}
    tasks: list[Task] = []
    indices: dict[str, Values] = {}
    tables: dict[str, str] = {}  # name -> dtype of the arrays that code reads as `name(index)`; sized at run time
    curves: dict[str, Values] = {}  # tables that are the same in every run: those of `TimedArray`s
    busy: Event = ("", "")  # the run ends when no subject has this event
    seat: tuple[str, str] = ("", "")  # the array in which the engine puts each subject's number within its tile

    @cached_property
    def text(self) -> bytes:
        """Its JSON. Ask only once it is finished."""
        return self.model_dump_json().encode()

    @property
    def switches(self) -> list[str]:
        """Every switch that some task waits for."""
        return sorted({task.switch for task in self.tasks if task.switch})

    @property
    def written(self) -> set[tuple[str, str]]:
        """The arrays that can change, and so differ between subjects."""
        return {ref[:2] for task in self.tasks for ref in task.writes} | {self.seat}

    @property
    def read(self) -> set[tuple[str, str]]:
        """The arrays that some statement, index or monitor reads."""
        read = set()
        for task in self.tasks:
            read |= {ref[:2] for ref in (task.names.values() if task.kind == "monitor" else task.reads)}
            read |= {(task.part, ref.moving) for ref in task.names.values() if ref.moving}
        return read

    def dtype(self, ref: Ref) -> np.dtype[Any]:
        """The type of an array."""
        return self.parts[ref.part].arrays[ref.array].dtype

    def ref(self, part: str, array: str, elements: ArrayLike | None = None) -> Ref:
        """A reference to these `elements` of an array, in its shortest form."""
        if elements is None:
            return Ref(part, array)
        index = np.array(elements, np.int32)  # a copy, since Brian2 frees an object's arrays with it
        if np.array_equal(index, np.arange(self.parts[part].size)):
            return Ref(part, array)
        if (index == index[0]).all():
            return Ref(part, array, int(index[0]))
        for name, known in self.indices.items():
            if np.array_equal(known, index):
                return Ref(part, array, name)
        self.indices[name := f"index{len(self.indices)}"] = index
        return Ref(part, array, name)

    def elements(self, ref: Ref, size: int) -> NDArray[np.int32]:
        """The element of `ref` that each of `size` readers reads."""
        if isinstance(ref.at, str):
            return self.indices[ref.at]
        return np.arange(size, dtype=np.int32) if ref.at is None else np.full(size, ref.at, np.int32)

    def add_part(self, name: str, size: int, arrays: Mapping[str, Any]) -> None:
        """Add a group whose arrays begin with these values, and have their types."""
        self.parts[name] = Part(size=size, arrays={key: np.atleast_1d(first) for key, first in arrays.items()})

    def make_task(self, kind: Any, part: str, code: str, names: Mapping[str, Ref] | None = None, **fields: Any) -> Task:
        """An internal task, from a statement on each line. Beside `names`, it can use its part's own arrays."""
        known = {name: Ref(part, name) for name in self.parts[part].arrays} | dict(names or {})
        task = Task(kind=kind, part=part, name=fields.pop("name", kind), internal=True, **fields)
        lines = [line.strip().partition(" = ") for line in code.strip().splitlines()]
        task.code = [Statement(task.name_for(known[to]) if to in known else to, value) for to, _, value in lines]
        task.substitute(lambda name: task.name_for(known[name]) if name in known else name, NOT_CALLED)
        return task

    def extended(self) -> Spec:
        """A copy to which parts and tasks can be added."""
        return self.model_copy(
            update={"parts": dict(self.parts), "tasks": list(self.tasks), "indices": dict(self.indices)}
        )
