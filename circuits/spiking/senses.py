"""Inputs: reward neurons, and for each stimulus a chain of trace pools, which each fire for one step in turn."""

import numpy as np
from brian2 import NeuronGroup, linked_var

from expectancy.circuits.spiking.tissue import HEARD, Population, Tissue
from expectancy.core.blueprint import draw


def build(tissue: Tissue) -> None:
    """Add the sensory gates, the reward neurons, the trace chains, the time cells and working memory."""
    net = tissue.net
    gates = NeuronGroup(
        1,
        """
        ongoing : 1     # 0 in a trial's first step, which inherits no activity; else 1
        delivering : 1  # 1 while an outcome is being delivered
        holding : 1     # 0 when the chains are cut; else 1
        retained : 1    # 1 if the stimulus outlasted the retention delay; else 0
        leak : Hz       # the rate at which a membrane returns to rest
        first_cue : 1   # 1 in the step when the trial's first stimulus comes on
        cued_before : 1 # 1 from then on
        """,
        name="gates",
    )
    net.include(gates, moments={"delivering": "outcome"})
    net.run(
        gates,
        f"""
        ongoing = int(step > 1)
        holding = ongoing * (1 - delivering * int(reward == 0))  # the end of a delivery ends the traces
        delivering = int(reward > 0)
        retained = int({draw("retention", each_step=False)} < exp(-forgetting * retention))
        leak = 1 / tau_membrane
        """,
    )
    cues = NeuronGroup(
        net.shape.stimuli,
        """
        present : 1  # 1 while the stimulus is on
        onset : 1    # its intensity, in the step when it comes on
        relay : 1    # the gain from one link of its chain to the next
        """,
        name="cues",
    )
    net.include(cues, per="stimulus")
    net.run(
        cues,
        """
        onset = intensity * (1 - ongoing * present)
        present = int(intensity > 0)
        relay = holding * int(onset == 0) * (1 - (1 - present) * trace_decay)
        """,
    )
    net.run(
        gates,
        """
        cued_before *= ongoing
        first_cue = int(largest(onset) > 0) * (1 - cued_before)
        cued_before += first_cue
        """,
    )

    tissue.add(Population("reinforcer", "reinforcer", "lambda, the reward", "reward", delayed=True, moment="outcome"))

    net.axes["lag"] = range(net.shape.steps)
    _chain(tissue, "stimulus_traces", "phi", "a trace unit of a stimulus", ("lag", "stimulus"), "onset", "relay")
    _chain(tissue, "time_cells", "time", "the time since the trial's first stimulus", ("lag",), "first_cue", "holding")

    held = Population(
        "working_memory", "trace", "the remembered stimulus", "retained * traced", ("stimulus",), neurons=5
    )
    pools = tissue.declare(
        held,
        """
        traced : 1               # the whole output of its chain
        eligibility : 1          # e_s, eq. 7
        first_link : 1 (linked)  # the output of its chain's first pool
        """,
    )
    chains = net["stimulus_traces_pools"]
    pools.first_link = linked_var(chains, "phi", index=np.arange(len(pools)))
    tissue.project(tissue.gather(chains, pools, "holding_links"), "traced_post = phi_now_pre")
    tissue.add(held)
    tissue.at_end(pools, f"eligibility = maximum(int(first_link > {HEARD}), ongoing * (1 - nu) * eligibility)  # eq. 7")


def _chain(tissue: Tissue, name: str, codes: str, meaning: str, per: tuple[str, ...], start: str, relay: str) -> None:
    """The first pool gets `start`. Each of the others gets the spikes of the one before, a step late."""
    net = tissue.net
    size, width = net.size(per), net.size(per[1:])
    given = f"where(i < {width}, {start}, {relay} * earlier)"
    chain = Population(name, codes, meaning, given, per, neurons=5, delayed=True)
    pools = tissue.declare(chain, "earlier : 1 (linked)  # the delayed output of the pool before")
    pools.earlier = linked_var(pools, f"{codes}_delayed", index=np.maximum(np.arange(size) - width, 0))
    tissue.add(chain)
