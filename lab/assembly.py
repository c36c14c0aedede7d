"""Joins the driver, a circuit and the recording probes into one network."""

from collections.abc import Sequence
from dataclasses import dataclass

from expectancy.circuits import CIRCUITS, Circuit
from expectancy.core.blueprint import Event, Variable
from expectancy.core.errors import unknown
from expectancy.core.ports import Shape
from expectancy.core.sites import Anatomy
from expectancy.core.spec import Spec, Task
from expectancy.divergence import Watch
from expectancy.protocols import driver

# The step in which a once-a-trial recording is read, in the driver's terms.
MOMENTS = {
    "choice": "response_step",
    "outcome": "outcome_step",
    "after outcome": "clip(outcome_step + 1, 0, length)",
    "end": "length",
}
BOOKKEEPING = {
    "step",
    "forced",
    "trial_key",
    "sampled",
    "choice",
    "route",
    "outcome_kind",
    "place",
    "setting",
    "setting_before",
}


@dataclass(frozen=True)
class Probe:
    """An electrode on `variable`, read in the step that the expression `at` gives."""

    variable: str
    at: str
    every_tick: bool = False


@dataclass
class Assembly:
    """A network, and where in it things are."""

    circuit: Circuit
    net: Anatomy
    spec: Spec
    tasks: list[Task]  # the circuit's own
    drives: dict[str, slice]  # settings columns of the outcomes' worth and capacity
    recordable: dict[str, Variable]
    watch: dict[Probe, list[int]]  # the settings columns of the positions from and until which each probe is on
    samples: dict[Probe, Event]  # the event under which its samples come back
    runaways: Watch

    @property
    def gives_value(self) -> bool:
        """Whether the circuit sets the port `value`."""
        links = (link for task in self.tasks for link in self.net.parts[task.owner].links)
        return any((link.owner, link.variable) == ("ports", "value") for link in links)

    @property
    def lanes(self) -> int:
        """Subjects that run side by side. In a maze some take many times as long as others, who must wait for them."""
        return 16 if self.net.shape.layouts else 32

    @property
    def effort(self) -> int:
        """Roughly what a trial costs, with a rate circuit's as 1."""
        return self.net.ticks * (100 if self.net.shape.layouts else 1)


def names_circuit(what: object) -> bool:
    """Whether something that could also be a design is a circuit's name or class."""
    return isinstance(what, type) or (isinstance(what, str) and what.partition(":")[0] in CIRCUITS)


def find_circuit(circuit: str | type[Circuit]) -> Circuit:
    """A circuit by its name, or from its class."""
    if isinstance(circuit, type) and issubclass(circuit, Circuit):
        return circuit()
    name, _, preset = str(circuit).partition(":")
    if name not in CIRCUITS:
        raise unknown("circuit", "circuit", name, CIRCUITS)
    if preset and preset not in CIRCUITS[name].presets:
        raise unknown("circuit", f"preset of {name}", preset, CIRCUITS[name].presets)
    return (CIRCUITS[name].presets[preset] if preset else CIRCUITS[name])()


def assemble(circuit: Circuit, shape: Shape, probes: Sequence[Probe] = ()) -> Assembly:
    """The network for designs of this shape."""
    net = Anatomy(shape, circuit.ticks)
    drives = driver.present(net, circuit.senses)
    presented = len(net.tasks)
    for name, default in circuit.parameters():
        net.parameter(name, default, circuit.parameters.unit(name))
    watch = {
        probe: [net.parameter(f"watch_{end}_{k}", 0) for end in ("from", "until")] for k, probe in enumerate(probes)
    }
    due = [
        f"(position >= watch_from_{k} and position < watch_until_{k} and step == {probe.at})"
        for k, probe in enumerate(probes)
    ]
    if probes:
        net.run("driver", f"sampled = int({' or '.join(due)})")
    first_task, drivers_parts = len(net.tasks), set(net.parts)
    circuit.build(net)
    tasks = net.tasks[first_task:]
    recordable = {name: variable for name, variable in net.variables.items() if name not in BOOKKEEPING}
    runaways = Watch(net, circuit, {name: own for name, own in recordable.items() if own.owner not in drivers_parts})

    with net.at_tick(0):
        sampling = net.event("driver", "sampling", "sampled == 1") if probes else None
    samples = {}
    for k, probe in enumerate(probes):
        variable = recordable[probe.variable]
        group = net.group(
            f"probe_{k}", "reading : 1\nat_position : integer\nat_step : integer", per=variable.dims, private=True
        )
        net.link(group, "source", variable.owner, probe.variable)
        for name in ("position", "response_step", "outcome_step", "length"):
            net.link(group, name, "driver", name, [0] * net.size(variable.dims))
        when = f"(step - 1) * {net.ticks} + timestep(t, dt) % {net.ticks}" if probe.every_tick else "step - 1"
        with net.at_tick(None if probe.every_tick else net.ticks - 1):
            samples[probe] = net.event(group, "sample", due[k], only_on=sampling)
            # Copied, because an EventMonitor ignores the index of a linked variable.
            net.on_event(samples[probe], f"reading = source; at_position = position; at_step = {when}")
            net.monitor(samples[probe], ["reading", "at_position", "at_step"])

    driver.collect(net)
    net.load_parameters(at=presented)
    spec = net.spec(circuit.step, driver.BUSY, driver.SEAT)
    assembly = Assembly(circuit, net, spec, tasks, drives, recordable, watch, samples, runaways)
    if not assembly.gives_value and recordable["value"].owner == "ports":
        del recordable["value"]
    return assembly
