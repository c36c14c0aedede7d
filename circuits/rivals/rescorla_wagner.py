"""The delta rule, from zero. With responses, each has its own value, and a softmax chooses among them."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from expectancy.circuits.base import Parameters
from expectancy.circuits.references import RESCORLA_WAGNER
from expectancy.circuits.rivals.parameters import Forgetting, InverseTemperature
from expectancy.circuits.trial_level import TrialLevel
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint

BETA = "learning_rate * where(received == 0, unpaid_share, 1)"  # the outcome's part of the rate
RATE = f"{BETA} * cue_salience"
LearningRate = Annotated[float, Field(ge=0, le=1, description="share of the error that each stimulus takes up")]
UnpaidShare = Annotated[float, Field(ge=0, le=10, description="rate on trials without an outcome, as a share of that")]


class RescorlaWagnerParameters(Parameters):
    """The defaults are ours."""

    learning_rate: LearningRate = 0.1
    unpaid_share: UnpaidShare = 1
    inverse_temperature: InverseTemperature = 5
    forgetting: Forgetting = 0.1


class RescorlaWagner(TrialLevel):
    """The delta rule: stimuli share one prediction error per trial."""

    name = "rescorla-wagner"
    parameters = RescorlaWagnerParameters
    references = (RESCORLA_WAGNER,)
    senses = Senses(
        magnitudes=SIGNED, kinds=True, devaluation=True, retention=True, intensity=True, delay=False, salience=True
    )
    routes = ("softmax", "forced")
    free = {"learning_rate": (0, 1), "inverse_temperature": (0, 30)}
    regressors = {"value": "actor.value", "prediction_error": "delta_q"}
    chooses_by_kind = False
    unbounded = ("expected", "value")
    extended_for = ("retention", "punishment")

    rule = f"V += {RATE} * seen_pre * delta_m"
    response_rule = f"Q += {RATE} * seen_pre * retained * u * delta_q"

    def build(self, net: Blueprint) -> None:
        """Beside the rule for stimuli, the same rule for the response that was made."""
        from brian2 import NeuronGroup, Synapses

        from expectancy.circuits import parts

        super().build(net)
        if self.senses.kinds:
            self._by_kind(net)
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

    def _by_kind(self, net: Blueprint) -> None:
        """The same rule for each kind of outcome. As it is linear, these strengths sum to `V`."""
        from brian2 import NeuronGroup, Synapses

        from expectancy.circuits import parts

        model = """
            got : 1       # of this kind, so far in this trial
            foreseen : 1  # the sum of the strengths for this kind of the stimuli present
            """
        kinds = net.include(NeuronGroup(net.shape.kinds, model, name="outcomes"), per="kind", moments={"got": "end"})
        links = Synapses(net["trial_cues"], kinds, "V_kind : 1  # strength for this kind of outcome", name="kind_links")
        links.connect()
        net.include(links)
        net.erasable("s_o", "V_kind")
        net.run(kinds, "got = got * int(step > 1) + reward * int(outcome_kind == i)")
        due = net.event("response", "due", "choosing == 1 or ending == 1 or sampled == 1")
        net.summed(links, "foreseen_post = s_o * V_kind * seen_pre", only_on=due)
        net.run(
            "response",
            f"""
            signed -= total((1 - drive) * foreseen)  # what devaluation has taken
            dreaded = feared - total((1 - drive) * maximum(-foreseen, 0) * int(feared > 0))
            cr = {parts.conditioned_response("signed", "dreaded")}
            """,
            only_on=due,
        )
        rule = f"V_kind += {RATE} * seen_pre * (got_post - foreseen_post)"
        net.run(links, rule, learns={"V_kind": "s_o_learning"}, during="ending", only_on=("predictor", "over"))

    def choose(self, net: Blueprint) -> None:
        """A softmax of the responses' values."""
        from expectancy.circuits import parts

        parts.softmax(net, "value")


class ConfiguralParameters(Parameters):
    """The defaults are ours."""

    learning_rate: LearningRate = 0.1
    unpaid_share: UnpaidShare = 0.5
    configural: float = Field(0.5, ge=0, le=10, description="salience of the cue that is unique to a pair of stimuli")


class WithConfiguralCues(TrialLevel):
    """The delta rule, with a unique cue for each pair of stimuli, and slower learning on unpaid trials."""

    name, parameters, references = "rescorla-wagner:configural", ConfiguralParameters, (RESCORLA_WAGNER,)
    senses = replace(TrialLevel.senses, salience=True)
    rule = RescorlaWagner.rule

    def _further_links(self, net: Blueprint, cues: Any, predictor: Any, name: str) -> list[tuple[Any, str, str]]:
        from brian2 import Synapses

        from expectancy.circuits import parts

        if "partners" not in net.members:
            parts.partners(net, cues, "seen", "partner_seen")
        model = "V_pair : 1  # strength of the pair's unique cue"
        links = Synapses(cues, predictor, model, multisynaptic_index="partner", name=f"{name}_of_pairs")
        links.connect(n=len(cues))
        net.include(links, per="partner", hidden=() if name == "s_o_links" else ["V_pair"])
        net.erasable("s_o", f"{links.name}.V_pair")
        both = "seen_pre * partner_seen * int(partner < i)"  # each pair counts once
        net.summed(links, f"further_post = s_o * V_pair * {both}")
        net.run(predictor, "expected += further")
        return [(links, f"V_pair += {BETA} * configural * {both} * delta_m", "V_pair")]


RescorlaWagner.presets = {"configural": WithConfiguralCues}
