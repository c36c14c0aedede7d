"""The action layer (equation 16): the two actors' sum, and an epsilon-greedy choice."""

from expectancy.circuits.selection import choose
from expectancy.core.blueprint import Event, draw, largest
from expectancy.core.sites import Anatomy

# The largest term in the winner's activation (zeta Cr, the S-R input, or the noise), unless the winner was overruled.
ROUTES = ("prospective", "retrospective", "guess", "exploration", "forced")
FREE: dict[str, tuple[float, float]] = {
    "zeta": (0, 10),
    "rho2": (0, 0.05),
    "noise": (0.01, 3),
    "epsilon": (0.001, 0.5),
}  # in a fit


def build(net: Anatomy, engaged: Event) -> None:
    """Add the action units and the choice among them."""
    actions = net.group(
        "action_layer",
        """
        a : 1              # activation of the response
        bid : 1            # a if the response is on offer; else -1
        largest_term : 1   # in a: 0 for zeta Cr, 1 for the S-R input, 2 for the noise
        u : 1              # 1 for the response made, until the trial ends
        """,
        per="response",
    )
    selector = net.group("selector", "plastic : 1  # 1 in trials that offer a response and are no probes")
    choosing = net.event(selector, "due", "choosing == 1")

    net.gain_site("prospective_control", "pathway", "Cr's input to the action layer; it still inhibits sr")
    net.run(
        actions,
        """
        cued = prospective_control * zeta * Cr
        a = cued + sr  # eq. 16
        guessed = sr - habit_left
        largest_term = int(cued <= maximum(habit_left, guessed)) * (1 + int(habit_left <= guessed))
        """,
        only_on=engaged,
    )
    net.population_site("action", "a", "a, to the choice", only_on=engaged)
    net.run(actions, "activation = a; bid = offered * a + (offered - 1)", only_on=engaged)

    net.run(selector, choice_code(net.each(selector, "bid"), net.each(selector, "largest_term")), only_on=choosing)
    net.run(actions, "u = int(unit == choice)", only_on=engaged)
    net.run(selector, "plastic = learning * instrumental")


def choice_code(bids: list[str], terms: list[str]) -> str:
    """Code that picks among the best responses or, with probability epsilon, among the others."""
    return f"""
best = {largest(bids)}
worse = {" + ".join(f"int({bid} >= 0) * int({bid} < best)" for bid in bids)}
exploring = int({draw("exploration")} < epsilon) * int(worse > 0)
{choose([f"int({bid} >= 0) * int(int({bid} < best) == exploring)" for bid in bids])}
term = int({" + ".join(f"int(picked == {k}) * {term}" for k, term in enumerate(terms))})
overruled = free * {ROUTES.index("exploration")} + (1 - free) * {ROUTES.index("forced")}
route = overruled + free * (1 - exploring) * (term - overruled)
"""
