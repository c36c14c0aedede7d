"""A likelihood as searches and samplers see it: a function of each free parameter's share of its bounds, 0 to 1."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from expectancy.engine.runner import Engine
from expectancy.fitting.replay import Floats, Numbers, Replay, Values


@dataclass(frozen=True)
class Objective:
    """Shares come as (candidates, subjects, names). All else is in the unit of reward that the circuit senses."""

    replay: Replay
    names: list[str]
    low: Floats  # (subjects, names)
    high: Floats
    usual: Floats  # the share at which each has its default, or else a half
    fixed: dict[str, Floats]  # by subject
    engine: Engine

    @property
    def people(self) -> Numbers:
        """All subjects' numbers."""
        return np.arange(len(self.low))

    def only(self, trials: NDArray[np.bool_]) -> Objective:
        """The likelihood of some trials alone. Subjects without a scored one among them drop out."""
        rows = self.replay.trials
        people = np.unique(rows["person"][trials & rows["scored"]])
        fixed = {name: values[people] for name, values in self.fixed.items()}
        bounds = {name: getattr(self, name)[people] for name in ("low", "high", "usual")}
        return replace(self, replay=self.replay.only(trials), fixed=fixed, **bounds)

    def values(self, people: Numbers, shares: Floats) -> Values:
        """What the circuit is given."""
        free = self.low[people] + shares * (self.high - self.low)[people]
        values = {name: np.broadcast_to(given[people], free.shape[:2]) for name, given in self.fixed.items()}
        return values | {name: free[..., k] for k, name in enumerate(self.names)}

    def log_p(self, people: Numbers, shares: Floats) -> Floats:
        """As (candidates, trials)."""
        return self.replay.log_p(self.engine, people, self.values(people, shares))

    def totals(self, people: Numbers, shares: Floats) -> Floats:
        """The log likelihood, as (candidates, subjects)."""
        return self.replay.totals(self.engine, people, self.values(people, shares))
