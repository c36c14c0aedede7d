"""What all reports are made of: templates, figures, tables and findings. A page is one file, and needs no network."""

import base64
import math
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader

TEMPLATES = Environment(autoescape=True, loader=FileSystemLoader(Path(__file__).parent))


class Finding(NamedTuple):
    """One result in words."""

    verdict: str  # a word or two, shown as a badge
    claim: str
    evidence: str


class Table(NamedTuple):
    """A table under a heading, with a note on how to read it."""

    heading: str
    note: str
    rows: pd.DataFrame


def render(template: str, **values: Any) -> str:
    """A page, with all its text escaped."""
    return TEMPLATES.get_template(template).render(html_table=html_table, **values)


def html_table(table: pd.DataFrame) -> str:
    """A table, with its cells escaped."""
    return str(table.to_html(index=False, border=0, float_format="{:z.3f}".format, na_rep=""))


def embedded(svg: bytes, caption: str, title: str = "") -> dict[str, str]:
    """A figure as the pages take it."""
    return {"svg": base64.b64encode(svg).decode(), "caption": caption, "title": title}


def number(value: float, scale: float = 0.1) -> str:
    """A number with enough decimals to show about a hundredth of `scale`, and no more."""
    if math.isnan(value):
        return "no value"
    return f"{value:z,.{max(0, 2 - math.floor(math.log10(2 * scale)))}f}"


def with_interval(mean: float, low: float, high: float, scale: float = 0.1) -> str:
    """As in "0.512 [0.470, 0.554]". An interval is left out if there is none, or if it is too narrow to show."""
    ends = [number(end, scale) for end in (low, high)]
    return number(mean, scale) if ends[0] == ends[1] else f"{number(mean, scale)} [{ends[0]}, {ends[1]}]"


def listed(items: list[str], most: int = 12, last: str = "and") -> str:
    """As in "a, b and c". Past the `most`, the rest are only counted."""
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def window_words(first: int | None, last: int | None) -> str:
    """As in "the last 5 trials"; or "" if all trials count."""
    if not (count := first or last):
        return ""
    return f"the {'first' if first else 'last'} {f'{count} trials' if count > 1 else 'trial'}"
