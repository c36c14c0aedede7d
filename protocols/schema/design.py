"""An experiment as data: groups, phases, trials, outcomes, lesions and recordings.

Each class is a table of a design file, and each field a key. docs/designs.md describes them.
"""

import re
from collections.abc import Generator, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import (
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    SerializerFunctionWrapHandler,
    Tag,
    field_validator,
    model_serializer,
    model_validator,
)

from expectancy.core.errors import InputError
from expectancy.core.limits import LIMITS
from expectancy.core.model import Model, Number, Whole
from expectancy.protocols.schema import editing, inheritance, notation
from expectancy.protocols.schema.checks import Check
from expectancy.protocols.schema.fields import (
    Colour,
    Count,
    Fraction,
    Label,
    Level,
    Listed,
    Name,
    Names,
    Step,
    Trace,
    documents_its_keys,
    listed,
)
from expectancy.protocols.schema.innate import Innate
from expectancy.protocols.schema.lesions import Lesion
from expectancy.protocols.schema.mazes import AnyMaze, Change
from expectancy.protocols.schema.synopsis import design_table

NOTHING = "none"  # the outcome that pays nothing
RAW = "reward"  # the outcome of a trial that gives only a reward trace
# Of the tables of trials and scores, to which each factor adds one.
COLUMNS = {"group", "subject", "phase", "trial", "stimulus", "response", "correct", "outcome", "reward", "trial_type"}
COLUMNS |= {"cr", "route", "session", "probe", "forced", "retention", "context", "counterbalance", "simulation"}
COLUMNS |= {"stream", "measure", "block", "value", "reached", "steps", "wrong_turns", "stimulus_role", "response_role"}


@documents_its_keys
class Spread(Model):
    """A parameter drawn once per subject: uniform from `low` to `high`, or normal and truncated to its range.

    Examples
    --------
    >>> design = ex.load_design("blocking").with_parameters(learning_rate=ex.Spread(low=0.05, high=0.2))
    """

    low: Number | None = Field(None, description="the least value of a uniform distribution")
    high: Number | None = Field(None, description="its greatest value")
    mean: Number | None = Field(None, description="the mean of a normal distribution, before it is truncated")
    sd: Annotated[Number, Field(gt=0)] | None = Field(None, description="its standard deviation")

    @model_validator(mode="after")
    def _one_distribution(self) -> Self:
        if set(self.model_dump(exclude_none=True)) not in ({"low", "high"}, {"mean", "sd"}):
            raise ValueError("give either low and high, or mean and sd")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low ({self.low}) is above high ({self.high})")
        return self


Value = Annotated[
    Annotated[Number, Tag("<number>")] | Annotated[Spread, Tag("<spread>")],
    Discriminator(lambda value: "<spread>" if isinstance(value, Mapping | Spread) else "<number>"),
]


@documents_its_keys
class Outcome(Model):
    """What a trial can pay. With `mix`, one of several other outcomes, drawn by their weights.

    Examples
    --------
    >>> lean = ex.Outcome(magnitude=1, omission=0.8)
    >>> either = ex.Outcome(mix={"rich": 3, "lean": 1})
    """

    magnitude: Number = Field(1.0, description="its size; below 0 for an aversive outcome")
    omission: Fraction = Field(0.0, description="the probability that it is not delivered")
    delay: Annotated[Whole, Field(ge=0, le=LIMITS["steps per trial"])] = Field(
        0, description="how many steps after the trial's reward step it comes"
    )
    kind: Label | None = Field(None, description="what it is, such as pellet or sucrose; by default its own name")
    mix: dict[Name, Annotated[Number, Field(gt=0)]] | None = Field(
        None,
        min_length=1,
        max_length=LIMITS["outcomes in a mix"],
        description="in place of the other keys: other outcomes or `none`, with the weights by which one is drawn",
    )

    @model_validator(mode="after")
    def _mix_stands_alone(self) -> Self:
        if self.mix and (self.magnitude, self.omission, self.delay, self.kind) != (1, 0, 0, None):
            raise ValueError("a mix takes its magnitude, omission, delay and kind from its parts")
        return self


