"""Watches a circuit for values that run away: those that are not finite, or far beyond anything that it was paid."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from expectancy.circuits import Circuit
from expectancy.core.blueprint import Event, Variable
from expectancy.core.errors import unknown
from expectancy.core.sites import Anatomy
from expectancy.core.spec import Synapses
from expectancy.engine.tile import Columns, Log
from expectancy.protocols.cohort import Cohort

LIMIT = "divergence_limit"  # the parameter that holds a subject's limit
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
    """The part of a network that reports each element's first value past its limit."""

    def __init__(self, net: Anatomy, circuit: Circuit, variables: Mapping[str, Variable]) -> None:
        """`variables` are the circuit's own. Those that it names are tested in every step, others as a trial ends."""
        self.named = circuit.unbounded is not None
        for name in circuit.unbounded or ():
            if name not in variables:
                raise unknown("circuit: unbounded", "variable", name, variables)
        by_part = defaultdict(list)
        for name in circuit.unbounded if circuit.unbounded is not None else _plain_numbers(net, variables):
            by_part[variables[name].owner].append(name)
        self.events: dict[Event, list[str]] = {}
        self.column = net.parameter(LIMIT, FINITE) if by_part else None
        with net.at_tick(net.ticks - 1):
            due = net.event("driver", "finishing", "ending == 1") if by_part and not self.named else None
            for part, names in by_part.items():
                self.events[self._add(net, part, names, due)] = names

    def _add(self, net: Anatomy, part: str, names: list[str], due: Event | None) -> Event:
        readings = [f"reading_{k}" for k in range(len(names))]
        model = "\n".join(f"{name} : 1" for name in [*readings, "tripped_limit", "tripped"]) + "\nat_position : integer"
        group = net.group(f"watch_{part}", model, per=net.dims[part], private=True)
        sources = [net.link(group, f"source_{k}", part, name) for k, name in enumerate(names)]
        net.link(group, "position", "driver", "position", [0] * net.size(net.dims[part]))
        limit = LIMIT if self.named or isinstance(net.parts[part], Synapses) else FINITE
        within = " * ".join(f"int(abs({source}) <= {limit})" for source in sources)  # a NaN is within no limit
        condition = f"tripped == 0 and {within} == 0" + (" and ending == 1" if due else "")
        event = net.event(group, "runaway", condition, only_on=due)
        copies = [f"{reading} = {source}" for reading, source in zip(readings, sources, strict=True)]
        net.on_event(event, "\n".join([*copies, f"tripped = 1; tripped_limit = {limit}; at_position = position"]))
        net.monitor(event, [*readings, "tripped_limit", "at_position"])
        return event

    def limit(self, cohort: Cohort) -> float:
        """The limit for a cohort's watched variables."""
        return PREDICTION_MARGIN * expectable(cohort) if self.named else WEIGHT_MARGIN * max(1, expectable(cohort))

    def find(self, logs: Mapping[Event, Log], trials: Columns, cohort: Cohort) -> dict[int, Divergence]:
        """Those of some subjects that diverged, by their place. `trials` is their log, as (subjects, positions)."""
        found = sorted([*self._in_variables(logs), *_in_outputs(trials, cohort)], reverse=True)
        return {divergence.member: divergence for divergence in found}

    def _in_variables(self, logs: Mapping[Event, Log]) -> Iterator[Divergence]:
        for event, names in self.events.items():
            for member, row in zip(logs[event].seats().tolist(), logs[event].rows, strict=True):
                for k, name in enumerate(names):
                    if not abs(value := float(row[f"reading_{k}"])) <= row["tripped_limit"]:
                        yield Divergence(member, int(row["at_position"]), False, name, value)


def _in_outputs(trials: Columns, cohort: Cohort) -> Iterator[Divergence]:
    limit = min(OUTPUT_MARGIN * max(1, expectable(cohort)), float(np.finfo(np.float32).max))
    for name, logged in OUTPUTS.items():
        values = trials[logged]
        if -limit <= values.min() and values.max() <= limit:
            continue
        past = ~(abs(values) <= limit) & (trials["delivery"] >= 0)  # a trial that a criterion skipped holds NaN
        for member in np.flatnonzero(past.any(axis=1)).tolist():
            position = int(past[member].argmax())
            yield Divergence(member, position, True, name, float(values[member, position]))


def _plain_numbers(net: Anatomy, variables: Mapping[str, Variable]) -> list[str]:
    """The variables that are neither whole numbers, nor constant, nor in physical units."""
    return [
        name
        for name, variable in variables.items()
        if re.search(rf"^\s*{name}\s*:\s*1\s*(#|$)", net.parts[variable.owner].model, re.MULTILINE)
    ]


def expectable(cohort: Cohort) -> float:
    """The most that a sound learner could expect: the largest outcome, from each stimulus of the strongest compound."""
    worths = [abs(delivery.magnitude) * sum(delivery.trace) for delivery in cohort.deliveries]
    worths += [abs(valence) for stage in cohort.stages for valence in stage.drives.values()]
    worths += [link.weight for link in cohort.innate.links if link.goal]
    pulses = sum(own.strength for own in cohort.group.lesions if own.effect in ("excite", "inhibit", "noise"))
    largest = max(worths) + pulses * max(kind.steps for kind in cohort.types)
    peaks = [[max(trace) for _, trace in kind.intensities if any(trace)] for kind in cohort.types]
    weakest = min((peak for compound in peaks for peak in compound), default=1)
    return largest * max(1, *(sum(compound) / weakest for compound in peaks))
