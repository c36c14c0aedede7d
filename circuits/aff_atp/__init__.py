"""The Aff-ATP rate circuit.

Lowe, R. & Billing, E. (2017). Affective-Associative Two-Process theory: A neural network investigation of adaptive
behaviour in differential outcomes training. Adaptive Behavior, 25(1). doi:10.1177/1059712316682999

Equation numbers are the paper's. docs/replication.md gives each departure from the printed equations, and its reason.
"""

from expectancy.circuits import likelihoods
from expectancy.circuits.aff_atp import action, classifier, comparator, critic, prospective, retrospective, traces
from expectancy.circuits.aff_atp.parameters import AffATPParameters
from expectancy.circuits.base import Circuit
from expectancy.circuits.references import LOWE_BILLING
from expectancy.core.ports import Senses
from expectancy.core.sites import Anatomy


class AffATP(Circuit):
    """Lowe & Billing (2017): a TD critic, an XOR affective classifier, and prospective and retrospective actors."""

    name = "aff-atp"
    parameters = AffATPParameters
    references = (LOWE_BILLING,)
    senses = Senses(magnitudes=(0, 1), retention=True, intensity=True)
    routes = action.ROUTES
    step = 0.03
    unbounded = ()  # every weight is clipped
    free = {"beta_magnitude": (0, 1), "beta_omission": (0, 1)} | action.FREE

    def build(self, net: Anatomy) -> None:
        """Wire the parts in the order in which they act within a step."""
        critic.build(net, onset=traces.build(net))
        # Past the critic, activity leaves a mark only when a choice is due, a reward arrives or someone is watching.
        engaged = net.event("reinforcement", "engaged", "choosing == 1 or reinforcer != 0 or sampled == 1")
        comparator.build(net, engaged)
        classifier.build(net, engaged)
        prospective.build(net, engaged)
        retrospective.build(net, engaged)
        action.build(net, engaged)
        retrospective.learn(net, engaged)
        prospective.learn(net, engaged)

    def likelihood(self, net: Anatomy) -> None:
        """The circuit's own choice rule."""
        likelihoods.noisy_maximum(net)
