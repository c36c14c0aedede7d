"""Works out a trial type in full: what is on at each step, and what each response earns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.protocols.planning.maze_layouts import MazeLayout
from expectancy.protocols.schema.design import NOTHING, RAW, Conditions, Cue, Outcome, Phase, Trial

CHAMBER = "chamber"  # the stimulus of a trial that has no other, and no context
WITHHOLD = "withhold"
STEPS = 10  # of a trial, unless it needs more


@dataclass(frozen=True)
class Delivery:
    """One way in which a trial can turn out. An omitted outcome keeps its name, and has a trace of zeros."""

    outcome: str = NOTHING
    kind: str | None = None
    magnitude: float = 0.0
    trace: tuple[float, ...] = ()  # share of the magnitude at each step


Chances = tuple[tuple[float, Delivery], ...]  # (probability, delivery)


@dataclass(frozen=True, eq=False)
class MazeRun:
    """A trial in a maze."""

    layouts: list[tuple[int, MazeLayout]]  # (the moves made in the phase from which it holds, the layout)
    payoffs: dict[str, Chances]  # by place
    limit: int  # of steps


@dataclass(frozen=True)
class TrialType:
    """A trial type with nothing left to defaults."""

    name: str
    stimulus: str  # as results name it: a compound joined by +, without the context
    context: str | None
    steps: int
    response_step: int
    outcome_step: int  # the last step in which an outcome can arrive
    intensities: tuple[tuple[str, tuple[float, ...]], ...]  # (stimulus, its intensity at each step)
    offered: tuple[str, ...]
    payoffs: tuple[tuple[str | None, Chances], ...]  # (response, or None in a Pavlovian trial; what it earns)
    forced: str | None
    probe: bool
    retention: float
    maze: MazeRun | None = None
    no_go: str | None = None  # the response on offer that is withholding
    saliences: tuple[tuple[str, float], ...] = ()  # of the stimuli whose salience is not 1

    @property
    def has_accuracy(self) -> bool:
        """Whether the subject chooses freely, and can choose wrongly."""
        return self.forced is None and len(self.offered) > len(self.payoffs)


def inherit(trial: Trial, phase: Phase, *outer: Conditions) -> Trial:
    """`trial` with the conditions that it leaves open taken from its phase, group and design, in that order."""
    levels = (trial, phase, *outer)
    filled: dict[str, object] = {
        key: next((getattr(level, key) for level in levels if getattr(level, key) is not None), None)
        for key in Conditions.model_fields
    }
    cues: dict[str, Cue] = {}
    for name, cue in (item for level in reversed(levels) for item in level.cues.items()):
        inherits = name in cues and cue.salience is None  # salience belongs to the stimulus, however it is timed
        cues[name] = cue.model_copy(update={"salience": cues[name].salience}) if inherits else cue
    filled["cues"] = cues
    if phase.box and filled["withhold"] is None:
        filled["withhold"] = True
    filled["name"] = trial.label
    if not trial.stimuli and not filled["context"]:
        filled["stimuli"] = [CHAMBER]
    if not trial.rewards and not trial.outcome:
        filled["outcome"] = RAW
    return trial.model_copy(update=filled)


def cues_of(trial: Trial) -> dict[str, Cue]:
    """Every stimulus of a trial, its context included, with its timing."""
    return {name: trial.cues.get(name, Cue()) for name in [*trial.stimuli, *filter(None, [trial.context])]}


def earned(trial: Trial) -> dict[str | None, str]:
    """The outcome that each named response earns; under None in a Pavlovian trial."""
    return {None: trial.outcome} if trial.outcome else dict(trial.rewards.items())


def offered_in(trial: Trial, responses: Sequence[str]) -> tuple[str, ...]:
    """The responses on offer, in a group that names `responses`."""
    if not trial.rewards:
        return ()
    offered = list(trial.responses or responses)
    return tuple(dict.fromkeys([*offered, WITHHOLD] if trial.withhold else offered))


def components(place: str, name: str, outcomes: Mapping[str, Outcome]) -> list[tuple[float, str]]:
    """The plain outcomes that `name` stands for, with their probabilities."""
    if name not in outcomes:
        raise unknown(place, "outcome", name, outcomes)
    mix = outcomes[name].mix or {name: 1.0}
    for part in mix:
        if part not in outcomes:
            raise unknown(f"outcomes.{name}.mix", "outcome", part, outcomes)
        if outcomes[part].mix:
            raise InputError(f"outcomes.{name}.mix: {part!r} is itself a mix. Name its parts.")
    return [(weight / sum(mix.values()), part) for part, weight in mix.items()]


def _reward_shape(trial: Trial) -> tuple[float, ...]:
    """The share of an undelayed outcome at each step, up to the last step that has any."""
    if trial.reward_trace and any(trial.reward_trace):
        return tuple(trial.reward_trace[: max(k for k, share in enumerate(trial.reward_trace) if share) + 1])
    if trial.reward_step:
        step = trial.reward_step
    elif trial.response_step:
        step = max(trial.response_step + 1, (trial.steps or STEPS) - 1)
    else:
        step = max(1, (trial.steps or STEPS) - 1)
    return (0.0,) * (step - 1) + (1.0,)


def _outcome_step(place: str, trial: Trial, outcomes: Mapping[str, Outcome]) -> int:
    parts = [part for name in earned(trial).values() for _, part in components(place, name, outcomes)]
    return len(_reward_shape(trial)) + max(outcomes[part].delay for part in parts)


def steps_needed(place: str, trial: Trial, outcomes: Mapping[str, Outcome]) -> int:
    """The length of a trial that does not give its own: long enough for its stimuli, and a step past its outcome."""
    cues = [max(cue.onset, cue.offset or 0, len(cue.trace or ())) for cue in cues_of(trial).values()]
    steps = max(STEPS, _outcome_step(place, trial, outcomes) + 1, len(trial.reward_trace or ()), *cues)
    check_limit(place, "steps per trial", steps)
    return steps


def intensities(place: str, name: str, cue: Cue, steps: int) -> tuple[float, ...]:
    """The intensity of a stimulus at each step."""
    if (last := max(cue.onset, cue.offset or 0, len(cue.trace or ()))) > steps:
        raise InputError(f"{place}: the stimulus {name!r} reaches step {last}, but the trial has {steps} steps.")
    trace = cue.trace or [0.0] * (cue.onset - 1) + [cue.intensity] * ((cue.offset or steps) - cue.onset + 1)
    return (*trace, *[0.0] * (steps - len(trace)))


def _timed(place: str, trial: Trial, response_step: int, steps: int) -> dict[str, Cue]:
    """Every stimulus's timing. Those of a sequence share the steps up to the response; the last stay on."""
    cues = cues_of(trial)
    if not trial.sequence:
        return cues
    if not (share := response_step // len(trial.sequence)):
        raise InputError(f"{place}: its {len(trial.sequence)} turns do not fit before the response. Raise `steps`.")
    turns = [trial.sequence[min(step // share, len(trial.sequence) - 1)] for step in range(steps)]
    for name in trial.stimuli:
        if (cues[name].onset, cues[name].offset, cues[name].trace) != (1, None, None):
            raise InputError(f"{place}: {name!r} is timed both by the sequence and by `cues`. Keep one.")
        cues[name] = Cue(trace=[cues[name].intensity * (name in turn) for turn in turns], salience=cues[name].salience)
    return cues


def chances_of(place: str, name: str, outcomes: Mapping[str, Outcome], shape: tuple[float, ...]) -> Chances:
    """The ways in which the outcome `name` can turn out, when it is delivered with the time course `shape`."""
    chances = []
    for probability, part in components(place, name, outcomes):
        outcome = outcomes[part]
        paid = Delivery(part, outcome.kind or part, outcome.magnitude, (0.0,) * outcome.delay + shape)
        chances.append((probability * (1 - outcome.omission), Delivery() if part == NOTHING else paid))
        chances.append((probability * outcome.omission, Delivery(part, trace=(0.0,) * len(paid.trace))))
    return tuple(chance for chance in chances if chance[0] > 0)


def work_out(
    place: str, trial: Trial, outcomes: Mapping[str, Outcome], responses: Sequence[str], default_steps: int
) -> TrialType:
    """The full form of `trial`, in a group that names `responses`."""
    steps, shape = trial.steps or default_steps, _reward_shape(trial)
    first_reward = next(step for step, share in enumerate(shape, 1) if share)
    response_step = trial.response_step or max(1, first_reward - 1)
    outcome_step = _outcome_step(place, trial, outcomes)
    if outcome_step >= steps:
        raise InputError(
            f"{place}: the outcome arrives in step {outcome_step}, and learning from it takes one more, "
            f"but the trial has {steps} steps. Raise `steps`, or lower `reward_step`."
        )
    if response_step > steps or (trial.rewards and response_step >= first_reward):
        raise InputError(f"{place}: the response (step {response_step}) must come before the reward ({first_reward}).")
    offered = offered_in(trial, responses)
    for response in [*trial.rewards, *filter(None, [trial.forced])]:
        if response not in offered:
            raise InputError(f"{place}: the response {response!r} is not on offer. On offer: {', '.join(offered)}.")
    timed = _timed(place, trial, response_step, steps)
    return TrialType(
        name=trial.label,
        stimulus="+".join(trial.stimuli or [str(trial.context)]),
        context=trial.context,
        steps=steps,
        response_step=response_step,
        outcome_step=outcome_step,
        intensities=tuple((name, intensities(place, name, cue, steps)) for name, cue in timed.items()),
        offered=offered,
        payoffs=tuple((response, chances_of(place, name, outcomes, shape)) for response, name in earned(trial).items()),
        forced=trial.forced,
        probe=trial.probe,
        retention=trial.retention or 0.0,
        no_go=WITHHOLD if WITHHOLD in offered else None,
        saliences=tuple(
            (name, cue.salience) for name, cue in timed.items() if cue.salience is not None and cue.salience != 1
        ),
    )
