"""The base classes of learning models, and of their parameters."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from expectancy.core.model import Model
from expectancy.core.ports import Senses

if TYPE_CHECKING:  # a circuit's class imports Brian2 only in `build`, which a cached run never calls
    from expectancy.core.blueprint import Blueprint


class Parameters(Model):
    """A circuit's parameters: a number each, with its default, range and meaning."""

    @classmethod
    def unit(cls, name: str) -> str | None:
        """The unit in which a parameter is given, such as ms or mV, if it has one."""
        extra = cls.model_fields[name].json_schema_extra
        return str(extra["unit"]) if isinstance(extra, dict) and "unit" in extra else None

    @classmethod
    def bounds(cls, name: str) -> tuple[float, float]:
        """The lowest and highest value of a parameter."""
        rules = cls.model_fields[name].metadata
        low = max((getattr(rule, "ge", -math.inf) for rule in rules), default=-math.inf)
        return low, min((getattr(rule, "le", math.inf) for rule in rules), default=math.inf)


class Circuit(ABC):
    """Base class of learning models. Subclass it, give it a `name`, and define `build`."""

    name: ClassVar[str]
    parameters: ClassVar[type[Parameters]] = Parameters
    senses: ClassVar[Senses] = Senses()
    routes: ClassVar[tuple[str, ...]] = ("choice",)  # names for the values of the `route` port
    step: ClassVar[float] = 0.001  # seconds that one step of a trial lasts
    ticks: ClassVar[int] = 1  # of the network's clock in one step
    subjects: ClassVar[int] = 200  # per group, in `replicate`
    free: ClassVar[dict[str, tuple[float, float]]] = {}  # what `fit` varies, with bounds; it needs `likelihood`
    freeable: ClassVar[dict[str, tuple[float, float]]] = {}  # bounds for others, where their range would not do
    per_reward: ClassVar[tuple[str, ...]] = ("inverse_temperature",)  # parameters whose unit is one over the reward's
    regressors: ClassVar[dict[str, str]] = {}  # its variables for a fit's `value` and `prediction_error`
    chooses_by_kind: ClassVar[bool] = True  # if not, a fit leaves out the kinds of outcome that it senses
    shown: ClassVar[tuple[str, ...]] = ()  # what a diagram shows beside its sites' variables; else each part's first
    # The predictions of reward that could run away. For None, every variable is watched, with a wide margin.
    unbounded: ClassVar[tuple[str, ...] | None] = None
    references: ClassVar[tuple[str, ...]] = ()  # for the methods paragraph of a report
    tuned_on: ClassVar[tuple[str, ...]] = ()  # the bundled designs that shaped its rules or defaults
    extended_for: ClassVar[tuple[str, ...]] = ()  # "retention" or "punishment", if we added that to a published model
    presets: ClassVar[dict[str, type["Circuit"]]] = {}  # variants, named as in `circuit:preset`

    @property
    def user_class(self) -> str | None:
        """The name of its class, unless it is one of ours as it ships."""
        kind = type(self)
        return None if kind.__module__.startswith("expectancy.circuits.") else kind.__name__

    @property
    def unbiased(self) -> bool:
        """Whether it is known to treat all its stimulus units alike, and all its response units."""
        return not self.user_class

    @abstractmethod
    def build(self, net: "Blueprint") -> None:
        """Make one subject's Brian2 objects, and give them to `net`."""

    def likelihood(self, net: "Blueprint") -> None:
        """Add code that sets `cr` to the probability of the forced response. By default, a softmax of `activation`."""
        from expectancy.circuits.parts import likelihoods

        likelihoods.softmax(net)
