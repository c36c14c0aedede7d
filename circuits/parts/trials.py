"""What holds for a whole trial: the stimuli and reward that it has had, and whether its stimulus is remembered."""

from brian2 import NeuronGroup, linked_var

from expectancy.core.blueprint import Blueprint, draw
from expectancy.core.ports import TRIAL_OVER


def whole_trial(net: Blueprint) -> NeuronGroup:
    """For models without time: `seen`, each stimulus's highest intensity so far in the trial, and `received` reward.

    Returns the group that has `seen`.
    """
    model = "seen : 1  # the stimulus's highest intensity so far in this trial"
    cues = net.include(NeuronGroup(net.shape.stimuli, model, name="trial_cues"), per="stimulus")
    net.run(cues, "seen = maximum(seen * int(step > 1), intensity)")
    outcome = NeuronGroup(1, "received : 1  # reward so far in this trial", name="trial_outcome")
    net.include(outcome, moments={"received": "end"})
    net.run(outcome, "received = received * int(step > 1) + reward")
    return cues


def partners(net: Blueprint, cues: NeuronGroup, variable: str, name: str) -> NeuronGroup:
    """A second axis of the stimuli, `partner`, for what belongs to pairs. Next, copy `variable` to its `name`."""
    net.axes["partner"] = net.axes["stimulus"]
    group = NeuronGroup(len(cues), f"original : 1 (linked)\n{name} : 1  # the stimulus's {variable}", name="partners")
    group.original = linked_var(cues, variable)
    net.run(net.include(group, per="partner"), f"{name} = original")
    return group


def working_memory(net: Blueprint) -> None:
    """`retained` is 1 if the stimulus outlasts the trial's retention delay. Needs the parameter `forgetting`."""
    model = "retained : 1  # 1 if the stimulus outlasted the retention delay; else 0"
    memory = net.include(NeuronGroup(1, model, name="working_memory"))
    memory.retained = 1
    outlasts = f"retained = int({draw('retention', each_step=False)} < exp(-forgetting * retention))"
    net.run(memory, outlasts, only_on=TRIAL_OVER, switch="retention")