@documents_its_keys
class Cue(Model):
    """When a stimulus is on, from step `onset` through step `offset`, and how strongly; or its `trace` by step.

    Examples
    --------
    >>> brief = ex.Trial("40 tone>food", cues={"tone": ex.Cue(onset=2, offset=4)})
    """

    onset: Step = Field(1, description="the first step in which the stimulus is on")
    offset: Step | None = Field(None, description="the last step in which it is on; by default the trial's last")
    intensity: Level = Field(1.0, description="its strength while it is on")
    trace: Trace | None = Field(None, description="its intensity at each step, in place of onset, offset and intensity")
    salience: Level | None = Field(
        None, description="a factor on its rate of learning; 1 unless an outer level gives it"
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.offset is not None and self.offset < self.onset:
            raise ValueError(f"the offset ({self.offset}) comes before the onset ({self.onset})")
        if self.trace and (self.onset, self.offset, self.intensity) != (1, None, 1):
            raise ValueError("give either a trace, or onset, offset and intensity")
        return self


class Conditions(Model):
    """Settings of a trial. A design, a group or a phase can give them for all its trials; the innermost wins."""

    steps: Step | None = Field(
        None, description="the length of a trial; by default 10, or what its cues and delays need"
    )
    response_step: Step | None = Field(
        None, description="when the choice and `cr` are read; by default the step before the reward"
    )
    reward_step: Step | None = Field(
        None, description="when the outcome comes; by default step 9, or the last but one if `steps` is given"
    )
    retention: Annotated[Number, Field(ge=0)] | None = Field(
        None, description="the delay between stimulus and choice, over which the stimulus can be forgotten"
    )
    context: Name | None = Field(None, description="a stimulus that is added to each trial")
    responses: Annotated[Names, Field(min_length=1)] | None = Field(
        None, description="the responses on offer; by default all that the group names"
    )
    withhold: bool | None = Field(None, description="whether the response `withhold` is on offer too")
    cues: dict[Name, Cue] = Field(
        {}, description="by stimulus, its timing and strength; by default it is on throughout, at 1"
    )


@documents_its_keys
class Trial(Conditions):
    """A trial type and how often it occurs, written on one line or key by key.

    Parameters
    ----------
    trial : str, optional
        the one-line form, such as `200 red:left>rich`

    Examples
    --------
    >>> ex.Trial("200 red:left>rich", retention=4).rewards
    {'left': 'rich'}
    >>> ex.Trial(count=10, stimuli=["tone", "light"], outcome="food").label
    'tone+light>food'
    """

    count: Count = Field(1, description="how often this trial type occurs in a session")
    stimuli: Names = Field([], description="the stimuli that are shown together")
    sequence: Annotated[list[Annotated[Names, Field(min_length=1)]], Field(min_length=2)] | None = Field(
        None, description="for a serial compound, the stimuli of each turn"
    )
    rewards: dict[Name, Name] = Field({}, description="by response, the outcome that it earns")
    outcome: Name | None = Field(None, description="the outcome of a Pavlovian trial, which offers no response")
    forced: Name | None = Field(None, description="the response that the subject must make")
    probe: bool = Field(False, description="whether it is a test trial, on which nothing is learned or forgotten")
    reward_trace: Trace | None = Field(None, description="the share of the outcome's magnitude that each step delivers")
    name: Label | None = Field(None, description="its name in results; by default its one-line form")

    def __init__(self, trial: str | None = None, **fields: Any) -> None:
        try:
            written = {} if trial is None else notation.parse(str(trial))
        except ValueError as error:
            raise InputError(f"{error}.") from None
        if twice := [key for key in written.keys() & fields.keys() if written[key]]:
            raise InputError(f"{twice[0]!r} is given both as a key and in {trial!r}.")
        if isinstance(turns := fields.get("sequence"), list) and not written and "stimuli" not in fields:
            fields["stimuli"] = list(dict.fromkeys(str(name) for turn in turns for name in listed(turn)))
        super().__init__(**written | fields)

    @model_validator(mode="after")
    def _pays_one_way(self) -> Self:
        if self.rewards and self.outcome:
            raise ValueError("a trial has rewards for responses or a Pavlovian outcome, not both")
        if not (self.rewards or self.outcome or self.reward_trace):
            raise ValueError("a trial needs rewards for responses, or a Pavlovian outcome")
        if self.forced and not self.rewards:
            raise ValueError("a Pavlovian trial cannot force a response")
        if len(set(self.stimuli)) < len(self.stimuli):
            raise ValueError("a stimulus is named twice in one compound")
        if self.sequence and {name for turn in self.sequence for name in turn} != set(self.stimuli):
            raise ValueError("the `sequence` must have the trial's `stimuli`, and no others")
        return self

    @property
    def label(self) -> str:
        """The trial type's name in results: `name`, or its notation with what sets it apart."""
        extras = self.model_dump(include={"retention", "context", "response_step", "reward_step"}, exclude_none=True)
        notes = (["probe"] if self.probe else []) + [
            f"{key} {str(value).removesuffix('.0')}" for key, value in extras.items()
        ]
        for stimulus, cue in self.cues.items():
            timing = cue.model_dump(exclude_defaults=True, exclude={"trace"})
            notes += [f"{stimulus} {key} {value:g}" for key, value in timing.items()]
        written = notation.write(self.sequence or [self.stimuli], self.rewards, self.outcome or RAW, self.forced)
        return self.name or written + (f" ({', '.join(notes)})" if notes else "")


def _trials(value: Any) -> Any:
    items = [part for item in listed(value) for part in (notation.split(item) if isinstance(item, str) else [item])]
    return [{"trial": item} if isinstance(item, str) else item for item in items]


@documents_its_keys
class Criterion(Model):
    """A subject leaves the phase once `accuracy` of its last `window` free choices were correct.

    Examples
    --------
    >>> phase = ex.Phase("200 red:left>rich / 200 green:right>lean", criterion=ex.Criterion(accuracy=0.9, window=40))
    """

    accuracy: Annotated[Number, Field(gt=0, le=1)] = Field(
        description="the share of correct choices that ends the phase"
    )
    window: Annotated[Count, Field(le=LIMITS["trials in a criterion's window"])] = Field(
        20, description="over how many of the latest scored choices"
    )
    every: Annotated[Count, Field(le=LIMITS["trials per subject"])] = Field(
        1, description="it is checked after every so many trials"
    )

    @property
    def needed(self) -> int:
        """Correct choices within the window."""
        return max(1, int(np.ceil(self.accuracy * self.window - 1e-9)))


class Schedule(Model):
    """When a lever pays: at a fixed or variable ratio of presses, or after a fixed or variable interval of trials."""

    rule: Literal["FR", "VR", "FI", "VI"] = Field(
        description="fixed ratio, variable ratio, fixed interval or variable interval"
    )
    size: Annotated[Number, Field(ge=1, le=LIMITS["trials per subject"])] = Field(
        description="the presses of a ratio, or the trials of an interval"
    )


def _schedule(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"\s*([FV][RI])[ -]?(\d+(?:\.\d+)?)\s*", value.upper().replace("CRF", "FR1"))):
        raise ValueError(
            f"cannot read the schedule {value!r}. Write CRF, or FR, VR, FI or VI and a number, as in 'VR 5'"
        )
    return {"rule": match[1], "size": match[2]}


