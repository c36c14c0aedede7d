"""The base classes of learning models, and of their parameters."""

from __future__ import annotations  # or `inspect.signature` fails on names that only mypy imports

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from expectancy.core.model import Model
from expectancy.core.ports import Senses

if TYPE_CHECKING:  # a circuit's class imports Brian2 only in `build`, which a cached run never calls
    from expectancy.core.blueprint import Blueprint


class Parameters(Model):
    """Base class of a circuit's parameters. Subclass it with a number for each: its default, range and meaning.

    Examples
    --------
    >>> from pydantic import Field
    >>> class Mine(ex.Parameters):
    ...     tau: float = Field(10, ge=1, le=100, description="time constant", json_schema_extra={"unit": "ms"})
    >>> Mine().tau, Mine.bounds("tau"), Mine.unit("tau")
    (10, (1, 100), 'ms')
    """

    @classmethod
    def unit(cls, name: str) -> str | None:
        """Give the unit of a parameter.

        Parameters
        ----------
        name : str
            The parameter.

        Returns
        -------
        str or None
            Such as "ms" or "mV", if it has one.

        Examples
        --------
        >>> from expectancy.circuits import AffATP
        >>> AffATP.parameters.unit("epsilon") is None
        True
        """
        extra = cls.model_fields[name].json_schema_extra
        return str(extra["unit"]) if isinstance(extra, dict) and "unit" in extra else None

    @classmethod
    def bounds(cls, name: str) -> tuple[float, float]:
        """Give the range of a parameter.

        Parameters
        ----------
        name : str
            The parameter.

        Returns
        -------
        tuple of float
            Its lowest and highest value, which can be infinite.

        Examples
        --------
        >>> from expectancy.circuits import AffATP
        >>> AffATP.parameters.bounds("epsilon")
        (0, 1)
        """
        rules = cls.model_fields[name].metadata
        low = max((getattr(rule, "ge", -math.inf) for rule in rules), default=-math.inf)
        return low, min((getattr(rule, "le", math.inf) for rule in rules), default=math.inf)


class Circuit(ABC):
    """Base class of learning models. Subclass it, give it a `name`, and define `build`.

    Attributes
    ----------
    name : str
        Its name in results.
    parameters : Parameters class
        What designs, sweeps and fits can set.
    senses : Senses
        What it can tell apart. A design that needs more is refused.
    step : float
        The seconds that one step of a trial lasts.
    ticks : int
        The ticks of the network's clock in one step.
    routes : tuple of str
        Names for the values of the port `route`.
    free : dict
        The bounds of the parameters that `fit` varies by default.
    regressors : dict
        Its variables for a fit's `value` and `prediction_error`.
    shown : tuple of str
        Further variables that a diagram shows.
    unbounded : tuple of str or None
        The predictions of reward that could run away. With None, every variable is watched, with a wide margin.
    references : tuple of str
        Its sources, for the methods paragraph.

    Examples
    --------
    >>> class Counter(ex.Circuit):
    ...     name, senses = "counter", ex.Senses(responses=False)
    ...
    ...     def build(self, net):
    ...         memory = net.group("memory", "earned : 1")
    ...         net.run(memory, "earned += learning * reward; cr = earned / (1 + earned)")
    >>> result = ex.run("blocking", circuit=Counter, subjects=1)
    """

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
    presets: ClassVar[dict[str, type[Circuit]]] = {}  # variants, named as in `circuit:preset`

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
    def build(self, net: Blueprint) -> None:
        """Make one subject's Brian2 objects. The class's own example defines this method.

        Parameters
        ----------
        net : Blueprint
            It has the driver's groups `stimuli`, `responses` and `ports`, and takes your objects with `net.add`.
        """

    def likelihood(self, net: Blueprint) -> None:
        """Add code that sets `cr` to the probability of the forced response. By default, a softmax of `activation`.

        Parameters
        ----------
        net : Blueprint
            The network, as `build` has left it.
        """
        from expectancy.circuits.parts import likelihoods

        likelihoods.softmax(net)
