"""A base for models that learn once a trial from a summed prediction, as most of learning theory's do."""

from __future__ import annotations  # or `inspect.signature` fails on names that only mypy imports

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from expectancy.circuits.base import Circuit
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint
    from expectancy.core.spec import Event

PREDICTOR = """
expected : 1  # the sum of the predictions of the stimuli present
outcome : 1   # what the trial has paid, in its last step
delta_m : 1   # prediction error, in the last step
further : 1   # the part of `expected` that comes by other links
"""


class TrialLevel(Circuit):
    """Base class of models that learn once a trial, from a summed prediction. Subclass it, and give its `rule`.

    Its lesion sites are `s_o`, `s_o_learning` and `magnitude_error`.

    Attributes
    ----------
    rule : str
        Code that changes the links as a trial ends, except on probes. It can read `seen_pre` (the stimulus's
        intensity, or 0), `outcome`, `expected`, and their difference `delta_m`.
    links : str
        The Brian2 model of what each stimulus stores; by default its strength `V`.
    initial : dict
        The first values of those variables that do not start at 0. A string can name a parameter.
    prediction : str
        Each stimulus's part of `expected`; by default `V * seen_pre`.

    Examples
    --------
    >>> class Delta(ex.TrialLevel):
    ...     name, rule = "delta", "V += 0.1 * seen_pre * delta_m"
    >>> ex.run("blocking", circuit=Delta, subjects=2).checks["verdict"].iloc[0]
    'holds'
    """

    senses = Senses(magnitudes=SIGNED, intensity=True, delay=False, responses=False)
    unbounded: ClassVar[tuple[str, ...] | None] = ("expected",)
    extended_for: ClassVar[tuple[str, ...]] = ("punishment",)
    links: ClassVar[str] = "V : 1  # associative strength"  # a Brian2 model
    initial: ClassVar[Mapping[str, Any]] = {}  # the variables that do not start at 0; a string can name a parameter
    prediction: ClassVar[str] = "V * seen_pre"  # each stimulus's part of `expected`
    rule: ClassVar[str]

    def build(self, net: Blueprint) -> None:
        """Make the network. Predictions are read at the choice, and links learn as the trial ends.

        Parameters
        ----------
        net : Blueprint
            As in `Circuit.build`.
        """
        from brian2 import NeuronGroup, linked_var

        from expectancy.circuits import parts

        cues = parts.whole_trial(net)
        net.gain_site("s_o", "pathway", "the links from stimuli to the outcome")
        net.gain_site("s_o_learning", "plasticity", "learning of those links")
        predictor = net.include(
            NeuronGroup(1, PREDICTOR, name="predictor"),
            hidden=["further"],
            moments={"delta_m": "end", "outcome": "end"},
        )
        over = net.event(predictor, "over", "ending == 1 or sampled == 1")
        self._learner(net, cues, predictor, "s_o_links", "received", over)

        # A signed value cannot tell a feared cue from an inhibitor of reward, so a twin learns from punishment alone.
        response = NeuronGroup(1, "signed : 1 (linked)\nfeared : 1 (linked)", name="response")
        response.signed = linked_var(net.ports, "value")  # by a link, so that a subclass can have a `value` of its own
        twin = net.include(
            NeuronGroup(1, PREDICTOR, name="aversive_predictor"), hidden=("expected", "outcome", "delta_m", "further")
        )
        self._learner(net, cues, twin, "aversive_links", "maximum(-received, 0)", over)
        response.feared = linked_var(twin, "expected")
        net.run(net.include(response), f"signed = expected; cr = {parts.conditioned_response('expected', 'feared')}")

    def _learner(self, net: Blueprint, cues: Any, predictor: Any, name: str, outcome: str, over: Event) -> None:
        from brian2 import Equations, Synapses

        is_twin, weights = name != "s_o_links", sorted(Equations(self.links).parameter_names)
        links = Synapses(cues, predictor, self.links, name=name)
        links.connect()
        for variable, value in self.initial.items():
            setattr(links, variable, value)
        net.include(links, hidden=weights if is_twin else ())
        for weight in (weight for weight in weights if weight not in self.initial):
            net.erasable("s_o", f"{name}.{weight}")

        net.summed(links, f"expected_post = s_o * ({self.prediction})")
        further = self._further_links(net, cues, predictor, name)
        net.run(predictor, f"outcome = ending * {outcome}; delta_m = outcome - ending * expected", only_on=over)
        error, cuts = f"{predictor.name}.delta_m", "the prediction errors, to all learning from them"
        net.population_site("magnitude_error", error, cuts, SIGNED, stimulated=not is_twin, only_on=over)
        net.run(links, self.rule, learns=dict.fromkeys(weights, "s_o_learning"), during="ending", only_on=over)
        for synapses, rule, weight in further:
            net.run(synapses, rule, learns={weight: "s_o_learning"}, during="ending", only_on=over)

    def _further_links(self, net: Blueprint, cues: Any, predictor: Any, name: str) -> list[tuple[Any, str, str]]:
        """Add other links' part to the predictor's `expected`. Returns each set of them, its rule, and its weight."""
        return []
