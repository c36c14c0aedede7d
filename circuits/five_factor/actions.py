"""Actions, and the arbitration between the static and the dynamic policy map (section 8)."""

from brian2 import NeuronGroup

from expectancy.circuits.five_factor.parameters import ROUTES
from expectancy.circuits.five_factor.signs import NONE, logarithm
from expectancy.circuits.parts.selection import choose
from expectancy.core.blueprint import Blueprint
from expectancy.core.description import CHANGED


def declare(net: Blueprint) -> None:
    """Add the actions, and the arbiter, which holds what concerns the whole subject."""
    actions = NeuronGroup(
        net.shape.responses,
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
        name="actions",
    )
    arbiter = NeuronGroup(
        1,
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
        name="arbiter",
    )
    net.include(actions, per="response")
    net.include(arbiter)
    given = net.given("cost")
    net.run(actions, f"cost = where({given} > 0, {given}, action_cost); action_number = i", only_on=CHANGED)


def select(net: Blueprint) -> None:
    """The dynamic map rules while v' is at least the strongest active w. With neither, the subject acts at random."""
    net.run(
        "actions",
        f"""
        worthwhile = offered == 1 and P5 > 0 and support > {NONE / 2} and support > {logarithm("danger")}
        wanted = where(worthwhile, support, {NONE})
        """,
    )
    net.run(
        "arbiter",
        f"""
        best = largest(wanted)
        top = largest(where(wanted == best, urgency, 0))
        dynamic = int(best > {NONE} and P5 * top >= strongest_reflex)
        """,
    )
    net.run(
        "actions",
        f"""
        at_random = {NONE} * {net.given("reflex_only")} - danger
        standing = where(dynamic == 1, wanted, where(strongest_reflex > 0, reflex, at_random))
        rank = where(offered == 1, standing, {2 * NONE})
        activation = rank
        """,
    )
    net.run(
        "arbiter",
        f"""
        best = largest(rank)
        {choose(net, "int(rank == best)")}
        unguided = where(total(danger * offered) > 0, {ROUTES.index("avoidance")}, {ROUTES.index("random")})
        unplanned = where(strongest_reflex > 0, {ROUTES.index("static")}, unguided)
        unforced = where(dynamic == 1, {ROUTES.index("dynamic")}, unplanned)
        route = where(forced < 0, unforced, {ROUTES.index("forced")})
        acted = choosing * instrumental
        """,
    )
    net.run(
        "actions", "expressed = acted * int(i == choice); last_expressed = where(acted == 1, expressed, last_expressed)"
    )
