"""Associative two-process theory as Trapold put it: an expectancy for each kind of outcome.

This is our extension of Aff-ATP. Its actors are that circuit's; only the critic and the classifier differ.
"""

from typing import TYPE_CHECKING

from pydantic import Field

from expectancy.circuits.aff_atp.parameters import FREE, ROUTES, ActorParameters
from expectancy.circuits.base import Circuit
from expectancy.circuits.references import LOWE_BILLING, TRAPOLD
from expectancy.core.ports import Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class ATPParameters(ActorParameters):
    """The actors' parameters are Aff-ATP's."""

    beta_critic: float = Field(0.4, ge=0, le=1, description="the expectancies' learning rate (ours)")
    e_r_rate: float = Field(0.1, ge=0, le=1, description="rate of E-R learning, as a share of rho1 (ours)")


class ATP(Circuit):
    """Our extension of aff-atp, with one expectancy for each kind of outcome."""

    name = "atp"
    parameters = ATPParameters
    references = (LOWE_BILLING, TRAPOLD)
    senses = Senses(magnitudes=(0, 1), kinds=True, devaluation=True, retention=True, intensity=True)
    routes = ROUTES
    tuned_on = ("outcomes-by-kind", "four-groups-by-kind", "specific-transfer", "devaluation")
    extended_for = ("retention",)
    unbounded = ()  # every weight is clipped
    free = {"beta_critic": (0, 1)} | FREE
    regressors = {"value": "value", "prediction_error": "delta_m"}

    def build(self, net: Blueprint) -> None:
        """An expectancy cues responses by as much as it leads the others, once each is weighed by its drive."""
        from brian2 import NeuronGroup

        from expectancy.circuits import parts
        from expectancy.circuits.aff_atp import action, prospective, retrospective

        traces = parts.stimulus_traces(net)
        tastes = NeuronGroup(
            net.shape.kinds,
            """
            met : 1         # 1 while this kind of outcome is delivered
            met_before : 1  # the same, a step ago
            worth : 1       # its magnitude when last met
            """,
            name="tastes",
        )
        net.include(tastes, per="kind", moments=dict.fromkeys(["met", "met_before", "worth"], "outcome"))
        net.run(tastes, "met_before = met; met = int(outcome_kind == i); worth += learning * met * (reward - worth)")
        parts.TDCritic(net, traces, "met_before", per=("kind",), bounds=(0, 1))  # so each Vm is a probability

        engaged = net.event("reinforcement", "engaged", "choosing == 1 or reinforcer != 0 or sampled == 1")
        classes = NeuronGroup(
            net.shape.kinds,
            """
            E : 1       # the expectancy, times its drive
            prized : 1  # the same, times its worth
            C : 1       # its lead over every other, and over the expectancy of nothing
            """,
            name="classes",
        )
        net.include(classes, per="kind")
        net.run(classes, "E = Vm * drive; prized = E * worth", only_on=engaged)
        net.run("reinforcement", "cr = total(prized); value = total(prized)", only_on=engaged)
        net.gain_site("rivalry", "pathway", "the inhibition of each expectancy by the others")
        net.run(
            classes,
            """
            nothing = maximum(1 - total(Vm), 0)
            C = maximum(E - rivalry * maximum(nothing, largest_other(E)), 0)
            """,
            only_on=engaged,
        )
        net.population_site("classifier", "C", "C, to the E-R links and their learning", (0, 1), only_on=engaged)

        acting, reinforced = action.occasions(net, engaged)
        e_r = prospective.build(net, classes, acting)
        s_r = retrospective.build(net, traces, acting)
        action.build(net, acting)
        retrospective.learn(net, s_r, reinforced)
        # An expectancy's links are reinforced by its own outcome alone.
        prospective.learn(net, e_r, reinforced, reinforcer="e_r_rate * met * reinforcer")

    def likelihood(self, net: Blueprint) -> None:
        """The circuit's own choice rule."""
        from expectancy.circuits.parts import likelihoods

        likelihoods.noisy_maximum(net)
