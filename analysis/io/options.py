"""Works out what a subject could choose on each trial, and which responses stand for none."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from expectancy.analysis.io.lab_files import each_value, label_key, tidy
from expectancy.core.errors import InputError

WITHHOLD = "withhold"  # the response of making none, in a go/no-go task
NO_GO = re.compile(r"withh[eo]ld|no[ _-]?go")
MISSED = re.compile(
    r"miss(ed|ing)?|none|time[ _-]?out|omit(ted)?|omission|abort(ed)?|no[ _-]?resp(onse)?|too[ _-]?(slow|late)"
)
SAY_WHICH = "Say what could be chosen, in a column `offered` or with --offered 'A|B'."
Options = tuple[str, ...]


def listed(text: str, spellings: dict[str, str]) -> Options:
    """The responses in a cell such as left|right, spelled as the file's responses are."""
    names = filter(None, map(tidy, text.split("|")))
    return tuple(dict.fromkeys(spellings.setdefault(label_key(name), name) for name in names))


def coded_as_missed(rows: pd.DataFrame, codes: Sequence[Any]) -> pd.Series:
    """The rows whose response is one of the user's `codes` for none."""
    keys, missed = each_value(rows["response"], label_key), pd.Series(False, rows.index)
    for code in codes:
        if not (has := keys == label_key(tidy(code))).any():
            responses = ", ".join(sorted(set(rows["response"]) - {""})[:40])
            raise InputError(f"missing: no response is {code}. The responses are: {responses}.")
        if (paid := has & (rows["reward"] > 0)).mean() > 0.1:
            raise InputError(
                f"missing: {code} is no code for none: it was rewarded {paid.sum()} times, as in {paid.idxmax()}."
            )
        missed |= has
    return missed


def without_response(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The rows whose response is empty or a word for none, as two sets: those missed, and those withheld.

    They are withheld where there is one other response. Elsewhere, an empty one with a reward is a Pavlovian trial.
    """
    response = rows["response"]
    empty, worded = response == "", each_value(response, lambda name: bool(MISSED.fullmatch(name.casefold())), bool)
    if "offered" in rows:
        worded &= ~_on_offer(rows)
        one_key = each_value(rows["offered"], lambda names: sum(not is_no_go(name) for name in names) == 1, bool)
        withheld = (empty | worded) & one_key
        return (worded | (empty & (rows["offered"].map(len) > 0))) & ~withheld, withheld
    keys = response.where(~empty & ~worded).groupby(rows["person"]).transform("nunique")
    withheld = (empty | worded) & (keys == 1)
    if withheld.any() and (keys > 1).any():
        raise InputError(
            f"{withheld.idxmax()}: this subject has only one response, so it is unclear whether it withheld that here, "
            f"or missed the trial. {SAY_WHICH}"
        )
    return worded & ~withheld, withheld


def _on_offer(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's response is among its options."""
    return pd.Series(
        np.fromiter(map(tuple.__contains__, rows["offered"], rows["response"], strict=True), bool), rows.index
    )


def is_no_go(name: str) -> bool:
    """Whether a response's name says that it is withholding."""
    return bool(NO_GO.fullmatch(name.casefold()))


def check_offered(rows: pd.DataFrame) -> None:
    """Raise if a response was not among its trial's options."""
    absent = (rows["response"] != "") & ~_on_offer(rows)
    if absent.any():
        row = rows[absent].iloc[0]
        offered = "|".join(row["offered"]) or "none"
        raise InputError(
            f"{row.name}: the response {row['response']} is not among those offered ({offered})."
            f" If it stands for none, give --missing {row['response']}."
        )


def inferred(rows: pd.DataFrame) -> pd.Series:
    """Each trial's options. In one subject's rows, stimuli that share any response share all of theirs."""
    made = rows[rows["response"] != ""].drop_duplicates(["person", "stimulus", "response"])
    drawn: dict[int, dict[str, set[str]]] = {}  # by subject and stimulus
    lines: dict[tuple[int, str], str] = {}
    for line, person, stimulus, response in made[["person", "stimulus", "response"]].itertuples():
        drawn.setdefault(person, {}).setdefault(stimulus, set()).add(response)
        lines.setdefault((person, stimulus), line)
    options: dict[tuple[int, str], Options] = {}
    for person, responses in drawn.items():
        for together in _joined(responses.values()):
            stimuli = [stimulus for stimulus in responses if responses[stimulus] & together]
            line, names = lines[person, stimuli[0]], tuple(sorted(together))
            if len(together) == 1:
                raise InputError(
                    f"{line}: the subject only ever chose {names[0]} here, so its options are unknown. {SAY_WHICH}"
                )
            if together not in responses.values():
                raise InputError(
                    f"{line}: it is unclear whether all of {', '.join(names)} were on offer here: they share stimuli, "
                    f"but no one stimulus drew them all. {SAY_WHICH}"
                )
            options |= {(person, stimulus): names for stimulus in stimuli}
    _refuse_codes(rows, set(options.values()))
    cases = zip(rows["person"].tolist(), rows["stimulus"].tolist(), rows["response"].tolist(), strict=True)
    return pd.Series([options[person, shown] if response else () for person, shown, response in cases], rows.index)


def _joined(sets: Iterable[set[str]]) -> list[set[str]]:
    """The unions of those sets that overlap, however indirectly."""
    unions: list[set[str]] = []
    for one in sets:
        apart = [union for union in unions if not union & one]
        unions = [*apart, one.union(*(union for union in unions if union & one))]
    return unions


def _refuse_codes(rows: pd.DataFrame, offers: set[Options]) -> None:
    """Raise if one of three or more numbered responses looks like a code for none."""
    paid = set(rows["response"][rows["reward"] > 0].unique())
    for names in sorted(names for names in offers if len(names) > 2):
        codes = [name for name in names if re.fullmatch(r"-?\d+", name)]
        suspects = {name: "it was never rewarded" for name in codes if paid & set(names) and name not in paid}
        if set(names) == {"-1", "0", "1"}:
            suspects.setdefault("0", "-1 and 1 are often the two sides")
        suspects |= {name: "it stands apart" for name in codes if re.fullmatch(r"-\d+|99+", name) and not suspects}
        for name, why in suspects.items():
            raise InputError(
                f"{(rows['response'] == name).idxmax()}: the response {name} looks like a code for none: {why}. If so, "
                f"give --missing {name}. If it could be chosen, give --offered '{'|'.join(names)}'."
            )
