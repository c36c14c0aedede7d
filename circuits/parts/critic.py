"""A temporal-difference critic on the stimulus traces."""

from brian2 import NeuronGroup, Synapses

from expectancy.core.blueprint import Blueprint
from expectancy.core.ports import SIGNED


def delay_line(net: Blueprint, links: Synapses) -> None:
    """Connect and include S-E links, with a synapse for each `lag`. Their pathways are `predict` and `learn`."""
    links.connect(n=net.shape.steps)
    links.predict.delay = links.lag[:] * links.clock.dt
    links.learn.delay = (links.lag[:] + 1) * links.clock.dt
    net.axes["lag"] = range(net.shape.steps)
    net.include(links, per="lag")


class TDCritic:
    """TD(0): learns to expect `target`, with the parameters `gamma` and `beta_critic`.

    Its variables and sites have the names of Aff-ATP's magnitude critic, so that one design serves all circuits.

    Parameters
    ----------
    traces
        The group that `stimulus_traces` returns.
    target
        Code for what was received a step ago.
    per
        An axis along which it has a unit each, such as "kind".
    bounds
        Those of its value and its weights.
    aversive
        Whether it is a second critic, of punishment, with `Va`, `delta_a` and `theta_a`. Lesions of the first cut it
        too; stimulation spares it.
    """

    def __init__(
        self,
        net: Blueprint,
        traces: NeuronGroup,
        target: str,
        *,
        per: tuple[str, ...] = (),
        bounds: tuple[float, float] = SIGNED,
        aversive: bool = False,
    ) -> None:
        name, expects = ("aversive", "punishment") if aversive else ("magnitude", "reward")
        V, delta, theta = ("Va", "delta_a", "theta_a") if aversive else ("Vm", "delta_m", "theta_m")
        low, high = bounds
        self.units = NeuronGroup(
            net.size(per),
            f"""
            {V} : 1         # expected {expects}
            {V}_before : 1  # {V}(t-1)
            {delta} : 1     # prediction error
            """,
            name=f"{name}_critic",
        )
        net.include(self.units, per=per, moments={delta: "after outcome"})
        change = f"beta_critic * {delta} * trace_before_pre * int(age_before_pre == lag)"
        self.links = Synapses(
            traces,
            self.units,
            f"{theta} : 1  # S-E weight",
            on_pre={
                "predict": f"{V} += {theta} * trace_pre * int(age_pre == lag)",
                "learn": f"{theta} = clip({theta} + {change}, {low}, {high})",
            },
            multisynaptic_index="lag",
            name="s_e_aversive" if aversive else "s_e",
        )
        delay_line(net, self.links)
        net.gain_site("s_e_magnitude", "pathway", "the S-E links")
        net.erasable("s_e_magnitude", theta)
        net.gain_site("magnitude_learning", "plasticity", "learning of the S-E links")

        net.run(self.units, f"{V}_before = ongoing * {V}; {V} = 0")
        net.then(self.links.predict, guarded=True)  # age equals lag only where the spike has arrived
        net.run(self.units, f"{V} = clip(s_e_magnitude * {V}, {low}, {high})")
        net.population_site("magnitude_critic", V, "Vm, to all its targets", bounds, stimulated=not aversive)
        net.run(self.units, f"{delta} = {target} + gamma * {V} - {V}_before")
        cuts = "the prediction error, to all learning from it"
        net.population_site("magnitude_error", delta, cuts, SIGNED, stimulated=not aversive)
        net.then(self.links.learn, guarded=True, learns={theta: "magnitude_learning"})


def conditioned_response(value: str, aversive: str) -> str:
    """Code for the response to a cue that is worth `value` once an expected `aversive` outcome is taken off.

    It follows the stronger of the two expectations, of reward and of punishment. An inhibitor of either evokes none.
    """
    return f"maximum(maximum({value} + {aversive}, {aversive}), 0)"