Drives = dict[Name, Annotated[Number, Field(ge=-1e6, le=1e6)]]  # sign -> its direct valence
MAZE_KEYS = {"outcome", "start", "step_limit", "blocked", "changes", "threats"}
NOT_IN_MAZES = {*Conditions.model_fields, "box", "criterion"}


@documents_its_keys
class Phase(Conditions):
    """A stretch of training or testing: its trials, repeated for each session. In a maze, `trials` is their number.

    Examples
    --------
    >>> ex.Phase("20 tone>food / 20 light>none", sessions=3).length
    120
    """

    trials: Annotated[list[Trial], BeforeValidator(_trials)] = Field(
        [], description="its trial types; in a maze, the number of trials. With none, the group sits the phase out"
    )
    order: Literal["shuffled", "random", "fixed"] = Field(
        "shuffled",
        description="`shuffled` in the smallest blocks that keep the ratio, `random` over a session, or `fixed`",
    )
    sessions: Count = Field(1, description="how often the trials are repeated")
    criterion: Criterion | None = Field(None, description="the accuracy at which a subject moves on early")
    wait: Annotated[Number, Field(gt=0, le=1000000000.0)] | None = Field(
        None, description="time away from the experiment before the phase, in trials"
    )
    parameters: dict[str, Value] = Field({}, description="the circuit's parameters in this phase, over the group's")
    devalue: dict[Name, Fraction] = Field(
        {}, description="by outcome, the share of its kind's worth that is lost in this phase"
    )
    satiation: dict[Name, Annotated[Number, Field(gt=0)]] = Field(
        {}, description="by outcome, the total magnitude that brings its drive to 0"
    )
    drives: Drives = Field({}, description="by sign or mark, its direct valence in this phase")
    box: dict[Name, Annotated[Schedule, BeforeValidator(_schedule)]] = Field(
        {}, description="by lever, its schedule of reinforcement, such as `VR 5`"
    )
    maze: Label | None = Field(None, description="the name of the maze in which the phase runs")
    outcome: (
        Annotated[
            Annotated[Name, Tag("<one>")] | Annotated[dict[Name, Name], Tag("<each>")],
            Discriminator(lambda value: "<each>" if isinstance(value, Mapping) else "<one>"),
        ]
        | None
    ) = Field(None, description="in a maze, the outcome at every goal, or a table of them by mark or place")
    start: Name | None = Field(None, description="the mark or place where trials start, in place of the maze's own")
    step_limit: Annotated[Count, Field(le=LIMITS["steps of a maze trial"])] | None = Field(
        None, description="the most steps of a maze trial; by default 10,000"
    )
    blocked: Names = Field([], description="marks or places that cannot be entered")
    changes: Annotated[list[Change], Listed, Field(max_length=100)] = Field(
        [], description="changes of the maze in the course of the phase"
    )
    threats: dict[Name, Cue] = Field(
        {}, description="stimuli that appear in every maze trial, each with its onset and offset"
    )

    def __init__(self, trials: Any = None, **fields: Any) -> None:
        if isinstance(maze := fields.get("maze"), str) and trials is not None:
            if isinstance(trials, str):
                raise InputError(f"in a maze, `trials` is their number, but is {trials!r}.")
            if not isinstance(trials, list):  # the list is how a phase stores them
                trials = [{"count": trials, "name": maze, "outcome": NOTHING}]
        elif isinstance(trials, int):
            raise InputError("`trials` is a number only in a maze. Name the `maze`, or write the trials out.")
        super().__init__(**fields if trials is None else fields | {"trials": trials})

    @model_validator(mode="after")
    def _maze_or_not(self) -> Self:
        if not self.trials and (stray := set(self.model_dump(exclude_defaults=True)) - {"wait"}):
            raise ValueError(f"the phase has no `trials`, so {min(stray)!r} would have no effect")
        given = {key for key, value in self if value not in (None, [], {})}
        if stray := given & (NOT_IN_MAZES if self.maze else MAZE_KEYS):
            raise ValueError(f"{min(stray)!r} is {'not' if self.maze else 'only'} for a phase in a maze")
        if self.maze and (len(self.trials) > 1 or self.trials[0].name != self.maze):
            raise ValueError("in a maze, `trials` is their number")
        if any(cue.salience is not None for cue in self.threats.values()):
            raise ValueError("a threat has no salience")
        if self.maze and self.outcome is None:
            raise ValueError(f"a phase in a maze needs an `outcome`, if only {NOTHING!r}")
        return self

    @classmethod
    def from_traces(cls, stimuli: Mapping[str, ArrayLike], reward: ArrayLike, **fields: Any) -> Phase:
        """Make a Pavlovian phase from arrays of shape (trials, steps).

        Parameters
        ----------
        stimuli : dict of arrays
            By stimulus, its intensity in each trial and step.
        reward : array
            The reward in each trial and step.
        **fields
            Other keys of the phase.

        Returns
        -------
        Phase
            With a trial for each row, in fixed order.

        Examples
        --------
        >>> ex.Phase.from_traces({"tone": [[1, 1, 1, 0]] * 30}, reward=[[0, 0, 1, 0]] * 30).length
        30
        """
        try:
            rewards, *arrays = (np.atleast_2d(np.asarray(array, float)) for array in (reward, *stimuli.values()))
        except (TypeError, ValueError) as error:
            raise InputError(f"traces: each must be a rectangular array of numbers ({error}).") from None
        for name, array in zip(stimuli, arrays, strict=True):
            if array.shape != rewards.shape:
                raise InputError(f"traces: {name!r} has shape {array.shape}, but the reward has {rewards.shape}.")
        trials = []
        for number, reward_trace in enumerate(rewards):
            cues = {
                name: {"trace": rows[number]} for name, rows in zip(stimuli, arrays, strict=True) if rows[number].any()
            }
            outcome = None if reward_trace.any() else NOTHING
            trials.append({"stimuli": list(cues), "cues": cues, "outcome": outcome, "reward_trace": reward_trace})
        return cls(trials, **{"order": "fixed", "steps": rewards.shape[1]} | fields)

    @property
    def length(self) -> int:
        """The number of trials, which a criterion may cut short."""
        return self.sessions * sum(trial.count for trial in self.trials)


