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
    unbounded = ("expected", "feared", "value")

    def build(self, net: Anatomy) -> None:
        """Values are read at the choice, and learn as the trial ends."""
        parts.whole_trial(net)
        parts.working_memory(net)
        predictor = net.group(
            "predictor",
            """
            expected : 1  # the sum of V over the stimuli present
            feared : 1    # the same for V_aversive
            delta_m : 1   # prediction error, in the last step
            delta_a : 1   # the same, of punishment alone
            delta_q : 1   # the same, for the response made
            """,
            moments={"delta_m": "end", "delta_a": "end", "delta_q": "end"},
        )
        actor = net.group(
            "actor", "value : 1  # of the response: the sum of Q over the stimuli present", per="response"
        )
        s_o = net.synapses(
            "s_o_links",
            "trial_cues",
            predictor,
            """
            V : 1           # associative strength; a punishment counts against it
            V_aversive : 1  # with punishment alone, which tells a feared cue from an inhibitor of reward
            """,
        )
        s_r = net.synapses("s_r_links", "trial_cues", actor, "Q : 1  # value of the response, given the stimulus")
        for site, weight in (("s_o", "V"), ("s_r", "Q")):
            net.gain_site(site, "pathway", f"the links that hold {weight}")
            net.erasable(site, weight)
            net.gain_site(f"{site}_learning", "plasticity", f"learning of {weight}")
        net.erasable("s_o", "V_aversive")

        net.summed(s_o, "expected_post = s_o * V * seen_pre")
        net.summed(s_o, "feared_post = s_o * V_aversive * seen_pre")
        net.summed(s_r, "value_post = s_r * Q * seen_pre * retained")
        net.link(predictor, "cue_value", "ports", "value")  # the port, since here `value` is the actor's
        net.run(predictor, f"cue_value = expected; cr = {parts.conditioned_response('expected', 'feared')}")
        parts.softmax(net, "value")

        over = net.event(predictor, "over", "ending == 1 or sampled == 1")
        made = zip(net.each(predictor, "u"), net.each(predictor, "value"), strict=True)
        net.run(
            predictor,
            f"""
            delta_m = ending * (received - expected)
            delta_a = ending * (maximum(-received, 0) - feared)
            delta_q = ending * instrumental * (received - ({" + ".join(f"{u} * {value}" for u, value in made)}))
            """,
            only_on=over,
        )
        cuts = "the prediction errors, to the learning of V and Q"
        net.population_site("magnitude_error", "delta_m", cuts, parts.SIGNED, only_on=over)
        net.population_site("magnitude_error", "delta_a", cuts, parts.SIGNED, stimulated=False, only_on=over)
        net.population_site("magnitude_error", "delta_q", cuts, parts.SIGNED, only_on=over)

        rate = "ending * learning * learning_rate * seen_pre"
        net.run(s_o, f"V += s_o_learning * {rate} * delta_m", only_on=over)
        net.run(s_o, f"V_aversive += s_o_learning * {rate} * delta_a", only_on=over)
        net.run(s_r, f"Q += s_r_learning * {rate} * retained * u * delta_q", only_on=over)
