"""Populations of leaky integrate-and-fire neurons.

A population has a pool of neurons for each stimulus, response or other point. A projection is all-to-all with one
weight, so it is computed once: spikes gather in their pool's `volley`, and a target pool's neurons share one `input`.
Both are in units of value, where 1 is firing at `peak_rate`. For a population `p` that codes `x`:

    p_spikes, p_v   each neuron's spike in this millisecond, and its potential
    x_now           the pool's output in this millisecond
    x_delayed       its output a step ago, if it has a delayed projection
    x               its mean output so far in this step, which plasticity reads and users record
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from expectancy.core.blueprint import Moment
from expectancy.core.sites import Anatomy
from expectancy.core.streams import draw_number

HEARD = 0.1  # a chain's output in a step above which its stimulus counts as present; stray spikes stay below
UNIFORM_SPAN = math.sqrt(12)  # of a uniform distribution with a standard deviation of 1


@dataclass(frozen=True)
class Population:
    """What the circuit says of a population."""

    name: str  # also its lesion site
    codes: str  # the rate circuit's variable
    meaning: str
    input: str  # code for its input, in units of value
    per: tuple[str, ...] = ()
    neurons: int = 8  # in a pool
    delayed: bool = False
    tonic: float = 0.0  # input that it gets at all times. If any, it fires at `dopamine_baseline`, and codes the change
    lesion_on_input: bool = False  # silencing scales `input`, not the output
    drive: str = "0"  # more input, which silencing spares
    moment: Moment = "choice"


class Tissue:
    """Collects what happens at the start of a step, in each millisecond, and at the step's end."""

    def __init__(self, net: Anatomy) -> None:
        self.net = net
        self._each_ms: list[Callable[[], object]] = []
        self._at_end: list[Callable[[], object]] = []

    def each_ms(self, owner: str, code: str) -> None:
        """Run `code` every millisecond, after the populations added so far."""
        self._each_ms.append(lambda: self.net.run(owner, code))

    def project(self, synapses: str, equation: str) -> None:
        """Sum over `synapses` every millisecond."""
        self._each_ms.append(lambda: self.net.summed(synapses, equation))

    def at_end(self, owner: str, code: str) -> None:
        """Run `code` after a step's last millisecond."""
        self._at_end.append(lambda: self.net.run(owner, code))

    def project_at_end(self, synapses: str, equation: str) -> None:
        """Sum over `synapses` after a step's last millisecond."""
        self._at_end.append(lambda: self.net.summed(synapses, equation))

    def finish(self) -> None:
        """Schedule it all."""
        with self.net.at_tick(None):
            for add in self._each_ms:
                add()
        for add in self._at_end:
            add()

    def declare(self, p: Population, more: str = "") -> str:
        """Add a population's pools, with `more` variables, so that synapses can connect to them. Returns their name."""
        model = f"""
            {p.codes} : 1          # {p.meaning}
            {p.codes}_now : 1      # the same, in this millisecond
            {p.codes}_delayed : 1  # the same, a step ago
            {more}
            """
        pools = self.net.group(f"{p.name}_pools", model, per=p.per, moments={p.codes: p.moment})
        self.net.parts[pools].model += "".join(
            f"\n{name} : 1" for name in ("charge", "late", "gain", "added", "quantum")
        )
        self.net.parts[pools].initial["gain"] = [1] * self.net.size(p.per)
        return pools

    def add(self, p: Population) -> None:
        """Add a population's neurons. They fire next in each millisecond, and see the spikes of those added before."""
        net, name, x = self.net, p.name, p.codes
        pools = f"{name}_pools" if f"{name}_pools" in net.parts else self.declare(p)
        net.axes[f"{name}_neuron"] = range(1, p.neurons + 1)
        cells = net.group(
            f"{name}_neurons",
            f"""
            {name}_v : 1       # membrane potential; the threshold is 1
            {name}_spikes : 1  # 1 in a millisecond with a spike
            """,
            per=(f"{name}_neuron", *p.per),
        )
        count = net.size(p.per)
        net.parts[cells].model += "".join(f"\n{own} : 1" for own in ("rest", "strength", "frailty", "scatter"))
        net.parts[cells].model += "\nborn_key : integer"
        net.parts[cells].dtype["born_key"] = "int64"
        # Resting potentials are spread evenly, so that a pool answers at once and in proportion to its input.
        net.parts[cells].initial["rest"] = [(k // count + 0.5) / p.neurons for k in range(count * p.neurons)]
        net.parts[cells].initial[f"{name}_v"] = net.parts[cells].initial["rest"]
        net.link(cells, "charge", pools, "charge", [k % count for k in range(count * p.neurons)])
        axons = net.pool(f"{name}_axons", cells, pools)
        rate = f"dopamine_baseline / {p.tonic}" if p.tonic else "peak_rate"
        self._lesions(p, pools, cells)
        output_gain = "1" if p.lesion_on_input else "gain"
        net.run(pools, f"{x} = 0; quantum = {output_gain} / ({p.neurons} * {rate} * dt)")
        if p.tonic:
            self._calibrate(p, cells, axons)

        def each_ms() -> None:
            given = f"gain * ({p.input})" if p.lesion_on_input else p.input
            resting = f"-gain * {name}_tonic" if p.tonic else "0"
            net.run(pools, f"charge = ({given} + {p.drive} + {p.tonic} + added) * {rate} * dt; {x}_now = {resting}")
            now = f"step * {net.ticks} + timestep(t, dt) % {net.ticks}"
            kick = f"{UNIFORM_SPAN} * (uniform(trial_key, {now}, {draw_number(name)} + unit) - 0.5)"
            noise = f"{name}_v += int(strength > 0) * membrane_noise * sqrt(2 * leak) * {kick}"
            net.run(cells, noise, switch="membrane_noise")
            net.run(
                cells,
                f"""
                potential = {name}_v + (rest - {name}_v) * leak + strength * charge  # leaky integration (Euler)
                {name}_spikes = int(potential >= 1)
                {name}_v = maximum(potential, -1) - {name}_spikes  # the reset subtracts, and loses no charge
                """,
            )
            spike = net.event(cells, "spike", f"{name}_spikes > 0")
            net.on_pre(axons, "deliver", spike, f"{x}_now_post += quantum_post")
            if p.delayed:
                net.on_pre(
                    axons,
                    "deliver_late",
                    spike,
                    "late_post += quantum_post",
                    delay=[net.ticks - 1] * net.parts[axons].size,
                )
            net.run(pools, f"{x} += {x}_now / {net.ticks}")

        self._each_ms.append(each_ms)
        if p.delayed:  # a spike is queued for one tick less, and handed over here, so that any population can read it
            self._each_ms.insert(0, lambda: net.run(pools, f"{x}_delayed = late; late = 0"))

    def _lesions(self, p: Population, pools: str, cells: str) -> None:
        net = self.net
        gain, added = net.unit_site(p.name, p.per, f"the neurons that code {p.codes}: {p.meaning}")
        net.run(pools, f"gain = {gain}; added = {added}", switch=p.name)
        net.sites[p.name].variables.append(p.codes)
        alive, wired = net.columns(1), net.columns(1)
        net.sites[p.name].columns |= {"alive": alive, "wired": wired}

        def inborn(what: str, element: str = "unit") -> str:
            return f"uniform(born_key, 0, {draw_number(f'{p.name} {what}')} + {element})"

        # A pool loses its neurons in an order that is the subject's own, and evenly spread over the resting potentials.
        count = net.size(p.per)
        net.run(
            cells,
            f"""
            born_key += int(setting_before == 0) * (trial_key - born_key)
            rank = (unit // {count} * 3 + int({inborn("first", f"unit % {count}")} * {p.neurons})) % {p.neurons}
            frailty = (rank + {inborn("frailty", f"unit % {count}")}) / {p.neurons}
            kept = floor(8 * settings(setting + {wired.start}) + {inborn("synapses")}) / 8  # of 8 afferents
            scatter = 1 + gain_scatter * {UNIFORM_SPAN} * ({inborn("gain")} - 0.5)
            strength = scatter * kept * int(frailty < settings(setting + {alive.start}))
            """,
            only_on=net.CHANGED,
        )

    def _calibrate(self, p: Population, cells: str, axons: str) -> None:
        """The tonic output that receptors count as no error: that of the intact pool, from the neurons' f-I curve."""
        net = self.net
        net.parts[f"{p.name}_pools"].model += f"\n{p.name}_tonic : 1"
        reach = "(scatter_pre * dopamine_baseline * tau_membrane + rest_pre)"
        rate = f"int({reach} > 1) / (tau_membrane * log({reach} / maximum({reach} - 1, 1e-9)))"
        share = (
            f"floor(1e6 * {p.tonic} * {rate} / ({p.neurons} * dopamine_baseline)) / 1e6"  # rounded, for equal targets
        )
        net.summed(axons, f"{p.name}_tonic_post = {share}", only_on=net.CHANGED)


def total(net: Anatomy, owner: str, variable: str) -> str:
    """Code for the sum of `variable` over all its pools."""
    return f"({' + '.join(net.each(owner, variable))})"
