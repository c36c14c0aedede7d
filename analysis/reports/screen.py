"""The report on a lesion screen."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from expectancy.analysis.measures.labels import measure_label
from expectancy.analysis.plots.scales import resolution
from expectancy.analysis.reports.pages import Finding, Table, embedded, listed, number, with_interval
from expectancy.analysis.reports.studies import MOST_FINDINGS, divergence, long_table
from expectancy.core.text import counted

if TYPE_CHECKING:
    from expectancy.analysis.results.sweeps import Screen


def screen_page(screen: Screen, svg: bytes) -> str:
    """The page, with the screen's figure as `svg`."""
    table, origin = screen.table, screen.origin
    largest = table.groupby("measure")["sham"].agg(lambda means: means.abs().max())
    smallest = table["measure"].map({name: resolution(name, size, origin.design) for name, size in largest.items()})
    size = table["estimate"].abs() / smallest
    table = table.assign(size=size, scale=10 * smallest, clear=((table["low"] > 0) | (table["high"] < 0)) & (size >= 1))
    table = table.sort_values("size", ascending=False, kind="stable")
    singles, sites = table[table["second_site"] == ""], screen.table["site"].unique().tolist()
    effective = singles[singles["clear"]].drop_duplicates("site")
    alike = [rows for _, rows in effective.groupby(["group", "phase", "strength", "onset", "estimate"], sort=False)]
    findings = [
        _lesion_finding(rows.iloc[0], f"Silencing {listed(rows['site'].tolist(), 40, 'or')}")
        for rows in alike[:MOST_FINDINGS]
    ]
    if rest := [site for rows in alike[MOST_FINDINGS:] for site in rows["site"]]:
        findings.append(Finding("changes", "Smaller effects", f"For {listed(rest, 40)}."))
    lost = set(singles["site"][singles["diverged"]])
    if idle := [site for site in sites if site not in {*effective["site"], *lost}]:
        findings.append(Finding("not clear", "No clear effect alone", f"For {listed(idle, 40)}."))
    findings += _joint_effects(table)
    rows = pd.DataFrame(
        {
            "Silenced": (table["site"] + " and " + table["second_site"]).str.removesuffix(" and "),
            "Strength": table["strength"].map("{:g}".format),
            "From": table["onset"],
            "Group": table["group"],
            "Phase": table["phase"],
            "Measure": table["measure"].map(measure_label),
            "Sham": list(map(number, table["sham"], table["scale"], strict=True)),
            "Lesioned less sham": list(
                map(with_interval, *(table[key] for key in ("estimate", "low", "high", "scale")), strict=True)
            ),
        }
    )
    glossary = pd.DataFrame({"Site": sites, "What silencing it cuts": [origin.meanings[site] for site in sites]})
    paired = len(singles) < len(table)
    look_for = (
        "Red means that the lesion lowers the score, and blue that it raises it. A dot marks an interval clear of 0."
    )
    if paired:
        look_for += " Single sites are on the diagonal: look for pairs that are darker than both of their sites."
    correction = f"Intervals have Bonferroni's correction for all {len(table):,} comparisons."
    return origin.page(
        "A lesion screen",
        key="Each lesion is added to every group. The first table says what each site is.",
        question="Which parts of the circuit does this behaviour need?",
        answer=f"Silencing one site alone has a clear effect for {len(effective)} of {counted(len(sites), 'site')}.",
        findings=findings + divergence(screen.table),
        caution=f"{origin.scoring} Each site is given with its largest effect. An effect is clear if its interval "
        f"excludes 0, and it is at least a hundredth of the measure's scale (in a maze, 0.1 steps). {correction}",
        figures=[embedded(svg, look_for, "The effect of each lesion")],
        tables=[
            Table("The sites", "", glossary),
            long_table("Effects, the largest first", rows, "screen.csv", "Brackets hold corrected 95% intervals."),
        ],
        corrected=True,
        method=f"In the design below, we silenced each of {listed(sites, 100)}{', and each pair' if paired else ''}. "
        f"Every subject was compared with itself, without that lesion and on the same random draws. "
        f"{origin.scoring} {correction}",
    )


def _lesion_finding(row: Mapping[str, Any], lesion: str, remark: str = "") -> Finding:
    verb, scale = "lowers" if row["estimate"] < 0 else "raises", row["scale"]
    how = (f" by {row['strength']:g}" if row["strength"] != 1 else "") + (
        f" from “{row['onset']}” on" if row["onset"] != "start" else ""
    )
    change = with_interval(row["estimate"], row["low"], row["high"], scale)
    evidence = (
        f"For {row['group']} in “{row['phase']}”, it goes from {number(row['sham'], scale)} to "
        f"{number(row['lesioned'], scale)}, a change of {change}. {remark}"
    )
    return Finding(verb, f"{lesion}{how} {verb} {measure_label(row['measure'])}", evidence.strip())


def _joint_effects(table: pd.DataFrame) -> list[Finding]:
    """The three pairs that go furthest beyond both of their sites alone, and beyond their sum."""
    case = ["strength", "onset", "group", "phase"]
    alone = table[table["second_site"] == ""].set_index(["site", *case])["estimate"].to_dict()
    beyond = []
    for row in table[(table["second_site"] != "") & table["clear"]].to_dict("records"):
        each = [alone[row[key], *map(row.get, case)] for key in ("site", "second_site")]
        sign = 1 if row["estimate"] > 0 else -1
        nearest = min(abs(row["low"]), abs(row["high"]))  # the end of its interval that is nearest to 0
        expected = max(0, *(sign * effect for effect in (*each, sum(each))))
        if (excess := (nearest - expected) / row["scale"]) >= 0.5:
            remark = f"Alone, they change it by {listed([number(effect, row['scale']) for effect in each])}."
            pair = f"Silencing both {row['site']} and {row['second_site']}"
            beyond.append((excess, pair, _lesion_finding(row, pair, remark)))
    best: dict[str, Finding] = {}
    for _, pair, finding in sorted(beyond, reverse=True):
        best.setdefault(pair, finding._replace(claim=f"{finding.claim}, beyond their single effects"))
    return list(best.values())[:3]
