"""Where a driver and a circuit meet. A circuit sees these variables of the driver and no others."""

from dataclasses import dataclass

# One value per subject, set by the driver before the circuit's step.
INPUTS = """
step : integer          # step within the trial, from 1
reward : 1              # magnitude of the outcome delivered in this step
outcome_kind : integer  # its kind, or -1 while there is none
choosing : integer      # 1 in the step when the choice and the conditioned response are read
instrumental : integer  # 1 if this trial offers a response
forced : integer        # the response that must be made, or -1
learning : integer      # 0 on probe trials
retention : 1           # delay between stimulus and choice
trial_key : integer     # key for this trial's random draws
sampled : integer       # 1 in steps that are recorded
"""
# One value per stimulus, per response and per kind of outcome.
STIMULUS_INPUTS = "intensity : 1  # strength of the stimulus in this step"
RESPONSE_INPUTS = "offered : integer  # 1 if the response is on offer"
KIND_INPUTS = "drive : 1  # worth of this kind of outcome: 1 unless it is devalued"

# Set by the circuit in the step when `choosing` is 1.
OUTPUTS = """
choice : integer  # the response made; -1 until then, and in Pavlovian trials
cr : 1            # the conditioned response
route : integer   # which of the circuit's routes controlled the choice
"""
RESPONSE_OUTPUTS = "activation : 1  # the circuit's support for the response"


@dataclass(frozen=True)
class Shape:
    """The sizes that are compiled into a network."""

    stimuli: int = 2
    responses: int = 2
    steps: int = 10  # of the longest trial
    kinds: int = 1  # of outcome
    chances: int = 2  # most ways in which one response can turn out


@dataclass(frozen=True)
class Senses:
    """What a circuit can tell apart. A design that needs more is refused, since it would give a silent null."""

    magnitudes: tuple[float, float] = (0.0, 1.0)
    kinds: bool = False
    devaluation: bool = False
    retention: bool = False
