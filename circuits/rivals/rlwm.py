"""Reinforcement learning beside a limited, decaying working memory, after Collins & Frank (2012).

We have their data, but have not read their paper or code. The rules are ours; docs/fitting.md lists them.
"""

from typing import TYPE_CHECKING

from pydantic import Field

from expectancy.circuits.base import Circuit, Parameters
from expectancy.circuits.references import COLLINS_FRANK
from expectancy.circuits.rivals.parameters import InverseTemperature
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint

ACTOR = """
slow : 1       # the response's value by reinforcement learning, above the starting value
held : 1       # the same, in working memory
slow_odds : 1  # its odds by `slow`
held_odds : 1  # its odds by `held`
worth : 1      # `slow`, with the starting value
repeated : 1   # 1 for the response of the last trial that had one
"""
CONTROL = """
start : 1       # the starting value: one over the number of responses on offer
reliance : 1    # the share of the policy that working memory has
slow_total : 1  # the sum of the odds
held_total : 1
delta_q : 1     # prediction error of reinforcement learning, in the last step
delta_w : 1     # the same, of working memory
"""


class RLWMParameters(Parameters):
    """The defaults are ours."""

    learning_rate: float = Field(0.1, ge=0, le=1, description="rate of reinforcement learning")
    inverse_temperature: InverseTemperature = 8
    capacity: float = Field(3, ge=0, le=64, description="stimuli that working memory can hold")
    memory_weight: float = Field(0.8, ge=0, le=1, description="reliance on working memory, within its capacity")
    memory_decay: float = Field(0.1, ge=0, le=1, description="share of working memory that each trial takes")
    loss_weight: float = Field(1, ge=0, le=1, description="learning after no reward, as a share of that after one")
    perseveration: float = Field(0, ge=-50, le=50, description="bias towards the last response, in log odds")
    lapse: float = Field(0.01, ge=0, le=1, description="share of choices that are guesses")


class RLWM(Circuit):
    """Slow reinforcement learning, mixed with a working memory that learns at once but is limited and decays."""

    name = "rlwm"
    parameters = RLWMParameters
    references = (COLLINS_FRANK,)
    senses = Senses(magnitudes=SIGNED, delay=False)
    routes = ("mixture", "forced")
    free = dict.fromkeys(["learning_rate", "memory_weight", "memory_decay", "loss_weight"], (0, 1))
    free |= {"inverse_temperature": (1, 50), "capacity": (1, 6), "perseveration": (-2, 2), "lapse": (0.005, 0.5)}
    regressors = {"value": "worth", "prediction_error": "delta_q"}
    unbounded = ("slow", "held")

    def build(self, net: Blueprint) -> None:
        """Both systems read the stimuli, their policies are mixed, and both learn as the trial ends."""
        from brian2 import NeuronGroup, Synapses

        from expectancy.circuits import parts

        cues = parts.whole_trial(net)
        store = NeuronGroup(net.shape.stimuli, "met : 1  # 1 once the stimulus has been shown", name="store")
        actor = NeuronGroup(net.shape.responses, ACTOR, name="actor")
        control = NeuronGroup(1, CONTROL, name="control")
        s_r = Synapses(cues, actor, "Q : 1  # slow value, above the starting value", name="s_r_links")
        memory = Synapses(cues, actor, "W : 1  # remembered value, above the starting value", name="memory_links")
        net.include(store, per="stimulus")
        net.include(actor, per="response")
        net.include(control, moments={"delta_q": "end", "delta_w": "end"})
        for links in (s_r, memory):
            links.connect()
            net.include(links)
        net.gain_site("s_r", "pathway", "the slow links from stimuli to responses")
        net.gain_site("s_r_learning", "plasticity", "learning of Q")
        net.gain_site("working_memory", "pathway", "working memory's share of the policy")
        net.gain_site("memory_learning", "plasticity", "storing in working memory")
        net.erasable("s_r", "Q")
        net.erasable("working_memory", "W")
        net.erasable("working_memory", "met")

        choosing = net.event(control, "weighing", "choosing == 1")
        net.run(store, "met = maximum(met, choosing * learning * seen)", only_on=choosing)
        net.summed(s_r, "slow_post = s_r * Q * seen_pre")
        net.summed(memory, "held_post = W * seen_pre")
        due = net.event(control, "recalling", "choosing == 1 or sampled == 1")
        net.run(
            control,
            """
            start = 1 / maximum(total(offered), 1)
            set_size = maximum(total(maximum(met, seen)), 1)  # the stimuli met so far
            reliance = working_memory * memory_weight * minimum(1, capacity / set_size)
            """,
            only_on=due,
        )
        net.run(
            actor,
            """
            worth = start + slow
            habit = perseveration * repeated
            slow_odds = offered * exp(clip(inverse_temperature * slow + habit, -600, 600))
            held_odds = offered * exp(clip(inverse_temperature * held + habit, -600, 600))
            """,
            only_on=due,
        )
        totals = "slow_total = maximum(total(slow_odds), 1e-300); held_total = maximum(total(held_odds), 1e-300)"
        net.run(control, totals, only_on=due)
        mixture = "reliance * held_odds / held_total + (1 - reliance) * slow_odds / slow_total"
        parts.in_proportion(net, f"(1 - lapse) * ({mixture}) + lapse * start")

        over = net.event(control, "over", "ending == 1 or sampled == 1")
        net.run(
            control,
            """
            delta_q = ending * instrumental * (received - start - total(u * slow))
            delta_w = ending * instrumental * (received - start - total(u * held))
            """,
            only_on=over,
        )
        net.population_site("magnitude_error", "delta_q", "the error, to slow learning", SIGNED, only_on=over)
        heeded = "where(received > 0, 1, loss_weight) * seen_pre * u"
        gates = {"during": "ending", "only_on": over}
        net.run(s_r, f"Q += learning_rate * {heeded} * delta_q", learns={"Q": "s_r_learning"}, **gates)
        net.run(memory, "W *= 1 - ending * learning * memory_decay", only_on=over)
        error = "delta_w + memory_decay * held_post"  # of what the decay has left
        net.run(memory, f"W += {heeded} * ({error})", learns={"W": "memory_learning"}, **gates)
        net.run(actor, "repeated = where(ending * instrumental == 1, u, repeated)", only_on=over)

    def likelihood(self, net: Blueprint) -> None:
        """The mixed policy."""
        from expectancy.circuits.parts import likelihoods

        likelihoods.in_proportion(net)
