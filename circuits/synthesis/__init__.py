"""Our own circuit. docs/synthesis.md gives its rules, where each comes from, and what it was tuned on."""

from typing import TYPE_CHECKING

from expectancy.circuits.base import Circuit
from expectancy.circuits.references import LOWE_BILLING, MOREN, WITKOWSKI
from expectancy.circuits.synthesis.parameters import SynthesisParameters
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint

TUNED_ON = """
    backward-blocking biconditional blocking conditioned-inhibition conditioning downshift-unblocking
    external-inhibition extinction feature-negative feature-positive inhibitor-persistence latent-inhibition
    latent-inhibition-by-context negative-patterning outcome-preexposure overexpectation overshadowing
    partial-acquisition partial-reinforcement patterning-asymmetry positive-patterning reacquisition
    recovery-from-overshadowing reinstatement relative-validity renewal second-order sensory-preconditioning
    simultaneous-second-order spontaneous-recovery superconditioning unblocking
    """


class Synthesis(Circuit):
    """Our own: critics of magnitude and omission on signs and their conjunctions, and two actors that they drive."""

    name, parameters = "synthesis", SynthesisParameters
    references = (LOWE_BILLING, WITKOWSKI, MOREN)
    senses = Senses(
        magnitudes=SIGNED,
        kinds=True,
        devaluation=True,
        retention=True,
        intensity=True,
        contexts=True,
        salience=True,
        time=True,
    )
    routes = ("softmax", "forced")
    free = {"habit_rate": (0, 1), "inverse_temperature": (0, 30), "cueing": (0, 5)}
    regressors = {"value": "Vm", "prediction_error": "delta_m"}
    tuned_on = tuple(TUNED_ON.split())
    unbounded = ("V", "habit")

    def build(self, net: Blueprint) -> None:
        """Within a step: signs, the critics' values and errors, the choice, and then all learning."""
        from expectancy.circuits import parts
        from expectancy.circuits.synthesis import actors, critics, signs

        net.axes["expectancy"] = [*net.axes["kind"], "punishment"]
        net.axes["room"] = range(net.shape.contexts + 1)
        parts.whole_trial(net)
        critics.sense_outcomes(net)
        signs.build(net)
        critics.evaluate(net)
        actors.choose(net)
        critics.learn(net)
        signs.learn(net)
        actors.learn(net)
