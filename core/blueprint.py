"""What a circuit's `build` is given as `net`. It collects one subject's Brian2 objects, and its lesion sites.

Objects run as Brian2 schedules them, unless `then` or `run` puts them in a sequence of our own, which is how a rate
circuit passes a signal through many stages within one step.
"""

import math
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import brian2 as b2
import numpy as np

from expectancy.core import brian
from expectancy.core.description import CHANGED, Moment, Site
from expectancy.core.errors import InputError, unknown
from expectancy.core.ports import GROUPS, Shape
from expectancy.core.spec import Event
from expectancy.core.streams import draw_number

Part = Any  # a Brian2 group or set of synapses, or its name
SUPPORTED = (b2.NeuronGroup, b2.Synapses, b2.PoissonGroup, b2.PoissonInput, b2.TimedArray)


@dataclass
class Member:
    """A Brian2 object in the network."""

    thing: Any
    name: str
    per: tuple[str, ...] = ()
    frame: FrameType | None = None  # whose Python variables its code can name, as in a call of Brian2's `run`
    model: str = ""  # as it was written
    is_site: bool = False
    weights: list[str] | None = None
    private: bool = False  # the driver's: circuits can neither read nor record it
    moments: Mapping[str, Moment] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)  # variables whose values are points on an axis
    hidden: Collection[str] = ()  # variables that only its own code and synapses use
    drawn_in: Any = None  # the part with which a diagram shows it as one


@dataclass
class Turn:
    """A runner's place in our sequence."""

    runner: Any
    members_before: int  # how many objects had been added by then
    tick: int | str | None  # of a step: its number, EVERY, or None to have it worked out
    only_on: Event | None = None
    switch: str | None = None
    guarded: bool = False  # see `Task`
    learns: Mapping[str, str] = field(default_factory=dict)  # weight -> the site that can block its changes
    during: str | None = None  # a port that must also be 1 for those weights to change
    logs: Sequence[str] = ()  # of a threshold: the variables that are kept of each event
    text: str = ""  # as it was written, where Brian2 does not keep that
    repeats: int = 0
    internal: bool = False


EVERY = "every"


