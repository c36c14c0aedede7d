"""Where a driver and a circuit meet. A circuit sees these variables of the driver and no others."""

from dataclasses import dataclass, field

from expectancy.core.errors import InputError
from expectancy.core.limits import LIMITS

SIGNED = (-float("inf"), float("inf"))  # the range of what can have any value

# One value per subject, set by the driver before the circuit's step.
INPUTS = """
step : integer          # step within the trial, from 1
ending : integer        # 1 in a trial's last step
place : integer         # where the subject is, if the apparatus has places; or -1
reward : 1              # magnitude of the outcome delivered in this step
outcome_kind : integer  # its kind, or -1 while there is none
choosing : integer      # 1 in a step when the choice and the conditioned response are read
instrumental : integer  # 1 if this trial offers a response
forced : integer        # the response that must be made, or -1
learning : integer      # 0 on probe trials
retention : 1           # delay between stimulus and choice
trial_key : integer     # key for this trial's random draws
sampled : integer       # 1 in steps that are recorded
"""
ROOM_INPUTS = "room_number : integer  # this trial's context, from 1; or 0 for none\n"
TIME_INPUTS = "elapsed : 1  # the time away, in trials, that has passed just before this step\n"
REST_INPUTS = "resting : integer  # 1 in the steps of rest before and after a trial\n"
# One value per stimulus, per response and per kind of outcome.
STIMULUS_INPUTS = "intensity : 1  # strength of the stimulus in this step"
CONTEXT_INPUTS = "is_context : 1  # 1 if the stimulus is this trial's context"
SALIENCE_INPUTS = "cue_salience : 1  # how readily the stimulus is learned about; 1 unless the design says"
RESPONSE_INPUTS = "offered : integer  # 1 if the response is on offer"
NO_GO_INPUTS = "withholding : integer  # 1 if the response is that of making none"
KIND_INPUTS = "drive : 1  # worth of this kind of outcome: 1 unless it is devalued or sated"

# Set by the circuit in the step when `choosing` is 1.
OUTPUTS = """
choice : integer  # the response made; -1 until then, and in Pavlovian trials
cr : 1            # the conditioned response
route : integer   # which of the circuit's routes controlled the choice
value : 1         # what the stimuli present are worth: below 0 for an inhibitor, or a feared cue
"""
GROUPS = ("ports", "stimuli", "responses", "kinds", "parameters")  # of the driver's, those that a circuit sees
BUSY, TRIAL_OVER, LOCATED = ("driver", "busy"), ("driver", "trial_over"), ("driver", "located")  # the driver's events
SEAT = ("driver", "seat")  # where the engine puts each subject's number within its tile
DISOBEYED = -7  # logged in place of a probability, where a circuit did not make the response that was forced
SET_BY_CIRCUITS = ("choice", "cr", "route", "value", "activation")
OPTIONAL = {"value"}  # a circuit need not set these, and may have variables of its own by these names
RESPONSE_OUTPUTS = "activation : 1  # the circuit's support for the response"


@dataclass(frozen=True)
class Shape:
    """The sizes that are compiled into a network."""

    stimuli: int = 2
    responses: int = 2
    steps: int = 10  # of the longest trial; in a maze, up to where its steps are all alike
    kinds: int = 1  # of outcome
    contexts: int = 0  # for circuits that sense them as such
    patterns: int = 1  # distinct sets of stimuli and intensities, for circuits that count them
    chances: int = 2  # most ways in which one response can turn out
    box: bool = False  # whether any lever has a schedule
    layouts: int = 0  # most that one maze phase goes through
    signs: int = 3
    wiring: dict[str, list[tuple[int, ...]]] = field(default_factory=dict)

    def covering(self, other: Shape) -> Shape:
        """A shape that both fit."""
        wiring = {
            axis: sorted({*self.wiring.get(axis, ()), *other.wiring.get(axis, ())})
            for axis in self.wiring | other.wiring
        }
        sizes = {name: max(size, getattr(other, name)) for name, size in vars(self).items() if name != "wiring"}
        return Shape(**sizes, wiring=wiring)


@dataclass(frozen=True)
class Senses:
    """What a circuit can tell apart. A design that needs more is refused, since it would give a silent null.

    Parameters
    ----------
    magnitudes : tuple of float
        The least and the greatest magnitude of an outcome.
    kinds : bool
        The kind of an outcome, through the port `outcome_kind`.
    devaluation : bool
        Devaluation and satiation, through the port `drive`.
    retention : bool
        A delay between stimulus and choice.
    intensity : bool
        A stimulus's intensity, beyond on and off.
    delay : bool
        An outcome's delay.
    contexts : bool
        Contexts as such, through `is_context` and `room_number`. Otherwise they are stimuli.
    responses : bool
        Whether it can make responses.
    places : bool
        Places in a maze, through the port `place`: a number below `net.shape.signs`.
    signs : bool
        Signs, and with them places, drives and innate links.
    no_go : bool
        Which response is withholding, through the port `withholding`.
    salience : bool
        A stimulus's salience, through the port `cue_salience`.
    time : bool
        Time that passes between phases, through the port `elapsed`.
    patterns : bool
        Whether it needs `net.shape.patterns`, to have a unit for each pattern of stimuli.
    rest : tuple of int
        The steps of rest that it needs before and after each trial, when the port `resting` is 1. Those before are
        numbered up to 0, and give recordings a baseline.

    Examples
    --------
    >>> pavlovian = ex.Senses(intensity=True, responses=False)
    """

    magnitudes: tuple[float, float] = (0.0, 1.0)
    kinds: bool = False
    devaluation: bool = False
    retention: bool = False
    intensity: bool = False
    delay: bool = True
    contexts: bool = False
    responses: bool = True
    places: bool = False
    signs: bool = False
    no_go: bool = False
    salience: bool = False
    time: bool = False
    patterns: bool = False
    rest: tuple[int, int] = (0, 0)

    def __post_init__(self) -> None:
        pair = self.rest if isinstance(self.rest, tuple | list) else ()
        if len(pair) != 2 or not all(type(steps) is int and 0 <= steps <= LIMITS["steps per trial"] for steps in pair):
            raise InputError(f"Senses: `rest` is the steps before and after a trial, as in (1, 3), not {self.rest!r}.")
        if any(self.rest) and (self.places or self.signs):
            raise InputError("Senses: a circuit that runs in mazes cannot have `rest`.")
