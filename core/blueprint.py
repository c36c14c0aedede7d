"""Collects Brian2 groups, synapses and code into a specification.

Code runs in the order in which it is added. A name that a part uses but does not declare is linked to the variable of
that name in the same subject, so equations read as they do on paper.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from expectancy.core.errors import InputError
from expectancy.core.ports import OPTIONAL, WIRING, Shape
from expectancy.core.spec import Group, Link, Part, Pathway, Spec, Synapses, Task
from expectancy.core.streams import draw_number

Event = tuple[str, str]
Moment = Literal["choice", "outcome", "after outcome", "end"]
DECLARATION = re.compile(r"^\s*(\w+)\s*:[^#\n]*(?:#\s*(.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class Variable:
    """A variable that other parts can link to and users can record."""

    owner: str
    dims: tuple[str, ...]
    meaning: str
    moment: Moment  # when in the trial a once-a-trial recording reads it
    names: str | None = None  # the axis, if its values are the numbers of points on one


class Blueprint:
    """One subject's network, under construction."""

    def __init__(self, shape: Shape, ticks: int = 1) -> None:
        self.shape, self.ticks = shape, ticks
        self._tick: int | None = 0  # in which the tasks now being added run
        self.axes: dict[str, Sequence[Any]] = {
            "stimulus": range(shape.stimuli),
            "response": range(shape.responses),
            "kind": range(shape.kinds),
            "sign": range(shape.signs),
            **{name: shape.wiring.get(name) or [(0,) * len(dims)] for name, dims in WIRING.items()},
        }
        self.parts: dict[str, Part] = {}
        self.dims: dict[str, tuple[str, ...]] = {}
        self.variables: dict[str, Variable] = {}
        self.pooled: dict[str, str] = {}  # the target of each `pool`, by its source
        self.tasks: list[Task] = []
        self.tables: dict[str, str] = {}

    # Parts

    def group(self, name: str, model: str = "", *, per: str | tuple[str, ...] = (), **options: Any) -> str:
        """Add a population with one unit per subject, or one `per` stimulus, response or other axis.

        Its units know their number as `unit`. `options` are `dtype`, `initial`, `moments`, `names` and `private`.
        """
        dims = (per,) if isinstance(per, str) else per
        size = self.size(dims)
        model += "\nunit : integer (constant)"
        self._add(Group(name=name, size=size, model=model, initial={"unit": list(range(size))}), dims, **options)
        return name

    def synapses(self, name: str, source: str, target: str, model: str, *, per: str = "", **options: Any) -> str:
        """Connect every unit of `source` to every unit of `target`: once, or once `per` point of an axis.

        In the second case a synapse knows its point by the axis's name.
        """
        dims = ((per,) if per else ()) + self.dims[source] + self.dims[target]
        copies = len(self.axes[per]) if per else 1
        grid = np.indices((copies, self.parts[source].size, self.parts[target].size))
        point, i, j = (axis.ravel().tolist() for axis in grid)
        part = Synapses(name=name, size=len(i), model=model, source=source, target=target, i=i, j=j)
        if per:
            part.model += f"\n{per} : integer (constant)"
            part.initial[per] = point
        self._add(part, dims, moment="end", **options)
        return name

    def pool(self, name: str, source: str, target: str) -> str:
        """Connect each unit of `source` to its own unit of `target`. The source has an extra first axis."""
        self.pooled[source] = target
        i = range(self.parts[source].size)
        j = [unit % self.parts[target].size for unit in i]
        self._add(
            Synapses(name=name, size=len(i), model="", source=source, target=target, i=list(i), j=j), self.dims[source]
        )
        return name

    def wire(self, name: str, source: str, target: str, model: str, *, axis: str, ends: tuple[int, int]) -> str:
        """Add a synapse for each link that the design makes possible, as `WIRING` lists them.

        `ends` says which members of a link are its source and target. A synapse knows its number by the axis's name.
        """
        i, j = ([link[end] for link in self.axes[axis]] for end in ends)
        model += f"\n{axis} : integer (constant)"
        numbers = {axis: list(range(len(i)))}
        part = Synapses(name=name, size=len(i), model=model, source=source, target=target, i=i, j=j, initial=numbers)
        self._add(part, (axis,), moment="end")
        return name

    def size(self, dims: tuple[str, ...]) -> int:
        """The number of elements that span these axes."""
        return math.prod(len(self.axes[dim]) for dim in dims)

    def _add(
        self,
        part: Part,
        dims: tuple[str, ...],
        *,
        dtype: dict[str, str] | None = None,
        initial: dict[str, float] | None = None,
        moment: Moment = "choice",
        moments: dict[str, Moment] | None = None,
        names: dict[str, str] | None = None,
        private: bool = False,
    ) -> None:
        if part.name in self.parts:
            raise InputError(f"circuit: two parts are named {part.name!r}.")
        for name, meaning in DECLARATION.findall(part.model):
            if private or name in part.initial:
                continue
            if name in self.variables and not (name in OPTIONAL and self.variables[name].owner == "ports"):
                raise InputError(f"circuit: {part.name} and {self.variables[name].owner} both declare {name!r}.")
            self.variables[name] = Variable(
                part.name, dims, meaning, (moments or {}).get(name, moment), (names or {}).get(name)
            )
        part.dtype = dtype or {}
        part.initial |= {name: [value] * part.size for name, value in (initial or {}).items()}
        self.parts[part.name], self.dims[part.name] = part, dims

    # What happens in a step

    def run(self, owner: str, code: str, **idle: Any) -> None:
        """Run `code` on every element of `owner`. `idle` is `only_on` or `switch`, as in `Task`."""
        self._task("run_regularly", owner, f"{owner}_{len(self.tasks)}", code=code, **idle)

    def event(self, owner: str, name: str, condition: str, **idle: Any) -> Event:
        """Emit the event `name` from the units of `owner` that meet `condition`."""
        group = self.parts[owner]
        assert isinstance(group, Group)
        group.events[name] = condition
        self._task("threshold", owner, name, **idle)
        return owner, name

    def on_event(self, event: Event, code: str) -> None:
        """Run `code` on the units that have just emitted `event`."""
        self._task("run_on_event", *event, code=code, only_on=event)

    def on_pre(self, owner: str, name: str, event: Event, code: str, delay: Sequence[float] | None = None) -> None:
        """Run `code` on each synapse whose source emitted `event`, `delay` ticks ago."""
        steps = delay and [int(step) for step in delay]
        self._pathway(
            owner, name, Pathway(side="pre", event=event[1], code=code, delay=steps), None if delay else event
        )

    def on_post(self, owner: str, name: str, event: Event, code: str) -> None:
        """Run `code` on each synapse whose target has just emitted `event`."""
        self._pathway(owner, name, Pathway(side="post", event=event[1], code=code), event)

    def _pathway(self, owner: str, name: str, pathway: Pathway, only_on: Event | None) -> None:
        synapses = self.parts[owner]
        assert isinstance(synapses, Synapses)
        synapses.pathways[name] = pathway
        self._task("pathway", owner, name, only_on)

    @contextmanager
    def at_tick(self, tick: int | None) -> Iterator[None]:
        """Run what is added within the `with` block in this tick of each step or, for None, in every tick.

        Otherwise a task runs in a step's first tick or, once anything runs in every tick, in its last.
        """
        before, self._tick = self._tick, tick
        yield
        self._tick = self.ticks - 1 if tick is None else before

    @contextmanager
    def wave(self, owner: str, name: str, condition: str) -> Iterator[Event]:
        """Emit an event, and run what is added within the `with` block, again and again until no unit emits it."""
        first = len(self.tasks)
        yield self.event(owner, name, condition)
        self.tasks[first].repeats = len(self.tasks) - first - 1

    def summed(self, owner: str, equation: str, **idle: Any) -> None:
        """Set a variable of the target to a sum over synapses, as in `x_post = w * y_pre`."""
        expression, _, comment = equation.partition("#")
        self.parts[owner].model += f"\n{expression.strip()} : 1 (summed)  #{comment}"
        self._task("summed", owner, equation.split("=")[0].strip(), **idle)

    def monitor(self, event: Event, variables: Sequence[str]) -> None:
        """Record `variables` of the units that have just emitted `event`."""
        self._task("monitor", *event, variables=list(variables), only_on=event)

    def _task(self, kind: Any, owner: str, name: str, only_on: Event | None = None, **fields: Any) -> None:
        # An event whose own test was skipped is stale, so its conditions are ours too.
        tests = [task for task in self.tasks if task.kind == "threshold" and (task.owner, task.name) == only_on]
        events = [*(event for test in tests for event in test.only_on), *filter(None, [only_on])]
        tick = self._tick if self.ticks > 1 else None
        self.tasks.append(Task(kind=kind, owner=owner, name=name, only_on=events, tick=tick, **fields))

    def code(self, task: Task) -> str:
        """The statements that a task runs, with their comments."""
        part = self.parts[task.owner]
        if task.kind == "pathway" and isinstance(part, Synapses):
            return part.pathways[task.name].code
        if task.kind == "summed":
            line = next(line for line in part.model.splitlines() if re.match(rf"{task.name}\s*=", line))
            return line.replace(" : 1 (summed)", "").removesuffix("  #")
        return task.code

    # Names to use in code

    def link(self, owner: str, name: str, source: str, variable: str, index: list[int] | str | None = None) -> str:
        """Let `name` in `owner` stand for `variable` of `source`."""
        links = self.parts[owner].links
        if name not in [link.name for link in links]:
            links.append(Link(name=name, owner=source, variable=variable, index=index))
        return name

    def each(self, owner: str, variable: str) -> list[str]:
        """Names by which `owner` reads `variable` in each unit of the population that has it."""
        source, size = self.variables[variable].owner, self.parts[owner].size
        units = range(self.parts[source].size)
        return [self.link(owner, f"{variable}_{k}", source, variable, [k] * size) for k in units]

    def others(self, owner: str, variable: str) -> list[str]:
        """Names by which each unit of `owner` reads `variable` in the other units of its own population."""
        size = self.parts[owner].size
        return [
            self.link(owner, f"{variable}_other_{k}", owner, variable, [(unit + k) % size for unit in range(size)])
            for k in range(1, size)
        ]

    def spec(self, step: float, busy: Event, seat: tuple[str, str]) -> Spec:
        """Link the names that parts borrow from each other, and return the finished network."""
        for part in self.parts.values():
            self._link_borrowed(part)
        parts = self.parts.values()
        groups = [part for part in parts if isinstance(part, Group)]
        synapses = [part for part in parts if isinstance(part, Synapses)]
        return Spec(
            dt=step / self.ticks,
            ticks=self.ticks,
            groups=groups,
            synapses=synapses,
            tasks=self.tasks,
            tables=self.tables,
            busy=busy,
            seat=seat,
        )

    def _link_borrowed(self, part: Part) -> None:
        code = [
            part.model,
            *(f"{task.code} {' '.join(task.variables)}" for task in self.tasks if task.owner == part.name),
        ]
        visible = [part]
        if isinstance(part, Synapses):
            code += [pathway.code for pathway in part.pathways.values()]
            visible.append(self.parts[part.target])  # Brian2 lets synapses see their target's variables
        elif isinstance(part, Group):
            code += part.events.values()
        declared = {name for seen in visible for name, _ in DECLARATION.findall(seen.model)}
        used = set(re.findall(r"[A-Za-z_]\w*", re.sub(r"#.*", "", "\n".join(code))))
        if random := used & {"rand", "randn", "poisson", "xi"} - declared:
            raise InputError(f"circuit: {part.name} uses {min(random)}, which no seed of ours fixes. Use `draw(name)`.")
        declared |= {link.name for link in part.links}
        for name in sorted((used - declared) & self.variables.keys()):
            variable, index = self.variables[name], np.zeros(part.size, int)
            for dim in variable.dims:
                if (points := self._points(part, dim)) is None:
                    raise InputError(f"circuit: {part.name} uses {name!r}, which has a value per {dim}.")
                index = index * len(self.axes[dim]) + points
            same = variable.dims == self.dims[part.name]
            self.link(part.name, name, variable.owner, name, None if same else index.tolist())

    def _points(self, part: Part, dim: str) -> NDArray[Any] | None:
        """Where each element of `part` lies on an axis, if there is just one answer."""
        dims = self.dims[part.name]
        if dims.count(dim) == 1:
            return np.indices([len(self.axes[own]) for own in dims])[dims.index(dim)].ravel()
        if len(dims) == 1 and (members := WIRING.get(dims[0], ())).count(dim) == 1:
            return np.array([link[members.index(dim)] for link in self.axes[dims[0]]])
        return None


def statements(code: str) -> str:
    """`code` without comments or indentation. Brian2 cannot parse a line that is only a comment."""
    return "\n".join(line.partition("#")[0].strip() for line in code.splitlines())


def largest(terms: Sequence[str]) -> str:
    """Code for the largest of `terms`, or 0 if there are none."""
    if len(terms) <= 2:
        return reduce("maximum({}, {})".format, terms or ["0"])
    half = len(terms) // 2
    return f"maximum({largest(terms[:half])}, {largest(terms[half:])})"


def draw(name: str, *, each_unit: bool = False, each_step: bool = True) -> str:
    """Code for a uniform random number in [0, 1). Draws with different names are independent."""
    return f"uniform(trial_key, {'step' if each_step else 0}, {draw_number(name)}{' + unit' * each_unit})"
