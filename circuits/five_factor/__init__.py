"""The five-factor circuit: Witkowski's Dynamic Expectancy Model.

Witkowski, M. (2005). Combining Action Selection Models with a Five Factor Theory.

The names of links (C1-C3) and rules (P1-P5, L1-L4) are the paper's. It gives no parameter values, and leaves some rules
open. docs/five-factor.md lists our choices.
"""

from typing import TYPE_CHECKING

from expectancy.circuits.base import Circuit
from expectancy.circuits.five_factor.parameters import ROUTES, FiveFactorParameters
from expectancy.circuits.references import WITKOWSKI
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class FiveFactor(Circuit):
    """Witkowski (2005): signs and actions, joined by S-R, sign-sign and sign-action-sign links."""

    name = "five-factor"
    parameters = FiveFactorParameters
    references = (WITKOWSKI,)
    senses = Senses(magnitudes=SIGNED, kinds=True, devaluation=True, signs=True)
    routes = ROUTES
    shown = ("active", "sub_activation", "valence", "reflex", "expressed", "dynamic")
    step = 0.1
    unbounded = ()  # every weight is a running average

    def build(self, net: Blueprint) -> None:
        """Wire the parts in the order in which they act within a step."""
        from expectancy.circuits.five_factor import actions, anticipation, propagation, reflexes, signs

        actions.declare(net)
        signs.sense(net)
        anticipation.learn(net)
        signs.motivate(net)
        propagation.sub_activate(net)
        propagation.spread_valence(net)
        reflexes.reinforce(net)
        reflexes.activate(net)
        propagation.read_policy(net)
        actions.select(net)
        anticipation.predict_consequences(net)
        reflexes.tag(net)
