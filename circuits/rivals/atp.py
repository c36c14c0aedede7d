"""Associative two-process theory as Trapold put it: an expectancy for each kind of outcome.

This is our extension of Aff-ATP. Its actors are that circuit's; only the critic and the classifier differ.
"""

from pydantic import Field

from expectancy.circuits import likelihoods, parts
from expectancy.circuits.aff_atp import action, prospective, retrospective, traces
from expectancy.circuits.aff_atp.parameters import ActorParameters
from expectancy.circuits.base import Circuit
from expectancy.circuits.references import LOWE_BILLING, TRAPOLD
from expectancy.core.blueprint import largest
from expectancy.core.ports import Senses
from expectancy.core.sites import Anatomy


class ATPParameters(ActorParameters):
    """The actors' parameters are Aff-ATP's."""

    beta_critic: float = Field(0.4, ge=0, le=1, description="the expectancies' learning rate (ours)")
    e_r_rate: float = Field(0.1, ge=0, le=1, description="of E-R learning, as a share of rho1 (ours)")


class ATP(Circuit):
    """Our extension of aff-atp, with one expectancy for each kind of outcome."""

    name = "atp"
    parameters = ATPParameters
    references = (LOWE_BILLING, TRAPOLD)
    senses = Senses(magnitudes=(0, 1), kinds=True, devaluation=True, retention=True, intensity=True)
    routes = action.ROUTES
    unbounded = ()  # every weight is clipped
    free = {"beta_critic": (0, 1)} | action.FREE

    def build(self, net: Anatomy) -> None:
        """An expectancy cues responses by as much as it leads the others, once each is weighed by its drive."""
        onset = traces.build(net)
        tastes = net.group(
            "tastes",
            """
            met : 1         # 1 while this kind of outcome is delivered
            met_before : 1  # the same, a step ago
            worth : 1       # its magnitude when last met
            """,
            per="kind",
            moment="outcome",
        )
        net.run(tastes, "met_before = met; met = int(outcome_kind == unit); worth += learning * met * (reward - worth)")
        parts.td_critic(net, onset, "met_before", per=("kind",), bounds=(0, 1))  # so each Vm is a probability

        engaged = net.event("reinforcement", "engaged", "choosing == 1 or reinforcer != 0 or sampled == 1")
        classes = net.group(
            "classes",
            """
            E : 1       # the expectancy, times its drive
            prized : 1  # the same, times its worth
            C : 1       # its lead over every other, and over the expectancy of nothing
            """,
            per="kind",
        )
        net.run(classes, "E = Vm * drive; prized = E * worth", only_on=engaged)
        expected_worth = " + ".join(net.each("reinforcement", "prized"))
        net.run("reinforcement", f"cr = {expected_worth}; value = cr", only_on=engaged)
        net.gain_site("rivalry", "pathway", "the inhibition of each expectancy by the others")
        nothing = f"maximum(1 - {' - '.join(net.each(classes, 'Vm'))}, 0)"
        net.run(
            classes, f"C = maximum(E - rivalry * {largest([nothing, *net.others(classes, 'E')])}, 0)", only_on=engaged
        )
        net.population_site("classifier", "C", "C, to the E-R links and their learning", (0, 1), only_on=engaged)

        prospective.build(net, engaged)
        retrospective.build(net, engaged)
        action.build(net, engaged)
        retrospective.learn(net, engaged)
        # An expectancy's links are reinforced by its own outcome alone.
        prospective.learn(net, engaged, reinforcer="e_r_rate * met * reinforcer")

    def likelihood(self, net: Anatomy) -> None:
        """The circuit's own choice rule."""
        likelihoods.noisy_maximum(net)
