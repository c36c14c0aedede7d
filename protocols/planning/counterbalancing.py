"""Counterbalancing: stimuli, responses or outcomes trade roles from one subject to the next.

Every name in a design is a role. All that is planned and recorded stays by role, and only the trial log names what was
physically there. Outcomes are the exception: each brings its own magnitude, omission and delay to the role.
"""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.protocols.schema.design import Outcome, Trial


@dataclass(frozen=True)
class Swap:
    """One variant of a counterbalanced design. Its tables give the name that plays each role."""

    stimuli: dict[str, str]
    responses: dict[str, str]
    outcomes: dict[str, str]
    parts: dict[str, str]  # the outcomes that also trade inside mixes: those whose set holds no mix

    def trial(self, trial: Trial) -> Trial:
        """`trial` with the outcomes that this variant's subjects earn. It keeps its name."""
        rewards = {response: self.outcomes.get(name, name) for response, name in trial.rewards.items()}
        outcome = trial.outcome and self.outcomes.get(trial.outcome, trial.outcome)
        return trial.model_copy(update={"rewards": rewards, "outcome": outcome})

    def kinds(self, outcomes: Mapping[str, Outcome], met: Collection[str], stimuli: Collection[str]) -> dict[str, str]:
        """The kind that plays each kind's role.

        It is empty, and kinds keep their own names, if only part of a kind trades, or if a traded kind is a stimulus.
        """
        plain = [name for name, outcome in outcomes.items() if not outcome.mix and (name in met or name in self.parts)]
        kind = {name: outcome.kind or name for name, outcome in outcomes.items()}
        pairs = {(kind[name], kind[self.parts.get(name, name)]) for name in plain}
        one_to_one = len(pairs) == len({role for role, _ in pairs}) == len({player for _, player in pairs})
        return dict(pairs) if one_to_one and not any(kind[name] in stimuli for name in self.parts) else {}

    def recast(self, outcomes: Mapping[str, Outcome], kinds: Mapping[str, str]) -> dict[str, Outcome]:
        """`outcomes` with the parts of mixes traded, and with each of `kinds` named by its role."""
        role = inverse(kinds)
        recast = {}
        for name, outcome in outcomes.items():
            if outcome.mix:
                mix = {self.parts.get(part, part): weight for part, weight in outcome.mix.items()}
                recast[name] = outcome.model_copy(update={"mix": mix})
            else:
                kind = outcome.kind or name
                recast[name] = outcome.model_copy(update={"kind": role.get(kind, kind)})
        return recast


def inverse(players: Mapping[str, str]) -> dict[str, str]:
    """The role of each name that plays one."""
    return {player: role for role, player in players.items()}


def renamed(names: Sequence[str], table: Mapping[str, str]) -> list[str]:
    """`names`, with those in `table` replaced."""
    return [table.get(name, name) for name in names]


def variants(
    place: str, sets: list[list[str]], stimuli: list[str], responses: list[str], outcomes: Mapping[str, Outcome]
) -> list[Swap]:
    """Every combination of rotations of the sets."""
    categories = stimuli, responses, list(outcomes)
    check_limit(place, "counterbalancing variants", math.prod(map(len, sets)))
    flat, known = list(itertools.chain(*sets)), list(itertools.chain(*categories))
    for name in flat:
        if name not in known:
            raise unknown(place, "stimulus, response or outcome", name, known)
        if flat.count(name) > 1:
            raise InputError(f"{place}: {name!r} is named twice.")
    homes = [[k for k, category in enumerate(categories) if set(names) <= set(category)] for names in sets]
    for names, home in zip(sets, homes, strict=True):
        if len(home) != 1:
            raise InputError(f"{place}: {names} must be only stimuli, only responses or only outcomes.")
    mixes = {name for name, outcome in outcomes.items() if outcome.mix}
    plain = {name for names in sets if not mixes & set(names) for name in names}
    swaps = []
    for shifts in itertools.product(*(range(len(names)) for names in sets)):
        players: list[dict[str, str]] = [{} for _ in categories]
        for names, (category,), shift in zip(sets, homes, shifts, strict=True):
            players[category] |= dict(zip(names, names[shift:] + names[:shift], strict=True))
        parts = {role: player for role, player in players[2].items() if role in plain}
        swaps.append(Swap(players[0], players[1], players[2], parts))
    return swaps