AnyPhase = Annotated[
    Phase, BeforeValidator(lambda value: {"trials": value} if isinstance(value, str | list) else value)
]


@documents_its_keys
class Group(Conditions):
    """Subjects that are treated alike.

    Examples
    --------
    >>> sham = ex.Group(phases={"training": "40 tone>food"})
    >>> lesioned = ex.Group(like="sham", stream="sham", lesions=[ex.Lesion("magnitude_critic")])
    """

    phases: dict[Label, AnyPhase] = Field({}, description="its phases by name, in order")
    like: Label | None = Field(None, description="a group from which it takes all other keys but `stream` and `colour`")
    subjects: Count | None = Field(None, description="its size; by default the design's")
    stream: Label | None = Field(
        None, description="groups that share one get the same random draws, and are paired; by default its name"
    )
    factors: dict[Label, bool | int | float | Label] = Field(
        {}, description="labels that become columns of the results, for interactions"
    )
    parameters: dict[str, Value] = Field({}, description="the circuit's parameters in this group, over the design's")
    drives: Drives = Field({}, description="by sign or mark, its direct valence in this group")
    innate: Innate | None = Field(None, description="what its subjects are born with, in place of the design's")
    lesions: Annotated[list[Lesion], Listed] = Field([], description="changes to sites of the circuit")
    counterbalance: list[Annotated[list[Name], Field(min_length=2)]] = Field(
        [], description="sets of stimuli, responses or outcomes that rotate roles between subjects"
    )
    colour: Colour | None = Field(
        None, description="a number in the palette, or one like `#0072B2`; by default the first that no group has"
    )

    @field_validator("factors")
    @classmethod
    def _free_columns(cls, factors: dict[str, Any]) -> dict[str, Any]:
        if taken := factors.keys() & COLUMNS:
            raise ValueError(f"{min(taken)!r} is already a column of the results. Give the factor another name")
        return factors

    # A group that is `like` another lists only its own keys. In a copy, the defaults of the rest would replace what it
    # inherits.

    def __iter__(self) -> Generator[tuple[str, Any]]:
        return ((key, value) for key, value in super().__iter__() if self._lists(key))

    @model_serializer(mode="wrap")
    def _dump(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if self._lists(key)}

    def _lists(self, key: str) -> bool:
        return self.like is None or key in self.model_fields_set


