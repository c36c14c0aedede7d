"""The report on one design: its question, picture, findings, figures, tables and methods."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from expectancy.analysis.io import folders
from expectancy.analysis.measures.verdicts import SIDES
from expectancy.analysis.plots.drawing import FigureFiles
from expectancy.analysis.plots.style import styled
from expectancy.analysis.reports import methods, run_figures
from expectancy.analysis.reports.checks import check_findings
from expectancy.analysis.reports.pages import Finding, Table, embedded, number, render
from expectancy.analysis.reports.picture import design_picture
from expectancy.analysis.reports.scored import Scored
from expectancy.core.text import counted

if TYPE_CHECKING:
    from expectancy.analysis.results.result import Result

MOST_SHARES = 4  # of responses
CAUTION = (
    "Brackets hold 95% intervals over subjects, and are left out where all subjects score alike. Simulated subjects "
    "vary less than animals do, so weigh the size of a difference above its interval."
)


@contextmanager
def run_report(result: Result, folder: Path) -> Iterator[None]:
    """Write a run's figures and `report.html`. Other work can go in the `with` block, while the figures are drawn."""
    (own, others), files = _measures(result), FigureFiles(folder / folders.FIGURES)

    def begun(figures: Iterable[run_figures.Drawn]) -> list[run_figures.Drawn]:
        made = []
        for drawn in figures:
            files.add(drawn.name, drawn.figure)
            made.append(drawn)
        return made

    with styled():
        leading = begun(chain(run_figures.checks_figure(result), run_figures.scores_figure(own)))
        further: list[run_figures.Drawn] = []
        for scored, drawn in run_figures.curve_figures([*own, *others]):
            (leading if scored in own else further).extend(begun([drawn]))
        leading += begun(run_figures.maze_figure(result))
    tables = [_checks_table(result)] if len(result.checks) else []
    tables += [table for scored in own for table in scored.tables()] + [scored.means_table() for scored in others]
    question, answer, findings = _predictions(result) if len(result.checks) else _description(result, own)
    yield
    svgs = files.write()
    figures, more_figures = ([embedded(svgs[d.name], d.caption, d.title) for d in some] for some in (leading, further))
    page = design_page(
        result.design,
        result.provenance,
        title=result.design.get("title", "Results of a simulated experiment"),
        question=question,
        answer=answer,
        findings=findings,
        caution=CAUTION,
        figures=figures,
        more_figures=more_figures,
        tables=tables,
    )
    (folder / folders.REPORT).write_text(page, "utf-8")


def design_page(
    design: Mapping[str, Any], provenance: Mapping[str, Any], method: str = "", corrected: bool = False, **parts: Any
) -> str:
    """The page of a study of one design. `method` says what was done beyond running it; `parts` fill the template."""
    return render(
        "report.html.jinja",
        design=design,
        circuit=provenance.get("circuit", ""),
        picture=design_picture(design),
        methods=filter(None, [method, methods.paragraph(design, provenance, corrected)]),
        references=methods.references(provenance),
        as_json=json.dumps(design, indent=1, ensure_ascii=False),
        **parts,
    )


def _measures(result: Result) -> tuple[list[Scored], list[Scored]]:
    """The design's own measures, which its checks use, or else the first main one; and the other main measures."""
    tested = [check for check, row in zip(result.design.get("checks", []), result._judged, strict=True) if "low" in row]
    checked = list(dict.fromkeys(check[side].get("measure", check["measure"]) for check in tested for side in SIDES))
    main = [name for name in result.main_measures() if name != "reached"]
    shares = [name for name in dict.fromkeys(checked + main) if name.startswith("response:")]
    # Of two responses, one's share says it all.
    unshown = shares[1:] if len(result.labels("response_name")) == 2 else shares[MOST_SHARES:]
    own = checked or main[:1]
    others = [name for name in main if name not in (*own, *unshown)]
    return [Scored(result, name) for name in own], [Scored(result, name) for name in others]


def _predictions(result: Result) -> tuple[str, str, list[Finding]]:
    findings = check_findings(result.design["checks"], result._judged)
    verdicts, circuit = [finding.verdict for finding in findings], result.design["circuit"]["name"]
    question = f"Does {circuit} show what the design predicts?"
    held = verdicts.count("holds")
    answer = "Yes" if held == len(verdicts) else "In part" if held else "No" if "fails" in verdicts else "Unknown"
    return question, f"{answer}: {held} of {counted(len(verdicts), 'prediction')} held.", findings


def _description(result: Result, own: Sequence[Scored]) -> tuple[str, str, list[Finding]]:
    if not own:
        return (
            "What do the subjects do?",
            "The design offers no choice, and the circuit gives no response to score.",
            [],
        )
    (scored,) = own
    findings = scored.findings()
    clear = [finding.claim for finding in findings if finding.verdict == "differs"]
    if len(result.groups) == 1:
        question, lead = f"How does {scored.label} change with training?", ". ".join(clear[:3]) or "No change is clear"
    else:
        question = f"How do the groups differ in {scored.label}?"
        lead = f"{clear[0] if clear else 'No difference is clear'}, in the phase “{scored.key_phase}” as a whole"
    return question, f"{lead}. The design states no predictions.", findings


def _checks_table(result: Result) -> Table:
    checks, margins = result.checks.copy(), [check.get("by") or check["within"] for check in result.design["checks"]]
    for key in checks.select_dtypes("number"):
        checks[key] = [number(*pair) if pd.notna(pair[0]) else "" for pair in zip(checks[key], margins, strict=True)]
    headings = {
        "check": "Prediction",
        "higher": "First mean",
        "lower": "Second mean",
        "estimate": "Difference",
        "low": "95% from",
        "high": "95% to",
        "needs": "Needs",
        "control": "In the control",
        "verdict": "Verdict",
    }
    note = "The findings above say which trials each mean is of."
    return Table("The predictions", note, checks[[key for key in headings if key in checks]].rename(columns=headings))
