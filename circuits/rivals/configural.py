"""Pearce's (1987, 1994) configural theory. We have it from general knowledge, and have opened no source for it."""

from typing import TYPE_CHECKING

from pydantic import Field

from expectancy.circuits.base import Circuit, Parameters
from expectancy.core.ports import SIGNED, Senses

if TYPE_CHECKING:
    from expectancy.core.blueprint import Blueprint

UNITS = """
overlap : 1     # the sum over stimuli of their intensity now, times that in the unit's pattern
size : 1        # the sum of the squares of its pattern; 0 until it is recruited
similarity : 1  # of the stimuli present to its pattern
chosen : 1      # 1 if it stands for just the stimuli present
"""


class PearceConfiguralParameters(Parameters):
    """The defaults are ours."""

    learning_rate: float = Field(0.1, ge=0, le=1, description="share of the error that the pattern's unit takes up")
    specificity: float = Field(2, ge=0.1, le=50, description="power of the cosine in a similarity; Pearce has 2")


class PearceConfigural(Circuit):
    """Pearce (1987): a whole pattern of stimuli is learned about as one, and others borrow from it by similarity."""

    name, parameters = "pearce-configural", PearceConfiguralParameters
    senses = Senses(magnitudes=SIGNED, intensity=True, delay=False, responses=False, patterns=True)
    extended_for = ("punishment",)
    unbounded = ("expected",)

    def build(self, net: Blueprint) -> None:
        """A pattern that is new recruits the next free unit."""
        from brian2 import NeuronGroup, Synapses

        from expectancy.circuits import parts

        cues = parts.whole_trial(net)
        net.axes |= {"pattern": range(net.shape.patterns), "valence": ["reward", "punishment"]}
        units = net.include(NeuronGroup(net.shape.patterns, UNITS, name="configural_units"), per="pattern")
        model = """
            energy : 1     # the sum of the squared intensities
            matched : 1    # 1 if some unit stands for the stimuli present
            recruited : 1  # units so far
            """
        pool = net.include(NeuronGroup(1, model, name="pattern_pool"))
        model = """
            expected : 1  # of reward, and of punishment
            error : 1     # in the last step
            """
        predictor = net.include(NeuronGroup(2, model, name="predictor"), per="valence", moments={"error": "end"})
        inputs = Synapses(cues, units, "stored : 1  # the stimulus's intensity in the pattern", name="patterns")
        links = Synapses(units, predictor, "V : 1  # associative strength", name="s_o_links")
        energy, matching = Synapses(cues, pool, name="total_input"), Synapses(units, pool, name="recognition")
        for synapses in (inputs, links, energy, matching):
            synapses.connect()
            net.include(synapses)
        net.gain_site("s_o", "pathway", "the links from configural units to the outcome")
        net.gain_site("s_o_learning", "plasticity", "learning of those links")
        net.gain_site("generalisation", "pathway", "what a pattern borrows from similar ones")
        net.erasable("s_o", "V")

        due = net.event(pool, "due", "choosing == 1 or ending == 1 or sampled == 1")
        net.summed(energy, "energy_post = seen_pre**2", only_on=due)
        net.summed(inputs, "overlap_post = stored * seen_pre", only_on=due)
        net.run(
            units,
            """
            chosen = int(size > 0 and size + energy - 2 * overlap < 1e-12 * energy)  # their squared distance is 0
            cosine = overlap / sqrt(maximum(size * energy, 1e-300))
            similarity = where(chosen == 1, 1, generalisation * cosine**specificity)
            """,
            only_on=due,
        )
        net.summed(links, "expected_post = s_o * V * similarity_pre", only_on=due)
        reading = "value = element(expected, 0) - element(expected, 1); cr = maximum(largest(expected), 0)"
        net.run(pool, reading, only_on=due)

        over = net.event(pool, "over", "ending == 1 or sampled == 1")
        net.summed(matching, "matched_post = chosen_pre", only_on=over)
        new = "ending * learning * int(matched == 0 and energy > 0 and {} == recruited)"
        net.run(inputs, f"stored += {new.format('j')} * seen_pre", only_on=over)
        net.run(units, f"new = {new.format('i')}; size += new * energy; chosen += new", only_on=over)
        net.run(pool, "recruited += ending * learning * int(matched == 0 and energy > 0)", only_on=over)
        net.run(predictor, "error = ending * (maximum(where(i == 0, received, -received), 0) - expected)", only_on=over)
        net.population_site("magnitude_error", "error", "the prediction errors, to learning", SIGNED, only_on=over)
        net.run(links, "V += learning_rate * chosen_pre * error_post", learns={"V": "s_o_learning"}, only_on=over)
