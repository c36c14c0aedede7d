"""Recordings: which probes a design needs, and the labelled array that their samples fill."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from expectancy.assembly import MOMENTS, Assembly, Probe
from expectancy.core.errors import InputError, unknown
from expectancy.core.limits import check_limit
from expectancy.engine.tile import Columns
from expectancy.layout import Layout
from expectancy.protocols.design import Design, Record
from expectancy.protocols.plan import Cohort

SAMPLES_AT_A_TIME = 2**17  # bounds the memory that filing them takes


class Recording:
    """One variable of one `Record`: an array of (group, subject, trial, [step], the variable's own axes)."""

    def __init__(self, place: str, record: Record, name: str, layout: Layout, assembly: Assembly) -> None:
        if name not in assembly.recordable:
            raise unknown(f"{place}.variables", f"variable of {assembly.circuit.name}", name, assembly.recordable)
        self.variable, self.per, self.layout, self.axes = (
            assembly.recordable[name],
            record.per,
            layout,
            assembly.net.axes,
        )
        self.probe = Probe(name, "step" if record.per == "step" else str(record.step or MOMENTS[self.variable.moment]))
        steps, groups = assembly.net.shape.steps, layout.design.groups
        self.steps = steps
        if (record.step or 0) > steps:
            raise InputError(f"{place}.step: step {record.step} is past the {steps} steps of a trial.")
        self.groups = _chosen(f"{place}.groups", "group", record.groups, list(groups))
        theirs = [phase for phase in layout.phases if any(phase in groups[group].phases for group in self.groups)]
        self.phases = _chosen(f"{place}.phases", "phase", record.phases, theirs)
        largest = max(groups[group].subjects or 0 for group in self.groups)
        self.subjects = np.unique(record.subjects) if record.subjects else np.arange(1, largest + 1)
        if self.subjects[-1] > largest:
            raise InputError(f"{place}.subjects: there is no subject {self.subjects[-1]}; the last is {largest}.")
        self.columns = np.concatenate([layout.columns(phase) for phase in self.phases])
        self.coords: dict[str, Sequence[Any]] = {
            "group": self.groups,
            "subject": self.subjects.tolist(),
            "trial": range(1, len(self.columns) + 1),
            **({"step": range(1, steps + 1)} if record.per == "step" else {}),
            **{dim: layout.labels.get(dim, self.axes[dim]) for dim in self.variable.dims},
        }
        self.values: NDArray[np.float64]

    @property
    def size(self) -> int:
        """How many values it holds."""
        return math.prod(map(len, self.coords.values()))

    def allocate(self) -> None:
        """Make room. What is never sampled stays NaN."""
        self.values = np.full([len(labels) for labels in self.coords.values()], np.nan)

    def watches(self, cohort: Cohort, members: slice) -> NDArray[np.bool_]:
        """Which of these subjects it records."""
        return np.isin(cohort.numbers[members], self.subjects) & (cohort.name in self.groups)

    def take(self, samples: Columns, tile_size: int, first: int, cohort: Cohort, members: slice) -> None:
        """File the samples of the subjects that sit in a tile from place `first` on."""
        if self.watches(cohort, members).any():
            for start in range(0, len(samples["i"]), SAMPLES_AT_A_TIME):
                some = {name: values[start : start + SAMPLES_AT_A_TIME] for name, values in samples.items()}
                self._file(some, tile_size, first, cohort, cohort.numbers[members])

    def _file(self, samples: Columns, tile_size: int, first: int, cohort: Cohort, numbers: NDArray[np.int64]) -> None:
        element, seat = np.divmod(samples["i"], tile_size)
        ours = np.flatnonzero((seat >= first) & (seat < first + len(numbers)))
        position, step = np.divmod(samples["moment"][ours], self.steps)
        index = [
            np.searchsorted(self.subjects, numbers)[seat[ours] - first],
            np.searchsorted(self.columns, self.layout.column_at(cohort))[position],
        ]
        if self.per == "step":
            index.append(step)
        dims = self.variable.dims
        points = np.unravel_index(element[ours], [len(self.axes[dim]) for dim in dims]) if dims else ()
        real = np.ones(len(ours), bool)  # a cohort with fewer stimuli or responses than the network leaves units unused
        for dim, point in zip(dims, points, strict=True):
            if dim in cohort.labels:
                real &= point < len(cohort.labels[dim])
                point = self.layout.codes(dim, cohort.labels[dim]).take(point, mode="clip")
            index.append(point)
        self.values[self.groups.index(cohort.name)][tuple(axis[real] for axis in index)] = samples["reading"][
            ours[real]
        ]

    def array(self) -> xr.DataArray:
        """The finished recording."""
        phase, number = (values[self.columns] for values in self.layout.trial_labels())
        coords = {dim: list(labels) for dim, labels in self.coords.items()}
        extra = {"phase": ("trial", np.array(list(self.layout.phases))[phase]), "trial_in_phase": ("trial", number)}
        attrs = {"meaning": self.variable.meaning}
        return xr.DataArray(self.values, coords | extra, dims=list(coords), name=self.probe.variable, attrs=attrs)


def _chosen(place: str, what: str, wanted: list[str] | None, known: list[str]) -> list[str]:
    for name in wanted or []:
        if name not in known:
            raise unknown(place, what, name, known)
    return [name for name in known if not wanted or name in wanted]


def recordings(design: Design, layout: Layout, assembly: Assembly) -> list[Recording]:
    """All that a design asks to have recorded."""
    found: dict[tuple[str, str], Recording] = {}
    for number, record in enumerate(design.record, 1):
        for name in record.variables:
            recording = Recording(f"record[{number}]", record, name, layout, assembly)
            if found.setdefault((name, record.per), recording) is not recording:
                raise InputError(f"record[{number}]: {name!r} is already recorded per {record.per}. Ask for it once.")
    check_limit(
        "record (choose fewer subjects, groups or phases)", "recorded values", sum(r.size for r in found.values())
    )
    return list(found.values())
