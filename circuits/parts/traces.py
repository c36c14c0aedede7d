"""Inputs of the temporal-difference circuits: the reinforcer, and a trace of each stimulus.

A stimulus fires one spike at its onset. The spike travels down a delay line (see critic.py), so that one of the trace
units of Lowe & Billing (2017) is active per step: the complete serial compound.
"""

from brian2 import NeuronGroup

from expectancy.core.blueprint import Blueprint


def stimulus_traces(net: Blueprint, magnitudes: tuple[float, float] = (0, 1)) -> NeuronGroup:
    """Add the reinforcer, and return the stimulus traces. Needs the parameters `trace_decay` and `nu`."""
    reinforcement = NeuronGroup(
        1,
        """
        reinforcer : 1         # lambda: the reward as the circuit senses it
        reinforcer_before : 1  # lambda(t-1)
        ongoing : 1            # 0 in a trial's first step, which inherits no activity; else 1
        delivering : 1         # 1 while an outcome is being delivered
        holding : 1            # 0 when stimulus traces are dropped; else 1
        """,
        name="reinforcement",
    )
    moments = {"reinforcer": "outcome", "delivering": "outcome", "reinforcer_before": "after outcome"}
    net.run(
        net.include(reinforcement, moments=moments),
        """
        ongoing = int(step > 1)
        reinforcer_before = ongoing * reinforcer
        holding = ongoing * (1 - delivering * int(reward == 0))  # the end of a delivery ends the traces
        delivering = int(reward != 0)
        reinforcer = reward
        """,
    )
    net.population_site("reinforcer", "reinforcer", "lambda, to the critic and to the actors' learning", magnitudes)

    traces = NeuronGroup(
        net.shape.stimuli,
        """
        trace : 1             # phi: height of the stimulus's active trace unit
        trace_before : 1      # phi(t-1)
        age : integer         # steps since onset: which trace unit is active
        age_before : integer  # the same, a step ago
        present : 1           # 1 while the stimulus is on
        eligibility : 1       # e_s, eq. 7
        """,
        threshold="age == 0",  # at the stimulus's onset
        reset="eligibility = int(trace > 0)  # eq. 7",
        name="traces",
    )
    traces.age = 1
    net.gain_site("stimulus_traces", "population", "phi, to the critic, the comparator and the retrospective actor")
    net.run(
        net.include(traces, per="stimulus"),
        """
        trace_before = ongoing * trace
        age_before = age
        onset = intensity > 0 and ongoing * present == 0
        present = int(intensity > 0)
        age = where(onset, 0, age + 1)
        held = holding * trace
        sensed = where(onset or held > 0, stimulus_traces * intensity, 0)
        trace = where(present == 1, sensed, (1 - trace_decay) * held)  # the stimulus while it is on, then its memory
        eligibility *= ongoing * (1 - nu)                              # eq. 7
        """,
    )
    net.then(traces.thresholder["spike"])
    net.then(traces.resetter["spike"])
    return traces
