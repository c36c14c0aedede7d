"""Aff-ATP on noisy integrate-and-fire neurons, at the rates and on the time scale of an animal's.

This is our extension: Lowe & Billing (2017) have no spiking version. docs/physiological.md lists every assumption.
"""

from typing import TYPE_CHECKING

from expectancy.circuits.aff_atp import AffATP
from expectancy.circuits.base import Circuit
from expectancy.circuits.physiological.parameters import PhysiologicalParameters
from expectancy.circuits.references import LOWE_BILLING
from expectancy.core.ports import Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class PhysiologicalAffATP(Circuit):
    """Our physiological version of aff-atp: noisy neurons, trials of seconds, and dopamine that rests at 5 Hz."""

    name = "aff-atp-physiological"
    parameters = PhysiologicalParameters
    references = (LOWE_BILLING,)
    tuned_on = ("omission", "magnitude", "dopamine-pause")
    extended_for = ("retention",)
    senses = Senses(magnitudes=(0, 1), retention=True, intensity=True, rest=(1, 3))
    routes = AffATP.routes
    step, ticks = 0.2, 100
    subjects = 32
    shown = ("Vm", "Vo", "delta_m", "delta_o", "E_pes", "E_opt", "C", "Cr", "sr", "a", "dopamine_level")
    unbounded = ()  # every weight is clipped

    def build(self, net: Blueprint) -> None:
        """Make the populations and their synapses. Brian2 schedules them."""
        from expectancy.circuits.physiological import actors, affect, critic, senses, transmitters

        time_cells = senses.build(net)
        critic.build(net, time_cells)
        transmitters.build(net)
        affect.build(net)
        actors.build(net)
