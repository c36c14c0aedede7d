"""Writes figures and `report.html`, a single page that needs no network."""

import base64
import json
import warnings
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment
from matplotlib.figure import Figure

from expectancy.analysis import folders
from expectancy.analysis.measures import scores
from expectancy.analysis.paper_figures import FIGURES, available_figures
from expectancy.analysis.plots import plot_curves
from expectancy.analysis.replication import Replication
from expectancy.analysis.result import Result
from expectancy.analysis.statistics import contrast
from expectancy.analysis.style import styled


def write_run_report(result: Result, folder: Path) -> None:
    """Report on one design."""
    figures, contrasts, summary = [], [], result.summary()
    for measure in summary["measure"].unique():
        name = "accuracy" if measure == "correct" else "conditioned-response"
        with styled():
            figure = Figure((9, 4.5), layout="constrained")
            several = len(result.groups) * len(set(result.labels("type_stimulus"))) <= 8 and measure == "cr"
            plot_curves(result, measure, by="stimulus" if several else None, ax=figure.subplots())
        figures.append(
            _figure(figure, folder, name, f"Mean {name.replace('-', ' ')}, with 95% intervals over subjects.")
        )
        table = scores(result, measure)
        phases = table.groupby("group", observed=True)["phase"].agg(set)
        first, *others = phases.index
        contrasts += [contrast(table, group, first) for group in others if phases[group] & phases[first]]
    tables = {"Means, with 95% intervals over subjects": summary}
    if contrasts:
        tables["Differences from the first group, with Hedges' g"] = pd.concat(contrasts).drop(columns="p")
    title = result.design.get("title", "Results")
    _page(folder, title, result._headline().removeprefix(f"{title}: "), figures, tables, {"": result})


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
    assert name in folders.FIGURE_NAMES
    path = folder / folders.FIGURES / name
    path.parent.mkdir(exist_ok=True)
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing|Matplotlib currently does not support"
        )  # the SVG has the text
        figure.savefig(path.with_suffix(".png"))
        figure.set_layout_engine("none")  # keep the layout just found
        figure.savefig(path.with_suffix(".svg"))
    return {"svg": base64.b64encode(path.with_suffix(".svg").read_bytes()).decode(), "caption": caption}


def _page(
    folder: Path,
    title: str,
    headline: str,
    figures: list[dict[str, str]],
    tables: dict[str, Any],
    results: dict[str, Result],
) -> None:
    template = Environment(autoescape=True).from_string(
        Path(__file__).with_name("report.html.jinja").read_text("utf-8")
    )
    page = template.render(
        title=title,
        headline=headline,
        figures=figures,
        tables={
            name: table.to_html(index=False, border=0, float_format="{:.3f}".format, na_rep="")
            for name, table in tables.items()
        },
        results=results,
        provenance=next(iter(results.values())).provenance,
        as_json=lambda value: json.dumps(value, indent=1, ensure_ascii=False),
    )
    (folder / folders.REPORT).write_text(page, "utf-8")
