"""A network as the rest of the package knows it: plain data, which needs no Brian2 and can be cached."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from expectancy.core.spec import Data, Event, Ref, Spec, Values

Moment = Literal["choice", "outcome", "after outcome", "end"]
CHANGED: Event = ("parameters", "changed")  # a subject has moved to another row of the settings table

# What each effect of a lesion writes to: some columns of the settings table.
EFFECTS = {"silence": "gain", "excite": "shift", "inhibit": "shift", "noise": "noise", "erase": "kept"}
EFFECTS |= {"ablate": "alive", "sever": "wired"}
# The columns `light_timing` of a site whose stimulation can be timed: four in ms, and the share of cells.
LIGHT_TIMING = ("on", "off", "period", "width", "share")


class Site(Data):
    """A place that can be lesioned."""

    kind: str  # population, pathway, rule, plasticity or modulator
    cuts: str
    dims: tuple[str, ...] = ()  # along which it has units
    columns: dict[str, tuple[int, int]] = {}  # where each sort of its columns starts and stops
    variables: list[str] = []  # the activity that it changes, or the weights that it erases, as PART.VARIABLE
    part: str | None = None  # the Brian2 object that it is, if it is one
    joins: dict[str, Site] = {}  # other sites, which a lesion here hits all at once

    @property
    def effects(self) -> list[str]:
        """The effects that a lesion can have here."""
        return [effect for effect, column in EFFECTS.items() if self.holders("", column)]

    def holders(self, name: str, column: str) -> dict[str, Site]:
        """The sites that hold one sort of column for a lesion here: this one, by its `name`, or those it joins."""
        if column in self.columns:
            return {name: self}
        return self.joins if all(column in site.columns for site in self.joins.values()) else {}


class Variable(Data):
    """Something that can be recorded."""

    part: str
    name: str
    value: str  # code for it; for spikes, empty
    names: dict[str, Ref] = {}  # what the names in that code stand for
    spikes: Event | None = None  # the event that it counts
    meaning: str = ""
    moment: Moment = "choice"  # when in the trial a once-a-trial recording reads it
    names_axis: str | None = None  # if its values are the numbers of points on one


class Axes(Data):
    """How a part's elements are labelled."""

    dims: tuple[str, ...] = ()  # an axis can come twice, as in synapses from stimuli to stimuli
    points: list[Values] = []  # for each axis, where each element lies on it

    def along(self, dim: str) -> NDArray[Any] | None:
        """Where each element lies on an axis, if there is just one answer."""
        return self.points[self.dims.index(dim)] if self.dims.count(dim) == 1 else None

    @classmethod
    def grid(cls, dims: tuple[str, ...], sizes: list[int]) -> Axes:
        """Every combination of points, with the last axis changing fastest."""
        return cls(dims=dims, points=[axis.ravel() for axis in np.indices(sizes, np.int32)] if dims else [])


class Description(Data):
    """The driver and a circuit, for designs of one shape."""

    spec: Spec
    circuit_tasks: tuple[int, int]  # where the circuit's tasks start and stop
    axes: dict[str, list[int | str | tuple[int, ...]]]  # the labels along each
    layouts: dict[str, Axes]  # by part
    variables: dict[str, Variable]  # by their own name or, if several parts have it, as PART.VARIABLE
    sites: dict[str, Site]
    defaults: list[float]  # an intact subject's row of the settings table
    parameters: dict[str, int]  # name -> column
    blocks: dict[str, int]  # the first column of each thing that a design gives, such as `worth`
    unread: list[str]  # the circuit's parameters that none of its code reads
    outputs: list[str]  # the ports that it sets
    equations: list[tuple[str, str]]  # each part's heading and text, in their order within a tick
    drawn_in: dict[str, str]  # parts that a diagram shows as one with another

    def variable(self, name: str) -> Variable | None:
        """The variable of this name. PART.VARIABLE and PART_VARIABLE always find one, whether or not it is unique."""
        if name in self.variables:
            return self.variables[name]
        named = (v for v in self.variables.values() if name in (f"{v.part}.{v.name}", f"{v.part}_{v.name}"))
        return next(named, None)

    def name_of(self, part: str, variable: str) -> str | None:
        """The key of a part's variable in `variables`, if it can be recorded."""
        return next((key for key, v in self.variables.items() if (v.part, v.name) == (part, variable)), None)
