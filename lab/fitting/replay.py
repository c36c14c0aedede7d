"""Runs subjects' own trials through a circuit, under many candidate sets of parameters at once.

Each block of each candidate gets a seat of its own in the engine, so every variable starts it at its first value.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from expectancy.circuits import Circuit
from expectancy.core.errors import InputError
from expectancy.core.ports import DISOBEYED, TRIAL_OVER, Shape
from expectancy.core.streams import subject_keys, subkey
from expectancy.engine.runner import COMPILED_TRIALS, NUMPY_TRIALS, Engine
from expectancy.engine.tile import Columns, Log, Logs, Tile
from expectancy.fitting.parameters import STRENGTH
from expectancy.fitting.units import NONE, UnitTrial
from expectancy.protocols.driver.tables import Batch, Tables
from expectancy.protocols.planning.cohort import Cohort
from expectancy.protocols.planning.plan import plan
from expectancy.protocols.planning.timeline import timeline
from expectancy.protocols.planning.trials import Delivery, TrialType
from expectancy.protocols.schema.design import Design
from expectancy.simulation.assembly import RECORDED, Assembly, Probe
from expectancy.simulation.descriptions import portable
from expectancy.simulation.divergence import RUNAWAY
from expectancy.simulation.finding import find_circuit
from expectancy.simulation.settings import Settings

Floats = NDArray[np.float64]
Numbers = NDArray[np.intp]
Values = Mapping[str, Floats]  # parameters and SITE.strength, each as (candidates, subjects)
LEAST_CHANCE = 1e-300  # keeps the logarithm finite
AT_A_TIME = 8_000_000  # log probabilities in memory, where only their sums are wanted


def ranges(starts: Numbers, lengths: Numbers) -> Numbers:
    """The ranges that begin at `starts`, one after another."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


