"""Watches a circuit for values that run away: those that are not finite, or far beyond anything that it was paid."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from expectancy.circuits import Circuit
from expectancy.core.description import CHANGED, Description
from expectancy.core.errors import unknown
from expectancy.core.ports import GROUPS
from expectancy.core.spec import RESULT, Event, Ref, Spec, Task
from expectancy.engine.tile import Columns, Log
from expectancy.protocols.planning.cohort import Cohort

WATCH, DUE, RUNAWAY = "_watch", ("_watch", "due"), ("_watch", "runaway")
FINITE = 1e308
# How many times the most that a subject could rightly expect is too much:
PREDICTION_MARGIN = 20  # for what a circuit names as `unbounded`
OUTPUT_MARGIN = 1e3  # for `cr` and `value`, whose unit we do not know
WEIGHT_MARGIN = 1e6  # for the synapses of a circuit that names nothing, which may count trials
OUTPUTS = {"cr": "conditioned", "value": "valued"}  # and their names in the driver's log


@dataclass(frozen=True, order=True)
class Divergence:
    """The first value of a subject that ran away."""

    member: int  # the subject's place among those searched
    position: int  # of the trial in its course
    is_output: bool  # the circuit's own variables say more, so they sort first
    variable: str
    value: float

    def explain(self, circuit: Circuit, cohort: Cohort, subject: int) -> str:
        """The message for the user."""
        stage = next(stage for stage in cohort.stages if self.position < stage.stop)
        return (
            f"{circuit.name} diverged: {self.variable} reached {self.value:.3g} in group {cohort.name!r}, subject "
            f"{subject}, phase {stage.name!r}, trial {self.position - stage.start + 1}. Learning runs away if its rate "
            "is too high for the stimuli's intensity or number, or while a lesion hides a prediction from its error."
        )


class Watch:
    """The part of a network that keeps each variable's extremes, and reports the first that pass their limit."""

    def __init__(self, spec: Spec, network: Description, circuit: Circuit, column: int) -> None:
        """The variables that a circuit names are watched in every step; if it names none, all are as a trial ends."""
        self.named, self.column = circuit.unbounded is not None, column  # of the settings table, for the limit
        self.watched = _named(network, circuit) if self.named else _changing(network)
        self.tasks = self._add(spec) if self.watched else []

    def _add(self, spec: Spec) -> list[Task]:
        extremes = [f"{side}_{k}" for k in range(len(self.watched)) for side in ("high", "low")]
        spec.add_part(
            WATCH, 1, dict.fromkeys([*extremes, "limit"], 0.0) | dict.fromkeys(["tripped", "at"], np.int32(0))
        )
        clock = {name: Ref("ports", name) for name in ("setting", "ending")}
        clock |= {name: Ref("driver", name) for name in ("position", "active")}
        last = {"period": spec.ticks, "offset": spec.ticks - 1}
        due = [] if self.named else [DUE]
        loading = f"limit = settings(setting + {self.column})"
        tasks = [spec.make_task("on_event", WATCH, loading, clock, event=CHANGED, only_on=[CHANGED], **last)]
        tasks += [spec.make_task("threshold", WATCH, f"{RESULT} = ending == 1", clock, event=DUE, **last) for _ in due]
        within = []
        for k, ref in enumerate(self.watched.values()):
            everywhere = [0] * spec.parts[ref.part].size
            names = {side: spec.ref(WATCH, f"{side}_{k}", everywhere) for side in ("high", "low")}
            names |= {"x": ref, "ending": spec.ref("ports", "ending", everywhere)}
            x = "x" if self.named else "where(ending == 1, x, 0.0)"
            code = f"high = maximum(high, {x})\nlow = maximum(low, -{x})"
            tasks.append(spec.make_task("run", ref.part, code, names, only_on=due, **last))
            limit = "limit" if self.named or spec.parts[ref.part].ends else FINITE
            within.append(f"high_{k} <= {limit} and low_{k} <= {limit}")  # a NaN is within no limit
        test = f"{RESULT} = tripped == 0 and active == 1 and not ({' and '.join(within)})"
        found: dict[str, Any] = {"event": RUNAWAY, "only_on": [*due, RUNAWAY]} | last
        monitor = spec.make_task("monitor", WATCH, "", **found)
        monitor.names = {name: Ref(WATCH, name) for name in [*extremes, "limit", "at"]}
        self._limited = [self.named or bool(spec.parts[ref.part].ends) for ref in self.watched.values()]
        return [
            *tasks,
            spec.make_task("threshold", WATCH, test, clock, event=RUNAWAY, only_on=due, **last),
            spec.make_task("on_event", WATCH, "tripped = 1\nat = position", clock, **found),
            monitor,
        ]

    def limit(self, cohort: Cohort) -> float:
        """The limit for a cohort's watched variables."""
        return PREDICTION_MARGIN * expectable(cohort) if self.named else WEIGHT_MARGIN * max(1, expectable(cohort))

    def find(self, logs: Mapping[Event, Log], trials: Columns, cohort: Cohort) -> dict[int, Divergence]:
        """Those of some subjects that diverged, by their place. `trials` is their log, as (subjects, positions)."""
        found = sorted([*self._in_variables(logs), *_in_outputs(trials, cohort)], reverse=True)
        return {divergence.member: divergence for divergence in found}

    def _in_variables(self, logs: Mapping[Event, Log]) -> Iterator[Divergence]:
        if not self.watched:
            return
        for member, row in zip(logs[RUNAWAY].seats().tolist(), logs[RUNAWAY].rows, strict=True):
            for k, (name, limited) in enumerate(zip(self.watched, self._limited, strict=True)):
                for value in (float(row[f"high_{k}"]), -float(row[f"low_{k}"])):
                    if not abs(value) <= (row["limit"] if limited else FINITE):
                        yield Divergence(member, int(row["at"]), False, name, value)


