"""The plain specification of one subject's Brian2 network.

Each field is an argument of a Brian2 object. The engine lays many subjects side by side.
The JSON of a specification is the cache key, and all that a child process needs.
"""

import re
from typing import Literal

from pydantic import BaseModel


class Link(BaseModel):
    """A linked variable: `name` here stands for `variable` of `owner`."""

    name: str
    owner: str
    variable: str
    # The owner's element for each of ours; or a variable that gives each of ours its own; or None, for one to one.
    index: list[int] | str | None = None


class Part(BaseModel):
    """What groups and synapses have in common."""

    name: str
    size: int  # elements per subject
    model: str
    dtype: dict[str, str] = {}
    initial: dict[str, list[float]] = {}  # a value per element; variables not named start at 0
    links: list[Link] = []

    def type_of(self, variable: str) -> str:
        """The NumPy type of one of its own variables."""
        integer = re.search(rf"^\s*{variable}\s*:\s*integer", self.model, re.MULTILINE)
        return self.dtype.get(variable, "int32" if integer else "float64")


class Group(Part):
    """A `NeuronGroup`."""

    events: dict[str, str] = {}


class Pathway(BaseModel):
    """Code that runs on a synapse when its source (`pre`) or its target (`post`) emits `event`."""

    side: Literal["pre", "post"]
    event: str
    code: str
    delay: list[int] | None = None  # for each synapse, in ticks


class Synapses(Part):
    """A `Synapses` object that connects unit `i[k]` of `source` to unit `j[k]` of `target`."""

    source: str
    target: str
    i: list[int]
    j: list[int]
    pathways: dict[str, Pathway] = {}


class Task(BaseModel):
    """One entry in the schedule of a step.

    `only_on` and `switch` say when the task has no effect, so that the engine may skip it. They never change a
    result: a network that runs every task at every step gives the same one.
    """

    kind: Literal["run_regularly", "threshold", "run_on_event", "pathway", "summed", "monitor"]
    owner: str
    name: str  # of the event, pathway or summed variable; or of the `run_regularly` object
    code: str = ""
    variables: list[str] = []  # what a monitor records
    only_on: list[tuple[str, str]] = []  # (group, event): idle in steps when no subject has one of these events
    switch: str | None = None  # idle in runs that do not turn this switch on
    tick: int | None = None  # where a step has several ticks: the one in which it runs, or None for all
    repeats: int = 0  # of a threshold: it and this many tasks after it run again and again, while it finds events


class Spec(BaseModel):
    """A network: its parts, and what they do in each step, in order."""

    dt: float  # of the clock, in seconds
    ticks: int  # of the clock in one step of a trial
    groups: list[Group]
    synapses: list[Synapses]
    tasks: list[Task]
    tables: dict[str, str]  # name -> dtype of the arrays that code reads as `name(index)`; sized at run time
    busy: tuple[str, str]  # (group, event): the run ends when no subject has this event
    seat: tuple[str, str]  # (group, variable): where the engine puts each subject's number within its tile

    @property
    def switches(self) -> list[str]:
        """Every switch that some task waits for."""
        return sorted({task.switch for task in self.tasks if task.switch})