@documents_its_keys
class Record(Model):
    """Variables to record, once a trial, at every step or, in a spiking circuit, every millisecond.

    Examples
    --------
    >>> design = ex.load_design("blocking").replace(record=ex.Record("V", subjects=1))
    >>> ex.run(design, subjects=2).trace("V").dims
    ('group', 'subject', 'trial', 'stimulus')
    """

    variables: Annotated[list[str], Listed, Field(min_length=1)] = Field(
        description="the names of the circuit's variables"
    )
    per: Literal["trial", "step", "ms", "tick"] = Field(
        "trial", description="how often they are read; `ms` and `tick` need a circuit with several ticks in a step"
    )
    step: Step | None = Field(
        None, description="when a once-a-trial recording is read; by default each variable has its own moment"
    )
    subjects: Annotated[list[Count], Listed, Field(min_length=1)] | None = Field(
        None, description="the numbers of the subjects in each group; by default all"
    )
    groups: Annotated[list[Label], Listed, Field(min_length=1)] | None = Field(
        None, description="the groups to record; by default all"
    )
    phases: Annotated[list[Label], Listed, Field(min_length=1)] | None = Field(
        None, description="the phases to record; by default all"
    )
    first_trial: Count = Field(1, description="the first trial to record in each phase")
    last_trial: Count | None = Field(None, description="the last trial to record in each phase")

    def __init__(self, variables: Any = None, **fields: Any) -> None:
        super().__init__(**fields if variables is None else fields | {"variables": variables})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.last_trial and self.last_trial < self.first_trial:
            raise ValueError("`last_trial` comes before `first_trial`")
        if self.per != "trial" and self.step:
            raise ValueError("`step` goes with per = 'trial'")
        return self


