"""The magnitude comparator (equations 17-19): how far this stimulus falls short of the best of the others."""

from expectancy.core.blueprint import Event, largest
from expectancy.core.sites import Anatomy

# Ours: a stimulus in a compound is remembered with only its own part of Vm. Alone, as in the paper, its share is 1.
OWN_SHARE = "clip(Vm_own, 1e-12, 1) / clip(Vm_together, 1e-12, 1)"


def build(net: Anatomy, engaged: Event) -> None:
    """Add the comparator and its memory."""
    net.axes["remembered_step"] = range(1, net.shape.steps + 1)
    memory = net.group(
        "comparator_memory",
        "Vm_memory : 1  # Vm', the stimulus's own value at this step when it was last traced",
        per=("remembered_step", "stimulus"),
        moment="end",
    )
    recall = net.group(
        "comparator_recall",
        """
        memory_slot : integer  # where this step's Vm' is kept
        alternative : 1        # Vm' of a stimulus that is absent; 0 for one that is traced
        """,
        per="stimulus",
    )
    net.link(recall, "remembered", memory, "Vm_memory", index="memory_slot")
    comparator = net.group(
        "comparator",
        """
        d : 1            # shortfall of Vm from the best alternative
        Vm_together : 1  # the sum of eq. 1 over all stimuli, before any lesion of the critic
        """,
    )

    net.run(comparator, f"Vm_together = {' + '.join(net.each(comparator, 'Vm_own'))}")
    net.run(recall, "memory_slot = (step - 1) * N + i")
    net.run(
        recall,
        f"""
        storing = learning * int(trace > 0)
        share = {OWN_SHARE}
        remembered = storing * share * Vm + (1 - storing) * remembered  # eq. 17
        """,
    )
    net.run(recall, "alternative = remembered * int(trace == 0)", only_on=engaged)
    net.run(
        comparator,
        f"""
        traced = int({" + ".join(net.each(comparator, "trace"))} > 0)
        d = traced * maximum({largest(net.each(comparator, "alternative"))} - Vm, 0)  # eqs. 18, 19
        """,
        only_on=engaged,
    )
    net.population_site("comparator", "d", "d, to E_pes", (0, 1), only_on=engaged)
    net.erasable("comparator", "Vm_memory")
