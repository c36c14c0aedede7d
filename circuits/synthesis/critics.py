"""An expectancy for each kind of reward, and one for punishment. Each is a magnitude critic less an omission critic."""

from brian2 import NeuronGroup, Synapses

from expectancy.core.blueprint import Blueprint
from expectancy.core.ports import SIGNED

OUTCOMES = """
ongoing : 1          # 0 in a trial's first step, which inherits no activity; else 1
arrived : 1          # the size of the outcome that came a step ago
Vm : 1               # expected reward, of all kinds
Va : 1               # expected punishment
delta_m : 1          # prediction error: of reward, less that of punishment
total_surprise : 1   # of an outcome that has just arrived
"""
TASTES = """
valence : 1 (constant)  # 1 for a reward, and -1 for punishment
given : 1               # the size of this outcome in this step
got : 1                 # the same, a step ago
had : 1                 # the same, so far in this trial
usual_size : 1          # when it comes; 0 until it has
wanted : 1              # its drive
"""
EXPECTANCIES = """
summed_w : 1   # the magnitude critic's input
summed_o : 1   # the omission critic's
magnitude : 1  # expected size of the outcome
omission : 1   # how much of that is expected not to come
V : 1          # the expectancy
V_before : 1   # V(t-1)
ambient : 1    # the outcome's mean in this context
delta : 1      # prediction error
surprise : 1   # its positive part, as the outcome arrives
"""
ROOMS = """
here : 1     # 1 for this trial's context; the first is for none
masking : 1  # how much its omission weights apply
"""


def sense_outcomes(net: Blueprint) -> None:
    """Add the contexts, and sort what is delivered: rewards by kind, and all punishments as one."""
    rooms = net.include(NeuronGroup(len(net.axes["room"]), ROOMS, name="rooms"), per="room")
    net.gain_site("context_gate", "rule", "the tie of omission weights to the context in which they were learned")
    net.run(rooms, "here = int(i == room_number); masking = context_gate * here + (1 - context_gate) * int(i == 0)")

    moments = {"delta_m": "after outcome", "total_surprise": "after outcome", "arrived": "after outcome"}
    outcomes = net.include(NeuronGroup(1, OUTCOMES, name="outcomes"), moments=moments)
    tastes = NeuronGroup(len(net.axes["expectancy"]), TASTES, name="tastes")
    tastes.valence = [1] * net.shape.kinds + [-1]
    net.include(tastes, per="expectancy", moments={"given": "outcome", "got": "after outcome", "had": "end"})
    drives = " + ".join(f"int(i == {k}) * {drive}" for k, drive in enumerate(net.each("drive")))
    net.run(
        tastes,
        f"""
        got = int(step > 1) * given
        given = where(valence > 0, maximum(reward, 0) * int(outcome_kind == i), maximum(-reward, 0))
        had = int(step > 1) * had + given
        wanted = where(valence > 0, {drives}, 1)
        """,
    )
    net.run(outcomes, "ongoing = int(step > 1); arrived = total(got)")
    net.event(outcomes, "over", "ending == 1")


def evaluate(net: Blueprint) -> None:
    """Add the critics, their values and errors, and the conditioned response."""
    critics = NeuronGroup(len(net.axes["expectancy"]), EXPECTANCIES, name="critics")
    moments = dict.fromkeys(["delta", "surprise"], "after outcome")
    net.include(critics, per="expectancy", moments=moments, hidden=("summed_w", "summed_o"))
    magnitude = Synapses(net["signs"], critics, "w : 1  # magnitude weight", name="magnitude_links")
    magnitude.connect()
    omission = Synapses(
        net["signs"], critics, "o : 1  # omission weight", multisynaptic_index="room", name="omission_links"
    )
    omission.connect(n=len(net.axes["room"]))
    background = Synapses(net["rooms"], critics, "mean_outcome : 1  # in this context", name="background_links")
    background.connect()
    net.include(magnitude)
    net.include(omission, per="room")
    net.include(background)
    net.gain_site("omission_critic", "population", "the omission critics, so that extinction can only unlearn")
    net.gain_site("punishment_critic", "population", "the expectancy of punishment")
    net.gain_site("background", "pathway", "the context's mean outcome, to the error")
    net.gain_site("opponency", "pathway", "the inhibition between hope and fear")
    net.gain_site("omission_fading", "plasticity", "the fading of omission weights with time")
    net.erasable("omission_critic", "o")
    net.erasable("background", "mean_outcome")
    net.unit_site("magnitude_critic", ("expectancy",), "the expectancies, to all their targets")
    net.erasable("magnitude_critic", "w")

    waited = net.event("outcomes", "waited", "elapsed > 0")
    net.run(omission, "o *= (1 - omission_fading * omission_decay) ** elapsed", only_on=waited)
    changed = net.event("scene", "changed", "stir > 0")  # the values hold while the signs do
    net.summed(magnitude, "summed_w_post = w * support_pre", only_on=changed)
    net.summed(omission, "summed_o_post = o * support_pre * masking", only_on=changed)
    net.summed(background, "ambient_post = background * mean_outcome * here_pre")
    net.run(
        critics,
        """
        magnitude = where(stir > 0, summed_w, ongoing * magnitude)
        omission = where(stir > 0, summed_o, ongoing * omission)
        V_before = ongoing * V
        V = (magnitude - omission_critic * omission) * where(valence > 0, 1, punishment_critic)
        """,
    )
    net.population_site("magnitude_critic", "V", "", SIGNED)
    net.run(critics, "delta = got - closing * background_share * ambient + V - V_before")
    net.population_site("magnitude_error", "delta", "the prediction errors, to all learning from them", SIGNED)
    net.run(
        critics,
        """
        delta *= int(usual_size + had > 0)  # an outcome that was never met has no critic
        surprise = int(got > 0) * clip(delta / maximum(got, 1e-12), 0, 1)
        """,
    )
    net.run(
        "outcomes",
        """
        Vm = total(V * wanted * int(valence > 0))
        Va = total(V * int(valence < 0))
        delta_m = total(valence * delta)
        total_surprise = minimum(total(surprise), 1)
        value = Vm - Va
        hope = Vm - opponency * opposition * maximum(Va, 0)
        fear = Va - opponency * opposition * maximum(Vm, 0)
        cr = response_gain * maximum(maximum(hope, fear), 0)
        """,
    )


