"""Joins the driver, a circuit and the recording probes into one network."""

from collections.abc import Sequence
from dataclasses import dataclass

from expectancy.circuits import CIRCUITS, Circuit
from expectancy.core.blueprint import Event, Variable
from expectancy.core.errors import unknown
from expectancy.core.ports import Shape
from expectancy.core.sites import Anatomy
from expectancy.core.spec import Spec, Task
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


@dataclass
class Assembly:
    """A network, and where in it things are."""

    circuit: Circuit
    net: Anatomy
    spec: Spec
    tasks: list[Task]  # the circuit's own
    drives: dict[str, slice]  # settings columns of the outcomes' worth and capacity
    recordable: dict[str, Variable]
    watch: dict[Probe, int]  # the settings column that turns each probe on
    samples: dict[Probe, Event]  # the event under which its samples come back


def find_circuit(circuit: str | type[Circuit]) -> Circuit:
    """A circuit by its name, or from its class."""
    if isinstance(circuit, type) and issubclass(circuit, Circuit):
        return circuit()
    if circuit not in CIRCUITS:
        raise unknown("circuit", "circuit", circuit, CIRCUITS)
    return CIRCUITS[circuit]()


def assemble(circuit: Circuit, shape: Shape, probes: Sequence[Probe] = ()) -> Assembly:
    """The network for designs of this shape."""
    net = Anatomy(shape)
    drives = driver.present(net, circuit.senses)
    presented = len(net.tasks)
    for name, default in circuit.parameters():
        net.parameter(name, default)
    watch = {probe: net.parameter(f"watch_{k}", 0) for k, probe in enumerate(probes)}
    due = [f"(watch_{k} > 0 and step == {probe.at})" for k, probe in enumerate(probes)]
    if probes:
        net.run("driver", f"sampled = int({' or '.join(due)})")
    first_task = len(net.tasks)
    circuit.build(net)
    tasks = net.tasks[first_task:]
    recordable = {name: variable for name, variable in net.variables.items() if name not in BOOKKEEPING}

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
        samples[probe] = net.event(group, "sample", due[k], only_on=sampling)
        # Copied, because an EventMonitor ignores the index of a linked variable.
        net.on_event(samples[probe], "reading = source; at_position = position; at_step = step")
        net.monitor(samples[probe], ["reading", "at_position", "at_step"])

    driver.collect(net)
    net.load_parameters(at=presented)
    return Assembly(circuit, net, net.spec(circuit.step, driver.BUSY), tasks, drives, recordable, watch, samples)
