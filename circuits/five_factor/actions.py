"""Actions, and the arbitration between the static and the dynamic policy map (section 8)."""

from expectancy.circuits.five_factor.signs import NONE, logarithm
from expectancy.circuits.selection import choose
from expectancy.core.blueprint import largest
from expectancy.core.sites import Anatomy

# `avoidance` is a random choice from which feared actions were left out.
ROUTES = ("dynamic", "static", "avoidance", "random", "forced")


def declare(net: Anatomy) -> None:
    """Add the actions, and the arbiter, which holds what concerns the whole subject."""
    actions = net.group(
        "actions",
        """
        cost : 1            # of the action, at least 1
        action_number : 1   # its number
        reflex : 1          # its activation by the static map (P1)
        support : 1         # logarithm of the valence that the dynamic map offers for it (P5)
        urgency : 1         # v': the valence of the goal behind that offer
        danger : 1          # the aversion that it is expected to bring
        wanted : 1          # its support, if it is on offer and outweighs its danger
        rank : 1            # its standing in whichever map rules
        expressed : 1       # 1 in the step when it is made
        last_expressed : 1  # 1 if it was the last to be made
        """,
        per="response",
    )
    net.group(
        "arbiter",
        """
        onsets : 1            # signs that have come on in this step
        predicting : 1        # 1 if P3 works in this step
        linking : 1           # 1 if L4 works in this step
        planning : 1          # 1 if activation and valence spread in this step
        gained : 1            # the highest valence among the signs that have come on
        lost : 1              # their highest aversion
        hoped : 1             # the strongest sub-activation of a wanted outcome, times its valence
        dreaded : 1           # the same for an aversive outcome, as a positive number
        anticipated : 1       # the larger of the two
        strongest_reflex : 1  # active(w)
        dynamic : 1           # 1 if the dynamic map rules
        acted : 1             # 1 if an action was made, until the next step's choice
        since_action : 1      # steps
        """,
    )
    costs = f"cost = {net.given('cost')} + int({net.given('cost')} == 0) * action_cost; action_number = unit"
    net.run(actions, costs, only_on=net.CHANGED)


def select(net: Anatomy) -> None:
    """The dynamic map rules while v' is at least the strongest active w. With neither, the subject acts at random."""
    net.run(
        "actions",
        f"""
        worthwhile = offered * int(P5 > 0) * int(support > {NONE / 2}) * int(support > {logarithm("danger")})
        wanted = worthwhile * support + (1 - worthwhile) * {NONE}
        """,
    )
    wanted, urgencies = net.each("arbiter", "wanted"), net.each("arbiter", "urgency")
    net.run(
        "arbiter",
        f"""
        best = {largest(wanted)}
        top = {largest([f"int({own} == best) * {urgency}" for own, urgency in zip(wanted, urgencies, strict=True)])}
        dynamic = int(best > {NONE}) * int(P5 * top >= strongest_reflex)
        """,
    )
    net.run(
        "actions",
        f"""
        habitual = (1 - dynamic) * int(strongest_reflex > 0)
        idle = (1 - dynamic) * (1 - habitual)
        standing = dynamic * wanted + habitual * reflex + idle * ({NONE} * {net.given("reflex_only")} - danger)
        rank = offered * standing + (1 - offered) * {2 * NONE}
        activation = rank
        """,
    )
    ranks, dangers, offers = (net.each("arbiter", name) for name in ("rank", "danger", "offered"))
    net.run(
        "arbiter",
        f"""
best = {largest(ranks)}
{choose([f"int({rank} == best)" for rank in ranks])}
fearless = int({" + ".join(f"{danger} * {offer}" for danger, offer in zip(dangers, offers, strict=True))} == 0)
unforced = (1 - dynamic) * (1 + int(strongest_reflex == 0) * (1 + fearless))
route = int(free * unforced) + (1 - free) * {ROUTES.index("forced")}
acted = choosing * instrumental
""",
    )
    net.run(
        "actions", "expressed = acted * int(unit == choice); last_expressed += acted * (expressed - last_expressed)"
    )
