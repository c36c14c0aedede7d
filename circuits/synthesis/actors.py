"""The retrospective actor's habits, and the prospective actor, through which expectancies cue responses."""

from brian2 import NeuronGroup, Synapses

from expectancy.circuits import parts
from expectancy.core.blueprint import Blueprint
from expectancy.core.ports import SIGNED

ACTORS = """
habit : 1     # what the stimuli say that the response is worth
prospect : 1  # the pull of the outcomes that it earns
"""
CLASSES = """
E : 1     # the expectancy, as a share of its outcome's usual size
pull : 1  # of this outcome, on the responses that earn it
"""
FAINT = 0.2  # an expectancy of this share, by itself, cues half as much as it could


def choose(net: Blueprint) -> None:
    """Add both actors, and a softmax of their sum."""
    actors = net.include(NeuronGroup(net.shape.responses, ACTORS, name="actors"), per="response")
    classes = net.include(NeuronGroup(len(net.axes["expectancy"]), CLASSES, name="classes"), per="expectancy")
    s_r = Synapses(net["trial_cues"], actors, "psi : 1  # S-R weight", name="s_r_links")
    e_r = Synapses(classes, actors, "omega : 1  # how often the response earns the outcome", name="e_r_links")
    for links in (s_r, e_r):
        links.connect()
        net.include(links)
    net.gain_site("s_r", "pathway", "the S-R links")
    net.gain_site("prospective", "pathway", "the expectancies' cueing of responses")
    net.gain_site("goals", "pathway", "the pull of an outcome's present worth")
    net.erasable("s_r", "psi")
    net.erasable("prospective", "omega")

    parts.working_memory(net)
    due = net.event("outcomes", "deciding", "instrumental == 1 and (choosing == 1 or ending == 1) or sampled == 1")
    net.run(classes, "E = clip(V / maximum(usual_size, 1e-12), 0, 1)", only_on=due)
    net.run(
        classes,
        f"""
        cued = prospective * cueing * E / (total(E) + {FAINT})
        prized = goals * goal_gain * usual_size * wanted
        pull = valence * (cued + prized)
        """,
        only_on=due,
    )
    net.summed(s_r, "habit_post = s_r * psi * seen_pre * retained", only_on=due)
    net.summed(e_r, "prospect_post = omega * pull_pre", only_on=due)
    parts.softmax(net, "habit + prospect")


def learn(net: Blueprint) -> None:
    """As a trial ends, the response that was made learns what it was worth, and which outcome it earned."""
    net.gain_site("s_r_learning", "plasticity", "learning of psi")
    net.gain_site("e_r_learning", "plasticity", "learning of omega")
    over = ("outcomes", "over")
    model = "delta_q : 1  # the error of the habit for the response made, in the last step"
    error = net.include(NeuronGroup(1, model, name="response_error"), moments={"delta_q": "end"})
    worth = "total(valence * wanted * had)"
    net.run(error, f"delta_q = ending * instrumental * ({worth} - total(u * habit))", only_on=over)
    net.population_site("habit_error", "delta_q", "the habits' error, to their learning", SIGNED, only_on=over)
    gates = {"during": "ending", "only_on": over}
    rule = "psi += habit_rate * cue_salience * seen_pre * retained * u * delta_q * where(delta_q < 0, doubt, 1)"
    net.run("s_r_links", rule, learns={"psi": "s_r_learning"}, **gates)
    net.run(
        "e_r_links", "omega += outcome_rate * u * (int(had > 0) - omega)", learns={"omega": "e_r_learning"}, **gates
    )
