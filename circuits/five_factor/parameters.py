"""Parameters of the five-factor circuit. The paper gives no values, so all defaults are ours."""

from pydantic import Field

from expectancy.circuits.base import Parameters

# `avoidance` is a random choice from which feared actions were left out.
ROUTES = ("dynamic", "static", "avoidance", "random", "forced")


class FiveFactorParameters(Parameters):
    """docs/five-factor.md gives the reason for each default."""

    alpha: float = Field(0.5, ge=0, le=1, description="corroboration by a prediction that comes true (L2)")
    beta: float = Field(0.2, ge=0, le=1, description="loss of corroboration by one that fails (L3)")
    c_new: float = Field(0.5, ge=0, le=0.999, description="corroboration of a new link (L4)")
    give_up: float = Field(0.02, ge=1e-9, le=1, description="corroboration below which a link carries no valence")
    discount: float = Field(
        0.5, ge=0, le=1, description="share of sub-activation (P2) and valence (P4) that C2 passes on"
    )
    tolerance: float = Field(0.25, ge=0, le=1, description="a prediction's window, tau, as a share of its lag t")
    reinforcement: float = Field(0.1, ge=0, le=1, description="learning rate of plastic C1 links (L1)")
    action_cost: float = Field(1.1, ge=1, le=1e6, description="cost of an action for which the design gives none")
