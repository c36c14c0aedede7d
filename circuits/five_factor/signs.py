"""Signs (section 3): which are active, and which hold valence of their own."""

from brian2 import NeuronGroup, Synapses, linked_var

from expectancy.core.blueprint import Blueprint
from expectancy.core.description import CHANGED

# Valence is kept as its logarithm, so that it cannot underflow along a path. This stands for none at all.
NONE = -1e9
IS_ACTIVE, CAME_ON = ("signs", "is_active"), ("signs", "came_on")  # events


def logarithm(value: str) -> str:
    """Code for the logarithm of `value`, or NONE for 0.

    It is rounded down to a multiple of 2**-20. Sums of these are exact, so equally good paths tie exactly.
    """
    return f"(floor(log(maximum({value}, 1e-300)) * {2**20}) / {2**20} + {NONE} * int({value} <= 0))"


def sense(net: Blueprint) -> None:
    """Add the signs, and find which are active."""
    signs = NeuronGroup(
        net.shape.signs,
        """
        shown : 1 (linked)   # the intensity of the stimulus that it stands for, if it stands for one
        sensed : 1           # 1 while its stimulus, outcome or place is present
        unmet : 1            # how many of a conjunction's conditions fail
        active : 1           # 1 while it is sensed or, for a conjunction, all its conditions hold
        onset : 1            # 1 in the step when it becomes active
        since_onset : 1      # steps
        since_active : 1     # steps; kept, with the next, only for links with a delay
        was_met : 1          # 1 once it has been active in this trial
        recent : 1           # 1 if its onset came in this trial, and after the last action
        acted_on : 1         # 1 if it was active at the last action, and no sign has come on since
        predictions : 1      # of its links: those that are open, or have just come true
        foreseen_c2 : 1      # trusted C2 predictions of it that have just come true
        foreseen_c3 : 1      # the same for C3
        worth : 1            # of a kind of outcome: its magnitude when last met
        goal_set : 1         # valence that an innate link gives it in this step
        goal : 1             # that valence, kept until it is satisfied
        direct : 1           # its own valence, positive or negative; it is valenced if this is not 0
        satisfied : 1        # 1 while it is active and has positive valence of its own
        sub_activation : 1   # how strongly it is anticipated; it is sub-active if this is above 0
        relayed : 1          # the activation that it last passed on
        aversion : 1         # negative valence, its own or passed back to it, as a positive number
        aversion_sent : 1    # the aversion that it last passed back
        log_valence : 1      # logarithm of its positive valence, its own or passed back to it (sub-valence)
        valence_sent : 1     # the log_valence that it last passed back
        valence : 1          # exp(log_valence), for recordings
        top_goal : 1         # v': the valence of the goal from which its own comes
        top_goal_sent : 1    # the top_goal that it last passed back
        policy : 1           # its action in the dynamic policy map, or -1
        is_kind : 1          # the kind of outcome that it stands for, or -1
        is_conjunction : 1   # 1 for a conjunction
        declared : 1         # the valence that the design declares for it
        is_declared : 1      # 1 if it declares any
        """,
        name="signs",
    )
    stimuli = [min(sign, net.shape.stimuli - 1) for sign in range(net.shape.signs)]  # the first signs are the stimuli
    signs.shown = linked_var(net.stimuli, "intensity", index=stimuli)
    net.include(signs, per="sign", names={"policy": "response"})
    given = {"is_kind": "kind", "is_conjunction": "conjunctive", "declared": "valence", "is_declared": "driven"}
    net.run(signs, "\n".join(f"{name} = {net.given(source)}" for name, source in given.items()), only_on=CHANGED)
    net.run(
        signs,
        f"""
        delivered = int(outcome_kind >= 0) * int(is_kind == outcome_kind)
        sensed = int((i < {net.shape.stimuli} and shown > 0) or delivered == 1 or i == place)
        worth += learning * delivered * (reward - worth)
        """,
    )
    conditions = net.wire(Synapses(signs, signs, name="conditions"), "condition", ends=(0, 1))
    must = net.given("sense")
    net.summed(conditions, f"unmet_post = int({must} > 0) * (1 - sensed_pre) + int({must} < 0) * sensed_pre")
    net.run(
        signs,
        """
        ongoing = int(step > 1)
        now = sensed + is_conjunction * int(unmet == 0)
        onset = now * (1 - ongoing * active)
        active = now
        since_onset = (1 - onset) * (since_onset + 1)
        recent = maximum(onset, ongoing * recent * (1 - acted))
        goal_set = 0
        """,
    )
    novelty = Synapses(signs, net["arbiter"], name="novelty")
    novelty.connect()
    net.event(*IS_ACTIVE, "active == 1")
    net.event(*CAME_ON, "onset == 1")
    net.run("arbiter", "onsets = 0")
    net.on_pre(net.include(novelty), "count", CAME_ON, "onsets_post += 1")


def motivate(net: Blueprint) -> None:
    """Give signs their direct valence: from what an outcome is worth, from a drive, or from an innate link."""
    setters = net.wire(Synapses(net["signs"], name="goal_links"), "goal_link", ends=(0, 1))
    net.gain_site("C1", "pathway", "all sign-action links, those that set a goal included")
    net.gain_site("P1", "rule", "direct activation: reflexes, habits and the conditioned response")
    setting = f"goal_set_post = maximum(goal_set_post, C1 * P1 * {net.given('goal')})"
    net.on_pre(setters, "set_goal", IS_ACTIVE, setting)
    appetite = " + ".join(f"int(is_kind == {k}) * {drive}" for k, drive in enumerate(net.each("drive")))
    net.run(
        "signs",
        f"""
        goal = maximum(goal, goal_set)
        direct = where(is_declared == 1, declared, worth) * (int(is_kind < 0) + {appetite}) + goal
        satisfied = active * int(direct > 0)
        goal *= 1 - active  # a goal that was set lapses once it is reached
        """,
    )
