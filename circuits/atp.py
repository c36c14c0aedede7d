"""Associative two-process theory as Trapold put it: an expectancy for each kind of outcome.

This is our extension of Aff-ATP. Its actors are that circuit's; only the critic and the classifier differ.
"""

from pydantic import Field

from expectancy.circuits import parts
from expectancy.circuits.aff_atp import action, prospective, retrospective, traces
from expectancy.circuits.aff_atp.parameters import ActorParameters
from expectancy.circuits.base import Circuit
from expectancy.core.blueprint import largest
from expectancy.core.ports import Senses
from expectancy.core.sites import Anatomy


class ATPParameters(ActorParameters):
    """The actors' parameters are Aff-ATP's."""

    beta_critic: float = Field(0.2, ge=0, le=1, description="the expectancies' learning rate (ours)")


class ATP(Circuit):
    """Our extension of aff-atp, with one expectancy for each kind of outcome."""

    name = "atp"
    parameters = ATPParameters
    senses = Senses(magnitudes=(0, 1), kinds=True, devaluation=True, retention=True, intensity=True)
    routes = action.ROUTES

    def build(self, net: Anatomy) -> None:
        """An expectancy cues responses by as much as it leads the others, once each is weighed by its drive."""
        onset = traces.build(net)
        model = "met : 1  # 1 while this kind of outcome is delivered\nmet_before : 1  # the same, a step ago"
        tastes = net.group("tastes", model, per="kind", moment="outcome")
        net.run(tastes, "met_before = met; met = int(outcome_kind == unit)")
        parts.td_critic(net, onset, "met_before * reinforcer_before", per=("kind",), bounds=(0, 1))

        engaged = net.event("reinforcement", "engaged", "choosing == 1 or reinforcer != 0 or sampled == 1")
        model = "E : 1  # the expectancy, times its drive\nC : 1  # its lead over every other"
        classes = net.group("classes", model, per="kind")
        net.run(classes, "E = Vm * drive", only_on=engaged)
        net.run("reinforcement", f"cr = {' + '.join(net.each('reinforcement', 'E'))}", only_on=engaged)
        net.gain_site("xor", "pathway", "the inhibition of each expectancy by the others")
        net.run(classes, f"C = maximum(E - xor * {largest(net.others(classes, 'E'))}, 0)", only_on=engaged)
        net.population_site("classifier", "C", "C, to the E-R links and their learning", (0, 1), only_on=engaged)

        prospective.build(net, engaged)
        retrospective.build(net, engaged)
        action.build(net, engaged)
        retrospective.learn(net, engaged)
        prospective.learn(net, engaged, reinforcer="met * reinforcer")  # an expectancy is reinforced by its own outcome
