"""Adds the instruments to a described network: probes for recordings, and the watch for divergence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from expectancy.circuits import Circuit
from expectancy.core.description import CHANGED, Description
from expectancy.core.ports import Shape
from expectancy.core.spec import RESULT, Event, Ref, Task
from expectancy.protocols.planning.timeline import Pace
from expectancy.simulation.descriptions import description_of
from expectancy.simulation.divergence import Watch
from expectancy.simulation.pruning import for_likelihood

RECORDER, SAMPLING = "_recorder", ("_recorder", "sampling")
RECORDED = "recorded subjects"  # the switch of those who are watched by any probe
CLOCK = {"position": "driver", "response_step": "driver", "outcome_step": "driver", "length": "driver", "step": "ports"}
# The step in which a once-a-trial recording is read.
MOMENTS = {
    "choice": "response_step",
    "outcome": "outcome_step",
    "after outcome": "minimum(outcome_step + 1, length)",
    "end": "length",
}
LARGE_MAZE = 10_000  # values that change, as with 200 places; one subject's signs then fill the vector registers
MOST_VALUES = 4_000_000  # that change, in all lanes together; a larger network gets fewer lanes


@dataclass(frozen=True)
class Probe:
    """Reads `variable` in the step that the expression `at` gives, at the end of every `ticks` ticks."""

    variable: str
    at: str
    ticks: int
    whole_trial: bool = False  # for spikes: whether they are counted since the trial began


class Assembly:
    """A network that is ready to run, and where in it things are."""

    def __init__(
        self, circuit: Circuit, shape: Shape, probes: Sequence[Probe] = (), *, likelihood: bool = False
    ) -> None:
        self.circuit, self.shape = circuit, shape
        self.pace = Pace(shape.steps, 1000 * circuit.step, circuit.senses.rest)
        self.network: Description = description_of(circuit, shape, likelihood=likelihood)
        if likelihood:
            self.network = for_likelihood(self.network)
        self.spec, self.defaults = self.network.spec.extended(), list(self.network.defaults)
        self.windows: dict[Probe, list[int]] = {}  # the columns of the positions from and until which each probe is on
        self.samples: dict[Probe, Event] = {}  # the event under which its samples come back
        before, after = self._add_probes(probes) if probes else ([], [])
        self.defaults.append(math.inf)
        self.runaways = Watch(self.spec, self.network, circuit, column=len(self.defaults) - 1)
        start, stop = self.network.circuit_tasks
        self.spec.tasks[stop:stop] = [*after, *self.runaways.tasks]
        self.spec.tasks[start:start] = before

    @property
    def size(self) -> int:
        """How many values can change in one subject."""
        return sum(self.spec.parts[part].size for part, _ in self.spec.written if part != "criterion_window")

    @property
    def lanes(self) -> int:
        """Subjects that run side by side.

        In a maze some take many times as long as others, who must wait for them. A spiking network is often run for
        few subjects, and an empty lane costs as much as a full one.
        """
        if self.shape.layouts:
            return 1 if self.size > LARGE_MAZE else 4
        usual = 16 if self.spec.ticks > 1 and self.size > 1000 else 32
        return usual if usual * self.size <= MOST_VALUES else 8

    @property
    def effort(self) -> int:
        """Roughly what a trial costs, with a rate circuit's as 1."""
        return self.spec.ticks * (100 if self.shape.layouts else max(1, self.size // 1000))

    def _clock(self, size: int) -> dict[str, Ref]:
        return {name: self.spec.ref(part, name, [0] * size) for name, part in CLOCK.items()}

    def _add_probes(self, probes: Sequence[Probe]) -> tuple[list[Task], list[Task]]:
        """Returns the tasks that must run before the circuit's, and after."""
        spec = self.spec
        each_step: dict[str, Any] = {"period": spec.ticks, "switch": RECORDED}
        ends = {probe: [f"from_{k}", f"until_{k}"] for k, probe in enumerate(probes)}
        spec.add_part(RECORDER, 1, {name: 0.0 for pair in ends.values() for name in pair})
        loads, due, reading = [], [], []
        for number, (probe, (start, stop)) in enumerate(ends.items()):
            self.windows[probe] = [len(self.defaults), len(self.defaults) + 1]
            self.defaults += [0, 0]
            loads += [
                f"{end} = settings(setting + {k})" for end, k in zip((start, stop), self.windows[probe], strict=True)
            ]
            due.append(f"(position >= {start} and position < {stop} and step == {probe.at})")
            reading += self._read(f"_probe_{number}", probe, due[-1])
        ports = self._clock(1) | {name: Ref("ports", name) for name in ("setting", "sampled")}
        return [
            spec.make_task(
                "on_event", RECORDER, "\n".join(loads), ports, event=CHANGED, only_on=[CHANGED], **each_step
            ),
            spec.make_task("run", RECORDER, f"sampled = int({' or '.join(due)})", ports, **each_step),
            spec.make_task("threshold", RECORDER, f"{RESULT} = sampled == 1", ports, event=SAMPLING, **each_step),
        ], reading

    def _read(self, part: str, probe: Probe, due: str) -> list[Task]:
        spec, variable = self.spec, self.network.variable(probe.variable)
        assert variable
        size, sample = spec.parts[variable.part].size, (part, "sample")
        spec.add_part(part, size, {"reading": 0.0, "at_position": np.int32(0), "at_step": np.int32(0)})
        names = self._clock(size) | {end: spec.ref(RECORDER, end, [0] * size) for end in spec.parts[RECORDER].arrays}
        timing: dict[str, Any] = {"period": probe.ticks, "offset": probe.ticks - 1}
        steps_before = f"(step - {self.pace.numbers.min()})"
        when = (
            f"at_step = {steps_before} * {spec.ticks // probe.ticks} + t_in_timesteps % {spec.ticks} // {probe.ticks}"
        )
        copy = ["at_position = position", when, *([] if variable.spikes else [f"reading = {variable.value}"])]
        self.samples[probe] = sample
        monitor = spec.make_task("monitor", part, "", event=sample, only_on=[SAMPLING, sample], **timing)
        monitor.names = {name: Ref(part, name) for name in spec.parts[part].arrays}
        return [
            *(self._count(part, probe, variable.spikes, names) if variable.spikes else []),
            spec.make_task("threshold", part, f"{RESULT} = {due}", names, event=sample, only_on=[SAMPLING], **timing),
            spec.make_task(
                "on_event",
                part,
                "\n".join(copy),
                names | variable.names,
                event=sample,
                only_on=monitor.only_on,
                **timing,
            ),
            monitor,
        ]

    def _count(self, part: str, probe: Probe, spike: Event, names: dict[str, Ref]) -> list[Task]:
        """Keep the number of spikes since the last sample, or since the trial began, in `reading`."""
        test = next(task for task in self.spec.tasks if task.kind == "threshold" and task.event == spike)
        afresh = f"reading = reading * int(step > {self.pace.numbers.min()})" if probe.whole_trial else "reading = 0.0"
        timing: dict[str, Any] = {"period": test.period, "offset": test.offset, "only_on": [*test.only_on, spike]}
        return [
            self.spec.make_task("run", part, afresh, names, period=probe.ticks),
            self.spec.make_task("on_event", part, "reading = reading + 1", event=spike, **timing),
        ]
