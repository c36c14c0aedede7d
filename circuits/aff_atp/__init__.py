"""The Aff-ATP rate circuit.

Lowe, R. & Billing, E. (2017). Affective-Associative Two-Process theory: A neural network investigation of adaptive
behaviour in differential outcomes training. Adaptive Behavior, 25(1). doi:10.1177/1059712316682999

Equation numbers are the paper's. docs/replication.md gives each departure from the printed equations, and its reason.
"""

from typing import TYPE_CHECKING

from expectancy.circuits.aff_atp.departures import OURS, PRESETS, Departures
from expectancy.circuits.aff_atp.parameters import FREE, ROUTES, AffATPParameters
from expectancy.circuits.base import Circuit
from expectancy.circuits.references import LOWE_BILLING
from expectancy.core.ports import Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class AffATP(Circuit):
    """Lowe & Billing (2017): a TD critic, an XOR affective classifier, and prospective and retrospective actors."""

    name = "aff-atp"
    parameters = AffATPParameters
    references = (LOWE_BILLING,)
    senses = Senses(magnitudes=(0, 1), retention=True, intensity=True)
    routes = ROUTES
    step = 0.03
    unbounded = ()  # every weight is clipped
    free = {"beta_magnitude": (0, 1), "beta_omission": (0, 1)} | FREE
    regressors = {"value": "Vm", "prediction_error": "delta_m"}
    extended_for = ("retention",)
    departures = OURS

    def build(self, net: Blueprint) -> None:
        """Wire the parts in the order in which they act within a step."""
        from expectancy.circuits import parts
        from expectancy.circuits.aff_atp import action, classifier, comparator, critic, prospective, retrospective

        traces = parts.stimulus_traces(net)
        critic.build(net, traces)
        # Past the critic, activity leaves a mark only when a choice is due, a reward arrives or someone is watching.
        engaged = net.event("reinforcement", "engaged", "choosing == 1 or reinforcer != 0 or sampled == 1")
        comparator.build(net, engaged)
        classes = classifier.build(net, engaged)
        acting, reinforced = action.occasions(net, engaged, self.departures)
        e_r = prospective.build(net, classes, acting, self.departures)
        s_r = retrospective.build(net, traces, acting, self.departures)
        action.build(net, acting)
        retrospective.learn(net, s_r, reinforced, self.departures)
        prospective.learn(net, e_r, reinforced, self.departures)

    def likelihood(self, net: Blueprint) -> None:
        """The circuit's own choice rule."""
        from expectancy.circuits.parts import likelihoods

        likelihoods.noisy_maximum(net)


def _preset(preset: str, kept: Departures) -> type[Circuit]:
    class Preset(AffATP):
        name, departures = f"aff-atp:{preset}", kept

    undone = "its equations as printed" if preset == "printed" else f"our departure {preset[-1]} undone"
    Preset.__doc__ = f"Lowe & Billing (2017), with {undone}."
    return Preset


AffATP.presets = {preset: _preset(preset, kept) for preset, kept in PRESETS.items()}