class Blueprint:
    """One subject's network, under construction."""

    ports: Any  # the driver's groups
    stimuli: Any
    responses: Any

    def __init__(self, shape: Shape, ticks: int, models: list[str]) -> None:
        self.shape, self.ticks, self._models = shape, ticks, models
        self.axes: dict[str, Sequence[Any]] = {
            "stimulus": range(shape.stimuli),
            "response": range(shape.responses),
            "kind": range(shape.kinds),
        }
        self.link_axes: dict[str, tuple[str, ...]] = {}  # those whose points are links, and the axes that each joins
        self.gifts: dict[str, tuple[str, float]] = {}  # what a design can give: its axis, and its value unless given
        self.members: dict[str, Member] = {}
        self.turns: list[Turn] = []
        self.driving = False  # true while the driver adds its parts
        self.first_of_circuit = 0  # the number of the circuit's first turn
        self._tick: int | str | None = None
        # Parameters, lesions and drives live in one table, `settings`. The driver points each subject at a row.
        self.tables = {"settings": "float64"}
        self.defaults: list[float] = []  # the row of an intact subject
        self.parameters: dict[str, int] = {}  # name -> column
        self.gains: dict[str, str] = {}  # site -> the parameter that is its factor
        self.units: dict[str, str] = {}  # of the parameters that have one
        self.blocks: dict[str, int] = {}  # what a design gives -> its first column
        self.sites: dict[str, Site] = {}
        self.joined: dict[str, list[str]] = {}  # joint site -> its objects, whose own sites are made last

    # Objects

    def add(self, *objects: Any, per: str | tuple[str, ...] = (), weights: str | Sequence[str] | None = None) -> None:
        """Add Brian2 objects. Each becomes a lesion site under its name, and its variables can be recorded.

        A group can have a unit, or a pool of neurons, `per` stimulus, response or kind. `weights` names what synapses
        learn, if that should not be worked out from their code.
        """
        for thing in (one for given in objects for one in (given if isinstance(given, list | tuple) else [given])):
            member = self._add(thing, per, sys._getframe(1))
            member.is_site = True
            if weights is not None and isinstance(thing, b2.Synapses):
                member.weights = [weights] if isinstance(weights, str) else list(weights)

    def include(self, thing: Any, per: str | tuple[str, ...] = (), **details: Any) -> Any:
        """Add one object without making it a site, and return it. `details` are the last fields of `Member`."""
        vars(self._add(thing, per, sys._getframe(1))).update(details)
        return thing

    def _add(self, thing: Any, per: str | tuple[str, ...], frame: FrameType | None) -> Member:
        if not isinstance(thing, SUPPORTED) or isinstance(thing, b2.SpatialNeuron):
            hint = " Use the design's `record`." if "Monitor" in type(thing).__name__ else ""
            kinds = ", ".join(kind.__name__ for kind in SUPPORTED)
            raise InputError(f"net.add: a {type(thing).__name__} is not supported. These are: {kinds}.{hint}")
        if any(member.thing is thing for member in self.members.values()):
            raise InputError(f"net.add: {thing.name} is added twice.")
        name = thing.name.removeprefix("_")  # as a `TimedArray` has, if it is not named
        if name in self.members or (name == "parameters" and not self.driving):
            raise InputError(f"net.add: two parts are named {name!r}.")
        dims = (per,) if isinstance(per, str) else tuple(per)
        for dim in dims:
            if dim not in self.axes:
                raise unknown(f"net.add {name}: per", "axis", dim, self.axes)
        member = self.members[name] = Member(thing, name, dims, frame, private=self.driving)
        if isinstance(thing, b2.NeuronGroup | b2.Synapses):
            member.model = self._model_of(brian.declared(thing))
        return member

    def _model_of(self, variables: list[str]) -> str:
        """The latest model that declares most of these variables."""

        def count(model: str) -> int:
            return sum(bool(declaration(model, name)) for name in variables)

        return max(reversed(self._models), key=count) if variables else ""

    def __getitem__(self, part: Part) -> Any:
        if not isinstance(part, str):
            return part
        if part not in self.members:
            raise unknown("net", "part", part, [name for name, member in self.members.items() if not member.private])
        return self.members[part].thing

    def member(self, thing: Any) -> Member:
        """The entry of an object that was added, or of the group of which it is a subgroup."""
        whole = thing.source if isinstance(thing, b2.Subgroup) else thing
        for member in self.members.values():
            if member.thing.id == whole.id:
                return member
        raise InputError(f"{whole.name} ({brian.made_at(whole)}) is used, but was never given to `net.add`.")

    def size(self, dims: tuple[str, ...]) -> int:
        """The number of elements that span these axes."""
        return math.prod(len(self.axes[dim]) for dim in dims)

    def group(self, name: str, model: str = "", *, per: str | tuple[str, ...] = (), **options: Any) -> Any:
        """Make and include a `NeuronGroup` with one unit, or one `per` stimulus, response or other axis."""
        dims = (per,) if isinstance(per, str) else per
        initial, moments = options.pop("initial", {}), options.pop("moments", {})
        return self._made(b2.NeuronGroup(self.size(dims), model, name=name, **options), dims, initial, moments)

    def synapses(self, name: str, source: Part, target: Part, model: str = "", **options: Any) -> Any:
        """Make and include `Synapses` from every unit of `source` to every unit of `target`."""
        initial, moments = options.pop("initial", {}), options.pop("moments", {})
        synapses = b2.Synapses(self[source], self[target], model, name=name, **options)
        sources, targets = np.indices((len(self[source]), len(self[target])))
        synapses.connect(i=sources.ravel(), j=targets.ravel())
        return self._made(synapses, (), initial, moments)

    def _made(
        self, thing: Any, dims: tuple[str, ...], initial: Mapping[str, Any], moments: Mapping[str, Moment]
    ) -> Any:
        self._add(thing, dims, None).moments = moments
        for variable, value in initial.items():
            setattr(thing, variable, value)
        return thing

    def wire(self, synapses: Any, axis: str, ends: tuple[int, int]) -> Any:
        """Include `synapses`, with one for each link along one of `link_axes`. `ends` picks its source and target."""
        synapses.connect(**{key: [link[end] for link in self.axes[axis]] for key, end in zip("ij", ends, strict=True)})
        self._add(synapses, axis, sys._getframe(1))
        return synapses

    # Our sequence

    def then(self, runner: Any, **options: Any) -> Any:
        """Run a state updater, threshold, reset, pathway, sum or `run_regularly` next, once a step.

        It may be skipped in steps without the event `only_on`. The weights that it `learns` stay as they are on
        probes, and each has a site that can block it. For a threshold, returns its event.
        """
        if any(turn.runner is runner for turn in self.turns):
            raise InputError(f"net.then: {runner.name} is already in the sequence.")
        self.turns.append(Turn(runner, len(self.members), self._tick, internal=self.driving, **options))
        return (self.member(runner.group).name, runner.event) if runner.template == "threshold" else None

    def run(self, part: Part, code: str, **options: Any) -> None:
        """Run `code` on every element of a part next. This is `then` of `run_regularly`."""
        self.then(self[part].run_regularly(code), **options)

    def summed(self, synapses: Part, equation: str, **options: Any) -> None:
        """Next, set a variable of the target to a sum over synapses, as in `x_post = w * y_pre`."""
        target, _, expression = (words.strip() for words in equation.partition("#")[0].partition("="))
        known = [name for name in self[synapses].variables if name.endswith(("_pre", "_post")) and name[0] != "_"]
        if target not in known:
            raise unknown(f"in {self.member(self[synapses]).name}, `{equation.strip()}`", "variable", target, known)
        self.then(brian.add_sum(self[synapses], target, expression), text=equation, **options)

    def event(self, group: Part, name: str, condition: str, **options: Any) -> Event:
        """Next, let the units of a group that meet `condition` emit an event."""
        event: Event = self.then(brian.add_event(self[group], name, condition), **options)
        return event

    def on_event(self, event: Event, code: str) -> None:
        """Next, run `code` on the units that have just emitted `event`."""
        self.then(self[event[0]].run_on_event(event[1], code))

    def on_pre(self, synapses: Part, name: str, event: Event, code: str) -> None:
        """Next, run `code` on each synapse whose source has just emitted `event`."""
        self.then(brian.add_pathway(self[synapses], "pre", name, event[1], code))

    def on_post(self, synapses: Part, name: str, event: Event, code: str) -> None:
        """Next, run `code` on each synapse whose target has just emitted `event`."""
        self.then(brian.add_pathway(self[synapses], "post", name, event[1], code))

    @contextmanager
    def at_tick(self, tick: int | str) -> Iterator[None]:
        """Run the turns of the `with` block in this tick of each step, counted from 0, or in EVERY tick."""
        before, self._tick = self._tick, tick
        yield
        self._tick = before

    @contextmanager
    def wave(self, group: Part, name: str, condition: str) -> Iterator[Event]:
        """Emit an event, and run the turns of the `with` block, again and again until no unit emits it."""
        first = len(self.turns)
        yield self.event(group, name, condition)
        self.turns[first].repeats = len(self.turns) - first - 1

    def each(self, variable: str) -> list[str]:
        """Code for a variable in each unit of the population that has it."""
        return [f"element({variable}, {k})" for k in range(len(self._owner(variable).thing))]

    def _owner(self, variable: str) -> Member:
        """The part that has a variable, which is named alone or as PART.VARIABLE."""
        part, _, name = variable.rpartition(".")
        parts = [m for m in self.members.values() if isinstance(m.thing, b2.Group) and part in ("", m.name)]
        visible = [m for m in parts if not m.private or m.name in GROUPS]
        owners = [m for m in visible if name in brian.declared(m.thing) and (part or name not in m.hidden)]
        owners = [m for m in owners if not m.private] or owners
        if len(owners) > 1:
            raise InputError(f"{name!r} is a variable of {' and '.join(m.name for m in owners)}. Write PART.{name}.")
        if not owners:
            raise unknown("net", "variable", variable, [name for m in visible for name in brian.declared(m.thing)])
        return owners[0]

    # Settings

    def columns(self, default: float, count: int = 1) -> tuple[int, int]:
        """Reserve columns of the settings table. Returns where they start and stop."""
        self.defaults += [default] * count
        return len(self.defaults) - count, len(self.defaults)

    def parameter(self, name: str, default: float, unit: str | None = None) -> int:
        """Add a per-subject variable that follows the settings table, and return its column.

        A turn whose `switch` is the parameter's name is idle where the parameter is 0.
        """
        if name in self.parameters:
            raise InputError(f"two parameters or sites are named {name!r}.")
        self.units |= {name: unit} if unit else {}
        self.parameters[name] = self.columns(default)[0]
        return self.parameters[name]

    def given(self, name: str) -> str:
        """Code that reads what the design gives to each element, as `gifts` lists it."""
        axis, default = self.gifts[name]
        if name not in self.blocks:
            self.blocks[name] = self.columns(default, len(self.axes[axis]))[0]
        return f"settings(setting + {self.blocks[name]} + _number)"

    # Lesion sites that a circuit declares itself

    def unit_site(self, name: str, dims: tuple[str, ...], cuts: str) -> tuple[str, str]:
        """Add a site with a value per unit. Returns code for a unit's gain, and for what is added to it."""
        if name not in self.sites:
            count = self.size(dims)
            columns = {"gain": self.columns(1, count), "shift": self.columns(0, count), "noise": self.columns(0, count)}
            self.sites[name] = Site(kind="population", cuts=cuts, dims=dims, columns=columns)
        site = self.sites[name]
        if site.dims != dims or "shift" not in site.columns:
            raise InputError(f"two unlike sites are named {name!r}.")
        unit = " + _number" if dims else ""
        gain, shift, noise = (f"settings(setting + {site.columns[k][0]}{unit})" for k in ("gain", "shift", "noise"))
        jitter = f"{math.sqrt(12)} * ({draw(f'lesion {name}', each_unit=True)} - 0.5)"  # mean 0, deviation 1
        return gain, f"{shift} + {noise} * {jitter}"

    def population_site(
        self,
        name: str,
        variable: str,
        cuts: str,
        bounds: tuple[float, float] = (0, math.inf),
        *,
        stimulated: bool = True,
        **options: Any,
    ) -> None:
        """Let lesions change `variable` at this point of the sequence, before any later turn reads it.

        A site can be put on several variables. One that is not `stimulated` is silenced, but never shifted.
        """
        owner, x = self._owner(variable), variable.rpartition(".")[2]
        gain, added = self.unit_site(name, owner.per if self.size(owner.per) == len(owner.thing) else (), cuts)
        self.sites[name].variables.append(f"{owner.name}.{x}")
        lesioned = f"{gain} * {x} + {added}" if stimulated else f"{gain} * {x}"
        # The bounds give way to a value that is already past them, or a sham would change with its neighbours' lesions.
        code = f"{x} = clip({lesioned}, minimum({bounds[0]}, {x}), maximum({bounds[1]}, {x}))"
        self.run(owner.thing, code, switch=name, **options)

    def gain_site(self, name: str, kind: str, cuts: str, factor: str | None = None) -> None:
        """Add a site that equations use as a factor called `name`: 1 when intact, 0 when cut. Parts can share one."""
        if name not in self.sites:
            column = self.parameter(self.gains.setdefault(name, factor or name), 1)
            self.sites[name] = Site(kind=kind, cuts=cuts, columns={"gain": (column, column + 1)})
        elif name not in self.gains:
            raise InputError(f"two unlike sites are named {name!r}.")

    def joint_site(self, name: str, cuts: str, *objects: Any) -> None:
        """Add a site whose lesions hit several of the objects given to `add`, such as the cell types of one region."""
        members = [self.member(thing) for thing in objects]
        if name in self.sites or name in self.members:
            raise InputError(f"net.joint_site: {name!r} already names a site or an object.")
        if not all(member.is_site for member in members) or len({member.per for member in members}) != 1:
            raise InputError(
                f"net.joint_site {name}: it needs objects that were given to `net.add`, with the same `per`."
            )
        self.sites[name] = Site(kind="population", cuts=cuts, dims=members[0].per)
        self.joined[name] = [member.name for member in members]

    def erasable(self, name: str, variable: str) -> None:
        """Let lesions of the site `name` erase what `variable` has stored."""
        if name not in self.sites:
            raise unknown("net.erasable", "site", name, self.sites)
        owner, x = self._owner(variable), variable.rpartition(".")[2]
        self.sites[name].variables.append(f"{owner.name}.{x}")
        erasing = owner.thing.run_regularly(f"{x} *= {self.spared(name)}", clock=self.ports.clock)
        self.then(erasing, only_on=CHANGED, switch=name)

    def spared(self, site: str) -> str:
        """Code for the share of a site's weights that the erasures of this step leave."""
        # A row holds all erasures so far: the number of full ones, and the product of what the partial ones kept.
        columns = self.sites[site].columns
        if "wipes" not in columns:
            columns |= {"wipes": self.columns(0), "kept": self.columns(1)}
        wipes, kept = columns["wipes"][0], columns["kept"][0]
        now, before = "settings(setting + {})".format, "settings(setting_before + {})".format
        return f"int({now(wipes)} == {before(wipes)}) * ({now(kept)} / {before(kept)})"


def declaration(model: str, variable: str) -> re.Match[str] | None:
    """The line of a model that declares a variable. Its group `meaning` is the comment."""
    pattern = rf"^[ \t]*(d{variable}\s*/\s*dt\s*=|{variable}\s*[:=])[^#\n]*(#\s*(?P<meaning>.*))?$"
    return re.search(pattern, model, re.MULTILINE)


def draw(name: str, *, each_unit: bool = False, each_step: bool = True) -> str:
    """Code for a uniform random number in [0, 1). Unlike `rand()`, it is the same wherever its name is the same."""
    return f"uniform(trial_key, {'step' if each_step else 0}, {draw_number(name)}{' + _number' if each_unit else ''})"
