"""The result of one design: every trial of every subject, the recordings, and how to run it again."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from expectancy.analysis.io.folders import run_files
from expectancy.analysis.measures import paths
from expectancy.analysis.measures.labels import (
    MAZE_MEASURES,
    MEASURES,
    Offer,
    in_place_of_accuracy,
    main_measures,
    split_cue,
)
from expectancy.analysis.measures.scores import scores
from expectancy.analysis.measures.statistics import summarise
from expectancy.analysis.measures.verdicts import judged, verdicts
from expectancy.analysis.reports import methods
from expectancy.analysis.results import table
from expectancy.analysis.results.stored import Stored
from expectancy.core.errors import InputError, unknown
from expectancy.core.text import Text, counted

CLEARLY_NEGATIVE = 0.1  # a trial type's mean value, as a share of the largest, from which a summary shows `value`


class Result(Stored):
    """Every trial of every subject in one design, with the recordings.

    `run` and `load` make one. `run(result.design)` runs it again.

    Parameters
    ----------
    data : xarray.Dataset
        The trials as arrays of codes, with the tables of their labels. `trials` is the same as a tidy table.
    traces : dict
        The recordings, by variable and by how often it was recorded. Read them with `trace`.
    design : dict
        The design, with every default and parameter spelled out.
    provenance : dict
        The versions, the target, and the circuit's description and references.

    Attributes
    ----------
    groups, phases : list of str
        Their names.

    Examples
    --------
    >>> import expectancy as ex
    >>> result = ex.run("blocking", subjects=4)
    >>> result.groups
    ['blocked', 'control', 'unpaired']
    >>> result.checks["verdict"].tolist()
    ['holds', 'holds']
    """

    def __init__(
        self,
        data: xr.Dataset,
        traces: Mapping[tuple[str, str], xr.DataArray],
        design: dict[str, Any],
        provenance: dict[str, Any],
    ) -> None:
        self.data, self.traces, self.design, self.provenance = data, dict(traces), design, provenance
        self.groups: list[str] = self.labels("group_name")
        self.phases: list[str] = self.labels("phase_name")

    def labels(self, name: str) -> list[Any]:
        """One of the small tables in `data`, as a list.

        Parameters
        ----------
        name : str
            The table, such as `type_name` or `response_name`.

        Returns
        -------
        list
            The label of each code.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> result.labels("phase_name")
        ['first', 'compound', 'test']
        """
        return list(self.data[name].values.tolist())

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row per subject and trial."""
        return table.trial_table(self, np.arange(self.data.sizes["subject"]))

    @cached_property
    def subjects(self) -> pd.DataFrame:
        """A row per subject: its random stream, its group's factors, and the parameters that were drawn for it."""
        return table.subject_table(self)

    @cached_property
    def paths(self) -> pd.DataFrame:
        """A row for each step of each maze trial, with the `place` where the subject stood."""
        return paths.path_table(self)

    def path(self, group: str, phase: str, trial: int, subject: int = 1) -> list[str]:
        """The places of one maze trial, from its start to its end.

        Parameters
        ----------
        group : str
            A group's name.
        phase : str
            A phase in a maze.
        trial : int
            The trial within the phase, from 1.
        subject : int
            The subject's number, from 1.

        Returns
        -------
        list of str
            One more place than the trial has steps.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("latent-learning", subjects=2)
        >>> places = result.path("always fed", "day 11", trial=1)
        >>> places[0], places[-1]
        ('T1', 'box')
        """
        return paths.path(self, group, phase, trial, subject)

    @cached_property
    def checks(self) -> pd.DataFrame:
        """A row for each check that the design carries, with its effect and verdict."""
        return verdicts(self._judged)

    @cached_property
    def _judged(self) -> list[dict[str, Any]]:
        return list(judged(self))

    def phases_of(self, group: str) -> dict[str, Any]:
        """A group's phases, in its own order.

        Parameters
        ----------
        group : str
            A group's name.

        Returns
        -------
        dict
            Each phase's settings and trial types, as `design` has them.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> list(result.phases_of("unpaired"))
        ['first', 'test']
        """
        if group not in self.groups:
            raise unknown("group", "group", group, self.groups)
        return dict(self.design["groups"][group]["phases"])

    def cells(self, groups: str | Sequence[str] | None, phases: str | Sequence[str] | None) -> list[tuple[str, str]]:
        """The pairs of a group and a phase that were run, among these.

        Parameters
        ----------
        groups : str, list of str or None
            None stands for all.
        phases : str, list of str or None
            None stands for all.

        Returns
        -------
        list of tuple
            Each group's name, with a phase's.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> result.cells(None, "compound")
        [('blocked', 'compound'), ('control', 'compound')]
        """
        wanted = [
            [names] if isinstance(names, str) else names for names in (groups or self.groups, phases or self.phases)
        ]
        for phase in wanted[1]:
            if phase not in self.phases:
                raise unknown("phase", "phase", phase, self.phases)
        cells = [(group, phase) for group in wanted[0] for phase in self.phases_of(group) if phase in wanted[1]]
        if not cells:
            raise InputError(f"phase: {', '.join(wanted[0])} never had {', '.join(wanted[1])}.")
        return cells

    def rows(self, group: str) -> slice:
        """Where a group's subjects are in `data` and `subjects`.

        Parameters
        ----------
        group : str
            A group's name.

        Returns
        -------
        slice
            Their rows.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> len(result.subjects[result.rows("control")])
        4
        """
        code = self.groups.index(group)
        return slice(*np.searchsorted(self.data["subject_group"].values, [code, code + 1]))

    def columns(self, group: str, phase: str) -> slice:
        """Where a group's trials of one phase are in `data`.

        Parameters
        ----------
        group : str
            A group's name.
        phase : str
            A phase's name.

        Returns
        -------
        slice
            Their columns.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> result.data["cr"][:, result.columns("control", "test")].shape
        (12, 4)
        """
        settings = self.phases_of(group)[phase]
        first = int(np.searchsorted(self.data["trial_phase"].values, self.phases.index(phase)))
        return slice(first, first + table.session_length(settings) * settings["sessions"])

    def codes(self, name: str, group: str, phase: str) -> NDArray[Any]:
        """One of the arrays in `data`, for one group and phase.

        Parameters
        ----------
        name : str
            The array, such as `trial_type`, `response` or `cr`.
        group : str
            A group's name.
        phase : str
            A phase's name.

        Returns
        -------
        numpy.ndarray
            Of shape (subjects, trials). -1 or NaN marks what did not happen.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> result.codes("trial_type", "control", "compound").shape
        (4, 80)
        """
        return self.data[name].values[self.rows(group), self.columns(group, phase)]

    def values(self, measure: str, group: str, phase: str) -> NDArray[np.float32 | np.float64]:
        """A measure on each trial of one group and phase.

        Measures of choices skip forced ones, and `correct` also skips trials on which no response is wrong.

        Parameters
        ----------
        measure : str
            `correct`, `cr`, `value`, `reward`, `response:NAME` or `route:NAME`; a response is named by its role. In
            mazes, also `steps`, `wrong_turns`, `reached` or `visit:MARK`. Or a recorded variable, summed over its
            units: `NAME` if it was recorded per trial, or `NAME@8` for step 8. Any of them can end in `/CUE`, as in
            `cr/tone`, to keep only the trials of that stimulus or compound.
        group : str
            A group's name.
        phase : str
            A phase's name.

        Returns
        -------
        numpy.ndarray
            Of shape (subjects, trials), with NaN where the measure does not apply.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> result.values("cr", "control", "compound").shape
        (4, 80)
        """
        self.cells(group, phase)
        if "/" in measure:
            (measure, cue), roles = split_cue(measure), self.data["type_stimulus_role"].values
            if cue not in roles:
                raise unknown(f"measure {measure}/{cue}", "cue", cue, dict.fromkeys(roles))
            shown = (roles == cue)[self.codes("trial_type", group, phase)]
            return np.where(shown, self.values(measure, group, phase), np.nan)
        if measure in MAZE_MEASURES or measure.startswith("visit:"):
            if "maze" not in self.phases_of(group)[phase]:
                return np.full(self.codes("cr", group, phase).shape, np.nan)
            if measure in MAZE_MEASURES:
                return self.codes(measure, group, phase).astype(float)
            return paths.visited(self, measure.removeprefix("visit:"), group, phase)
        if measure in ("cr", "value") and measure in self.data:
            return self.codes(measure, group, phase).copy()
        if measure == "reward":
            return np.append(self.data["payment_reward"].values, np.nan)[self.codes("delivery", group, phase)]
        if measure.partition("@")[0] in {name for name, _ in self.traces}:
            name, _, step = measure.partition("@")
            return self._recorded(name, step, group, phase)
        known = {
            f"{kind}:{name}": code
            for kind in ("response", "route")
            for code, name in enumerate(self.labels(f"{kind}_name"))
        }
        if measure == "value":
            raise InputError("measure: this result has no 'value': its circuit sets none, or 0.2.0 or earlier made it.")
        if measure != "correct" and measure not in known:
            raise unknown("measure", "measure", measure, [*MEASURES, *known])
        codes, wanted = self.codes(measure.partition(":")[0], group, phase), known.get(measure, 1)
        if measure.startswith("response:"):  # the response that plays this role for each subject
            wanted = (self.data["response_role"].values[self.rows(group)] == wanted).argmax(axis=1, keepdims=True)
        values = (codes == wanted).astype(np.float32)
        values[codes < 0] = np.nan
        skipped = ~self.data["type_has_accuracy"].values if measure == "correct" else self.data["type_forced"].values
        if (skipped & (self.data["type_offered"].values != "")).any():
            values[skipped[self.codes("trial_type", group, phase)]] = np.nan
        return values

    def _recorded(self, name: str, step: str, group: str, phase: str) -> NDArray[np.float64]:
        values: NDArray[np.float64] = np.full(self.codes("cr", group, phase).shape, np.nan)
        trace = self.trace(name, per="step" if step else "trial")
        if step and step not in map(str, trace["step"].values):
            raise unknown(f"measure {name}", "step", step, trace["step"].values)
        if group in trace["group"] and phase in trace["phase"]:
            trace = trace.sel(group=group, **{"step": int(step)} if step else {})  # type: ignore[arg-type]
            trace = trace[
                trace["subject"] <= len(values),
                (trace["phase"] == phase) & (trace["trial_in_phase"] <= values.shape[1]),
            ]
            cells = np.ix_(trace["subject"].values - 1, trace["trial_in_phase"].values - 1)
            values[cells] = trace.sum(trace.dims[2:], min_count=1) if trace.ndim > 2 else trace
        return values

    def trace(
        self, name: str, *, per: str | None = None, group: str | None = None, phase: str | None = None
    ) -> xr.DataArray:
        """A recording.

        Parameters
        ----------
        name : str
            A recorded variable.
        per : {"trial", "step", "ms", "tick"}, optional
            Which recording, if the variable was recorded in several ways.
        group : str, optional
            Only this group, without the dimension.
        phase : str, optional
            Only this phase. `trial` then counts within it, and not through all recorded phases.

        Returns
        -------
        xarray.DataArray
            With the dimensions group, subject, trial, any within the trial, and the variable's own. The coordinate
            `trial_type` names what each subject met. Stimuli, responses and kinds of outcome are labelled by role.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run(ex.load_design("savings").replace(record=["Vm"]), subjects=2)
        >>> result.trace("Vm").dims
        ('group', 'subject', 'trial')
        """
        found = [array for (variable, how), array in self.traces.items() if variable == name and per in (None, how)]
        if not found:
            what = f"recording per {per}" if per else "recording"
            raise unknown("trace", what, name, dict.fromkeys(variable for variable, _ in self.traces))
        if len(found) > 1:
            raise InputError(f"trace: {name!r} was recorded in several ways. Say which with `per`.")
        array = found[0]
        for what, wanted in (("group", group), ("phase", phase)):
            if wanted is not None and wanted not in array[what].values:
                raise unknown(f"trace {name}", f"recorded {what}", wanted, dict.fromkeys(array[what].values))
        if phase is not None:
            array = array.isel(trial=array["phase"].values == phase)
            array = array.assign_coords(trial=array["trial_in_phase"].values)
        array = array.assign_coords(trial_type=(("group", "subject", "trial"), self._trial_types(array)))
        return array if group is None else array.sel(group=group)

    def _trial_types(self, array: xr.DataArray) -> NDArray[np.object_]:
        codes = np.full(array.shape[:3], -1)
        firsts = np.searchsorted(self.data["trial_phase"].values, pd.Index(self.phases).get_indexer(array["phase"]))
        for group_codes, group in zip(codes, array["group"].values, strict=True):
            types = self.data["trial_type"].values[self.rows(group)]
            rows = array["subject"].values[array["subject"].values <= len(types)] - 1
            group_codes[: len(rows)] = types[np.ix_(rows, firsts + array["trial_in_phase"].values - 1)]
        return np.array([*self.labels("type_name"), ""], object)[codes]

    def summary(self) -> pd.DataFrame:
        """For each group and phase, the mean of each main measure, with its 95% interval over subjects.

        Returns
        -------
        pandas.DataFrame
            The columns of `summarise`.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> list(result.summary())
        ['group', 'measure', 'phase', 'mean', 'low', 'high', 'n']
        """
        tables = []
        for measure in self.main_measures():
            if measure.startswith("response:"):  # only where it stands in for accuracy
                offering = in_place_of_accuracy(self._offers)[measure]
                cells = [c for c in self.cells(None, None) if np.isin(self.codes("trial_type", *c), offering).any()]
                tables += [summarise(scores(self, measure, group=group, phase=phase)) for group, phase in cells]
            else:
                tables.append(summarise(scores(self, measure)))
        return pd.concat(tables, ignore_index=True)

    def main_measures(self) -> list[str]:
        """The measures that summaries and plots use by default.

        Returns
        -------
        list of str
            Those of `correct`, `cr`, `steps` and `reached` that the design has. Where a choice has no accuracy, each
            response's share stands in for it. Where some cue's `value` is clearly negative, that is one too.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("lesion-by-procedure", subjects=10)
        >>> result.main_measures()
        ['correct', 'cr']
        """
        mazes = ["maze" in phase for group in self.groups for phase in self.phases_of(group).values()]
        gives_cr = not all(mazes) and not np.isnan(self.data["cr"].values[0]).all()  # a circuit need not
        measures = [
            name for name in main_measures(self._offers, cr=gives_cr, mazes=any(mazes)) if name != "wrong_turns"
        ]
        if gives_cr and self._has_negative_cue:
            measures.insert(measures.index("cr") + 1, "value")
        return measures

    @cached_property
    def _offers(self) -> list[Offer]:
        offered: list[list[str]] = [text.split(",") if text else [] for text in self.labels("type_offered")]
        return list(map(Offer, offered, self.labels("type_has_accuracy"), self.labels("type_forced"), strict=True))

    @cached_property
    def _has_negative_cue(self) -> bool:
        if "value" not in self.data or not (self.data["value"].values < 0).any():
            return False
        ran = self.data["trial_type"].values >= 0
        types, values = self.data["trial_type"].values[ran], self.data["value"].values[ran]
        means = np.bincount(types, values) / np.maximum(np.bincount(types), 1)
        return bool(means.min() < -CLEARLY_NEGATIVE * abs(means).max())

    def methods(self) -> Text:
        """A methods paragraph for a paper.

        Returns
        -------
        str
            The circuit, its parameters, the groups and the versions; and then the references.

        Examples
        --------
        >>> import expectancy as ex
        >>> result = ex.run("blocking", subjects=4)
        >>> result.methods().startswith("We simulated 3 groups of 4 subjects")
        True
        """
        return Text(
            "\n\n".join([methods.paragraph(self.design, self.provenance), *methods.references(self.provenance)])
        )

    def _write_csv(self, path: Path) -> None:
        table.write_csv({"": self}, path)

    def _tables(self) -> list[pd.DataFrame]:
        return [self.summary(), self.checks] if self.design.get("checks") else [self.summary()]

    def _files(self, csv: bool) -> list[str]:
        return run_files(self.design, csv)

    def _report(self, folder: Path) -> AbstractContextManager[None]:
        from expectancy.analysis.reports.report import run_report

        return run_report(self, folder)

    def _tree(self) -> xr.DataTree:
        attrs = {"content": "result", "design": json.dumps(self.design), "provenance": json.dumps(self.provenance)}
        nodes = {"/": xr.Dataset(attrs=attrs | {"seed": self.design["seed"]}), "trials": self.data}
        nodes |= {f"per_{per}/{name}": array.to_dataset(name="value") for (name, per), array in self.traces.items()}
        return xr.DataTree.from_dict(nodes)

    @classmethod
    def _from_tree(cls, tree: xr.DataTree) -> Result:
        traces = {
            (name, per): node.to_dataset()["value"].rename(name)
            for per in ("trial", "step", "ms", "tick")
            if f"per_{per}" in tree.children
            for name, node in tree.children[f"per_{per}"].children.items()
        }
        design, provenance = (json.loads(tree.attrs[key]) for key in ("design", "provenance"))
        return cls(tree.children["trials"].to_dataset(), traces, design, provenance)

    def _headline(self) -> str:
        title = f"{self.design['title']}: " if "title" in self.design else ""
        recorded = f"; recorded {', '.join(dict.fromkeys(name for name, _ in self.traces))}" if self.traces else ""
        return (
            f"{title}{self.data.sizes['subject']:,} subjects in {counted(len(self.groups), 'group')} "
            f"on {self.design['circuit']['name']}, seed {self.design['seed']}{recorded}"
        )
