"""Replays one subject's own trials through a circuit, with a candidate set of parameters in each seat of a tile."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from expectancy.circuits import Circuit
from expectancy.core.ports import TRIAL_OVER, Shape
from expectancy.engine.runner import Engine
from expectancy.engine.tile import Columns, Logs, Tile
from expectancy.protocols.driver.tables import Batch, Tables
from expectancy.protocols.planning.plan import shape_of
from expectancy.protocols.schema.design import Design, Lesion, Phase, Trial
from expectancy.simulation.assembly import Assembly
from expectancy.simulation.experiment import by_position
from expectancy.simulation.settings import Settings
from expectancy.simulation.study import Study

CANDIDATES = 128  # sets of parameters that are tried at once
Payoff = tuple[str, str, float, float]  # response ("" for none), kind of outcome, magnitude, probability of omission


@dataclass(frozen=True)
class ObservedTrial:
    """A trial as a subject met it. With `forced`, it is made to repeat its response."""

    stimuli: tuple[str, ...]
    context: str | None
    payoffs: tuple[Payoff, ...]
    forced: str | None
    probe: bool
    retention: float


class Replay:
    """A course of `trials`, which starts afresh wherever `blocks` changes."""

    def __init__(
        self,
        trials: list[ObservedTrial],
        blocks: NDArray[Any],
        responses: list[str],
        circuit: Circuit,
        fixed: dict[str, float],
    ) -> None:
        self.circuit, distinct = circuit, {trial: k for k, trial in enumerate(dict.fromkeys(trials))}
        paid = {
            payoff[1:]: f"o{k}" for k, payoff in enumerate(payoff for trial in distinct for payoff in trial.payoffs)
        }
        outcomes = {
            name: {"kind": kind, "magnitude": size, "omission": lost} for (kind, size, lost), name in paid.items()
        }
        written = [_written(trial, paid, responses, name=str(k)) for k, trial in enumerate(distinct)]
        group = {"phases": {"all": written}, "steps": 10 if circuit.senses.delay else 3}  # without time, 3 will do
        design = Design(subjects=CANDIDATES, circuit=fixed, outcomes=outcomes, groups={"replay": group})
        self.study = Study(design, circuit)
        (cohort,) = self.study.cohorts

        # The design has each distinct trial once. Its one phase now becomes a phase per block, in the subject's order.
        edges = [0, *(np.flatnonzero(blocks[1:] != blocks[:-1]) + 1).tolist(), len(trials)]
        stages = []
        for start, stop in pairwise(edges):
            phase = Phase.model_construct(trials=written[:1] * (stop - start), order="fixed")
            types = [distinct[trial] for trial in trials[start:stop]]
            stages.append(replace(cohort.stages[0], name=str(start), phase=phase, start=start, types=types))
        self.cohort, self.shape = replace(cohort, stages=stages), shape_of([cohort], circuit.senses)

    def prepare(self, at_least: Shape, same_draws: bool) -> "Replay":
        """Make the network and the driver's tables. With `same_draws`, candidates differ only in their parameters.

        In place of `cr`, the network gives the probability that the circuit would have made the forced response.
        """
        self.assembly = assembly = Assembly(self.circuit, self.shape.covering(at_least), likelihood=True)
        memories = [name for name, site in assembly.network.sites.items() if "erase" in site.effects]
        resets = [
            Lesion(site, effect="erase", from_=stage.name) for stage in self.cohort.stages[1:] for site in memories
        ]
        keys = np.full_like(self.cohort.keys, self.cohort.keys[0]) if same_draws else self.cohort.keys
        self.cohort = replace(self.cohort, keys=keys, group=self.cohort.group.model_copy(update={"lesions": resets}))
        self.settings = Settings(self.study.design, self.cohort, assembly)
        batch = Batch(self.cohort, self.settings.timeline, slice(None))
        self.tables = Tables([batch], assembly.shape, len(keys), len(assembly.defaults)).arrays
        return self

    def run(self, engine: Engine, candidates: pd.DataFrame) -> Columns:
        """The driver's log, as (trials, candidates), and which have `diverged`. There can be up to a tile of them."""
        net, rows = self.assembly.network, self.settings.rows(slice(None))
        for name, values in candidates.items():
            rows[: len(values), ..., net.parameters[name]] = values.to_numpy()[:, None, None]
        self._tile = Tile(
            self.tables | {"settings": np.append(self.assembly.defaults, rows)},
            np.tile(self.settings.switched_on, (len(rows), 1)),
        )
        engine.run(self.assembly.spec, self.assembly.lanes, [self])
        log = by_position(self._logs[TRIAL_OVER], self.cohort.length)
        log["diverged"] = np.isin(np.arange(len(rows)), list(self.assembly.runaways.find(self._logs, log, self.cohort)))
        return {name: values[: len(candidates)].T for name, values in log.items()}

    trials = 1  # with the next two, what the engine asks of a tile's work

    def tile(self) -> Tile:
        """The input."""
        return self._tile

    def take(self, logs: Logs) -> None:
        """Keep the output."""
        self._logs = logs


def _written(
    trial: ObservedTrial, outcomes: dict[tuple[str, float, float], str], responses: list[str], name: str
) -> Trial:
    earned = {response: outcomes[kind, size, lost] if size else "none" for response, kind, size, lost in trial.payoffs}
    paying: dict[str, Any] = (
        {"outcome": earned[""]} if "" in earned else {"rewards": earned, "responses": responses, "forced": trial.forced}
    )
    conditions: dict[str, Any] = {"context": trial.context, "probe": trial.probe}
    conditions["retention"] = 0 if "" in earned else trial.retention  # it applies only to choices
    return Trial(stimuli=list(trial.stimuli), name=name, **paying, **conditions)
