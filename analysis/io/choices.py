"""A table of real or simulated trials, made ready to replay."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from expectancy.analysis.io.lab_files import Table, labels, numbers, read_table, tidy
from expectancy.core.errors import InputError

WHO = ["simulation", "group", "subject"]  # together they name a subject
NEEDED = ["subject", "stimulus", "response", "reward"]
OPTIONAL = ["reset", "simulation", "group", "phase", "outcome", "context", "retention", "probe", "forced"]
PLUS = re.compile(r"(?<=\w)\+(?=\w)| \+ ")  # joins a compound; in CS+ it is part of the name


def read_choices(data: Table, columns: Mapping[str, str] | str | None, missing: object, kinds: bool) -> pd.DataFrame:
    """The trials in the file's order, less those whose response is `missing`. Names are replaced by safe codes."""
    if isinstance(columns, str):
        pairs = [pair.partition("=") for pair in columns.split(",") if pair.strip()]
        if not all(name.strip() and header.strip() for name, _, header in pairs):
            raise InputError(f"columns: cannot read {columns!r}. Write subject=subno,response=choice and so on.")
        columns = {name.strip().casefold(): header for name, _, header in pairs}
    text = read_table(data, NEEDED, OPTIONAL, columns or {})
    trials = pd.DataFrame(
        {name: labels(text[name]) for name in text if name not in ("reward", "retention", "probe", "forced")}
    )
    if missing is not None:
        absent = trials["response"].str.casefold() == labels(pd.Series([tidy(missing)])).item().casefold()
        trials, text = trials[~absent], text[~absent]
    elif (odd := trials["response"].str.fullmatch(r"-\d+")).any() and trials["response"][~odd].nunique() > 1:
        line = odd.idxmax()
        raise InputError(
            f"line {line}: the response {trials['response'][line]} looks like a code for none. If so, give --missing."
        )
    trials["reward"] = numbers(text["reward"])
    trials = trials[(trials["response"] != "") | trials["reward"].notna()].copy()  # with neither, nothing happened
    for name in ("subject", "stimulus", "reward", "reset"):
        if name in trials and (empty := trials[name].isna() | (trials[name] == "")).any():
            raise InputError(f"line {empty.idxmax()}: the {name} is empty.")
    for name in ("retention", "probe", "forced"):
        trials[name] = numbers(text[name]).fillna(0) if name in text else 0.0
    trials["probe"], trials["scored"] = trials["probe"] != 0, (trials["response"] != "") & (trials.pop("forced") == 0)
    trials = trials.assign(**{name: "" for name in ("reset", "phase", "context", "outcome") if name not in trials})
    trials["kind"] = trials["outcome"].where((trials["outcome"] != "") & (trials["reward"] != 0) & kinds, "any")

    if trials.loc[trials["scored"], "response"].nunique() < 2:
        raise InputError("response: a fit needs free choices among at least two responses.")
    codes = {name: f"r{k}" for k, name in enumerate(sorted(set(trials["response"]) - {""}))}
    trials["response"] = trials["response"].map(codes | {"": ""})
    who = [key for key in WHO if key in trials]
    return pd.concat(_course(rows.copy()) for _, rows in trials.groupby(who, sort=False))


def _course(rows: pd.DataFrame) -> pd.DataFrame:
    """One subject's trials, with its blocks, its held-out half, and the best response in each situation."""
    if not rows["scored"].any():
        raise InputError(f"line {rows.index[0]}: subject {rows['subject'].iloc[0]} made no free choice.")
    rows["block"] = (rows["reset"] != rows["reset"].shift()).cumsum()
    later = rows["scored"].cumsum() > rows["scored"].sum() / 2
    rows["held_out"] = rows["block"] % 2 == 0 if rows["block"].max() > 1 else later
    known: dict[int, dict[str, str]] = {}  # each block numbers its stimuli afresh, which keeps the network small

    def code(block: int, name: str) -> str:
        seen_in_block = known.setdefault(block, {})
        return seen_in_block.setdefault(name.strip(), f"s{len(seen_in_block)}")

    pairs = list(zip(rows["block"], rows["stimulus"], rows["context"], strict=True))
    rows["cues"] = [
        tuple(dict.fromkeys(code(block, name) for name in PLUS.split(shown) if shown != room))
        for block, shown, room in pairs
    ]
    rows["context"] = [room and code(block, room) for block, _, room in pairs]
    rows["situation"] = rows.groupby(["block", "phase", "stimulus", "context"], sort=False).ngroup()
    rewards = rows[rows["scored"]].groupby(["situation", "response"])["reward"].mean().unstack().fillna(-np.inf)
    rows["best"] = rows["situation"].map(rewards.idxmax(axis=1)).fillna("")
    rows["showing"] = rows.groupby("situation").cumcount() + 1
    return rows
