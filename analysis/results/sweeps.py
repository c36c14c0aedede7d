"""The results of a sweep and of a lesion screen."""

import html
from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from expectancy.analysis.io.folders import Destination, figure_files
from expectancy.analysis.measures.labels import measure_label
from expectancy.analysis.plots.curves import band, new_axes
from expectancy.analysis.plots.drawing import FigureFiles
from expectancy.analysis.plots.scales import natural_range, natural_scale, resolution
from expectancy.analysis.plots.style import group_look, panels, styled
from expectancy.analysis.reports.screen import screen_page
from expectancy.analysis.reports.studies import Origin
from expectancy.analysis.reports.sweep import sweep_page
from expectancy.analysis.results.table import write_table
from expectancy.core.errors import InputError, unknown

DIVERGED: dict[str, Any] = {"marker": "x", "linestyle": "", "color": "black"}


class Tabled(ABC):
    """A result that is one table and one figure, with a report."""

    FILES: ClassVar[list[str]]  # the table, the figure in each format, and the report
    table: pd.DataFrame
    origin: Origin

    @abstractmethod
    def figure(self) -> Figure:
        """The figure that the command writes."""

    @abstractmethod
    def _page(self, svg: bytes) -> str:
        """The report, with this figure."""

    def write(self, out: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the folder that the command does: the table as CSV, the figure, and the report as HTML.

        Parameters
        ----------
        out : str or path
            The folder. It is made if it does not exist.
        overwrite : bool
            Replace files that are in the way. Without it, they are an error.

        Examples
        --------
        >>> import expectancy as ex
        >>> swept = ex.sweep("savings", {"beta_magnitude": [0.05, 0.1, 0.2]}, subjects=2)
        >>> swept.write("sweep")
        """
        Destination(out, overwrite, self.FILES).publish(self.write_files)

    def write_files(self, folder: Path) -> None:
        """Write the files of `write` straight into an empty folder, without its checks.

        Parameters
        ----------
        folder : pathlib.Path
            An empty folder that exists.

        Examples
        --------
        >>> import expectancy as ex
        >>> from pathlib import Path
        >>> (folder := Path("empty")).mkdir()
        >>> swept = ex.sweep("savings", {"beta_magnitude": [0.05, 0.1, 0.2]}, subjects=2)
        >>> swept.write_files(folder)
        """
        files, name = FigureFiles(folder), Path(self.FILES[1]).stem
        with styled():
            files.add(name, self.figure(), alone=True)
        write_table(self.table, folder / self.FILES[0])
        (folder / self.FILES[-1]).write_text(self._page(files.write()[name]), "utf-8")

    def _shown(self) -> tuple[str, pd.DataFrame]:
        """A headline, and the rows to show under it."""
        return "", self.table

    def _noting_divergence(self, headline: str, table: pd.DataFrame) -> tuple[str, pd.DataFrame]:
        """The first reason goes in the headline, and the column that marks rows shows only if any is marked."""
        if not (marked := self.table["diverged"]).any():
            return headline, table.drop(columns=["diverged", "divergence"], errors="ignore")
        reason = self.table["divergence"][marked].iloc[0]
        note = f"{marked.sum():,} of {len(marked):,} rows have no scores. In the first, {reason}"
        return f"{headline}. {note}" if headline else note, table.drop(columns="divergence", errors="ignore")

    def __repr__(self) -> str:
        headline, table = self._shown()
        return (f"{headline}\n" if headline else "") + table.to_string(
            index=False, max_rows=30, float_format="{:.3f}".format
        )

    def _repr_html_(self) -> str:
        headline, table = self._shown()
        rows = table.to_html(index=False, max_rows=30, border=0, float_format="{:.3f}".format)
        return f"<p><strong>{html.escape(headline)}</strong></p>{rows}"


def _select(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with these values. None stands for the last value that the rows so far have."""
    for column, value in wanted.items():
        value = table[column].iloc[-1] if value is None else value
        if value not in (known := list(table[column].unique())):
            raise unknown(column, column, value, known)
        table = table[table[column] == value]
    return table


def _add_scale(panel: Axes, measure: str, **placing: Any) -> None:
    """The colour bar of a screen's heat map."""
    with styled():
        panel.figure.colorbar(panel.images[-1], label=f"{measure_label(measure)}:\nlesioned less sham", **placing)


class Sweep(Tabled):
    """Each group's scores over many values of a design's settings, which `sweep` gives.

    Parameters
    ----------
    table : pandas.DataFrame
        A row per point, group and phase, with each measure's mean and its 95% interval over subjects.
    varied : list of str
        The names that were varied.
    measures : list of str
        The measures that were scored.
    gridded : bool
        Whether the points are a grid, and not Sobol samples.
    origin : Origin
        The design, the circuit and the scoring, for the report.

    Examples
    --------
    >>> import expectancy as ex
    >>> swept = ex.sweep("savings", {"beta_magnitude": [0.05, 0.1, 0.2]}, subjects=2)
    >>> swept.varied, swept.measures
    (['beta_magnitude'], ['cr'])
    """

    FILES = ["sweep.csv", *figure_files("sweep"), "sweep.html"]

    def __init__(
        self, table: pd.DataFrame, varied: list[str], measures: list[str], gridded: bool, origin: Origin
    ) -> None:
        self.origin, self._groups = origin, origin.design["groups"]
        self.table, self.varied, self.measures, self.gridded = table, varied, measures, gridded

    def array(self, measure: str | None = None) -> xr.DataArray:
        """A measure's means as a labelled array.

        Parameters
        ----------
        measure : str, optional
            One of `measures`; by default the first.

        Returns
        -------
        xarray.DataArray
            With a dimension for each varied name (or `point`, for Sobol samples), `group` and `phase`.

        Examples
        --------
        >>> import expectancy as ex
        >>> swept = ex.sweep("savings", {"beta_magnitude": [0.05, 0.1, 0.2]}, subjects=2)
        >>> swept.array().dims
        ('beta_magnitude', 'group', 'phase')
        """
        dims = [*(self.varied if self.gridded else ["point"]), "group", "phase"]
        array = self.table.set_index(dims)[self._measure(measure)].to_xarray()
        points = self.table.drop_duplicates("point")
        return array if self.gridded else array.assign_coords({name: ("point", points[name]) for name in self.varied})

    def plot(
        self, name: str | None = None, *, measure: str | None = None, phase: str | None = None, ax: Axes | None = None
    ) -> Axes:
        """A measure in one phase against one varied name, with a line per group. Other names show as scatter.

        Parameters
        ----------
        name : str, optional
            One of `varied`; by default the first.
        measure : str, optional
            One of `measures`; by default the first.
        phase : str, optional
            By default the last phase that has the measure.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import expectancy as ex
        >>> swept = ex.sweep("savings", {"beta_magnitude": [0.05, 0.1, 0.2]}, subjects=2)
        >>> ax = swept.plot(phase="acquisition")
        """
        name, measure = self._name(name, 0), self._measure(measure)
        table = _select(self._scored(measure), phase=phase)
        with styled():
            ax = new_axes(ax)
            for group in self._groups:
                group_rows, style = table[table["group"] == group].sort_values(name), group_look(self._groups, group)
                if len(self.varied) > 1:
                    ax.plot(group_rows[name], group_rows[measure], ".", label=group, color=style["color"])
                elif len(group_rows):
                    summary = {
                        "mean": group_rows[measure],
                        "low": group_rows[f"{measure}_low"],
                        "high": group_rows[f"{measure}_high"],
                    }
                    band(ax, group_rows[name], summary, group, **style)
            if len(lost := table[name][table["diverged"]]):
                ax.plot(lost, [0.03] * len(lost), transform=ax.get_xaxis_transform(), label="diverged", **DIVERGED)
            ax.set(xlabel=name, ylabel=measure_label(measure), title=table["phase"].iloc[0])
            natural_scale(ax, measure, self.origin.design)
            ax.legend()
        return ax

    def plot_map(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        measure: str | None = None,
        group: str | None = None,
        phase: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """A heat map of one group and phase over two names, averaged over any others.

        Sobol samples show as dots. All maps of a measure have one colour scale.

        Parameters
        ----------
        x : str, optional
            The name across; by default the first of `varied`.
        y : str, optional
            The name upwards; by default the second.
        measure : str, optional
            One of `measures`; by default the first.
        group : str, optional
            By default the last group.
        phase : str, optional
            By default the last phase that has the measure.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import expectancy as ex
        >>> swept = ex.sweep("savings", {"beta_magnitude": [0.1, 0.2], "beta_omission": [0.1, 0.3]}, subjects=2)
        >>> ax = swept.plot_map(phase="acquisition")
        """
        x, y, measure = self._name(x, 0), self._name(y, 1), self._measure(measure)
        table = _select(self._scored(measure), group=group, phase=phase)
        with styled():
            ends = natural_range(measure, self.table[measure].min(), self.table[measure].max(), self.origin.design)
            ax, scale = new_axes(ax), Normalize(*ends)
            if self.gridded:
                means = table.pivot_table(measure, y, x, dropna=False)
                shown: Any = ax.pcolormesh(means.columns, means.index, means, shading="nearest", norm=scale)
                for axis, values in ((ax.xaxis, means.columns), (ax.yaxis, means.index)):
                    if len(values) <= 6:
                        axis.set_ticks(values, [f"{value:.3g}" for value in values])
            else:
                shown = ax.scatter(table[x], table[y], c=table[measure], norm=scale)
            if len(lost := table[table["diverged"]]):
                ax.plot(lost[x], lost[y], label="diverged", **DIVERGED)
                ax.legend(frameon=True)
            ax.figure.colorbar(shown, ax=ax, label=measure_label(measure))
            ax.set(xlabel=x, ylabel=y, title=f"{table['group'].iloc[0]}, {table['phase'].iloc[0]}")
        return ax

    def figure(self) -> Figure:
        """For one varied name, a line plot of each phase; for more, a heat map of each group and phase.

        Each panel shows the first measure that it has. There are at most 12.

        Returns
        -------
        matplotlib.figure.Figure
            The figure, for `save_figure`.

        Examples
        --------
        >>> import expectancy as ex
        >>> swept = ex.sweep("savings", {"beta_magnitude": [0.05, 0.1, 0.2]}, subjects=2)
        >>> figure = swept.figure()
        """
        cells = self._leading_measures().drop_duplicates("phase" if len(self.varied) == 1 else ["group", "phase"])[:12]
        figure, axes = panels(len(cells), 2 if len(cells) == 4 else 3, (4.2, 3.4))
        for ax, (group, phase, measure) in zip(axes, cells.values, strict=True):
            if len(self.varied) == 1:
                self.plot(measure=measure, phase=phase, ax=ax)
            else:
                self.plot_map(measure=measure, group=group, phase=phase, ax=ax)
        return figure

    def _leading_measures(self) -> pd.DataFrame:
        """Each group and phase, with the first of the measures that it has."""
        scored = (self._scored(name)[["group", "phase"]].assign(measure=name) for name in self.measures)
        return pd.concat(scored).drop_duplicates(["group", "phase"]).sort_index()

    def _page(self, svg: bytes) -> str:
        return sweep_page(self, svg)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return self._noting_divergence("", self.table)

    def _scored(self, measure: str) -> pd.DataFrame:
        """The rows that have a measure, or would have had it if they had not diverged."""
        has = self.table[measure].notna().groupby([self.table["group"], self.table["phase"]]).transform("any")
        return self.table[has if has.any() else self.table["diverged"]]

    def _name(self, name: str | None, place: int) -> str:
        if name is None and place >= len(self.varied):
            raise InputError("plot_map: it needs a sweep over two names.")
        if name not in (None, *self.varied):
            raise unknown("sweep", "varied name", name, self.varied)
        return name or self.varied[place]

    def _measure(self, measure: str | None) -> str:
        if measure not in (None, *self.measures):
            raise unknown("sweep", "measure", measure, self.measures)
        return measure or self.measures[0]


class Screen(Tabled):
    """The effects of lesions, alone and in pairs, which `screen` gives.

    Parameters
    ----------
    table : pandas.DataFrame
        A row per lesion, group and phase. `estimate` is lesioned less sham; its 95% interval and `p` have Bonferroni's
        correction over the whole table.
    origin : Origin
        The design, the circuit and the scoring, for the report.

    Examples
    --------
    >>> import expectancy as ex
    >>> screen = ex.screen("transfer-of-control", sites=["xor", "prospective"], subjects=10)
    >>> screen.table["site"].unique().tolist()
    ['xor', 'prospective']
    """

    FILES = ["screen.csv", *figure_files("screen"), "screen.html"]

    def __init__(self, table: pd.DataFrame, origin: Origin) -> None:
        self.table, self.origin = table, origin

    def select(
        self,
        group: str | None = None,
        phase: str | None = None,
        strength: float | None = None,
        onset: str | None = None,
    ) -> pd.DataFrame:
        """The rows of one group, phase, strength and onset.

        Parameters
        ----------
        group : str, optional
            By default the last group.
        phase : str, optional
            By default its last phase.
        strength : float, optional
            By default the last of the screen's strengths.
        onset : str, optional
            By default the last of its onsets.

        Returns
        -------
        pandas.DataFrame
            A row per site or pair of sites.

        Examples
        --------
        >>> import expectancy as ex
        >>> screen = ex.screen("transfer-of-control", sites=["xor", "prospective"], subjects=10)
        >>> len(screen.select(phase="test"))  # two sites, and their pair
        3
        """
        return _select(self.table, group=group, phase=phase, strength=strength, onset=onset)

    def scale(self, measure: str) -> ScalarMappable:
        """The colours of effects on a measure, which all plots of this screen share.

        Parameters
        ----------
        measure : str
            A measure in `table`.

        Returns
        -------
        matplotlib.cm.ScalarMappable
            Red for effects below 0, and blue above.

        Examples
        --------
        >>> import expectancy as ex
        >>> screen = ex.screen("transfer-of-control", sites=["xor", "prospective"], subjects=10)
        >>> colour = screen.scale("correct").to_rgba(-0.2)
        """
        rows = self.table[self.table["measure"] == measure]
        least = 10 * resolution(measure, rows["sham"].abs().max(), self.origin.design)  # or noise would look strong
        reach = max(least, rows["estimate"].abs().max())
        return ScalarMappable(Normalize(-reach, reach), "RdBu")

    def plot(
        self,
        *,
        group: str | None = None,
        phase: str | None = None,
        strength: float | None = None,
        onset: str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """A heat map of pairs, with single lesions on the diagonal. A dot marks an interval clear of 0.

        Parameters
        ----------
        group : str, optional
            By default the last group.
        phase : str, optional
            By default its last phase.
        strength : float, optional
            By default the last of the screen's strengths.
        onset : str, optional
            By default the last of its onsets.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import expectancy as ex
        >>> screen = ex.screen("transfer-of-control", sites=["xor", "prospective"], subjects=10)
        >>> ax = screen.plot(phase="test")
        """
        table = self.select(group, phase, strength, onset)
        ax = self._draw(table, ax)
        _add_scale(ax, table["measure"].iloc[0], ax=ax)
        return ax

    def _draw(self, table: pd.DataFrame, ax: Axes | None, name_rows: bool = True, name_columns: bool = True) -> Axes:
        sites, paired = list(self.table["site"].unique()), bool((table["second_site"] != "").any())
        rows = table["second_site"].where(table["second_site"] != "", table["site"]).map(sites.index).to_numpy(int)
        columns = table["site"].map(sites.index).to_numpy(int) if paired else np.zeros(len(table), int)
        effects = np.full((len(sites), len(sites) if paired else 1), np.nan)
        effects[rows, columns], clear = table["estimate"], ((table["low"] > 0) | (table["high"] < 0)).to_numpy()
        with styled():
            ax, scale = new_axes(ax), self.scale(table["measure"].iloc[0])
            ax.imshow(effects, scale.cmap, Normalize(*scale.get_clim()), aspect="auto")
            ax.plot(columns[clear], rows[clear], "o", color="white", markersize=4, mec="black", mew=0.8)
            if (lost := table["diverged"].to_numpy()).any():
                ax.plot(columns[lost], rows[lost], label="diverged", **DIVERGED)
                ax.legend(loc="upper right")
            down, across = sites if name_rows else [], sites if paired and name_columns else []
            ax.set_yticks(range(len(down)), down, fontsize=8)
            ax.set_xticks(range(len(across)), across, fontsize=8, rotation=90)
            first = table.iloc[0]
            title = [f"{first['group']}, {first['phase']}", f"strength {first['strength']:g}, from {first['onset']}"]
            if self.table["measure"].nunique() > 1:  # which says what scale it has
                title.insert(1, measure_label(first["measure"]))
            ax.set_title("\n".join(title), y=1)
            ax.tick_params(left=False, bottom=False, pad=0)
        return ax

    def figure(self) -> Figure:
        """A heat map for each of the first nine combinations of group, phase, strength and onset.

        Returns
        -------
        matplotlib.figure.Figure
            The figure, for `save_figure`.

        Examples
        --------
        >>> import expectancy as ex
        >>> screen = ex.screen("transfer-of-control", sites=["xor", "prospective"], subjects=10)
        >>> figure = screen.figure()
        """
        cases = self.table[["group", "phase", "strength", "onset"]].drop_duplicates()[:9]
        side = float(np.clip(1.0 + 0.13 * self.table["site"].nunique(), 2.6, 4.6))
        across = 3 if side < 3.4 else 2
        figure, axes = panels(len(cases), across, (side, side))
        measures: dict[str, Axes] = {}  # and a panel that shows each
        for k, (ax, case) in enumerate(zip(axes, cases.to_dict("records"), strict=True)):
            table = self.select(**case)
            self._draw(table, ax, name_rows=k % across == 0, name_columns=k + across >= len(cases))
            measures.setdefault(table["measure"].iloc[0], ax)
        for measure, panel in measures.items():
            _add_scale(panel, measure, ax=axes, shrink=min(1, side / figure.get_figheight()), pad=0.02)
        # Room for the scales, and for the sites' names, which only outer panels have.
        figure.set_size_inches(figure.get_figwidth() + 1.3 + 1.2 * len(measures), figure.get_figheight() + 1.3)
        return figure

    def _page(self, svg: bytes) -> str:
        return screen_page(self, svg)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        largest = self.table.sort_values("estimate", key=abs, ascending=False, kind="stable")[:15]
        return self._noting_divergence(f"The largest of {len(self.table):,} effects", largest.loc[:, :"high"])
