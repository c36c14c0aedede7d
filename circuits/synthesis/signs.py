"""What the critics learn about: cues, their conjunctions, and the images of absent cues that those present evoke."""

import numpy as np
from brian2 import NeuronGroup, Synapses

from expectancy.circuits import parts
from expectancy.core.blueprint import Blueprint

CUES = """
x : 1            # the cue's intensity, until an outcome or the trial's end switches it off
trace : 1        # its highest so far in this trial
spent : 1        # 1 once an outcome has switched it off
familiar : 1     # how much it is expected in this context
evoked : 1       # how much the cues of this trial predict it
image : 1        # its activity while it is only imagined
image_trace : 1  # the eligibility of that
alone : 1        # its own sign's activity
"""
SIGNS = """
single : 1 (constant)  # 1 for a cue's own sign, and 0 for its conjunction with a partner
f : 1                  # activity
support : 1            # the same, with the cue's image
stirred : 1            # how much that has changed in this step
eligible : 1           # its eligibility
"""
SCENE = """
present : 1    # the number of cues that are on
met : 1        # the number that have been in this trial
closing : 1    # 1 in the step when the last of them goes off
was_open : 1   # 1 if any was on a step ago
crowding : 1   # by which each cue's activity is divided
stir : 1       # the change in all signs
load : 1       # the sum of their squared eligibilities
restraint : 1  # on the rates of learning, where that is large
"""


def _all_to_all(net: Blueprint, source: NeuronGroup, target: NeuronGroup, name: str, model: str = "") -> Synapses:
    synapses = Synapses(source, target, model, name=name)
    synapses.connect()
    return net.include(synapses)


def build(net: Blueprint) -> None:
    """Add the signs, and this step's activity in them."""
    count, net.axes["partner"] = net.shape.stimuli, net.axes["stimulus"]
    cues = net.include(NeuronGroup(count, CUES, name="cues"), per="stimulus")
    signs = net.include(NeuronGroup(count**2, SIGNS, name="signs"), per=("partner", "stimulus"))
    signs.single = np.eye(count).ravel()
    scene = net.include(NeuronGroup(1, SCENE, name="scene"), hidden=["load"])
    links = _all_to_all(net, cues, cues, "cue_links", "link : 1  # how much the first cue predicts the second")
    memory = _all_to_all(net, net["rooms"], cues, "room_links", "exposure : 1  # how much the context predicts the cue")
    stirring = _all_to_all(net, signs, scene, "stirring")
    net.gain_site("familiarity", "pathway", "a context's prediction of its cues, which makes them ignored")
    net.gain_site("normalisation", "rule", "the competition between cues that are on together")
    net.gain_site("conjunctions", "population", "the signs of pairs of cues")
    net.gain_site("cue_trace", "population", "the memory of a cue that has gone off, to its conjunctions")
    net.gain_site("images", "pathway", "an imagined cue's input to the critics")
    net.erasable("familiarity", "exposure")
    net.erasable("images", "link")

    net.run(
        cues,
        """
        spent = maximum(ongoing * spent, int(arrived > 0 and ongoing * trace > 0))
        x = intensity * (1 - is_context) * (1 - spent) * (1 - ending)
        trace = maximum(x, ongoing * trace * where(ending + spent > 0, 1, cue_trace))
        """,
    )
    parts.partners(net, cues, "trace", "partner_trace")
    net.run(scene, "was_open = ongoing * int(present > 0); present = total(int(x > 0))")
    net.run(scene, "closing = was_open * int(present == 0); met = total(int(trace > 0))")
    crowded = net.event(scene, "crowded", "present > 1 or crowding != 1")
    net.run(scene, "crowding = maximum(present, 1) ** (normalisation * competition)", only_on=crowded)
    net.summed(memory, "familiar_post = familiarity * exposure * here_pre")
    net.summed(links, "evoked_post = link * int(trace_pre > 0)")
    net.run(
        cues,
        """
        alone = x * (1 - habituation * familiar) / crowding
        image = clip(evoked, 0, 1) * int(trace == 0 and present > 0)
        """,
    )
    net.run(
        signs,
        """
        f = alone * where(single == 1, 1, conjunctions * conjunction_gain * partner_trace)
        now = f + single * images * image_gain * image
        stirred = abs(now - ongoing * support)
        support = now
        eligible *= ongoing
        """,
    )
    net.summed(stirring, "stir_post = stirred_pre")


def learn(net: Blueprint) -> None:
    """Eligibility follows activity. As a trial ends, its cues are linked to each other, and to the context."""
    net.run("signs", "eligible = maximum(eligibility * eligible, f)")
    net.run("cues", "image_trace = maximum(eligibility * ongoing * image_trace, image)")
    over = ("outcomes", "over")
    net.run(
        "cue_links",
        """
        missed = int(trace_post > 0) - evoked_post
        rate = where(missed > 0, linking_rate, unlinking_rate)
        link += ending * learning * minimum(rate, 1 / maximum(met, 1)) * int(trace_pre > 0 and i != j) * missed
        """,
        only_on=over,
    )
    rule = "exposure += ending * learning * familiarity_rate * here_pre * (int(trace_post > 0) - exposure)"
    net.run("room_links", rule, only_on=over)
