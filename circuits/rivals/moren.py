"""The amygdala and orbitofrontal model of Moren (2002), from which Aff-ATP's critic descends. It makes no choices."""

from typing import TYPE_CHECKING

from pydantic import Field

from expectancy.circuits.base import Circuit, Parameters
from expectancy.circuits.references import MOREN
from expectancy.core.ports import Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint


class MorenParameters(Parameters):
    """Both rates are per trial."""

    alpha: float = Field(0.2, ge=0, le=1, description="the amygdala's learning rate")
    beta: float = Field(0.4, ge=0, le=1, description="the orbitofrontal learning rate; the faster of the two")


class Moren(Circuit):
    """Moren (2002): an amygdala that never unlearns, and orbitofrontal inhibition that depends on the context."""

    name = "moren"
    parameters = MorenParameters
    references = (MOREN,)
    senses = Senses(magnitudes=(0, float("inf")), intensity=True, contexts=True, delay=False, responses=False)
    unbounded = ()  # V stops growing once it has reached the reward, and W is clipped

    def build(self, net: Blueprint) -> None:
        """The sites have the names of the Aff-ATP critics that correspond to the two regions."""
        from brian2 import NeuronGroup, Synapses

        from expectancy.circuits import parts

        stimuli = net.shape.stimuli
        parts.whole_trial(net)
        cues = NeuronGroup(stimuli, "S : 1  # the stimulus, unless it is the context", name="cues")
        contexts = NeuronGroup(stimuli + 1, "C : 1  # 1 for the trial's context; the last is for none", name="contexts")
        regions = NeuronGroup(
            1,
            """
            A : 1   # the amygdala's summed output
            O : 1   # the orbitofrontal cortex's
            Ro : 1  # the orbitofrontal error
            """,
            name="regions",
        )
        amygdala = Synapses(cues, regions, "V : 1  # amygdala weight", name="amygdala")
        amygdala.connect()
        cortex = Synapses(
            cues, regions, "W : 1  # orbitofrontal weight", multisynaptic_index="context", name="orbitofrontal"
        )
        cortex.connect(n=len(contexts))  # a synapse for each context
        net.axes["context"] = [*net.axes["stimulus"], "none"]
        net.include(cues, per="stimulus")
        net.include(contexts, per="context")
        net.include(regions, moments={"Ro": "end"})
        net.include(amygdala)
        net.include(cortex, per="context")

        net.run(cues, "S = seen * (1 - is_context)")
        marked = " + ".join(f"int(i == {k}) * {mark}" for k, mark in enumerate(net.each("is_context")))
        net.run(contexts, f"C = where(i < {stimuli}, {marked}, 1 - total(is_context))")
        net.summed(amygdala, "A_post = S_pre * V")
        net.population_site("magnitude_critic", "A", "the amygdala's output")
        net.erasable("magnitude_critic", "V")
        net.summed(cortex, "O_post = S_pre * C * W")
        net.population_site("omission_critic", "O", "the orbitofrontal output")
        net.erasable("omission_critic", "W")
        net.run(
            regions,
            """
            value = A - O
            cr = maximum(A - O, 0)
            Ro = where(received > 0, maximum(A - received, 0) - O, maximum(A - O, 0))
            """,
        )
        over = net.event(regions, "over", "ending == 1")
        net.run(amygdala, "V += ending * learning * alpha * S_pre * maximum(received - A, 0)", only_on=over)
        net.run(cortex, "W = clip(W + ending * learning * beta * S_pre * C * Ro, 0, 1)", only_on=over)
