"""What every circuit provides."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

from expectancy.circuits import likelihoods
from expectancy.core.model import Model
from expectancy.core.ports import Senses
from expectancy.core.sites import Anatomy


class Parameters(Model):
    """A circuit's parameters: a number each, with its default, range and meaning."""

    @classmethod
    def unit(cls, name: str) -> str | None:
        """The unit in which a parameter is given: ms, Hz or none."""
        extra = cls.model_fields[name].json_schema_extra
        return str(extra["unit"]) if isinstance(extra, dict) else None

    @classmethod
    def bounds(cls, name: str) -> tuple[float, float]:
        """The lowest and highest value of a parameter."""
        rules = cls.model_fields[name].metadata
        low = max((getattr(rule, "ge", -math.inf) for rule in rules), default=-math.inf)
        return low, min((getattr(rule, "le", math.inf) for rule in rules), default=math.inf)


class Circuit(ABC):
    """What is inside a subject. It reads and writes the ports of `expectancy.core.ports`, and nothing else."""

    name: ClassVar[str]
    parameters: ClassVar[type[Parameters]]
    senses: ClassVar[Senses] = Senses()
    routes: ClassVar[tuple[str, ...]] = ("choice",)  # names for the values of the `route` port
    step: ClassVar[float] = 0.001  # seconds that one step of a trial lasts
    ticks: ClassVar[int] = 1  # of the network's clock in one step
    subjects: ClassVar[int] = 200  # per group, in `replicate`
    free: ClassVar[dict[str, tuple[float, float]]] = {}  # what `fit` varies, with bounds; it needs `likelihood`
    shown: ClassVar[tuple[str, ...]] = ()  # what a diagram shows beside its sites' variables; else each part's first
    # The predictions of reward that could run away. For None, every variable is watched, with a wide margin.
    unbounded: ClassVar[tuple[str, ...] | None] = None
    references: ClassVar[tuple[str, ...]] = ()  # for the methods paragraph of a report
    presets: ClassVar[dict[str, type["Circuit"]]] = {}  # variants, named as in `circuit:preset`

    @abstractmethod
    def build(self, net: Anatomy) -> None:
        """Add the circuit's populations, synapses and lesion sites to `net`, in the order in which they act."""

    def likelihood(self, net: Anatomy) -> None:
        """Add code that sets `cr` to the probability of the forced response. By default, a softmax of `activation`."""
        likelihoods.softmax(net)
