"""The report on the replication of Lowe & Billing (2017). Its account of the paper is in the template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from expectancy.analysis.io import folders
from expectancy.analysis.plots.drawing import FigureFiles
from expectancy.analysis.plots.paper_figures import FIGURES, available_figures
from expectancy.analysis.reports import methods
from expectancy.analysis.reports.pages import Finding, Table, embedded, number, render, with_interval
from expectancy.analysis.reports.picture import design_picture

if TYPE_CHECKING:
    from expectancy.analysis.results.replication import Replication

RULES = {">=": "at least", "<=": "at most", "<": "below"}
STATISTICS = {
    "first 10 trials less lowest block": "fall from the first 10 trials to the lowest block",
    "mean less common's": "mean, less that in Simulation 3",
}


@contextmanager
def replication_report(replication: Replication, folder: Path) -> Iterator[None]:
    """Write the paper's figures and `report.html`. Other work can go in the `with` block, while they are drawn."""
    files = FigureFiles(folder / folders.FIGURES)
    names = {key: f"figure-{key:02}" for key in available_figures(replication.results)}
    for key in sorted(names, key=lambda key: not FIGURES[key].recorded):  # the slowest first, so that all end together
        files.add(names[key], replication.figure(key))
    verdicts = replication.claims["verdict"].tolist()
    yield
    svgs = files.write()
    figures = {
        key: embedded(svgs[name], FIGURES[key].caption, f"After the paper's Figure {key}")
        for key, name in names.items()
    }
    simulations: list[dict[str, Any]] = []
    for name, claims in replication.claims.groupby("simulation", sort=False):
        result = replication[name]
        simulations.append(
            {
                "design": result.design,
                "findings": [_finding(claim, checks) for claim, checks in claims.groupby("claim", sort=False)],
                "figure": next(figures[key] for key, about in FIGURES.items() if about.simulation == name),
                "table": _table(result.design["title"], claims),
                "methods": methods.paragraph(result.design, result.provenance),
            }
        )
    first = next(iter(replication.results.values()))
    page = render(
        "replication.html.jinja",
        design=first.design,
        circuit=first.provenance.get("circuit", ""),
        departures=replication.departures,
        picture=design_picture(_without_lesions(first.design)),
        held=verdicts.count("holds"),
        failed=verdicts.count("fails"),
        checks=len(verdicts),
        some_claim_holds=any(finding.verdict == "holds" for own in simulations for finding in own["findings"]),
        simulations=simulations,
        mechanism=[figures[key] for key in figures if FIGURES[key].recorded],
        references=methods.references(first.provenance),
    )
    (folder / folders.REPORT).write_text(page, "utf-8")


def _without_lesions(design: Mapping[str, Any]) -> dict[str, Any]:
    """The procedure alone. Each simulation has its own outcomes and lesions, which its section gives."""
    return {**design, "outcomes": {}, "groups": {key: own | {"lesions": []} for key, own in design["groups"].items()}}


def _measured(check: str) -> str:
    phase, _, statistic = check.partition(": ")
    return f"{phase}, {STATISTICS.get(statistic, statistic)}"


def _needs(rule: str) -> str:
    sign, bound = rule.split()
    return f"{RULES[sign]} {bound}"


def _finding(claim: str, checks: pd.DataFrame) -> Finding:
    """A claim holds if all its checks do. The evidence is the checks that fail or, if none does, all of them."""
    failed, untested = checks[checks["verdict"] == "fails"], checks[checks["value"].isna()]
    sentences = []
    for (check, needs), rows in (failed if len(failed) else checks.dropna()).groupby(["check", "needs"], sort=False):
        values = " to ".join(dict.fromkeys(number(end) for end in (rows["value"].min(), rows["value"].max())))
        who = "all groups" if len(rows) == 4 else " and ".join(rows["group"])
        sentences.append(f"In {_measured(check)}: {values} in {who} (needs {_needs(needs)}).")
    sentences += [f"One check was {verdict}." for verdict in untested["verdict"]]
    verdict = "fails" if len(failed) else "partly tested" if len(untested) else "holds"
    return Finding(verdict, claim, " ".join(sentences))


def _table(title: str, claims: pd.DataFrame) -> Table:
    columns = {
        "Claim": claims["claim"].mask(claims["claim"].duplicated(), ""),
        "Group": claims["group"],
        "Proportion correct in": claims["check"].map(_measured),
        "Value [95% interval]": list(map(with_interval, claims["value"], claims["low"], claims["high"], strict=True)),
        "Needs": claims["needs"].map(_needs),
        "Verdict": claims["verdict"],
    }
    return Table(title, "", pd.DataFrame(columns))
