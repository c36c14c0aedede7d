"""The action layer (equation 16): the two actors' sum, and an epsilon-greedy choice."""

from brian2 import NeuronGroup

from expectancy.circuits.aff_atp.departures import OURS, Departures
from expectancy.circuits.aff_atp.parameters import ROUTES
from expectancy.circuits.parts.selection import choose, of_the_picked
from expectancy.core.blueprint import Blueprint, draw
from expectancy.core.spec import Event


def occasions(net: Blueprint, engaged: Event, departures: Departures = OURS) -> tuple[Event, Event]:
    """The steps in which the actors' activity can leave a mark, and those of them in which their links can grow."""
    acting = engaged
    if departures.rests_when_pavlovian:
        acting = net.event("reinforcement", "acting", "instrumental == 1 or sampled == 1", only_on=engaged)
    return acting, net.event("reinforcement", "reinforced", "reinforcer != 0", only_on=acting)


def build(net: Blueprint, acting: Event) -> None:
    """Add the action units and the choice among them."""
    actions = NeuronGroup(
        net.shape.responses,
        """
        a : 1             # activation of the response
        largest_term : 1  # in a: 0 for zeta Cr, 1 for the S-R input, 2 for the noise
        u : 1             # 1 for the response made, until the trial ends
        """,
        name="action_layer",
    )
    net.include(actions, per="response")
    selector = net.include(NeuronGroup(1, "", name="selector"))
    due = net.event(selector, "due", "choosing == 1 or sampled == 1", only_on=acting)
    net.gain_site("prospective_control", "pathway", "Cr's input to the action layer; it still inhibits sr")
    net.run(
        actions,
        """
        cued = prospective_control * zeta * Cr
        a = cued + sr  # eq. 16
        guessed = sr - habit_left
        largest_term = where(cued > maximum(habit_left, guessed), 0, where(habit_left > guessed, 1, 2))
        """,
        only_on=due,
    )
    net.population_site("action", "a", "a, to the choice", only_on=due)
    net.run(actions, "activation = a", only_on=due)

    net.run(selector, choice_code(net, "a"), only_on=due)
    net.run(actions, "u = int(i == choice)", only_on=acting)


def choice_code(net: Blueprint, bid: str) -> str:
    """Code that picks among the responses with the highest `bid` or, with probability epsilon, among the others."""
    terms = of_the_picked(net, "largest_term")
    return f"""
        best = largest(where(offered == 1, {bid}, -inf))
        exploring = {draw("exploration")} < epsilon and total(offered * int({bid} < best)) > 0
        {choose(net, f"int(offered == 1 and ({bid} < best) == exploring)")}
        unforced = where(exploring, {ROUTES.index("exploration")}, int({terms}))
        route = where(forced < 0, unforced, {ROUTES.index("forced")})
        """
