"""Counterbalancing: stimuli, responses or outcomes trade roles from one subject to the next."""

import itertools
import math
from dataclasses import dataclass

from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.protocols.design import Trial
from expectancy.protocols.trials import earned


@dataclass(frozen=True)
class Swap:
    """One variant of a counterbalanced design: the names that stand in for others."""

    stimuli: dict[str, str]
    responses: dict[str, str]
    outcomes: dict[str, str]

    def trial(self, trial: Trial) -> Trial:
        """`trial` as this variant's subjects meet it. It keeps its name."""

        def swap(names: dict[str, str], name: str | None) -> str | None:
            return name and names.get(name, name)

        paid = {swap(self.responses, key): swap(self.outcomes, name) for key, name in earned(trial).items()}
        fields = {
            "stimuli": [swap(self.stimuli, name) for name in trial.stimuli],
            "context": swap(self.stimuli, trial.context),
            "cues": {swap(self.stimuli, name): cue for name, cue in trial.cues.items()},
            "responses": trial.responses and [self.responses.get(name, name) for name in trial.responses],
            "forced": swap(self.responses, trial.forced),
            "outcome": paid.pop(None, None),
            "rewards": paid,
        }
        return trial.model_copy(update=fields)


def variants(place: str, sets: list[list[str]], *categories: list[str]) -> list[Swap]:
    """Every combination of rotations of the sets."""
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
    swaps = []
    for shifts in itertools.product(*(range(len(names)) for names in sets)):
        renamed: list[dict[str, str]] = [{} for _ in categories]
        for names, (category,), shift in zip(sets, homes, shifts, strict=True):
            renamed[category] |= dict(zip(names, names[shift:] + names[:shift], strict=True))
        swaps.append(Swap(*renamed))
    return swaps
