"""The static policy map: C1 links, their activation (P1), releasers and reinforcement (L1)."""

from expectancy.circuits.five_factor.signs import NONE
from expectancy.core.blueprint import largest
from expectancy.core.sites import Anatomy


def reinforce(net: Anatomy) -> None:
    """Add the C1 links. L1: the weight of one that was followed moves towards the valence of what came next."""
    links = net.wire(
        "c1_links",
        "signs",
        "actions",
        """
        w : 1        # weight of a sign-action link
        tagged : 1   # 1 from when its action follows its sign until the result is in
        """,
        axis="c1_link",
        ends=(0, 1),
    )
    net.run(links, f"w += int(setting_before == 0) * {net.given('weight', 'c1_link')}", only_on=net.CHANGED)
    net.erasable("C1", "w")
    net.gain_site("L1", "plasticity", "reinforcement of plastic C1 links")

    net.run("arbiter", "gained = 0; lost = 0; hoped = 0; dreaded = 0")
    came_on = net.event("signs", "came_on", "onset == 1")
    net.on_pre(
        "novelty",
        "appraise",
        came_on,
        """
        gained_post = maximum(gained_post, maximum(direct_pre, exp(log_valence_pre)))
        lost_post = maximum(lost_post, aversion_pre)
        """,
    )
    net.run(
        links,
        f"""
        settled = tagged * int(onsets + choosing + ending > 0)
        w += learning * L1 * {net.given("plastic", "c1_link")} * settled * reinforcement * (gained - lost - w)  # L1
        tagged *= 1 - settled
        """,
    )


def activate(net: Anatomy) -> None:
    """P1: an active or sub-active sign activates the actions of its links."""
    net.link("c1_links", "released", "signs", "active", [link[2] for link in net.axes["c1_link"]])
    net.run("actions", f"reflex = 0; support = {NONE}; danger = 0; urgency = 0")
    aroused = net.event("signs", "aroused", "active + sub_activation > 0")
    net.on_pre(
        "c1_links",
        "evoke",
        aroused,
        f"""
        own = w * maximum(active_pre, sub_activation_pre)
        release = {net.given("release", "c1_link")}
        # A releaser ranks all its links at its own weight. Theirs only orders them among themselves.
        rank = int(release == 0) * own + int(release > 0) * released * int(own > 0) * (release + 1e-9 * own)
        reflex_post = maximum(reflex_post, C1 * P1 * offered * rank)  # P1
        """,
    )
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
        f"""
        strongest_reflex = {largest(net.each("arbiter", "reflex"))}
        anticipated = maximum(hoped, dreaded)
        cr = C1 * P1 * anticipated
        value = hoped - dreaded
        """,
    )


def tag(net: Anatomy) -> None:
    """Mark the links whose action has just followed their sign."""
    net.run("c1_links", "tagged = maximum(tagged, active_pre * expressed_post)")
