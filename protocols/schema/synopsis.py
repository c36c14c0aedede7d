"""A design at a glance, as a paper tabulates it: a row per group, and a column per phase."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

from expectancy.protocols.schema import notation

MOST_LINES = 8  # of trial types in one cell
IN_NOTATION = ("count", "probe", "stimuli", "sequence", "rewards", "outcome", "forced", "name", "reward_trace")


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({settings(value)})"
    if isinstance(value, list):
        return "[" + ", ".join(map(_text, value)) + "]"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def settings(values: Mapping[str, Any], but: Iterable[str] = ()) -> str:
    """`key = value`, for all that are set."""
    shown = {key: value for key, value in values.items() if key not in but and value not in ([], {})}
    return ", ".join(f"{key} = {_text(value)}" for key, value in shown.items())


def lesion(fields: Mapping[str, Any]) -> str:
    """A lesion in a few words."""
    words = [f"{fields['effect']} {fields['site']}"]
    if fields["strength"] != 1:
        words.append(f"by {fields['strength']:g}")
    for end in ("from", "until"):
        if point := fields.get(end):
            words.append(f"{end} {point['phase']}" + (f" trial {point['trial']}" if point["trial"] > 1 else ""))
    rest = settings(fields, ("site", "effect", "strength", "from", "until"))
    return " ".join(words) + (f", {rest}" if rest else "")


def treatment(group: Mapping[str, Any]) -> list[str]:
    """A group's lesions, and then its own settings."""
    elsewhere = "phases", "lesions", "subjects", "stream", "colour", "factors"
    return [*map(lesion, group["lesions"]), settings(group, elsewhere)]


def phase_lines(phase: Mapping[str, Any]) -> list[str]:
    """A phase's trial types, and then its settings."""
    lines = []
    for trial in phase["trials"][:MOST_LINES]:
        turns = trial.get("sequence") or [trial["stimuli"]]
        written = notation.write(turns, trial["rewards"], trial.get("outcome", ""), trial.get("forced"))
        extras = settings(trial, IN_NOTATION)
        count = f"{trial['count']}#" if trial["probe"] else trial["count"]
        lines.append(f"{count} {'runs' if 'maze' in phase else written} {extras}".strip())
    if (more := len(phase["trials"]) - MOST_LINES) > 0:
        lines.append(f"and {more} more trial types")
    return [*lines, *filter(None, [phase_settings(phase)])]


def phase_settings(phase: Mapping[str, Any]) -> str:
    """All that a phase sets, beside its trials."""
    usual = [key for key, default in (("order", "shuffled"), ("sessions", 1)) if phase[key] == default]
    return settings(phase, ["trials", *usual])


def shared(design: Mapping[str, Any]) -> list[str]:
    """A sentence on the outcomes, and one on the settings of all groups."""
    outcomes = "; ".join(
        f"{name} ({settings(outcome, _unsaid(outcome))})" for name, outcome in design["outcomes"].items()
    )
    elsewhere = {"title", "description", "source", "subjects", "circuit", "outcomes", "mazes", "groups"}
    return [
        f"The outcomes were {outcomes or 'none'}",
        f"The general settings were {settings(design, elsewhere | {'record', 'checks', 'filled_in'})}",
    ]


def design_table(design: Mapping[str, Any]) -> str:
    """HTML for a design as results store it, with all its text escaped."""

    def row(tag: str, cells: Iterable[list[str]]) -> str:
        texts = ("<br>".join(escape(line) for line in lines if line) for lines in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align: left">{text}</{tag}>' for text in texts) + "</tr>"

    groups = design["groups"]
    phases = list(dict.fromkeys(phase for group in groups.values() for phase in group["phases"]))
    rows = [row("th", [[name] for name in ("group", "n", *phases, "treatment")])]
    streams: dict[str, str] = {}
    for name, group in groups.items():
        notes = treatment(group)
        if (first := streams.setdefault(group["stream"], name)) != name:
            notes.append(f"paired with {first}")
        columns = [phase_lines(group["phases"][phase]) if phase in group["phases"] else [] for phase in phases]
        if list(group["phases"]) != [phase for phase in phases if phase in group["phases"]]:
            notes.append(f"in the order {', '.join(group['phases'])}")
        rows.append(row("td", [[name], [str(group["subjects"])], *columns, notes]))
    return f"<table>{''.join(rows)}</table><p>{escape('. '.join(shared(design)))}.</p>"


def _unsaid(outcome: Mapping[str, Any]) -> list[str]:
    """The keys of an outcome that a synopsis leaves out."""
    idle = [key for key in ("omission", "delay") if not outcome[key]]
    return ["magnitude", *idle] if "mix" in outcome else idle
