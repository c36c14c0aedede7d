"""Aff-ATP on leaky integrate-and-fire neurons. This is our extension: Lowe & Billing (2017) have no spiking version.

Equation numbers are the paper's, as in the rate circuit. docs/spiking.md lists every idealisation.
"""

from typing import TYPE_CHECKING

from expectancy.circuits.aff_atp import AffATP
from expectancy.circuits.base import Circuit
from expectancy.circuits.references import LOWE_BILLING
from expectancy.circuits.spiking.parameters import SpikingParameters

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class SpikingAffATP(Circuit):
    """Our spiking version of aff-atp, with the same designs, parameters and lesion sites."""

    name = "aff-atp-spiking"
    parameters = SpikingParameters
    references = (LOWE_BILLING,)
    extended_for = ("retention",)
    senses = AffATP.senses
    routes = AffATP.routes
    step, ticks = 0.03, 30
    subjects = 32
    unbounded = ()  # every weight is clipped

    def build(self, net: Blueprint) -> None:
        """Wire the populations in the order in which spikes pass through them."""
        from expectancy.circuits.spiking import actors, affect, critic, senses
        from expectancy.circuits.spiking.tissue import Tissue

        tissue = Tissue(net)
        senses.build(tissue)
        critic.build(tissue)
        affect.build(tissue)
        actors.build(tissue)
        tissue.finish()
