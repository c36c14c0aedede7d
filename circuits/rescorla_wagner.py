"""The delta rule, from zero. With responses, each has its own value, and a softmax chooses among them."""

from pydantic import Field

from expectancy.circuits import parts
from expectancy.circuits.base import Circuit, Parameters
from expectancy.circuits.references import RESCORLA_WAGNER
from expectancy.core.ports import Senses
from expectancy.core.sites import Anatomy


class RescorlaWagnerParameters(Parameters):
    """The defaults are ours."""

    learning_rate: float = Field(0.1, ge=0, le=1, description="share of the error that each stimulus takes up")
    inverse_temperature: float = Field(5, ge=0, le=50, description="of the softmax")
    forgetting: float = Field(0.1, ge=0, le=1000, description="loss of the stimulus per unit of retention")


class RescorlaWagner(Circuit):
    """The delta rule: stimuli share one prediction error per trial."""

    name = "rescorla-wagner"
    parameters = RescorlaWagnerParameters
    references = (RESCORLA_WAGNER,)
    senses = Senses(magnitudes=parts.SIGNED, retention=True, intensity=True, delay=False)
    routes = ("softmax", "forced")
    free = {"learning_rate": (0, 1), "inverse_temperature": (0, 30)}

    def build(self, net: Anatomy) -> None:
        """Values are read at the choice, and learn as the trial ends."""
        parts.whole_trial(net)
        parts.working_memory(net)
        model = (
            "expected : 1  # the sum of V over the stimuli present\ndelta_m : 1  # prediction error, in the last step"
        )
        predictor = net.group("predictor", model, moments={"delta_m": "end"})
        actor = net.group(
            "actor", "value : 1  # of the response: the sum of Q over the stimuli present", per="response"
        )
        s_o = net.synapses("s_o_links", "trial_cues", predictor, "V : 1  # associative strength")
        s_r = net.synapses("s_r_links", "trial_cues", actor, "Q : 1  # value of the response, given the stimulus")
        for site, weight in (("s_o", "V"), ("s_r", "Q")):
            net.gain_site(site, "pathway", f"the links that hold {weight}")
            net.erasable(site, weight)
            net.gain_site(f"{site}_learning", "plasticity", f"learning of {weight}")

        net.summed(s_o, "expected_post = s_o * V * seen_pre")
        net.summed(s_r, "value_post = s_r * Q * seen_pre * retained")
        net.run(predictor, "cr = maximum(expected, 0); delta_m = ending * (received - expected)")
        net.population_site("magnitude_error", "delta_m", "the prediction error, to the learning of V", parts.SIGNED)
        parts.softmax(net, "value")

        over = net.event(predictor, "over", "ending == 1")
        rate = "ending * learning * learning_rate * seen_pre"
        net.run(s_o, f"V += s_o_learning * {rate} * delta_m", only_on=over)
        net.run(s_r, f"Q += s_r_learning * {rate} * retained * u * (received - value)", only_on=over)
