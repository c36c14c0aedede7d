"""The retrospective actor (equations 6-8): responses cued by the remembered stimulus."""

from brian2 import NeuronGroup, Synapses

from expectancy.circuits.aff_atp.departures import OURS, Departures
from expectancy.circuits.parts import working_memory
from expectancy.core.blueprint import Blueprint, draw
from expectancy.core.spec import Event


def build(net: Blueprint, traces: NeuronGroup, acting: Event, departures: Departures = OURS) -> Synapses:
    """Add working memory and the actor, and return the S-R links."""
    actor = NeuronGroup(
        net.shape.responses,
        """
        habit : 1       # the S-R links' input to the response
        habit_left : 1  # what the prospective actor's inhibition leaves of it
        sr : 1          # the same, with noise
        """,
        name="retrospective_actor",
    )
    s_r = Synapses(traces, actor, "psi : 1  # S-R weight", name="s_r_links")
    s_r.connect()
    net.include(actor, per="response")
    net.include(s_r)
    net.gain_site("s_r", "pathway", "the S-R links")
    net.erasable("s_r", "psi")

    working_memory(net)
    net.summed(s_r, "habit_post = s_r * psi * trace_pre * retained  # eq. 6, the sum", only_on=acting)
    net.population_site("retrospective", "habit", "the S-R input to sr; its noise stays", only_on=acting)

    net.gain_site("overshadowing", "pathway", "the inhibition of sr by Cr")
    if not departures.rectified:  # as printed, once for each stimulus; and unrectified, the sum of Cr would be 0
        left = f"habit - overshadowing * {len(traces)} * zeta * Cr"
    else:
        left = f"maximum(habit - overshadowing * zeta * {'total(Cr)' if departures.inhibits_all else 'Cr'}, 0)"
    net.run(
        actor,
        f"""
        habit_left = {left}  # eq. 6
        sr = habit_left + noise * {draw("sr noise", each_unit=True)}  # eq. 6
        """,
        only_on=acting,
    )
    return s_r


def learn(net: Blueprint, s_r: Synapses, reinforced: Event, departures: Departures = OURS) -> None:
    """Add the three-factor rule of the S-R links: eligible stimulus, response and reward."""
    net.gain_site("s_r_learning", "plasticity", "learning and decay of psi")
    gates = {"learns": {"psi": "s_r_learning"}, "during": departures.plastic}
    response = "sr_post * u" if departures.gated_by_response else "sr_post"
    net.run(s_r, "psi -= rho2 * psi  # eq. 8, the decay", **gates)
    net.run(
        s_r,
        f"""
        eligible = eligibility_pre * retained
        psi = clip(psi + rho1 * {response} * reinforcer * eligible, 0, 1)  # eq. 8
        """,
        only_on=reinforced,
        **gates,
    )
