"""Parameters of Aff-ATP. Each says whether its default is the paper's or ours."""

from pydantic import Field

from expectancy.circuits.base import Parameters

# The largest term in the winner's activation (zeta Cr, the S-R input, or the noise), unless the winner was overruled.
ROUTES = ("prospective", "retrospective", "guess", "exploration", "forced")
# The actors' parameters that a fit varies, with their bounds.
FREE: dict[str, tuple[float, float]] = {"zeta": (0, 10), "rho2": (0, 0.05), "noise": (0.01, 3), "epsilon": (0.001, 0.5)}


class ActorParameters(Parameters):
    """All but the critics' rates. Rates are per step, except `forgetting`."""

    gamma: float = Field(0.99, ge=0, le=1, description="discount of future value (paper)")
    zeta: float = Field(5, ge=0, le=1000, description="amplification of the prospective actor (paper)")
    rho1: float = Field(1, ge=0, le=1000, description="learning rate of E-R and S-R links (paper)")
    rho2: float = Field(0.0005, ge=0, le=1, description="decay of E-R and S-R links (paper)")
    nu: float = Field(0.1, ge=0, le=1, description="decay of S-R eligibility (paper)")
    noise: float = Field(0.1, ge=0, le=1000, description="upper end of the retrospective actor's noise (paper)")
    epsilon: float = Field(0.05, ge=0, le=1, description="probability of a sub-optimal response (paper)")
    trace_decay: float = Field(0, ge=0, le=1, description="fading of a trace after its stimulus's offset (paper: none)")
    forgetting: float = Field(0.1, ge=0, le=1000, description="loss of the stimulus per unit of retention (ours)")


class AffATPParameters(ActorParameters):
    """With the two critics' rates."""

    beta_magnitude: float = Field(0.1, ge=0, le=1, description="magnitude critic's rate for positive errors (ours)")
    beta_unlearn: float = Field(0.02, ge=0, le=1, description="magnitude critic's rate for negative errors (ours)")
    beta_omission: float = Field(0.25, ge=0, le=1, description="omission critic's learning rate (ours)")
