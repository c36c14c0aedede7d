"""Finds the keys of a design that no trial would feel. Run anyway, they would give a null that looks like a finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from expectancy.core.model import FieldError

if TYPE_CHECKING:
    from expectancy.protocols.schema.design import Conditions, Design, Group, Outcome, Phase, Trial

Path = tuple[str | int, ...]  # of a key, in the design's file
Finding = tuple[Path, Any, str | None]  # a key, its value, and why it has no effect, if it has none


def check_reach(design: Design) -> None:
    """Raise if a key of a resolved design has no effect."""
    for path, reason in idle_keys(design).items():
        raise FieldError(path, f"it would have no effect: {reason}.")


def idle_keys(design: Design) -> dict[Path, str]:
    """The keys of a resolved design that have no effect, each with the reason.

    Groups share keys through `like`, so a key counts as felt if any group that has the same one feels it.
    """
    alike: dict[tuple[Path, str], list[tuple[Path, str | None]]] = defaultdict(list)
    for name, group in design.groups.items():
        for path, value, reason in _of_group(group, design):
            alike[path, repr(value)].append((("groups", name, *path), reason))
    idle = {path: str(why) for keys in alike.values() if all(why for _, why in keys) for path, why in keys}
    phases = [phase for group in design.groups.values() for phase in group.phases.values()]
    return {path: why for path, _, why in _conditions((), design, _trials(phases)) if why} | idle


def outcomes_met(phases: Iterable[Phase], outcomes: Mapping[str, Outcome]) -> set[str]:
    """The outcomes that these phases can pay, with the parts of mixes."""
    names: set[str] = set()
    for phase in phases:
        names.update(phase.outcome.values() if isinstance(phase.outcome, dict) else filter(None, [phase.outcome]))
        for trial in phase.trials:
            names.update(trial.rewards.values() or [trial.outcome or "reward"])
    return names | {part for name in names & outcomes.keys() for part in outcomes[name].mix or ()}


def _kinds(names: Iterable[str], outcomes: Mapping[str, Outcome]) -> set[str]:
    parts = {part for name in names for part in (name in outcomes and outcomes[name].mix) or [name]}
    return {(part in outcomes and outcomes[part].kind) or part for part in parts} - {"none"}


def _trials(phases: Iterable[Phase]) -> list[Trial]:
    return [trial for phase in phases if not phase.maze for trial in phase.trials]


def _conditions(path: Path, level: Conditions, trials: Sequence[Trial]) -> Iterator[Finding]:
    """The conditions that a design, group, phase or trial sets for its `trials`."""
    for key in ("steps", "response_step", "reward_step", "context", "retention", "responses", "withhold"):
        reason = None
        if not trials:
            reason = "every trial is in a maze"
        elif key in ("retention", "responses", "withhold") and not any(trial.rewards for trial in trials):
            reason = "it applies to trials with a response, and these are all Pavlovian"
        elif key == "reward_step" and all(any(trial.reward_trace or ()) for trial in trials):
            reason = "the `reward_trace` says when the outcome comes"
        if value := getattr(level, key):
            yield (*path, key), value, reason


def _of_group(group: Group, design: Design) -> Iterator[Finding]:
    outcomes = design.outcomes
    met = outcomes_met(group.phases.values(), outcomes)
    yield from _conditions((), group, _trials(group.phases.values()))
    for number, names in enumerate(group.counterbalance):
        unused = set(names) <= outcomes.keys() - met
        yield ("counterbalance", number), names, "no trial pays any of these outcomes" if unused else None
    for key, phase in group.phases.items():
        path, met_here = ("phases", key), outcomes_met([phase], outcomes)
        yield from _conditions(path, phase, _trials([phase]))
        for number, trial in enumerate(phase.trials):
            yield from _conditions((*path, "trials", number), trial, [trial])
        for name, loss in phase.devalue.items():
            felt = _kinds([name], outcomes) & _kinds(met, outcomes)
            yield (*path, "devalue", name), loss, None if felt else "the group never meets that kind of outcome"
        for name, total in phase.satiation.items():
            felt = _kinds([name], outcomes) & _kinds(met_here, outcomes)
            reason = "the phase never pays that kind of outcome. For feeding beforehand, use `devalue`"
            yield (*path, "satiation", name), total, None if felt else reason
        for lever, schedule in phase.box.items():
            named = any(lever in trial.rewards for trial in phase.trials)
            yield (*path, "box", lever), schedule, None if named else "no trial of the phase says what that lever earns"