def _in_outputs(trials: Columns, cohort: Cohort) -> Iterator[Divergence]:
    for name, logged in OUTPUTS.items():
        values = trials[logged]
        if values.min() >= -OUTPUT_MARGIN and values.max() <= OUTPUT_MARGIN:
            continue
        limit = min(OUTPUT_MARGIN * max(1, expectable(cohort)), float(np.finfo(np.float32).max))
        past = ~(abs(values) <= limit) & (trials["delivery"] >= 0)  # a trial that a criterion skipped holds NaN
        for member in np.flatnonzero(past.any(axis=1)).tolist():
            position = int(past[member].argmax())
            yield Divergence(member, position, True, name, float(values[member, position]))


def _named(network: Description, circuit: Circuit) -> dict[str, Ref]:
    watched = {}
    for name in circuit.unbounded or ():
        variable = network.variable(name)
        if not variable or variable.name not in network.spec.parts[variable.part].arrays:
            raise unknown(f"circuit {circuit.name}: unbounded", "variable", name, network.variables)
        watched[name] = Ref(variable.part, variable.name)
    return {name: ref for name, ref in watched.items() if ref[:2] in network.spec.written}


def _changing(network: Description) -> dict[str, Ref]:
    """The circuit's variables that change and are no whole numbers."""
    written = network.spec.written
    refs = {name: Ref(variable.part, variable.name) for name, variable in network.variables.items()}
    return {
        name: ref
        for name, ref in refs.items()
        if ref.part not in GROUPS and ref[:2] in written and network.spec.dtype(ref).kind == "f"
    }


def expectable(cohort: Cohort) -> float:
    """The most that a sound learner could expect: the largest outcome, from each stimulus of the strongest compound."""
    worths = [abs(delivery.magnitude) * sum(delivery.trace) for delivery in cohort.deliveries]
    worths += [abs(valence) for stage in cohort.stages for valence in stage.drives.values()]
    worths += [link.weight for link in cohort.innate.links if link.goal]
    pulses = sum(lesion.strength for lesion in cohort.group.lesions if lesion.effect in ("excite", "inhibit", "noise"))
    largest = max(worths) + pulses * max(kind.steps for kind in cohort.types)
    peaks = [[max(trace) for _, trace in kind.intensities if any(trace)] for kind in cohort.types]
    weakest = min((peak for compound in peaks for peak in compound), default=1)
    return largest * max(1, *(sum(compound) / weakest for compound in peaks))
