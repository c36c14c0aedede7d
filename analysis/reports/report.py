"""Writes figures and `report.html`, a single page that needs no network."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from expectancy.analysis.io import folders
from expectancy.analysis.measures.scores import scores
from expectancy.analysis.measures.statistics import contrast
from expectancy.analysis.plots.curves import plot_check, plot_curves
from expectancy.analysis.plots.mazes import plot_maze
from expectancy.analysis.plots.paper_figures import FIGURES, available_figures
from expectancy.analysis.plots.style import panels, save_in_all_formats, styled
from expectancy.analysis.reports import methods
from expectancy.protocols.schema.synopsis import design_table

if TYPE_CHECKING:
    from expectancy.analysis.results.replication import Replication
    from expectancy.analysis.results.result import Result

MOST_SHARES = 4  # of responses, in one figure


def render(template: str, **values: Any) -> str:
    """A page, with all its text escaped."""
    pages = Environment(autoescape=True, loader=FileSystemLoader(Path(__file__).parent))
    return pages.get_template(template).render(**values)


def html_table(table: pd.DataFrame) -> str:
    """A table, with its cells escaped."""
    return str(table.to_html(index=False, border=0, float_format="{:.3f}".format, na_rep=""))


def write_run_report(result: Result, folder: Path) -> None:
    """Report on one design."""
    contrasts, summary = [], result.summary()
    measures = [measure for measure in summary["measure"].unique() if measure != "reached"]
    for measure in measures:
        table = scores(result, measure).merge(summary[["group", "phase", "measure"]])
        phases = table.groupby("group", observed=True)["phase"].agg(set)
        first, *others = phases.index
        contrasts += [contrast(table, group, first) for group in others if phases[group] & phases[first]]
    with styled():
        figures = [_figure(figure, folder, name, caption) for figure, name, caption in _run_figures(result, measures)]
    tables = {"Checks": result.checks} if len(result.checks) else {}
    tables["Means, with 95% intervals over subjects"] = summary
    if contrasts:
        tables["Differences from the first group, with Hedges' g"] = pd.concat(contrasts).drop(columns="p")
    title = result.design.get("title", "Results")
    _page(folder, title, result._headline().removeprefix(f"{title}: "), figures, tables, {"": result})


def _run_figures(result: Result, measures: list[str]) -> Iterator[tuple[Figure, str, str]]:
    """Each figure of a run's report, with its file's name and its caption."""
    tested = result.checks.dropna(subset="estimate")
    if len(tested):
        figure, axes = panels(min(len(tested), 8), 4, (3, 3.6))
        for ax, number in zip(axes, tested.index, strict=False):
            plot_check(result, number + 1, ax=ax)
        yield figure, "checks", "The design's checks. Dots are subjects; black marks the mean and its 95% interval."
    if shares := [measure for measure in measures if measure.startswith("response:")][:MOST_SHARES]:
        figure, axes = panels(len(shares), 1, (9, 3.2))
        for ax, measure in zip(axes, shares, strict=True):
            _plot_measure(result, measure, ax)
        yield figure, "responses", "Each response's share of the free choices, with 95% intervals over subjects."
    others = [measure for measure in tested["measure"].unique() if measure not in measures]
    names = {measure: folders.MEASURE_FIGURES[measure] for measure in measures if measure in folders.MEASURE_FIGURES}
    for measure, name in (names | dict(zip(others, folders.CHECKED_FIGURES, strict=False))).items():
        figure, (ax,) = panels(1, 1, (9, 4.5))
        _plot_measure(result, measure, ax)
        yield figure, name, f"Mean {ax.get_ylabel()}, with 95% intervals over subjects."
    last = {
        group: name for group in result.groups[:6] for name, phase in result.phases_of(group).items() if "maze" in phase
    }
    if last:
        figure, axes = panels(len(last), 1 if len(last) == 3 else 2, (6, 3.6))
        for ax, (group, phase) in zip(axes, last.items(), strict=False):
            plot_maze(result, group, phase, ax=ax)
        yield figure, "maze", "Subject 1's last trial; where recorded, with its valence and policy at the start."


def _plot_measure(result: Result, measure: str, ax: Axes) -> None:
    """Curves of a measure; cue by cue, if it belongs to cues and there are few enough."""
    few = 1 < len(set(result.labels("type_stimulus_role"))) <= 12 / len(result.groups)
    split = few and measure.startswith(("cr", "value", "response:"))
    plot_curves(result, measure, by="stimulus" if split else None, ax=ax)


def write_replication_report(replication: Replication, folder: Path) -> None:
    """Report on the replication."""
    figures = [
        _figure(
            replication.figure(number),
            folder,
            f"figure-{number:02}",
            f"After the paper's Figure {number}. {FIGURES[number][1]}",
        )
        for number in available_figures(replication.results)
    ]
    tables = {
        f"Claims of {replication[simulation].design['title']}": claims.drop(columns="simulation")
        for simulation, claims in replication.claims.groupby("simulation", sort=False)
    }
    _page(folder, "Replication of Lowe & Billing (2017)", replication._headline(), figures, tables, replication.results)


def _figure(figure: Figure, folder: Path, name: str, caption: str) -> dict[str, str]:
    path = folder / folders.FIGURES / name
    path.parent.mkdir(exist_ok=True)
    save_in_all_formats(figure, path)
    return embedded(path.with_suffix(".svg").read_bytes(), caption)


def embedded(svg: bytes, caption: str) -> dict[str, str]:
    """A figure as the pages take it."""
    return {"svg": base64.b64encode(svg).decode(), "caption": caption}


def _page(
    folder: Path,
    title: str,
    headline: str,
    figures: list[dict[str, str]],
    tables: dict[str, Any],
    results: dict[str, Result],
) -> None:
    page = render(
        "report.html.jinja",
        title=title,
        headline=headline,
        figures=figures,
        tables={name: html_table(table) for name, table in tables.items()},
        results=results,
        design_table=design_table,
        paragraph=methods.paragraph,
        references=methods.references(next(iter(results.values())).provenance),
        as_json=lambda value: json.dumps(value, indent=1, ensure_ascii=False),
    )
    (folder / folders.REPORT).write_text(page, "utf-8")
