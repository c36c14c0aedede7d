"""A result's arrays as tidy tables, and as CSV."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
import pandas as pd
from numpy.typing import NDArray

from expectancy.analysis.measures.labels import MAZE_MEASURES

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result

ROWS_AT_A_TIME = 250_000  # when writing CSV


def session_length(phase: Mapping[str, Any]) -> int:
    """The trials in one session of a stored phase."""
    return sum(trial["count"] for trial in phase["trials"])


def _categories(codes: NDArray[Any], labels: Sequence[Any]) -> pd.Categorical:
    """`labels[codes]`, with code -1 and empty labels missing. Labels may repeat."""
    distinct = {label: code for code, label in enumerate(dict.fromkeys(k for k in labels if k not in ("", None)))}
    recoded = np.array([distinct.get(label, -1) for label in labels] + [-1], np.min_scalar_type(-len(distinct) - 1))
    return pd.Categorical.from_codes(recoded[codes], list(distinct), validate=False)


def _between_subjects(result: Result, rows: NDArray[Any]) -> dict[str, Any]:
    """The columns that say how a subject was treated: its counterbalancing variant and its group's factors."""
    groups, variants = result.design["groups"].values(), result.data["subject_variant"].values
    columns: dict[str, Any] = {"counterbalance": variants[rows] + 1} if variants.any() else {}
    for factor in dict.fromkeys(factor for group in groups for factor in group["factors"]):
        levels = [group["factors"].get(factor) for group in groups]
        columns[factor] = _categories(result.data["subject_group"].values[rows], levels)
    return columns


def subject_table(result: Result) -> pd.DataFrame:
    """A row per subject. A parameter that is drawn alike in all of a subject's phases gets one column."""
    data, groups = result.data, result.data["subject_group"].values
    columns = {
        "group": _categories(groups, result.groups),
        "subject": data["subject_number"].values,
        "stream": _categories(groups, [group["stream"] for group in result.design["groups"].values()]),
    } | _between_subjects(result, np.arange(len(groups)))
    if "drawn" in data:
        drawn = pd.DataFrame(data["drawn"].values, [result.labels("draw_parameter"), result.labels("draw_phase")])
        for name, phases in drawn.groupby(level=0, sort=False):
            if phases.min().equals(phases.max()):
                columns[f"{name} (drawn)" if name in columns else name] = phases.max().to_numpy()
            else:
                columns |= {f"{name} ({phase})": values.to_numpy() for (_, phase), values in phases.iterrows()}
    return pd.DataFrame(columns)


def trial_table(result: Result, subjects: NDArray[Any]) -> pd.DataFrame:
    """The trials of these rows of a result, in the order in which each subject met them."""
    data, width = result.data, result.data.sizes["trial"]
    cell_parts, session_parts = [], []
    for group in np.array(result.groups)[np.unique(data["subject_group"].values[subjects])].tolist():
        group_rows, phases = result.rows(group), result.phases_of(group)
        spans = [np.r_[result.columns(group, phase)] for phase in phases]
        sessions = [
            np.arange(len(span)) // session_length(phase) for span, phase in zip(spans, phases.values(), strict=True)
        ]
        members = subjects[(subjects >= group_rows.start) & (subjects < group_rows.stop)]
        cells = members[:, None] * width + np.concatenate(spans)
        ran = data["trial_type"].values.take(cells) >= 0
        cell_parts.append(cells[ran])
        session_parts.append(np.broadcast_to(np.concatenate(sessions).astype(np.int32) + 1, cells.shape)[ran])
    cells = np.concatenate(cell_parts)
    rows, columns = np.divmod(cells, width)
    kind, response, correct, delivery, route, cr = (
        data[name].values.take(cells) for name in ("trial_type", "response", "correct", "delivery", "route", "cr")
    )
    table = {
        "group": _categories(data["subject_group"].values[rows], result.groups),
        "subject": data["subject_number"].values[rows],
        "phase": _categories(data["trial_phase"].values[columns], result.phases),
        "trial": data["trial_number"].values.astype(np.int32)[columns],
        "stimulus": _categories(kind, result.labels("type_stimulus")),
        "response": _categories(response, result.labels("response_name")),
        "correct": pd.arrays.IntegerArray(correct.astype(np.int32), correct < 0),
        "outcome": _categories(delivery, result.labels("payment_outcome")),
        "reward": data["payment_reward"].values[delivery],
        "trial_type": _categories(kind, result.labels("type_name")),
        "cr": cr,
        "route": _categories(route, result.labels("route_name")),
        "session": np.concatenate(session_parts),
        "probe": data["type_probe"].values[kind],
        "forced": data["type_forced"].values[kind],
        "retention": data["type_retention"].values[kind],
        "context": _categories(kind, result.labels("type_context")),
    }
    for name in MAZE_MEASURES if "steps" in data else ():
        values = data[name].values.take(cells).astype(np.int32)
        table[name] = pd.arrays.IntegerArray(values, values < 0)
    between = _between_subjects(result, rows)
    roles = np.pad(data["response_role"].values, ((0, 0), (0, 1)), constant_values=-1)  # for no response
    added = {
        "stimulus_role": _categories(kind, result.labels("type_stimulus_role")),
        "response_role": _categories(roles[rows, response], result.labels("response_name")),
    }
    if "value" in data:
        added["value"] = data["value"].values.take(cells)
    added["offered"] = _offered(result, rows, kind)
    return pd.DataFrame(table | between | {name: added[name] for name in added if name not in between}, copy=False)