def learn(net: Blueprint) -> None:
    """Errors change both critics' weights, in opposite directions."""
    net.gain_site("magnitude_learning", "plasticity", "learning of the magnitude weights")
    net.gain_site("omission_learning", "plasticity", "learning of the omission weights")
    net.gain_site("unmasking", "plasticity", "the loss of omission weights after a surprising outcome")
    net.gain_site("persistence", "pathway", "the slower unlearning of an unreliable cue")
    net.gain_site("revaluation", "plasticity", "the reversed learning of an imagined cue")
    model = """
        unreliable : 1  # the mean squared surprise of the outcomes that have followed the cue
        heed : 1        # its share of the rate of learning
        doubt : 1       # the share of a negative error that it takes
        """
    attention = net.include(NeuronGroup(net.shape.stimuli, model, name="attention"), per="stimulus")
    net.run(attention, "heed = cue_salience * (1 - inattention * familiar)")
    net.run(attention, "doubt = 1 / (1 + persistence * persistence_gain * unreliable)")

    erring = net.event("outcomes", "erring", "ongoing == 1 and total(abs(delta)) > 0")
    net.summed("stirring", "load_post = heed * eligible_pre**2", only_on=erring)
    # However many signs share an error, together they correct no more than all of it.
    net.run("scene", "restraint = 1 / maximum((learning_rate + omission_rate) * load, 1)", only_on=erring)
    lesson = "restraint * heed * eligible_pre * delta_post * where(delta_post < 0, doubt, 1)"
    net.run(
        "magnitude_links",
        f"""
        stake = clip(w / maximum(usual_size, 1e-12), 0, 1)  # a neutral cue has nothing to lose
        leeway = stake * where(delta_post < 0, 1 - stake, 1)  # and none is raised past the outcome
        reversed = revaluation * revaluation_rate * single_pre * ongoing * image_trace * leeway * delta_post
        w += learning_rate * {lesson} - minimum(reversed, maximum(w, 0))
        """,
        learns={"w": "magnitude_learning"},
        only_on=erring,
    )
    gates = {"learns": {"o": "omission_learning"}, "only_on": erring}
    net.run("omission_links", f"o = clip(o - omission_rate * masking * {lesson}, 0, inf)", **gates)
    net.run(
        "omission_links", "o *= 1 - learning * unmasking * unmasking_rate * masking * surprise_post", only_on=erring
    )
    paid = "learning * int(arrived > 0 and trace > 0)"
    net.run(attention, f"unreliable += {paid} * persistence_rate * (total_surprise**2 - unreliable)")

    over = ("outcomes", "over")
    unused = "(1 - masking * int(trace > 0))"  # its cue is absent, or it belongs to another context
    net.run("omission_links", f"o *= 1 - ending * learning * omission_fading * omission_decay * {unused}", only_on=over)
    rule = "mean_outcome += ending * learning * background_rate * here_pre * (had - mean_outcome)"
    net.run("background_links", rule, only_on=over)
    rule = "usual_size += ending * learning * int(had > 0) * where(usual_size > 0, 0.1, 1) * (had - usual_size)"
    net.run("tastes", rule, only_on=over)
