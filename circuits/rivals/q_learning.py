"""Q-learning as labs fit it to choices: the delta rule, with five additions that are each off until they are set."""

from typing import TYPE_CHECKING

from pydantic import Field

from expectancy.circuits.rivals.rescorla_wagner import RescorlaWagner, RescorlaWagnerParameters
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class QLearningParameters(RescorlaWagnerParameters):
    """With these defaults it is `rescorla-wagner`. Biases are in log odds."""

    loss_rate: float = Field(-1, ge=-1, le=1, description="learning rate for negative errors; below 0, learning_rate")
    decay: float = Field(0, ge=0, le=1, description="share of an unchosen response's value that a trial takes")
    perseveration: float = Field(0, ge=-50, le=50, description="bias towards the response of the last trial")
    side_bias: float = Field(0, ge=-50, le=50, description="bias towards the first response")
    go_bias: float = Field(0, ge=-50, le=50, description="bias towards acting, and against withholding")
    pavlovian_bias: float = Field(0, ge=-50, le=50, description="share of the stimulus's own value that acting gains")


class QLearning(RescorlaWagner):
    """The delta rule, with optional rates for losses, decay, perseveration, and side, go and Pavlovian biases."""

    name = "q-learning"
    parameters = QLearningParameters
    senses = Senses(magnitudes=SIGNED, retention=True, intensity=True, delay=False, no_go=True, salience=True)
    presets = {}
    freeable = {"loss_rate": (0, 1), "pavlovian_bias": (-1, 3)}
    freeable |= dict.fromkeys(["perseveration", "side_bias", "go_bias"], (-5, 5))

    response_rule = """
        rate = where(delta_q < 0 and loss_rate >= 0, loss_rate, learning_rate)
        beta = rate * where(received == 0, unpaid_share, 1)
        learned = beta * cue_salience * retained * u * delta_q    # by the response made
        faded = decay * instrumental * offered * (1 - u) * Q      # by the others on offer
        Q += seen_pre * learned - int(seen_pre > 0) * faded
        """

    @property
    def unbiased(self) -> bool:
        """Its first response can be favoured, so counterbalancing moves the roles between its units."""
        return False

    def choose(self, net: Blueprint) -> None:
        """The stimulus's Pavlovian value, `expected`, invigorates acting if good, and inhibits it if bad."""
        from brian2 import NeuronGroup

        from expectancy.circuits import parts

        model = "repeated : 1  # 1 for the response of the last trial that had one"
        history = net.include(NeuronGroup(net.shape.responses, model, name="history"), per="response")
        net.gain_site("repetition", "pathway", "the last response's input to the choice")
        net.gain_site("invigoration", "pathway", "the Pavlovian value's input to the choice")
        go = "(1 - withholding)"
        parts.softmax(
            net,
            value=f"value + invigoration * pavlovian_bias * expected * {go}",
            bias=f"repetition * perseveration * repeated + side_bias * int(i == 0) + go_bias * {go}",
        )
        net.run(history, "repeated = where(ending * instrumental == 1, u, repeated)", only_on=("predictor", "over"))
