"""The result of replicating Lowe & Billing (2017): one `Result` per simulation, and the paper's claims."""

from __future__ import annotations  # or `inspect.signature` fails on names that only mypy imports

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from expectancy.analysis.io.folders import PAPER_FIGURES, result_files
from expectancy.analysis.measures.claims import judge
from expectancy.analysis.results import table
from expectancy.analysis.results.result import Result
from expectancy.analysis.results.stored import Stored
from expectancy.core.errors import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The departures that the paper's rate model makes, in each of its presets.
DEPARTURES = {"aff-atp": [1, 2, 3, 4], "aff-atp:printed": []}
DEPARTURES |= {f"aff-atp:undo-{undone}": [k for k in range(1, 5) if k != undone] for undone in range(1, 5)}


class Replication(Stored):
    """The simulations of Lowe & Billing (2017), and the verdicts on the paper's claims.

    `replicate` and `load` make one. `claims` holds the verdicts, and `replication["omission"]` is one simulation.

    Parameters
    ----------
    results : dict of str to Result
        The simulations that were run, by name.
    checks : list of dict
        The paper's claims, each with the checks that test it.

    Examples
    --------
    >>> import expectancy as ex
    >>> replication = ex.replicate(simulation="magnitude", subjects=10)
    >>> replication["magnitude"].phases
    ['acquisition', 'pavlovian', 'transfer']
    >>> replication.departures
    [1, 2, 3, 4]
    """

    def __init__(self, results: Mapping[str, Result], checks: Sequence[Mapping[str, Any]]) -> None:
        self.results, self.checks = dict(results), list(checks)

    def __getitem__(self, simulation: str) -> Result:
        if simulation not in self.results:
            raise unknown("replication", "simulation", simulation, self.results)
        return self.results[simulation]

    @cached_property
    def claims(self) -> pd.DataFrame:
        """A row per check of a claim, with its value, interval and verdict."""
        return judge(self.checks, self.results)

    @property
    def departures(self) -> list[int] | None:
        """Which of our four departures from the printed equations ran; None if the circuit was not `aff-atp`."""
        design = next(iter(self.results.values())).design
        if design.get("filled_in", {}).get("user_class"):
            return None
        return DEPARTURES.get(design["circuit"]["name"])

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row per simulation, subject and trial."""
        parts = [result.trials.copy(deep=False) for result in self.results.values()]
        for column in parts[0].select_dtypes("category"):  # with unlike categories, concat would fall back to strings
            labels = list(dict.fromkeys(label for part in parts for label in part[column].cat.categories))
            for part in parts:
                part[column] = part[column].cat.set_categories(labels)
        for code, part in enumerate(parts):
            part["simulation"] = pd.Categorical.from_codes([code], list(self.results)).repeat(len(part))
        return pd.concat(parts, ignore_index=True)

    def figure(self, number: int) -> Figure:
        """Our counterpart of one of the paper's figures.

        Parameters
        ----------
        number : int
            12, 13, 16 or 17 for the accuracy in Simulations 1 to 4; 14 or 15 for one subject's links; 4 for the critic.

        Returns
        -------
        matplotlib.figure.Figure
            The figure, for `save_figure`.

        Examples
        --------
        >>> import expectancy as ex
        >>> replication = ex.replicate(simulation="magnitude", subjects=10)
        >>> figure = replication.figure(13)
        """
        from expectancy.analysis.plots.paper_figures import paper_figure

        return paper_figure(self.results, number)

    def summary(self) -> pd.DataFrame:
        """The same as `claims`.

        Returns
        -------
        pandas.DataFrame
            A row per check of a claim, with its value, interval and verdict.

        Examples
        --------
        >>> import expectancy as ex
        >>> replication = ex.replicate(simulation="magnitude", subjects=10)
        >>> len(replication.summary())
        15
        """
        return self.claims

    def _write_csv(self, path: Path) -> None:
        table.write_csv(self.results, path)

    def _files(self, csv: bool) -> list[str]:
        return result_files(PAPER_FIGURES, csv)

    def __repr__(self) -> str:
        lines = []
        for simulation, claims in self.claims.groupby("simulation", sort=False):
            lines.append(f"\n{self[simulation].design['title']} ({simulation})")
            for claim, checks in claims.groupby("claim", sort=False):
                lines.append(f"  {claim}")
                for row in checks.itertuples():
                    measured = (
                        f"{row.value:6.3f} [{row.low:6.3f}, {row.high:6.3f}]" if pd.notna(row.value) else " " * 23
                    )
                    lines.append(f"    {row.group:<17}  {row.check:<44} {measured}  {row.needs:>7}  {row.verdict}")
        lines.append("")
        if self.departures:
            lines.append(
                f"This run makes {len(self.departures)} departures from the printed equations, and uses our learning "
                "rates. The report says why, and what does not replicate."
            )
        return "\n".join(["Accuracy [95% interval], what the claim needs, and the verdict", *lines, self._headline()])

    def _headline(self) -> str:
        design, verdicts = next(iter(self.results.values())).design, self.claims["verdict"]
        held, failed = list(verdicts).count("holds"), list(verdicts).count("fails")
        untested = f", {len(verdicts) - held - failed} not tested" if held + failed < len(verdicts) else ""
        return (
            f"Lowe & Billing (2017) on {design['circuit']['name']}, {design['subjects']} subjects a group, "
            f"seed {design['seed']}: {held} of {held + failed} checks hold{untested}"
        )

    def _report(self, folder: Path) -> AbstractContextManager[None]:
        from expectancy.analysis.reports.replication import replication_report

        return replication_report(self, folder)

    def _tree(self) -> xr.DataTree:
        attrs = {
            "content": "replication",
            "claims": json.dumps(self.checks),
            "simulations": json.dumps(list(self.results)),
        }
        return xr.DataTree(xr.Dataset(attrs=attrs), {name: result._tree() for name, result in self.results.items()})

    @classmethod
    def _from_tree(cls, tree: xr.DataTree) -> Replication:
        results = {name: Result._from_tree(tree.children[name]) for name in json.loads(tree.attrs["simulations"])}
        return cls(results, json.loads(tree.attrs["claims"]))
