"""The Kalman filter as a model of conditioning. We have read Gershman's code (KRW.m), and not his paper."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import Field

from expectancy.circuits.base import Parameters
from expectancy.circuits.references import GERSHMAN
from expectancy.circuits.trial_level import TrialLevel

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class KalmanParameters(Parameters):
    """The defaults are those of Gershman's code."""

    prior_variance: float = Field(1, ge=0, le=100, description="doubt about a new stimulus's strength")
    outcome_variance: float = Field(1, ge=0.001, le=100, description="noise in the outcome")
    drift_variance: float = Field(0.01, ge=0, le=100, description="doubt that each trial, or trial's time away, adds")


class Kalman(TrialLevel):
    """The delta rule, with a rate for each stimulus that follows its uncertainty and its covariances."""

    name, parameters, references = "kalman", KalmanParameters, (GERSHMAN,)
    senses = replace(TrialLevel.senses, time=True)
    rule = "V += doubt / (outcome_doubt + outcome_variance) * delta_m  # that ratio is the Kalman gain"

    def _further_links(self, net: Blueprint, cues: Any, predictor: Any, name: str) -> list[tuple[Any, str, str]]:
        """The covariance does not depend on the outcome, so the links for reward and for punishment share it."""
        from brian2 import NeuronGroup, Synapses

        if "covariances" in net.members:
            return []
        model = """
            shown : 1  # the stimulus's intensity
            doubt : 1  # covariance of its strength with the prediction
            """
        doubts = net.include(NeuronGroup(len(cues), model, name="doubts"), per="stimulus", moments={"doubt": "end"})
        whole = NeuronGroup(1, "outcome_doubt : 1  # variance of the prediction", name="uncertainty")
        net.include(whole, moments={"outcome_doubt": "end"})
        covariances = Synapses(doubts, doubts, "covariance : 1  # of two stimuli's strengths", name="covariances")
        covariances.connect()
        covariances.covariance = "prior_variance * int(i == j)"
        pooling = Synapses(doubts, whole, name="pooling")
        pooling.connect()
        net.include(covariances)
        net.include(pooling)
        over, waited = ("predictor", "over"), net.event(whole, "waited", "elapsed > 0")
        net.run(covariances, "covariance += drift_variance * elapsed * int(i == j)", only_on=waited)
        net.run(covariances, "covariance += drift_variance * ending * learning * int(i == j)", only_on=over)
        net.run(doubts, "shown = seen", only_on=over)
        net.summed(covariances, "doubt_post = covariance * shown_pre", only_on=over)
        net.summed(pooling, "outcome_doubt_post = doubt_pre * shown_pre", only_on=over)
        shrinking = "covariance -= ending * learning * doubt_pre * doubt_post / (outcome_doubt + outcome_variance)"
        net.run(covariances, shrinking, only_on=over)
        return []
