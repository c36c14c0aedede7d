"""The prospective actor (equations 13-15): responses cued by the expected outcome."""

from brian2 import NeuronGroup, Synapses

from expectancy.circuits.aff_atp.departures import OURS, Departures
from expectancy.core.blueprint import Blueprint
from expectancy.core.spec import Event


def build(net: Blueprint, classes: NeuronGroup, acting: Event, departures: Departures = OURS) -> Synapses:
    """Add the response classifier, and return the E-R links."""
    actor = NeuronGroup(
        net.shape.responses,
        """
        er : 1          # the expectancy's support for the response
        er_offered : 1  # er if the response is on offer; else 0
        Cr : 1          # its lead over every other response
        """,
        name="prospective_actor",
    )
    e_r = Synapses(classes, actor, "omega : 1  # E-R weight", name="e_r_links")
    e_r.connect()
    net.include(actor, per="response")
    net.include(e_r)
    net.gain_site("e_r", "pathway", "the E-R links")
    net.erasable("e_r", "omega")

    net.summed(e_r, "er_post = e_r * omega * C_pre  # eq. 13", only_on=acting)
    net.population_site("response_expectancy", "er", "er, to the response classifier", only_on=acting)

    net.gain_site("response_classifier", "pathway", "the inhibition of each Cr by the other responses' er")
    net.run(actor, "er_offered = er * offered", only_on=acting)
    lead = "er_offered - response_classifier * largest_other(er_offered)"
    net.run(actor, f"Cr = {f'maximum({lead}, 0)' if departures.rectified else lead}  # eq. 14", only_on=acting)
    net.population_site("prospective", "Cr", "Cr, to the action layer and the retrospective actor", only_on=acting)
    return e_r


def learn(
    net: Blueprint, e_r: Synapses, reinforced: Event, departures: Departures = OURS, reinforcer: str = "reinforcer"
) -> None:
    """Add the three-factor rule of the E-R links: class, response and reward."""
    net.gain_site("e_r_learning", "plasticity", "learning and decay of omega")
    gates = {"learns": {"omega": "e_r_learning"}, "during": departures.plastic}
    net.run(e_r, "omega -= rho2 * omega  # eq. 15, the decay", **gates)
    net.run(e_r, f"omega = clip(omega + rho1 * C_pre * {reinforcer} * u, 0, 1)  # eq. 15", only_on=reinforced, **gates)
