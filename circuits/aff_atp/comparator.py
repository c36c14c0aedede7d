"""The magnitude comparator (equations 17-19): how far this stimulus falls short of the best of the others."""

from brian2 import NeuronGroup, linked_var

from expectancy.core.blueprint import Blueprint
from expectancy.core.spec import Event

# Ours: a stimulus in a compound is remembered with only its own part of Vm. Alone, as in the paper, its share is 1.
OWN_SHARE = "clip(Vm_own, 1e-12, 1) / clip(Vm_together, 1e-12, 1)"


def build(net: Blueprint, engaged: Event) -> None:
    """Add the comparator and its memory."""
    net.axes["remembered_step"] = range(1, net.shape.steps + 1)
    memory = NeuronGroup(
        net.shape.steps * net.shape.stimuli,
        "Vm_memory : 1  # Vm', the stimulus's own value at this step when it was last traced",
        name="comparator_memory",
    )
    recall = NeuronGroup(
        net.shape.stimuli,
        """
        memory_slot : integer    # where this step's Vm' is kept
        remembered : 1 (linked)  # that Vm'
        own_share : 1            # the stimulus's part of Vm, if it is traced; else 1
        alternative : 1          # Vm' of a stimulus that is absent; 0 for one that is traced
        """,
        name="comparator_recall",
    )
    recall.remembered = linked_var(memory, "Vm_memory", index="memory_slot")
    recall.own_share = 1
    comparator = NeuronGroup(
        1,
        """
        d : 1            # shortfall of Vm from the best alternative
        Vm_together : 1  # the sum of eq. 1 over all stimuli, before any lesion of the critic
        """,
        name="comparator",
    )
    net.include(memory, per=("remembered_step", "stimulus"), moments={"Vm_memory": "end"})
    net.include(recall, per="stimulus")
    net.include(comparator)

    net.run(comparator, "Vm_together = total(Vm_own)")
    net.run(recall, "memory_slot = (step - 1) * N + i")
    net.run(recall, f"own_share = where(trace > 0, {OWN_SHARE}, 1)", switch="compounds")
    net.run(recall, "remembered = where(learning == 1 and trace > 0, own_share * Vm, remembered)  # eq. 17")
    net.run(recall, "alternative = where(trace == 0, remembered, 0)", only_on=engaged)
    shortfall = "d = where(total(trace) > 0, maximum(largest(alternative) - Vm, 0), 0)  # eqs. 18, 19"
    net.run(comparator, shortfall, only_on=engaged)
    net.population_site("comparator", "d", "d, to E_pes", (0, 1), only_on=engaged)
    net.erasable("comparator", "Vm_memory")
