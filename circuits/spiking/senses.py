"""Inputs: reward neurons, and for each stimulus a chain of trace pools, which each fire for one step in turn."""

from expectancy.circuits.spiking.tissue import HEARD, Population, Tissue
from expectancy.core.blueprint import draw, largest


def build(tissue: Tissue) -> None:
    """Add the sensory gates, the reward neurons, the trace chains, the time cells and working memory."""
    net = tissue.net
    gates = net.group(
        "gates",
        """
        ongoing : 1     # 0 in a trial's first step, which inherits no activity; else 1
        delivering : 1  # 1 while an outcome is being delivered
        holding : 1     # 0 when the chains are cut; else 1
        retained : 1    # 1 if the stimulus outlasted the retention delay; else 0
        plastic : 1     # 1 in trials that offer a response and are no probes
        leak : 1        # the share of its distance from rest that a membrane loses in a millisecond
        first_cue : 1   # 1 in the step when the trial's first stimulus comes on
        cued_before : 1 # 1 from then on
        """,
        moments={"delivering": "outcome"},
    )
    net.run(
        gates,
        f"""
        ongoing = int(step > 1)
        holding = ongoing * (1 - delivering * int(reward == 0))  # the end of a delivery ends the traces
        delivering = int(reward > 0)
        retained = int({draw("retention", each_step=False)} < exp(-forgetting * retention))
        plastic = learning * instrumental
        leak = dt / tau_membrane
        """,
    )
    cues = net.group(
        "cues",
        """
        present : 1  # 1 while the stimulus is on
        onset : 1    # its intensity, in the step when it comes on
        relay : 1    # the gain from one link of its chain to the next
        """,
        per="stimulus",
    )
    net.run(
        cues,
        """
        onset = intensity * (1 - ongoing * present)
        present = int(intensity > 0)
        relay = holding * int(onset == 0) * (1 - (1 - present) * trace_decay)
        """,
    )
    any_onset = f"int({largest(net.each(gates, 'onset'))} > 0)"
    net.run(gates, f"cued_before *= ongoing; first_cue = {any_onset} * (1 - cued_before); cued_before += first_cue")

    tissue.add(Population("reinforcer", "reinforcer", "lambda, the reward", "reward", delayed=True, moment="outcome"))

    net.axes["lag"] = range(net.shape.steps)
    _chain(tissue, "stimulus_traces", "phi", "a trace unit of a stimulus", ("lag", "stimulus"), "onset", "relay")
    _chain(tissue, "time_cells", "time", "the time since the trial's first stimulus", ("lag",), "first_cue", "holding")

    held = Population(
        "working_memory", "trace", "the remembered stimulus", "retained * traced", ("stimulus",), neurons=5
    )
    pools = tissue.declare(held, "traced : 1  # the whole output of its chain\neligibility : 1  # e_s, eq. 7")
    tissue.project(net.pool("holding_links", "stimulus_traces_pools", pools), "traced_post = phi_now_pre")
    tissue.add(held)
    net.link(pools, "first_link", "stimulus_traces_pools", "phi", list(range(net.shape.stimuli)))
    tissue.at_end(pools, f"eligibility = maximum(int(first_link > {HEARD}), ongoing * (1 - nu) * eligibility)  # eq. 7")


def _chain(tissue: Tissue, name: str, codes: str, meaning: str, per: tuple[str, ...], start: str, relay: str) -> None:
    """The first pool gets `start`. Each of the others gets the spikes of the one before, a step late."""
    net = tissue.net
    size, width = net.size(per), net.size(per[1:])
    given = f"int(unit < {width}) * {start} + int(unit >= {width}) * {relay} * earlier"
    chain = Population(name, codes, meaning, given, per, neurons=5, delayed=True)
    pools = tissue.declare(chain)
    net.link(pools, "earlier", pools, f"{codes}_delayed", [max(unit - width, 0) for unit in range(size)])
    tissue.add(chain)
