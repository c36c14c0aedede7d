"""The affective classifier (equations 10-12 and 20): is the outlook optimistic or pessimistic, but not both?"""

from brian2 import NeuronGroup

from expectancy.core.blueprint import Blueprint
from expectancy.core.spec import Event


def build(net: Blueprint, engaged: Event) -> NeuronGroup:
    """Add the two relays and the XOR node, and return the two classes."""
    relays = NeuronGroup(
        1,
        """
        E_pes : 1  # pessimistic expectation
        E_opt : 1  # optimistic expectation; the conditioned response
        """,
        name="relays",
    )
    xor = NeuronGroup(1, "X : 1  # inhibition of both classes, by as much as they overlap", name="xor_node")
    classes = NeuronGroup(2, "C : 1  # the affective class of the stimulus", name="classes")
    net.axes["affect"] = ("optimistic", "pessimistic")
    net.include(relays)
    net.include(xor)
    net.include(classes, per="affect")

    net.gain_site("omission_relay", "pathway", "Vo's input to E_pes; the critic itself goes on learning")
    net.run(relays, "E_pes = clip(d + omission_relay * Vo, 0, 1)  # eq. 20", only_on=engaged)
    net.population_site("pessimism", "E_pes", "E_pes, to E_opt, X and its class", (0, 1), only_on=engaged)

    net.gain_site("magnitude_relay", "pathway", "Vm's input to E_opt; the critic itself goes on learning")
    net.gain_site("pessimism_inhibition", "pathway", "the inhibition of E_opt by E_pes")
    net.run(
        relays, "E_opt = clip(magnitude_relay * Vm - pessimism_inhibition * E_pes, 0, 1)  # eq. 10", only_on=engaged
    )
    net.population_site(
        "optimism", "E_opt", "E_opt, to X, its class and the conditioned response", (0, 1), only_on=engaged
    )

    net.run(
        xor,
        """
        X = E_pes + E_opt - abs(E_pes - E_opt)  # eq. 12
        cr = E_opt
        value = Vm - Vo  # ours: what is expected, less what is expected to be omitted
        """,
        only_on=engaged,
    )
    net.population_site("xor", "X", "X, to both classes: the lesion of the paper's Simulation 4", only_on=engaged)

    net.run(classes, "C = clip(where(i == 0, E_opt, E_pes) - X, 0, 1)  # eq. 11", only_on=engaged)
    net.population_site("classifier", "C", "C, to the E-R links and their learning", (0, 1), only_on=engaged)
    return classes
