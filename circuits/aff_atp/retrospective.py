"""The retrospective actor (equations 6-8): responses cued by the remembered stimulus."""

from expectancy.circuits.parts import working_memory
from expectancy.core.blueprint import Event, draw
from expectancy.core.sites import Anatomy


def build(net: Anatomy, engaged: Event) -> None:
    """Add working memory, the S-R links and the actor."""
    actor = net.group(
        "retrospective_actor",
        """
        habit : 1       # the S-R links' input to the response
        habit_left : 1  # what the prospective actor's inhibition leaves of it
        sr : 1          # the same, with noise
        """,
        per="response",
    )
    s_r = net.synapses("s_r_links", "traces", actor, "psi : 1  # S-R weight")
    net.gain_site("s_r", "pathway", "the S-R links")
    net.erasable("s_r", "psi")

    working_memory(net, only_on=engaged)
    net.summed(s_r, "habit_post = s_r * psi * trace_pre * retained  # eq. 6, the sum", only_on=engaged)
    net.population_site("retrospective", "habit", "the S-R input to sr; its noise stays", only_on=engaged)

    net.gain_site("overshadowing", "pathway", "the inhibition of sr by Cr")
    net.run(
        actor,
        f"""
        habit_left = maximum(habit - overshadowing * zeta * ({" + ".join(net.each(actor, "Cr"))}), 0)  # eq. 6
        sr = habit_left + noise * {draw("sr noise", each_unit=True)}  # eq. 6
        """,
        only_on=engaged,
    )


def learn(net: Anatomy, engaged: Event) -> None:
    """Add the three-factor rule of the S-R links: eligible stimulus, response and reward."""
    net.gain_site("s_r_learning", "plasticity", "learning and decay of psi")
    net.run("s_r_links", "psi -= s_r_learning * plastic * rho2 * psi  # eq. 8, the decay")
    net.run(
        "s_r_links",
        """
        eligible = eligibility_pre * retained
        psi = clip(psi + s_r_learning * plastic * rho1 * sr_post * u * reinforcer * eligible, 0, 1)  # eq. 8
        """,
        only_on=engaged,
    )
