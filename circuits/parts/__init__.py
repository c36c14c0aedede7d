"""Parts that several circuits share, and that yours can too."""

from expectancy.circuits.parts.critic import TDCritic, conditioned_response
from expectancy.circuits.parts.selection import in_proportion, softmax
from expectancy.circuits.parts.traces import stimulus_traces
from expectancy.circuits.parts.trials import partners, whole_trial, working_memory
from expectancy.core.ports import SIGNED

__all__ = [
    "SIGNED",
    "TDCritic",
    "conditioned_response",
    "in_proportion",
    "partners",
    "softmax",
    "stimulus_traces",
    "whole_trial",
    "working_memory",
]
