"""Parameters of `synthesis`. All defaults are ours. Rates are per trial, but for `eligibility`."""

from pydantic import Field

from expectancy.circuits.base import Parameters
from expectancy.circuits.rivals.parameters import Forgetting, InverseTemperature


class SynthesisParameters(Parameters):
    """Those of the critics, the signs, the response and the actors."""

    learning_rate: float = Field(0.19, ge=0, le=1, description="rate of the magnitude critics")
    omission_rate: float = Field(0.34, ge=0, le=1, description="rate of the omission critics")
    omission_decay: float = Field(
        0.035, ge=0, le=1, description="share of an unused omission weight that a trial takes"
    )
    unmasking_rate: float = Field(0.65, ge=0, le=1, description="share of them that a wholly surprising outcome takes")
    persistence_rate: float = Field(0.023, ge=0, le=1, description="rate at which a cue's unreliability is learned")
    persistence_gain: float = Field(18, ge=0, le=1000, description="how much that slows its unlearning")
    revaluation_rate: float = Field(1.8, ge=0, le=10, description="rate at which an imagined cue learns in reverse")
    background_rate: float = Field(0.033, ge=0, le=1, description="rate at which a context's mean outcome is learned")
    background_share: float = Field(0.25, ge=0, le=1, description="share of that mean that cues are not credited with")
    eligibility: float = Field(0.4, ge=0, le=1, description="share of a sign's eligibility that a step leaves")

    conjunction_gain: float = Field(0.42, ge=0, le=2, description="activity of a conjunction, beside that of a cue")
    competition: float = Field(0.2, ge=0, le=2, description="power of the number of cues by which each is divided")
    image_gain: float = Field(0.29, ge=0, le=2, description="activity of a cue that is only imagined")
    linking_rate: float = Field(0.025, ge=0, le=1, description="rate at which cues that come together are linked")
    unlinking_rate: float = Field(0.35, ge=0, le=1, description="rate at which they are unlinked")
    familiarity_rate: float = Field(0.14, ge=0, le=1, description="rate at which a cue grows familiar in a context")
    habituation: float = Field(0.17, ge=0, le=1, description="share of a familiar cue's activity that is lost")
    inattention: float = Field(0.47, ge=0, le=1, description="share of its rate of learning that is lost")

    response_gain: float = Field(1.2, ge=0, le=10, description="conditioned response for each unit of expectancy")
    opposition: float = Field(0.5, ge=0, le=1, description="inhibition between hope and fear, in the response")

    habit_rate: float = Field(0.1, ge=0, le=1, description="rate of the retrospective actor's S-R links")
    outcome_rate: float = Field(0.05, ge=0, le=1, description="rate of the prospective actor's response-outcome links")
    cueing: float = Field(1.5, ge=0, le=20, description="pull of an expectancy on the responses that earn its outcome")
    goal_gain: float = Field(0.5, ge=0, le=20, description="pull of an outcome's worth on them")
    inverse_temperature: InverseTemperature = 4
    forgetting: Forgetting = 0.1
