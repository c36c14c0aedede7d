"""The standard actor-critic, against which Lowe & Billing (2017) set their model. Its values never cue a choice."""

from typing import TYPE_CHECKING

from pydantic import Field

from expectancy.circuits.base import Circuit, Parameters
from expectancy.circuits.references import SUTTON_BARTO
from expectancy.circuits.rivals.parameters import Forgetting, InverseTemperature
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class ActorCriticParameters(Parameters):
    """The defaults are ours."""

    gamma: float = Field(0.99, ge=0, le=1, description="discount of future value")
    beta_critic: float = Field(0.2, ge=0, le=1, description="the critic's learning rate")
    beta_actor: float = Field(0.1, ge=0, le=1, description="the actor's learning rate")
    inverse_temperature: InverseTemperature = 5
    nu: float = Field(0, ge=0, le=1, description="decay of the actor's eligibility per step")
    trace_decay: float = Field(0, ge=0, le=1, description="fading of a trace after its stimulus's offset")
    forgetting: Forgetting = 0.1


class ActorCritic(Circuit):
    """One TD critic, and an actor that its error trains."""

    name = "actor-critic"
    parameters = ActorCriticParameters
    references = (SUTTON_BARTO,)
    senses = Senses(magnitudes=SIGNED, retention=True, intensity=True)
    routes = ("softmax", "forced")
    free = {"beta_critic": (0, 1), "beta_actor": (0, 1), "inverse_temperature": (0, 30)}
    regressors = {"value": "Vm", "prediction_error": "delta_m"}
    extended_for = ("retention", "punishment")
    unbounded = ("Vm", "Va")

    def build(self, net: Blueprint) -> None:
        """Every error after the choice counts for or against it."""
        from brian2 import NeuronGroup, Synapses

        from expectancy.circuits import parts

        traces = parts.stimulus_traces(net, SIGNED)
        critic = parts.TDCritic(net, traces, "reinforcer_before")
        # Vm alone cannot tell a feared cue from an inhibitor of reward. This critic serves only the response to a cue.
        parts.TDCritic(net, traces, "maximum(-reinforcer_before, 0)", aversive=True)
        net.run(critic.units, f"value = Vm; cr = {parts.conditioned_response('Vm', 'Va')}")

        parts.working_memory(net)
        actor = NeuronGroup(net.shape.responses, "preference : 1  # for the response", name="actor")
        s_r = Synapses(traces, actor, "psi : 1  # S-R weight", name="s_r_links")
        s_r.connect()
        net.include(actor, per="response")
        net.include(s_r)
        net.gain_site("s_r", "pathway", "the S-R links")
        net.erasable("s_r", "psi")
        net.gain_site("s_r_learning", "plasticity", "learning of psi")

        net.summed(s_r, "preference_post = s_r * psi * trace_pre * retained")
        parts.softmax(net, "preference")
        rule = "psi += beta_actor * delta_m * eligibility_pre * retained * u * (1 - choosing)"
        net.run(s_r, rule, learns={"psi": "s_r_learning"})
