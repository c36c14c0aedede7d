"""Casts a lab's stimuli, responses and outcomes as a circuit's units. They are numbered afresh in each block."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from expectancy.analysis.io.choices import Choices
from expectancy.circuits import Circuit
from expectancy.core.errors import OutOfScope
from expectancy.core.limits import check_limit
from expectancy.core.ports import Shape
from expectancy.protocols.planning.trials import CHAMBER, STEPS

PLUS = re.compile(r"(?<=\w)\+(?=\w)| \+ ")  # joins a compound, as in tone+light; CS+ is one name
TIMELESS_STEPS = 3  # of a trial, for a circuit without time: the choice, the outcome and the end
ANY_KIND = "any"
NONE = -1  # as a unit
Situation = tuple[tuple[int, ...], int, tuple[int, ...], int]  # the first four fields of a `UnitTrial`
Payoff = tuple[int, tuple[tuple[float, int, float], ...]]  # a response; each outcome's chance, kind and magnitude


class UnitTrial(NamedTuple):
    """A type of trial, in units."""

    stimuli: tuple[int, ...]
    context: int
    offered: tuple[int, ...]
    no_go: int
    forced: int
    payoffs: tuple[Payoff, ...]
    probe: bool
    retention: float


@dataclass
class Cast:
    """The names that one block's units stand for."""

    stimulus: list[str] = field(default_factory=list)
    response: list[str] = field(default_factory=list)
    kind: list[str] = field(default_factory=list)


def _unit(names: list[str], name: str) -> int:
    if name not in names:
        names.append(name)
    return names.index(name)


def distinct(table: pd.DataFrame) -> tuple[NDArray[np.intp], pd.DataFrame]:
    """Each row's number among the distinct rows, and those, in the order in which they first come."""
    numbers = np.zeros(len(table), np.intp)
    for _, column in table.items():
        codes, values = pd.factorize(column.to_numpy(), use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(values) + codes)[0]
    return numbers, table.iloc[np.unique(numbers, return_index=True)[1]]


class Units:
    """A lab's trials as `circuit` meets them.

    `trials` has each one's `situation` (a row of `situations`), and its `response`, `kind` and `magnitude`.
    """

    def __init__(self, choices: Choices, circuit: Circuit) -> None:
        rows = choices.trials
        magnitudes = rows["reward"].fillna(0) / choices.subjects["reward_scale"].to_numpy()[rows["person"]]
        _check_senses(rows, magnitudes, circuit)
        self._limit = "stimuli in a group" + (", on a circuit with time within a trial" if circuit.senses.delay else "")
        self.casts = [Cast() for _ in range(rows["block"].iloc[-1] + 1)]
        situation, cases = distinct(rows[["block", "person", "stimulus", "context", "offered", "no_go"]])
        self._cast_responses(cases, choices.subjects["responses"].tolist())
        self.situations = list(
            map(self._situation, cases.index, *(cases[name].tolist() for name in cases), strict=True)
        )
        made, pairs = distinct(rows[["block", "response"]])
        responses = [self.casts[block].response.index(name) if name else NONE for block, name in pairs.to_numpy()]
        self.trials = rows[["person", "block", "scored", "held_out", "probe", "retention"]].assign(
            situation=situation,
            response=np.array(responses)[made],
            kind=self._kinds(rows) if circuit.senses.kinds and circuit.chooses_by_kind else 0,
            magnitude=magnitudes,
        )
        self.shape = Shape(
            stimuli=max(len(cast.stimulus) for cast in self.casts),
            responses=max(len(cast.response) for cast in self.casts),
            kinds=max(1, *(len(cast.kind) for cast in self.casts)),
            contexts=len({context for _, context, _, _ in self.situations} - {NONE}) if circuit.senses.contexts else 0,
            steps=STEPS if circuit.senses.delay else TIMELESS_STEPS,
        )

    def _cast_responses(self, cases: pd.DataFrame, responses: list[tuple[str, ...]]) -> None:
        for line, block, person, offered in distinct(cases[["block", "person", "offered"]])[1].itertuples():
            cast = self.casts[block]
            cast.response = sorted({*cast.response, *offered}, key=responses[person].index)
            check_limit(f"{line} (is a column `reset` missing?)", "responses in a group", len(cast.response))

    def _situation(
        self, line: str, block: int, _: int, shown: str, context: str, offered: Iterable[str], no_go: str
    ) -> Situation:
        cast = self.casts[block]
        names = [name.strip() for name in PLUS.split(shown)] if shown else [] if context else [CHAMBER]
        stimuli = tuple(dict.fromkeys(_unit(cast.stimulus, name) for name in [*names, *filter(None, [context])]))
        check_limit(f"{line} (is a column `reset` missing?)", self._limit, len(cast.stimulus))
        return (
            stimuli,
            cast.stimulus.index(context) if context else NONE,
            tuple(map(cast.response.index, offered)),
            cast.response.index(no_go) if no_go else NONE,
        )

    def _kinds(self, rows: pd.DataFrame) -> NDArray[np.intp]:
        paid = (rows["reward"].fillna(0) != 0).to_numpy()
        numbers, pairs = distinct(rows.loc[paid, ["block", "outcome"]])
        units = []
        for line, block, name in pairs.itertuples():
            units.append(_unit(self.casts[block].kind, name or ANY_KIND))
            check_limit(line, "kinds of outcome in a fit", units[-1] + 1)
        kinds = np.zeros(len(rows), np.intp)
        kinds[paid] = np.array(units, np.intp)[numbers]
        return kinds

    def as_made(self) -> tuple[list[UnitTrial], NDArray[np.intp]]:
        """The types of trial that force what was done and pay what it earned, and each trial's."""
        alike: dict[Situation, int] = {}
        situation = np.array([alike.setdefault(one, len(alike)) for one in self.situations])[self.trials["situation"]]
        events = self.trials[["response", "kind", "magnitude", "probe", "retention"]]
        order, cases = distinct(events.assign(situation=situation))
        situations = list(alike)
        return [
            UnitTrial._make([*situations[k], response, ((response, ((1.0, kind, magnitude),)),), probe, retention])
            for response, kind, magnitude, probe, retention, k in cases.itertuples(index=False)
        ], order


def _check_senses(rows: pd.DataFrame, magnitudes: pd.Series, circuit: Circuit) -> None:
    low, high = circuit.senses.magnitudes
    if (outside := ~magnitudes.between(low, high) & (magnitudes != 0)).any():
        reward, sensed = rows["reward"][outside].iloc[0], magnitudes[outside].iloc[0]
        cure = (
            "Fit a circuit that senses losses, such as q-learning." if sensed < 0 <= low else "Change `reward_scale`."
        )
        raise OutOfScope(
            f"{outside.idxmax()}: {circuit.name} would sense the reward {reward:g} as {sensed:g}, outside its {low:g} "
            f"to {high:g}. {cure}"
        )
    if not circuit.senses.retention and (delayed := (rows["retention"] != 0) & (rows["response"] != "")).any():
        raise OutOfScope(
            f"{delayed.idxmax()}: {circuit.name} cannot sense a retention delay. "
            "To leave it out, give --columns retention="
        )
    lengths = rows["block"].value_counts()
    check_limit(rows.index[rows["block"].searchsorted(lengths.index[0])], "trials per subject", int(lengths.iloc[0]))
