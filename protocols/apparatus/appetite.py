"""The drive for each kind of outcome, which devaluation and satiation lower."""

from brian2 import NeuronGroup

from expectancy.core import ports
from expectancy.core.blueprint import Blueprint
from expectancy.protocols.apparatus.base import Apparatus

NEVER_SATED = 1e300


class Appetite(Apparatus):
    """For circuits that sense devaluation."""

    def sense(self, net: Blueprint) -> None:
        """A phase gives each kind its `worth`, and the total magnitude that sates, its `capacity`."""
        count = self.shape.kinds
        worth, capacity = net.columns(1, count)[0], net.columns(NEVER_SATED, count)[0]
        net.blocks |= {"worth": worth, "capacity": capacity}
        kinds = NeuronGroup(count, f"{ports.KIND_INPUTS}\neaten : 1  # magnitude consumed in this phase", name="kinds")
        net.run(
            net.include(kinds, per="kind"),
            f"""
            eaten *= 1 - opening * int(step == 1)
            drive = settings(setting + {worth} + i) * maximum(1 - eaten / settings(setting + {capacity} + i), 0)
            eaten += abs(reward) * int(outcome_kind == i)
            """,
        )
