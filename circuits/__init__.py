"""What is inside a subject: Brian2 groups and synapses, their parameters, lesion sites and recordable variables."""

from expectancy.circuits.aff_atp import AffATP
from expectancy.circuits.base import Circuit, Parameters

CIRCUITS: dict[str, type[Circuit]] = {AffATP.name: AffATP}

__all__ = ["CIRCUITS", "AffATP", "Circuit", "Parameters"]
