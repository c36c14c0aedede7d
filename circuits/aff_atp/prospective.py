"""The prospective actor (equations 13-15): responses cued by the expected outcome."""

from expectancy.core.blueprint import Event, largest
from expectancy.core.sites import Anatomy


def build(net: Anatomy, engaged: Event) -> None:
    """Add the E-R links and the response classifier."""
    actor = net.group(
        "prospective_actor",
        """
        er : 1          # the expectancy's support for the response
        er_offered : 1  # er if the response is on offer; else 0
        Cr : 1          # its lead over every other response
        """,
        per="response",
    )
    e_r = net.synapses("e_r_links", "classes", actor, "omega : 1  # E-R weight")
    net.gain_site("e_r", "pathway", "the E-R links")
    net.erasable("e_r", "omega")

    net.summed(e_r, "er_post = e_r * omega * C_pre  # eq. 13", only_on=engaged)
    net.population_site("response_expectancy", "er", "er, to the response classifier", only_on=engaged)

    net.gain_site("response_classifier", "pathway", "the inhibition of each Cr by the other responses' er")
    rival = largest(net.others(actor, "er_offered"))
    net.run(actor, "er_offered = er * offered", only_on=engaged)
    net.run(actor, f"Cr = maximum(er_offered - response_classifier * {rival}, 0)  # eq. 14", only_on=engaged)
    net.population_site("prospective", "Cr", "Cr, to the action layer and the retrospective actor", only_on=engaged)


def learn(net: Anatomy, engaged: Event, reinforcer: str = "reinforcer") -> None:
    """Add the three-factor rule of the E-R links: class, response and reward."""
    net.gain_site("e_r_learning", "plasticity", "learning and decay of omega")
    net.run("e_r_links", "omega -= e_r_learning * plastic * rho2 * omega  # eq. 15, the decay")
    net.run(
        "e_r_links",
        f"omega = clip(omega + e_r_learning * plastic * rho1 * C_pre * {reinforcer} * u, 0, 1)  # eq. 15",
        only_on=engaged,
    )
