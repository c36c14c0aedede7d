"""The delta rule, from zero. With responses, each has its own value, and a softmax chooses among them."""

from typing import TYPE_CHECKING

from pydantic import Field

from expectancy.circuits.base import Parameters
from expectancy.circuits.references import RESCORLA_WAGNER
from expectancy.circuits.rivals.parameters import Forgetting, InverseTemperature
from expectancy.circuits.trial_level import TrialLevel
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class RescorlaWagnerParameters(Parameters):
    """The defaults are ours."""

    learning_rate: float = Field(0.1, ge=0, le=1, description="share of the error that each stimulus takes up")
    inverse_temperature: InverseTemperature = 5
    forgetting: Forgetting = 0.1


class RescorlaWagner(TrialLevel):
    """The delta rule: stimuli share one prediction error per trial."""

    name = "rescorla-wagner"
    parameters = RescorlaWagnerParameters
    references = (RESCORLA_WAGNER,)
    senses = Senses(magnitudes=SIGNED, retention=True, intensity=True, delay=False)
    routes = ("softmax", "forced")
    free = {"learning_rate": (0, 1), "inverse_temperature": (0, 30)}
    regressors = {"value": "actor.value", "prediction_error": "delta_q"}
    unbounded = ("expected", "value")

    rule = "V += learning_rate * seen_pre * delta_m"
    response_rule = "Q += learning_rate * seen_pre * retained * u * delta_q"

    def build(self, net: "Blueprint") -> None:
        """Beside the rule for stimuli, the same rule for the response that was made."""
        from brian2 import NeuronGroup, Synapses

        from expectancy.circuits import parts

        super().build(net)
        parts.working_memory(net)
        model = "value : 1  # of the response: the sum of Q over the stimuli present"
        actor = net.include(NeuronGroup(net.shape.responses, model, name="actor"), per="response")
        s_r = Synapses(net["trial_cues"], actor, "Q : 1  # value of the response, given the stimulus", name="s_r_links")
        s_r.connect()
        net.include(s_r)
        net.gain_site("s_r", "pathway", "the links from stimuli to responses")
        net.erasable("s_r", "Q")
        net.gain_site("s_r_learning", "plasticity", "learning of Q")

        net.summed(s_r, "value_post = s_r * Q * seen_pre * retained")
        self.choose(net)

        model = "delta_q : 1  # prediction error of the response made, in the last step"
        error = net.include(NeuronGroup(1, model, name="response_error"), moments={"delta_q": "end"})
        over = ("predictor", "over")
        net.run(error, "delta_q = ending * instrumental * (received - total(u * value))", only_on=over)
        net.population_site("magnitude_error", "delta_q", "", SIGNED, only_on=over)
        net.run(s_r, self.response_rule, learns={"Q": "s_r_learning"}, during="ending", only_on=over)

    def choose(self, net: "Blueprint") -> None:
        """A softmax of the responses' values."""
        from expectancy.circuits import parts

        parts.softmax(net, "value")