@dataclass
class Replay:
    """`trials` has each trial's `type`, `person` and `block`, all from 0, and whether it is `scored`."""

    circuit: Circuit | str
    shape: Shape
    types: list[UnitTrial]
    trials: pd.DataFrame
    seed: int
    probes: Sequence[Probe] | None = None  # if None, the network gives the likelihood and nothing else

    def only(self, wanted: NDArray[np.bool_]) -> Replay:
        """A replay that scores only these trials, and leaves out what cannot bear on them. Workers can run it."""
        rows = self.trials.assign(scored=self.trials["scored"] & wanted, key=self._keys[self.trials["block"]])
        rows = rows[rows["scored"][::-1].groupby(rows["block"].to_numpy()[::-1]).cummax().to_numpy()[::-1]]
        order, used = pd.factorize(rows["type"])
        rows = rows.assign(type=order, **{name: pd.factorize(rows[name])[0] for name in ("person", "block")})
        circuit = portable(self.assembly.circuit)
        return replace(self, circuit=circuit, types=[self.types[k] for k in used], trials=rows.reset_index(drop=True))

    @cached_property
    def assembly(self) -> Assembly:
        """The network."""
        return Assembly(find_circuit(self.circuit), self.shape, self.probes or (), likelihood=self.probes is None)

    @cached_property
    def lengths(self) -> Numbers:
        """Of each subject, in trials."""
        return np.bincount(self.trials["person"])

    @cached_property
    def _blocks(self) -> Columns:
        """Each block's `length`, `first` trial and `person`."""
        length = np.bincount(self.trials["block"])
        first = np.cumsum(length) - length
        return {"length": length, "first": first, "person": self.trials["person"].to_numpy()[first]}

    @cached_property
    def _keys(self) -> NDArray[np.int64]:
        """Each block's random key. It depends only on the block's number within its subject."""
        if "key" in self.trials:
            return self.trials["key"].to_numpy()[self._blocks["first"]]
        people = self._blocks["person"]
        return subject_keys(self.seed, "replay", np.arange(len(people)) - np.searchsorted(people, people))

    @cached_property
    def _tables(self) -> tuple[Columns, Settings]:
        """The driver's tables, but for those by seat; and an intact subject's settings."""
        trial = {"stimuli": ["cue"], "rewards": {"act": "paid"}, "count": int(self._blocks["length"].max())}
        group = {"steps": self.shape.steps, "phases": {"all": [trial]}}
        design = Design(subjects=1, outcomes={"paid": {}}, groups={"replay": group}).resolved()
        cohort = _with_types(plan(design)[0], self.types, self.shape)
        settings = Settings(design, cohort, self.assembly, timeline(cohort, self.assembly.pace))
        batch = Batch(cohort, settings.timeline, slice(None))
        tables = Tables([batch], self.shape, 1, len(self.assembly.defaults)).arrays
        rests = [*self._blocks["first"], len(self.trials)]  # type 0 comes before and after each block
        return tables | {"scheduled": np.insert(self.trials["type"].to_numpy() + 1, rests, 0)}, settings

    def run(self, engine: Engine, people: Numbers, values: Values, take: Callable[[Seats, Logs], None]) -> None:
        """Run these subjects, who may repeat, under each candidate. `take` gets each tile's seats and logs."""
        first, stop = (np.searchsorted(self._blocks["person"], people, side) for side in ("left", "right"))
        blocks, owners = ranges(first, stop - first), np.repeat(np.arange(len(people)), stop - first)
        edges = np.append(0, np.cumsum(self._blocks["length"][blocks]))
        count, lanes = _candidates(values), self.assembly.lanes
        most = 2 * COMPILED_TRIALS if engine.compiler else NUMPY_TRIALS
        tiles = engine.jobs * math.ceil(count * edges[-1] / (engine.jobs * most))
        tiles = min(tiles, math.ceil(count * len(blocks) / lanes))
        cuts = np.unique(np.searchsorted(edges, np.linspace(0, edges[-1], tiles + 1)))
        _ = self._tables  # before the threads ask for them
        works = [
            Seats(self, blocks[a:b], owners[a:b], slice(edges[a], edges[b]), values, take) for a, b in pairwise(cuts)
        ]
        engine.run(self.assembly.spec, lanes, works)

    def log_p(self, engine: Engine, people: Numbers, values: Values) -> Floats:
        """The log probability of each response, as (candidates, these subjects' trials, one after another).

        It is 0 where a trial is not scored, and minus infinity in a block where the circuit diverged.
        """
        found, scored = np.empty((_candidates(values), self.lengths[people].sum())), self.trials["scored"].to_numpy()

        def take(seats: Seats, logs: Logs) -> None:
            chances = seats.by_trial(logs[TRIAL_OVER], "conditioned")
            chances[:, ~scored[seats.rows]] = 1
            lost = None
            if not (chances.min() >= 0 and chances.max() <= 1 + 1e-9) or (RUNAWAY in logs and len(logs[RUNAWAY].rows)):
                lost = ~np.isfinite(chances) | (seats.logged(logs[RUNAWAY]) if RUNAWAY in logs else False)
                _check_chances(chances[~lost], self.assembly.circuit.name)
            np.log(chances.clip(LEAST_CHANCE, 1, out=chances), out=found[:, seats.columns])
            if lost is not None:
                found[:, seats.columns][lost] = -np.inf

        self.run(engine, people, values, take)
        return found

    def totals(self, engine: Engine, people: Numbers, values: Values) -> Floats:
        """The log likelihood, as (candidates, subjects)."""
        lengths, count = self.lengths[people], _candidates(values)
        step, sums = max(1, AT_A_TIME // int(lengths.sum())), []
        for start in range(0, count, step):
            some = {name: given[start : start + step] for name, given in values.items()}
            sums.append(np.add.reduceat(self.log_p(engine, people, some), np.cumsum(lengths) - lengths, axis=1))
        return np.concatenate(sums)

    def simulate(self, engine: Engine, values: Values) -> tuple[Numbers, Floats]:
        """Every subject's responses and rewards, as (candidates, trials). Each candidate has draws of its own."""
        responses, rewards = (np.empty((_candidates(values), len(self.trials)), kind) for kind in (np.int8, float))
        magnitudes = self._tables[0]["reward_at"].reshape(-1, len(self.assembly.pace.numbers)).sum(axis=1)

        def take(seats: Seats, logs: Logs) -> None:
            responses[:, seats.columns] = seats.by_trial(logs[TRIAL_OVER], "response")
            rewards[:, seats.columns] = magnitudes[seats.by_trial(logs[TRIAL_OVER], "delivery")]

        self.run(engine, np.arange(len(self.lengths)), values, take)
        return responses, rewards

    def record(self, engine: Engine, values: Values) -> dict[Probe, Floats]:
        """What each probe reads in every subject under one candidate, as (trials, elements)."""
        events, parts = self.assembly.samples, self.assembly.spec.parts
        readings = {probe: np.empty((len(self.trials), parts[part].size)) for probe, (part, _) in events.items()}

        def take(seats: Seats, logs: Logs) -> None:
            for probe, found in readings.items():
                found[seats.columns] = seats.sampled(logs[events[probe]], found.shape[1])

        self.run(engine, np.arange(len(self.lengths)), values, take)
        return readings


@dataclass
class Seats:
    """One tile: some blocks, under every candidate. Blocks of like length sit together, so that lanes end together."""

    replay: Replay
    blocks: Numbers
    owners: Numbers  # each block's column in `values`
    columns: slice  # where its trials stand among all that were asked for
    values: Values
    use: Callable[[Seats, Logs], None]

    def __post_init__(self) -> None:
        self.count, self.lengths = _candidates(self.values), self.replay._blocks["length"][self.blocks]
        self.order = np.argsort(self.lengths, kind="stable")
        self.first_seat = np.argsort(self.order) * self.count  # of each block
        self.rows = ranges(self.replay._blocks["first"][self.blocks], self.lengths)  # its trials, in the replay
        self.trials = self.count * len(self.rows)

    def tile(self) -> Tile:
        """The input."""
        replay, (tables, intact) = self.replay, self.replay._tables
        assembly, blocks, candidates = replay.assembly, self.blocks[self.order, None], np.arange(self.count)
        rows, switches = _settings(assembly, intact, self.values, slice(self.owners[0], self.owners[-1] + 1))
        row = 1 + (self.owners[self.order, None] - self.owners[0]) * self.count + candidates
        by_seat = {
            "subject_key": subkey(replay._keys[blocks], candidates * (replay.probes is not None)),
            "subject_setting": row * len(assembly.defaults),
            "schedule_start": replay._blocks["first"][blocks] + blocks + 1,
            "course_start": tables["course_start"][0],
        }
        spare = -row.size % assembly.lanes  # these rest from the start
        by_seat = {
            name: np.append(np.broadcast_to(value, row.shape), np.zeros(spare, int)) for name, value in by_seat.items()
        }
        settings = np.append(assembly.defaults, rows)
        return Tile(tables | by_seat | {"settings": settings}, np.tile(switches, (row.size + spare, 1)))

    def take(self, logs: Logs) -> None:
        """Pass on the output."""
        self.use(self, logs)

    def by_trial(self, log: Log, name: str) -> NDArray[Any]:
        """A variable in the driver's log, as (candidates, trials)."""
        starts = (np.cumsum(log.counts) - log.counts)[self.first_seat] + 1  # each seat first logs an empty trial
        places = np.multiply.outer(np.arange(self.count), np.repeat(self.lengths + 1, self.lengths))
        places += ranges(starts, self.lengths)
        return log.rows[name].take(places)

    def logged(self, log: Log) -> NDArray[np.bool_]:
        """Which trials lie in a block that has rows in this log, as (candidates, trials)."""
        return np.repeat(log.counts[self.first_seat + np.arange(self.count)[:, None]] > 0, self.lengths, axis=1)

    def sampled(self, log: Log, elements: int) -> Floats:
        """A probe's readings in the first candidate, as (trials, elements)."""
        first_trial = np.full(len(log.counts), -1)
        first_trial[self.first_seat] = np.cumsum(self.lengths) - self.lengths
        starts, readings = first_trial[log.seats()], np.full((len(self.rows), elements), np.nan)
        rows = log.rows[starts >= 0]
        readings[starts[starts >= 0] + rows["at_position"], rows["unit"] if elements > 1 else 0] = rows["reading"]
        return readings


def _candidates(values: Values) -> int:
    return max((len(given) for given in values.values()), default=1)


def _settings(assembly: Assembly, intact: Settings, values: Values, people: slice) -> tuple[Floats, list[bool]]:
    """The rows of the settings table, as (subjects, candidates, columns), and the switches that they need."""
    network, rows = assembly.network, np.tile(intact.shared[0, 0], (people.stop - people.start, _candidates(values), 1))
    switches = {*intact.switches, RECORDED}
    for name, given in values.items():
        if name.endswith(STRENGTH):
            site = name.removesuffix(STRENGTH)
            switches.update(holders := network.sites[site].holders(site, "gain"))
            for holder in holders.values():
                rows[..., slice(*holder.columns["gain"])] *= 1 - given[:, people].T[..., None]
        else:
            rows[..., network.parameters[name]] = given[:, people].T
    for _, until in assembly.windows.values():
        rows[:, 0, until] = np.inf  # probes read only the first candidate
    parameters = assembly.circuit.parameters.model_fields.keys() & assembly.spec.switches
    switches |= {name for name in parameters if rows[..., network.parameters[name]].any()}
    return rows, [name in switches for name in assembly.spec.switches]


def _with_types(cohort: Cohort, types: list[UnitTrial], shape: Shape) -> Cohort:
    """A cohort with these types of trial, timed as its own. Its stimuli, responses and kinds are named by number."""
    (model,) = cohort.types
    ((_, ((_, paid),)),), ((_, shown),) = model.payoffs, model.intensities

    def name(unit: int) -> str | None:
        return None if unit == NONE else str(unit)

    def delivery(kind: int, magnitude: float) -> Delivery:
        return Delivery(paid.outcome, str(kind), magnitude, paid.trace) if magnitude else Delivery()

    def in_full(trial: UnitTrial) -> TrialType:
        payoffs = tuple(
            (name(response), tuple((chance, delivery(*outcome)) for chance, *outcome in outcomes))  # type: ignore[arg-type]
            for response, outcomes in trial.payoffs
        )
        return replace(
            model,
            context=name(trial.context),
            intensities=tuple((str(unit), shown) for unit in trial.stimuli),
            offered=tuple(map(str, trial.offered)),
            payoffs=payoffs,
            forced=name(trial.forced),
            probe=trial.probe,
            retention=trial.retention if trial.offered else 0.0,
            no_go=name(trial.no_go),
        )

    stimuli, responses = (list(map(str, range(size))) for size in (shape.stimuli, shape.responses))
    return replace(cohort, stimuli=stimuli, responses=responses, types=list(map(in_full, types)))


def _check_chances(chances: Floats, circuit: str) -> None:
    if (chances == DISOBEYED).any():
        raise InputError(f"circuit {circuit}: it must set `choice` to `forced` where that is 0 or more, to be fitted.")
    if len(odd := chances[(chances < -1e-9) | (chances > 1 + 1e-9)]):
        raise InputError(f"circuit {circuit}: its likelihood set `cr` to {odd[0]:g}, which is no probability.")
