"""The amygdala and orbitofrontal model of Moren (2002), from which Aff-ATP's critic descends. It makes no choices."""

from pydantic import Field

from expectancy.circuits import parts
from expectancy.circuits.base import Circuit, Parameters
from expectancy.circuits.references import MOREN
from expectancy.core.ports import Senses
from expectancy.core.sites import Anatomy


class MorenParameters(Parameters):
    """Both rates are per trial."""

    alpha: float = Field(0.2, ge=0, le=1, description="the amygdala's learning rate")
    beta: float = Field(0.2, ge=0, le=1, description="the orbitofrontal learning rate")


class Moren(Circuit):
    """Moren (2002): an amygdala that never unlearns, and orbitofrontal inhibition that depends on the context."""

    name = "moren"
    parameters = MorenParameters
    references = (MOREN,)
    senses = Senses(magnitudes=(0, float("inf")), intensity=True, contexts=True, delay=False, responses=False)
    unbounded = ()  # V stops growing once it has reached the reward, and W is clipped

    def build(self, net: Anatomy) -> None:
        """The sites have the names of the Aff-ATP critics that correspond to the two regions."""
        parts.whole_trial(net)
        cues = net.group("cues", "S : 1  # the stimulus, unless it is the context", per="stimulus")
        net.axes["context"] = [*net.axes["stimulus"], "none"]
        contexts = net.group("contexts", "C : 1  # 1 for the trial's context", per="context")
        regions = net.group(
            "regions",
            """
            A : 1   # the amygdala's summed output
            O : 1   # the orbitofrontal cortex's
            Ro : 1  # the orbitofrontal error
            """,
            moments={"Ro": "end"},
        )
        amygdala = net.synapses("amygdala", cues, regions, "V : 1  # amygdala weight")
        cortex = net.synapses("orbitofrontal", cues, regions, "W : 1  # orbitofrontal weight", per="context")
        marks = net.each(contexts, "is_context")
        none = f"int(unit == {len(marks)}) * (1 - {' - '.join(marks)})"

        net.run(cues, "S = seen * (1 - is_context)")
        net.run(contexts, f"C = {' + '.join(f'int(unit == {k}) * {mark}' for k, mark in enumerate(marks))} + {none}")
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
            Ro = int(received > 0) * (maximum(A - received, 0) - O) + int(received <= 0) * maximum(A - O, 0)
            """,
        )
        over = net.event(regions, "over", "ending == 1")
        net.run(amygdala, "V += ending * learning * alpha * S_pre * maximum(received - A, 0)", only_on=over)
        net.run(cortex, "W = clip(W + ending * learning * beta * S_pre * C * Ro, 0, 1)", only_on=over)
