"""The static policy map: C1 links, their activation (P1), releasers and reinforcement (L1)."""

from brian2 import Synapses, linked_var

from expectancy.circuits.five_factor.signs import CAME_ON, NONE
from expectancy.core.blueprint import Blueprint
from expectancy.core.description import CHANGED


def reinforce(net: Blueprint) -> None:
    """Add the C1 links. L1: the weight of one that was followed moves towards the valence of what came next."""
    links = Synapses(
        net["signs"],
        net["actions"],
        """
        w : 1                          # weight of a sign-action link
        tagged : 1                     # 1 from when its action follows its sign until the result is in
        releaser : integer (constant)  # its releaser's sign or, if it has none, its own
        released : 1 (linked)          # 1 while that is active
        """,
        name="c1_links",
    )
    net.wire(links, "c1_link", ends=(0, 1))
    links.releaser = [link[2] for link in net.axes["c1_link"]]
    links.released = linked_var(net["signs"], "active", index="releaser")
    net.run(links, f"w += int(setting_before == 0) * {net.given('weight')}", only_on=CHANGED)
    net.erasable("C1", "w")
    net.gain_site("L1", "plasticity", "reinforcement of plastic C1 links")

    net.run("arbiter", "gained = 0; lost = 0; hoped = 0; dreaded = 0")
    net.on_pre(
        "novelty",
        "appraise",
        CAME_ON,
        """
        gained_post = maximum(gained_post, maximum(direct_pre, exp(log_valence_pre)))
        lost_post = maximum(lost_post, aversion_pre)
        """,
    )
    net.run(
        links,
        f"""
        settled = tagged * int(onsets + choosing + ending > 0)
        w += learning * L1 * {net.given("plastic")} * settled * reinforcement * (gained - lost - w)  # L1
        tagged *= 1 - settled
        """,
    )


def activate(net: Blueprint) -> None:
    """P1: an active or sub-active sign activates the actions of its links."""
    net.run("actions", f"reflex = 0; support = {NONE}; danger = 0; urgency = 0")
    aroused = net.event("signs", "aroused", "active + sub_activation > 0")
    latency = net.given("latency")
    net.on_pre(
        "c1_links", "evoke", aroused, _evoke(net, f"maximum(active_pre, sub_activation_pre) * int({latency} == 0)")
    )
    # A link with a delay repeats its sign's latest activity that many steps later, within the trial.
    timing = "since_active = (1 - active) * (since_active + 1); was_met = maximum(active, was_met * int(step > 1))"
    net.run("signs", timing, switch="latency")
    echo = f"int({latency} > 0 and since_active_pre <= {latency} and {latency} <= since_onset_pre)"
    met = net.event("signs", "met", "was_met == 1", switch="latency")
    net.on_pre("c1_links", "evoke_later", met, _evoke(net, echo))
    # Every kind of outcome has a built-in reflex, as strong as its valence. Evoked in anticipation, it is the CR.
    net.on_pre(
        "novelty",
        "anticipate",
        aroused,
        """
        outlook = int(is_kind_pre >= 0) * sub_activation_pre * direct_pre
        hoped_post = maximum(hoped_post, outlook)
        dreaded_post = maximum(dreaded_post, -outlook)
        """,
    )
    net.run(
        "arbiter",
        """
        strongest_reflex = largest(reflex)
        anticipated = maximum(hoped, dreaded)
        cr = C1 * P1 * anticipated
        value = hoped - dreaded
        """,
    )


def _evoke(net: Blueprint, arousal: str) -> str:
    return f"""
        evoked = w * {arousal}
        release = {net.given("release")}
        # A releaser ranks all its links at its own weight. Theirs only orders them among themselves.
        ranked = where(release > 0, released * int(evoked > 0) * (release + 1e-9 * evoked), evoked)
        reflex_post = maximum(reflex_post, C1 * P1 * offered * ranked)  # P1
        """


def tag(net: Blueprint) -> None:
    """Mark the links whose action has just followed their sign."""
    net.run("c1_links", "tagged = maximum(tagged, active_pre * expressed_post)")