def _offered(result: Result, rows: NDArray[Any], kinds: NDArray[Any]) -> pd.Categorical:
    """The physical responses on offer in these trials, as in left|right."""
    names, offers = result.labels("response_name"), [text.split(",") for text in result.labels("type_offered")]
    subjects = np.flatnonzero(np.bincount(rows))
    castings, which = np.unique(result.data["response_role"].values[subjects], axis=0, return_inverse=True)
    labels = [
        "|".join(name for name, role in zip(names, roles, strict=True) if names[role] in offer)
        for roles in castings
        for offer in offers
    ]
    first_label = np.zeros(subjects[-1] + 1, np.int32)
    first_label[subjects] = which.ravel() * len(offers)
    return _categories(first_label[rows] + kinds, labels)


def _as_text(label: Any) -> Any:
    """Spreadsheets would run text that begins like a formula. A leading apostrophe keeps it text."""
    return f"'{label}" if isinstance(label, str) and label.lstrip().startswith(("=", "+", "-", "@")) else label


def _field(label: Any) -> str:
    text = str(_as_text(label))
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',";') else text


def _numerals(values: NDArray[Any]) -> list[str]:
    """The shortest text that reads back as each number. JSON's writer is six times as fast, but has no infinity."""
    if values.dtype.kind != "f" or not len(values) or not np.isfinite(values).all():
        return list(values.astype(str).tolist())
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].decode().split(",")


def _lines(table: pd.DataFrame) -> str:
    """The rows as CSV. Neighbouring columns have few combinations of values, and each is formatted only once."""
    pieces: list[tuple[NDArray[np.intp], NDArray[np.object_]]] = []  # each row's code, and each code's text
    for number, (_, column) in enumerate(table.items(), 1):
        codes, distinct = pd.factorize(column)
        values, end = distinct.to_numpy(), "," if number < table.shape[1] else "\n"
        labels = _numerals(values) if values.dtype.kind in "fiub" else map(_field, values)
        codes, texts = codes + 1, np.array(["", *labels], object) + end
        if pieces and len(pieces[-1][1]) * len(texts) <= len(table) // 20:
            before, their_texts = pieces.pop()
            codes, texts = before * len(texts) + codes, np.add.outer(their_texts, texts).ravel()
        pieces.append((codes, texts))
    return "".join(np.column_stack([texts[codes] for codes, texts in pieces]).ravel().tolist())


def _header(table: pd.DataFrame) -> str:
    return ",".join(map(_field, table.columns)) + "\n"


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write any table as CSV, with its text kept as text."""
    path.write_text(_header(table) + _lines(table), "utf-8", newline="")


def write_csv(results: Mapping[str, Result], path: Path) -> None:
    """Write the trials of several results, with their names, unless empty, in a column `simulation`."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for name, result in results.items():
            subjects, trials = result.data.sizes["subject"], result.data.sizes["trial"]
            for rows in np.array_split(np.arange(subjects), min(subjects, 1 + subjects * trials // ROWS_AT_A_TIME)):
                table = trial_table(result, rows).assign(**{"simulation": name} if name else {})
                if not file.tell():
                    file.write(_header(table))
                file.write(_lines(table))