class CircuitChoice(Model):
    """A circuit's name; any other key is one of its parameters."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Value]
    name: str = Field("aff-atp", description="a bundled circuit, as `name` or `name:preset`")

    def __init__(self, preset: Any = None, **fields: Any) -> None:
        super().__init__(**fields | {"name": f"{fields.get('name')}:{preset}"} if preset else fields)


AnyCircuit = Annotated[
    CircuitChoice, BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
]
AnyRecord = Annotated[Record, BeforeValidator(lambda value: {"variables": value} if isinstance(value, str) else value)]


class FilledIn(Model):
    """The defaults that a resolved design spells out. While they are unchanged, they still count as defaults."""

    subjects: dict[Label, Count] = Field({}, description="by group, the size that it took from the design")
    parameters: dict[str, Number] = Field({}, description="the parameters that came from the circuit's defaults")
    user_class: str | None = Field(None, description="the name of the circuit's class, if it was not a bundled one")


@documents_its_keys
class Design(Conditions):
    """A whole experiment.

    It never changes: its methods return changed copies. In a notebook it shows as a table.

    Examples
    --------
    >>> phases = {"training": "40 tone>food / 40 light>none"}
    >>> design = ex.Design(subjects=4, outcomes={"food": {"magnitude": 1}}, groups={"paired": {"phases": phases}})
    >>> ex.run(design).groups
    ['paired']
    """

    title: Label | None = Field(None, description="the heading of its report")
    description: str | None = Field(None, description="what the experiment does, for its report")
    source: str | None = Field(None, description="the publication that it follows")
    subjects: Count = Field(50, description="the size of each group that gives none of its own")
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = Field(1, description="the seed of all random draws")
    circuit: AnyCircuit = Field(
        default_factory=CircuitChoice,
        description="the circuit's name, or a table of its `name` and any of its parameters",
    )
    outcomes: dict[Name, Outcome] = Field({}, description="by name, what trials can pay")
    mazes: dict[Label, AnyMaze] = Field({}, description="by name, the mazes that phases can run in")
    innate: Innate | None = Field(None, description="what subjects are born with, on a circuit that senses signs")
    drives: Drives = Field(
        {}, description="by sign or mark, its direct valence; otherwise an outcome's is its magnitude"
    )
    groups: dict[Label, Group] = Field(min_length=1, description="the groups of subjects, by name")
    record: Annotated[list[AnyRecord], Listed] = Field([], description="the variables of the circuit to record")
    checks: Annotated[list[Check], Listed] = Field([], description="what the design expects to find")
    filled_in: FilledIn = Field(
        default_factory=FilledIn, description="only in a result's design: which of its values were defaults"
    )

    def replace(self, **fields: Any) -> Design:
        """Change top-level keys, and check the design anew.

        Parameters
        ----------
        **fields
            The keys and their new values.

        Returns
        -------
        Design
            A changed copy.

        Examples
        --------
        >>> ex.load_design("blocking").replace(subjects=10, seed=2).subjects
        10
        """
        filled_in = FilledIn(subjects=self.filled_in.subjects) if "circuit" in fields else self.filled_in
        changed = Design(**dict(self) | {"filled_in": filled_in} | fields)
        if "subjects" in fields and "groups" not in fields:
            editing.check_resized(changed.subjects, changed._spelled_out())
        return changed

    def with_parameters(self, **values: float | Spread | Mapping[str, float]) -> Design:
        """Change parameters of the design's circuit. A group's or a phase's own values still win.

        Parameters
        ----------
        **values : float or Spread
            The parameters and their new values.

        Returns
        -------
        Design
            A changed copy.

        Examples
        --------
        >>> ex.load_design("blocking").with_parameters(learning_rate=0.3).given_parameters
        {'learning_rate': 0.3}
        """
        editing.check_parameters_reach(values, self._spelled_out())
        defaults = {name: value for name, value in self.filled_in.parameters.items() if name not in values}
        return self.replace(
            circuit=dict(self.circuit) | values, filled_in=dict(self.filled_in) | {"parameters": defaults}
        )

    @property
    def given_parameters(self) -> dict[str, float | Spread]:
        """The parameters of its circuit that the design sets, without the defaults that a result has spelled out."""
        defaults = self.filled_in.parameters
        return {name: value for name, value in (self.circuit.model_extra or {}).items() if value != defaults.get(name)}

    def with_lesions(self, lesions: Mapping[str, Any], *, like: str | None = None) -> Design:
        """Add lesioned groups, each on the same random draws as its sham.

        Parameters
        ----------
        lesions : dict
            By the name of each new group: a site, a `Lesion`, or a list of them.
        like : str, optional
            The sham, which the new groups copy. By default, the one group that has no lesion.

        Returns
        -------
        Design
            A copy with the new groups.

        Examples
        --------
        >>> list(ex.load_design("blocking").only("blocked").with_lesions({"no error": "magnitude_error"}).groups)
        ['blocked', 'no error']
        """
        return self.replace(groups=self.groups | editing.lesioned_groups(self._spelled_out(), lesions, like))

    def only(self, *groups: str) -> Design:
        """Keep some groups, in the colours that they had. Checks and keys that need other groups are dropped.

        Parameters
        ----------
        *groups : str
            The names of the groups to keep.

        Returns
        -------
        Design
            A copy with just those groups.

        Examples
        --------
        >>> list(ex.load_design("blocking").only("blocked").groups)
        ['blocked']
        """
        narrow = self.replace(**editing.narrowed(self, self._spelled_out(), groups))
        return Design(**editing.without_idle_keys(narrow, self))

    def _repr_html_(self) -> str:
        return design_table(self.resolved().plain())

    def plain(self) -> dict[str, Any]:
        """Give the design as plain data.

        Returns
        -------
        dict
            Shaped like the design's file.

        Examples
        --------
        >>> ex.load_design("blocking").plain()["circuit"]["name"]
        'rescorla-wagner'
        """
        unused = {"filled_in"} if self.filled_in == FilledIn() else None
        return self.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=unused)

    def resolved(self) -> Design:
        """Spell out what groups inherit.

        Returns
        -------
        Design
            The same design with no `like` and no empty phase, and with each group's size and stream filled in.

        Examples
        --------
        >>> list(ex.load_design("devaluation").resolved().groups["control"].phases)
        ['training', 'test']
        """
        groups = {
            name: inheritance.without_empty_phases(name, spelled) for name, spelled in self._spelled_out().items()
        }
        sizes = {name: self.subjects for name, group in groups.items() if group.subjects is None}
        groups |= {name: groups[name].model_copy(update={"subjects": size}) for name, size in sizes.items()}
        filled_in = self.filled_in.model_copy(update={"subjects": sizes})
        return self.model_copy(update={"groups": groups, "filled_in": filled_in})

    def _spelled_out(self) -> dict[str, Group]:
        """The groups without `like`, and with their streams. Their size still follows the design's."""
        groups = dict(self.groups)
        for name, size in self.filled_in.subjects.items():
            if name in groups and groups[name].subjects == size:
                groups[name] = groups[name].model_copy(update={"subjects": None})
        return inheritance.spelled_out(groups)
