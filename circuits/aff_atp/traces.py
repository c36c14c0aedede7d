"""Inputs: the reinforcer, and a trace of each stimulus.

A stimulus fires one spike at its onset. The spike travels down a delay line (see critic.py), so that one of the paper's
trace units is active per step: the complete serial compound.
"""

from expectancy.core.blueprint import Event
from expectancy.core.sites import Anatomy


def build(net: Anatomy, magnitudes: tuple[float, float] = (0, 1)) -> Event:
    """Add the reinforcer and the stimulus traces. Returns the onset spike."""
    reinforcement = net.group(
        "reinforcement",
        """
        reinforcer : 1         # lambda: the reward as the circuit senses it
        reinforcer_before : 1  # lambda(t-1)
        ongoing : 1            # 0 in a trial's first step, which inherits no activity; else 1
        delivering : 1         # 1 while an outcome is being delivered
        holding : 1            # 0 when stimulus traces are dropped; else 1
        """,
        moments={"reinforcer": "outcome", "delivering": "outcome", "reinforcer_before": "after outcome"},
    )
    net.run(
        reinforcement,
        """
        ongoing = int(step > 1)
        reinforcer_before = ongoing * reinforcer
        holding = ongoing * (1 - delivering * int(reward == 0))  # the end of a delivery ends the traces
        delivering = int(reward != 0)
        reinforcer = reward
        """,
    )
    net.population_site("reinforcer", "reinforcer", "lambda, to the critic and to the actors' learning", magnitudes)

    traces = net.group(
        "traces",
        """
        trace : 1             # phi: height of the stimulus's active trace unit
        trace_before : 1      # phi(t-1)
        age : integer         # steps since onset: which trace unit is active
        age_before : integer  # the same, a step ago
        present : 1           # 1 while the stimulus is on
        eligibility : 1       # e_s, eq. 7
        """,
        per="stimulus",
        initial={"age": 1},
    )
    net.gain_site("stimulus_traces", "population", "phi, to the critic, the comparator and the retrospective actor")
    net.run(
        traces,
        """
        trace_before = ongoing * trace
        age_before = age
        onset = int(intensity > 0) * (1 - ongoing * present)
        present = int(intensity > 0)
        age = (age + 1) * int(onset == 0)
        held = holding * trace
        sensed = stimulus_traces * intensity * int(onset + held > 0)
        trace = sensed + (1 - present) * (1 - trace_decay) * held  # the stimulus while it is on, then its memory
        eligibility = onset * int(trace > 0) + (1 - onset) * ongoing * (1 - nu) * eligibility  # eq. 7
        """,
    )
    return net.event(traces, "spike", "age == 0")
