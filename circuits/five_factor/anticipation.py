"""The anticipatory links C2 and C3: their predictions (P3), corroboration (L2, L3) and formation (L4).

A link is a synapse. It is silent, with a corroboration of 0, until L4 wakes it.
"""

from brian2 import Synapses

from expectancy.circuits.five_factor.signs import CAME_ON, IS_ACTIVE, logarithm
from expectancy.core.blueprint import Blueprint, draw
from expectancy.core.description import CHANGED

CERTAIN = 1 - 1e-6  # the most that corroboration can reach
ACT = """
act : integer (constant)  # the number of its first sign and its action, taken together
log_risk : 1 (linked)     # that act's; see propagation.py
"""


def learn(net: Blueprint) -> None:
    """Add both sorts of link. Check their open predictions against this step's signs, and link what none foresaw."""
    net.gain_site("P3", "rule", "prediction, and with it all corroboration; graded, in a share of steps")
    net.gain_site("L2", "plasticity", "corroboration")
    net.gain_site("L3", "plasticity", "dis-corroboration")
    net.gain_site("L4", "plasticity", "the forming of links; graded, in a share of steps")
    net.run(
        "arbiter",
        f"""
        predicting = int({draw("P3")} < P3)
        linking = learning * int({draw("L4")} < L4)
        since_action = (1 - acted) * since_action + 1
        """,
    )
    c2, c3 = _links(net, 2, "sign-sign", (0, 1)), _links(net, 3, "sign-action-sign", (0, 2), ACT)
    net.on_pre(c2, "predict", CAME_ON, _predict(2))
    # Of a maze's many links, only the few with a prediction need work.
    expecting = net.event("signs", "expecting", "predictions > 0")
    net.on_event(expecting, "predictions = 0")
    net.run("signs", "foreseen_c2 = 0; foreseen_c3 = 0")
    net.on_pre(c2, "corroborate", expecting, _corroborate(2))
    net.on_pre(c3, "corroborate", expecting, _corroborate(3))
    net.on_post(c2, "form", CAME_ON, _form(2, cause="recent_pre", lag="since_onset_pre"))
    net.on_post(c3, "form", CAME_ON, _form(3, cause="acted_on_pre * last_expressed", lag="since_action"))


def predict_consequences(net: Blueprint) -> None:
    """P3 for C3 links, once this step's action is known."""
    net.on_pre("c3_links", "predict", IS_ACTIVE, _predict(3))
    net.run("signs", "acted_on = where(acted == 1, active, acted_on * int(onsets == 0 and ending == 0))")


def _links(net: Blueprint, k: int, what: str, ends: tuple[int, int], more: str = "") -> Synapses:
    links = Synapses(
        net["signs"],
        net["signs"],
        f"""
        c{k} : 1          # corroboration of a {what} link; 0 while it is silent
        t{k} : 1          # the lag at which it predicts its sign, in steps
        waiting{k} : 1    # 1 while a prediction is open
        waited{k} : 1     # steps for which it has been open
        confirmed{k} : 1  # 1 in the step when it comes true
        trusted{k} : 1    # 1 if it does, and the link was at least as strong as a new one
        log_share{k} : 1  # logarithm of the share of its sign's valence that it passes back
        {more}
        """,
        name=f"c{k}_links",
    )
    net.wire(links, f"c{k}_link", ends)
    net.gain_site(f"C{k}", "pathway", f"all {what} links; when full, they neither predict nor form")
    net.erasable(f"C{k}", f"c{k}")
    innate = [f"{name} += int(setting_before == 0) * {net.given(name)}" for name in (f"c{k}", f"t{k}")]
    net.run(links, "\n".join([*innate, _share(k)]), only_on=CHANGED)
    return links


def carried(k: int) -> str:
    """Code for the corroboration with which a link carries valence."""
    return f"P4 * C{k} * c{k} * int(c{k} >= give_up)"


def _share(k: int) -> str:
    """Code that must follow every change of a link's corroboration. Waves read its result far more often."""
    return f"share = {carried(k)} {'* discount' if k == 2 else '/ cost'}  # P4\nlog_share{k} = {logarithm('share')}"


def _predict(k: int) -> str:
    """A C3 link predicts only if its action is made, and is first checked in the next step."""
    return f"""
        made = predicting * int(C{k} * c{k} > 0) * (1 - waiting{k}){" * expressed" if k == 3 else ""}  # P3
        waiting{k} += made
        waited{k} = where(made == 1, {1 if k == 3 else 0}, waited{k})
        predictions_pre += made
        """


def _corroborate(k: int) -> str:
    return f"""
        tau = floor(tolerance * t{k})
        confirmed{k} = waiting{k} * int(waited{k} >= t{k} - tau) * active_post
        refuted = waiting{k} * (1 - confirmed{k}) * maximum(int(waited{k} >= t{k} + tau), ending)
        trusted{k} = confirmed{k} * int(c{k} >= c_new)
        c{k} += learning * L2 * confirmed{k} * alpha * maximum({CERTAIN} - c{k}, 0)  # L2
        c{k} -= learning * L3 * refuted * beta * c{k}  # L3
        c{k} *= int(c{k} > 1e-30)  # silent again, before its arithmetic turns slow
        waiting{k} *= (1 - confirmed{k}) * (1 - refuted)
        waited{k} = waiting{k} * (waited{k} + 1)
        foreseen_c{k}_post += trusted{k}
        predictions_pre += waiting{k} + confirmed{k}
        {_share(k)}
        """


def _form(k: int, cause: str, lag: str) -> str:
    return f"""
        unforeseen = int(foreseen_c2_post + foreseen_c3_post == 0)
        vacant = int(i != j) * int(C{k} > 0) * int(c{k} < c_new) * (1 - confirmed{k})  # silent, or weak and mistimed
        formed = linking * unforeseen * {cause} * vacant  # L4
        c{k} += formed * (c_new - c{k})
        t{k} += formed * ({lag} - t{k})
        waiting{k} *= 1 - formed
        waited{k} *= 1 - formed
        {_share(k)}
        """
