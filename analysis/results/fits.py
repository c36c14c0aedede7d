"""The result of fitting a circuit to choices."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from expectancy.analysis.io.choices import WHO
from expectancy.analysis.io.folders import figure_files
from expectancy.analysis.measures.statistics import mean_interval
from expectancy.analysis.plots.curves import band, new_axes
from expectancy.analysis.plots.style import look, panels, styled
from expectancy.analysis.results.sweeps import Tabled


class Fit(Tabled):
    """`table` has a row per subject: its likelihood, parameters, AIC, BIC and held-out likelihood."""

    FILES = ["fits.csv", *figure_files("fit")]

    def __init__(self, table: pd.DataFrame, trials: pd.DataFrame, circuit: str, parameters: list[str]) -> None:
        self.table, self.circuit, self.parameters = table, circuit, parameters
        self._trials = trials[trials["scored"]].assign(observed=lambda rows: rows["response"] == rows["best"])

    def curves(self) -> pd.DataFrame:
        """By showing of a stimulus, the share of choices of its best-paying response: observed, and simulated."""
        who, tables = [key for key in WHO if key in self._trials], []
        for source in ("observed", "simulated"):
            each = self._trials.pivot_table(source, who, "showing").astype(float)
            summary = pd.DataFrame(
                {"source": source, "showing": each.columns} | mean_interval(each.to_numpy(), True, False)
            )
            tables.append(summary[summary["n"] >= len(each) / 2])
        return pd.concat(tables, ignore_index=True)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """`curves`, with 95% intervals over subjects."""
        with styled():
            ax = new_axes(ax)
            for colour, (source, curve) in enumerate(self.curves().groupby("source", sort=False)):
                band(
                    ax,
                    curve["showing"],
                    curve,
                    source if not colour else f"simulated: {self.circuit}",
                    **look(colour, colour),
                )
            ax.set(xlabel="showing of the stimulus", ylabel="choices of its best response", ylim=(0, 1.02))
            ax.legend(loc="lower right")
        return ax

    def figure(self) -> Figure:
        """The plot."""
        figure, (ax,) = panels(1, 1, (6, 4))
        self.plot(ax=ax)
        return figure

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return repr(self).splitlines()[0], self.table

    def __repr__(self) -> str:
        table, lost = self.table[~self.table["diverged"]], self.table["diverged"].sum()
        if table.empty:
            return f"{self.circuit} diverged for all {lost} subjects, whatever its parameters"
        lines = [
            f"{self.circuit} on {len(table)} subjects: {table['nll'].sum() / table['n_trials'].sum():.3f} nats a trial"
        ]
        if "held_out_nll" in table and table["held_out_trials"].sum():
            lines[0] += f", {table['held_out_nll'].sum() / table['held_out_trials'].sum():.3f} held out"
        lines[0] += f"; AIC {table['aic'].sum():,.0f}, BIC {table['bic'].sum():,.0f}"
        for name in self.parameters:
            loose = sum(name in names.split() for names in table["unidentified"])
            low, median, high = np.percentile(table[name], [25, 50, 75])
            lines.append(
                f"  {name}: median {median:.3g} (quartiles {low:.3g} to {high:.3g}); not identified in {loose}"
            )
        if unfinished := (~table["converged"]).sum():
            lines.append(f"  the search had not converged for {unfinished}")
        if lost:
            lines.append(f"  it diverged for {lost} more, whatever its parameters")
        return "\n".join(lines)
