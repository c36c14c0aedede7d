"""Two theories of attention. We have the equations from the manual of calmr, and have not read the papers."""

from dataclasses import replace

from pydantic import Field

from expectancy.circuits.base import Parameters
from expectancy.circuits.references import CALMR
from expectancy.circuits.trial_level import TrialLevel


class PearceHallParameters(Parameters):
    """The defaults are ours."""

    excitatory_rate: float = Field(0.1, ge=0, le=1, description="rate of learning that the outcome will come")
    inhibitory_rate: float = Field(0.1, ge=0, le=1, description="rate of learning that it will not")
    attention_rate: float = Field(0.3, ge=0, le=1, description="weight of the last surprise in associability")
    first_attention: float = Field(0.8, ge=0, le=1, description="associability of a new stimulus")
    least_attention: float = Field(0.1, ge=0, le=1, description="below which associability does not fall")


class PearceHall(TrialLevel):
    """Pearce & Hall (1980), as Pearce, Kaye & Hall (1982) revised it: a stimulus is attended to while it surprises."""

    name, parameters, references = "pearce-hall", PearceHallParameters, (CALMR,)
    senses = replace(TrialLevel.senses, magnitudes=(0, float("inf")), salience=True)
    links = """
        V : 1          # excitatory strength
        V_bar : 1      # inhibitory strength
        attention : 1  # associability, alpha
        """
    initial = {"attention": "first_attention"}
    prediction = "(V - V_bar) * seen_pre"
    rule = """
        heeded = cue_salience * attention * seen_pre
        V += excitatory_rate * heeded * outcome * int(delta_m > 0)  # by the outcome, while it is under-predicted
        V_bar += inhibitory_rate * heeded * maximum(-delta_m, 0)    # by the over-prediction
        attention += attention_rate * int(seen_pre > 0) * (clip(abs(delta_m), least_attention, 1) - attention)
        """


class MackintoshParameters(Parameters):
    """The defaults are ours."""

    learning_rate: float = Field(0.2, ge=0, le=1, description="share of its own error that a stimulus takes up")
    attention_rate: float = Field(0.2, ge=0, le=1, description="rate at which associability changes")
    first_attention: float = Field(0.5, ge=0, le=1, description="associability of a new stimulus")
    least_attention: float = Field(0.05, ge=0, le=1, description="below which associability does not fall")


class Mackintosh(TrialLevel):
    """Mackintosh (1975): each stimulus learns alone, and attention goes to the best predictor."""

    name, parameters, references = "mackintosh", MackintoshParameters, (CALMR,)
    senses = replace(TrialLevel.senses, salience=True)
    links = """
        V : 1          # associative strength
        attention : 1  # associability, alpha
        """
    initial = {"attention": "first_attention"}
    rule = """
        own = V * seen_pre
        advantage = abs(delta_m + own) - abs(delta_m + expected - own)  # the others' error, less its own
        V += learning_rate * cue_salience * attention * seen_pre * (delta_m + expected - own)
        attention = clip(attention + attention_rate * int(seen_pre > 0) * advantage, least_attention, 1)
        """
