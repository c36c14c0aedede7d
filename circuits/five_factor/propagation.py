"""What spreads over the anticipatory links: sub-activation (P2) and valence (P4), and from valence the policy (P5).

Each spreads as a wave within one step. A sign whose value has risen emits an event, and its synapses raise their other
ends to what it offers. The wave ends when no sign rises, and every sign then holds its best offer.
"""

from brian2 import NeuronGroup, linked_var

from expectancy.circuits.five_factor.anticipation import carried
from expectancy.circuits.five_factor.signs import IS_ACTIVE, NONE, logarithm
from expectancy.core.blueprint import Blueprint

# The log valence that a link offers to its first sign. The C3 form is the paper's v(S1) = v(S2) c / cost.
OFFERS = {
    "c2_links": "offer = valence_sent_post + log_share2\n",
    "c3_links": f"""
        gross = valence_sent_post + log_share3
        offer = gross + {NONE} * int(gross <= log_risk)  # nothing passes through an act more feared than wanted
        """,
}


def sub_activate(net: Blueprint) -> None:
    """P2: an active sign sub-activates those that it predicts, and they in turn, at a discount."""
    net.gain_site("P2", "rule", "sign anticipation: the spread of sub-activation")
    net.run("arbiter", "planning = int(choosing + sampled + onsets > 0)")  # otherwise nothing would read the waves
    net.run("signs", "sub_activation = 0; relayed = 0")
    level = "planning * maximum(active, discount * sub_activation)"
    with net.wave("signs", "anticipates", f"{level} > relayed") as rose:
        net.on_event(rose, f"relayed = {level}")
        raised = "sub_activation_post = maximum(sub_activation_post, P2 * C2 * c2 * relayed_pre)  # P2"
        net.on_pre("c2_links", "anticipate", rose, raised)


def spread_valence(net: Blueprint) -> None:
    """P4: valence passes from a sign back to those that predict it."""
    net.gain_site("P4", "rule", "valence transfer, positive and negative")
    net.run(
        "signs",
        f"""
        aversion = planning * maximum(-direct, 0)
        aversion_sent = 0
        log_valence = {NONE}
        valence_sent = {NONE}
        top_goal = 0
        top_goal_sent = 0
        policy = -1
        """,
    )
    # Negative valence passes only over C2 links: what follows an action can be avoided by not taking it.
    with net.wave("signs", "warns", "aversion > aversion_sent") as rose:
        net.on_event(rose, "aversion_sent = aversion")
        warning = f"aversion_pre = maximum(aversion_pre, {carried(2)} * discount * aversion_sent_post)  # P4"
        net.on_post("c2_links", "warn", rose, warning)

    model = "log_risk : 1  # logarithm of the aversion expected of an action at a sign"
    acts = net.include(NeuronGroup(net.size(("sign", "response")), model, name="acts"), per=("sign", "response"))
    net["c3_links"].act = [sign * net.shape.responses + action for sign, action, _ in net.axes["c3_link"]]
    net["c3_links"].log_risk = linked_var(acts, "log_risk", index="act")
    net.run(acts, f"log_risk = {NONE}")
    feared = net.event("signs", "is_feared", "aversion > 0")
    risk = f"risk = {carried(3)} * aversion_post\nlog_risk = maximum(log_risk, {logarithm('risk')})"
    net.on_post("c3_links", "deter", feared, risk)

    goals = net.event("signs", "is_goal", "planning * direct * (1 - satisfied) > 0")
    net.on_event(goals, f"log_valence = {logarithm('direct')}")
    with net.wave("signs", "attracts", "log_valence > valence_sent") as rose:
        net.on_event(rose, "valence_sent = log_valence")
        for links, offer in OFFERS.items():
            net.on_post(links, "attract", rose, offer + "log_valence_pre = maximum(log_valence_pre, offer)  # P4")


def read_policy(net: Blueprint) -> None:
    """P5: each action gets the best offer of its links from the active signs, and that offer's top goal."""
    # The top goal matters only against a reflex, so this second wave is usually empty.
    needed = "int(strongest_reflex + sampled > 0)"
    seeds = net.event("signs", "is_top", f"planning * {needed} * direct * (1 - satisfied) > 0")
    net.on_event(seeds, f"top_goal = direct * int(log_valence == {logarithm('direct')})")
    with net.wave("signs", "leads", "top_goal > top_goal_sent") as rose:
        net.on_event(rose, "top_goal_sent = top_goal")
        for links, offer in OFFERS.items():
            best = f"{offer}best = int(offer == log_valence_pre) * int(offer > {NONE / 2})\n"
            policy = "policy_pre = maximum(policy_pre, best * (action_number + 1) - 1)" if links == "c3_links" else ""
            net.on_post(
                links, "lead", rose, f"{best}top_goal_pre = maximum(top_goal_pre, best * top_goal_sent_post)\n{policy}"
            )
    watched = net.event("arbiter", "watched", "sampled == 1")
    net.run("signs", "valence = exp(log_valence)", only_on=watched)

    net.gain_site("P5", "rule", "valenced activation: the dynamic policy map's hold on behaviour")
    offer = OFFERS["c3_links"]
    support = f"""{offer}support = maximum(support, offer)  # P5
danger = maximum(danger, P5 * {carried(3)} * aversion_post)"""
    net.on_pre("c3_links", "propose", IS_ACTIVE, support)
    net.on_pre(
        "c3_links", "urge", IS_ACTIVE, offer + "urgency = maximum(urgency, int(offer == support) * top_goal_post)"
    )
