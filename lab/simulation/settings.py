"""Fills the settings table: a cohort's parameters, lesions and drives, for each epoch and pattern of its timeline."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from expectancy.circuits import Circuit
from expectancy.core.description import EFFECTS, LIGHT_TIMING, Site
from expectancy.core.errors import InputError, unknown
from expectancy.core.model import FieldError
from expectancy.core.streams import draw_number, uniform
from expectancy.protocols.driver.switches import switches_for
from expectancy.protocols.planning.cohort import Cohort
from expectancy.protocols.planning.signs import endowment, motives
from expectancy.protocols.planning.timeline import Timeline
from expectancy.protocols.schema.design import Design, Spread
from expectancy.protocols.schema.lesions import Lesion
from expectancy.protocols.schema.links import GIVEN
from expectancy.simulation.assembly import Assembly

Values = Mapping[str, float | Spread]


def check_parameters(design: Design, circuit: Circuit) -> None:
    """Raise if the design names a parameter that the circuit lacks, or a value outside its range."""
    places: dict[str, Values] = {"circuit": design.circuit.model_extra or {}}
    for name, group in design.groups.items():
        places[f"groups.{name}.parameters"] = group.parameters
        places |= {f"groups.{name}.phases.{key}.parameters": phase.parameters for key, phase in group.phases.items()}
    for place, values in places.items():
        check_values(place, values, circuit)


def check_values(place: str, values: Values, circuit: Circuit) -> None:
    """The same, for the parameters in one place."""
    for name, value in values.items():
        if name not in circuit.parameters.model_fields:
            raise unknown(place, f"parameter of {circuit.name}", name, circuit.parameters.model_fields)
        ends = value.model_dump(exclude={"sd"}, exclude_none=True).values() if isinstance(value, Spread) else [value]
        try:
            for number in ends:
                circuit.parameters(**{name: number})
        except FieldError as error:
            raise InputError(f"{place}.{error}") from None


def draw_parameter(name: str, spread: Spread, circuit: Circuit, keys: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each subject's own value. A subject has the same quantile wherever this parameter is drawn."""
    quantile = uniform(keys, -1, draw_number(name))
    if spread.low is not None and spread.high is not None:
        return spread.low + quantile * (spread.high - spread.low)
    from scipy.special import ndtr, ndtri

    assert spread.mean is not None and spread.sd is not None
    bounds = circuit.parameters.bounds(name)
    low, high = ndtr((np.array(bounds) - spread.mean) / spread.sd)
    return np.clip(spread.mean + spread.sd * ndtri(low + quantile * (high - low)), *bounds)


class Settings:
    """The rows of one cohort."""

    def __init__(self, design: Design, cohort: Cohort, assembly: Assembly, timeline: Timeline) -> None:
        self.cohort, self.assembly, self.timeline = cohort, assembly, timeline
        self.switches = switches_for(cohort, self.timeline)
        self.drawn: dict[tuple[str, str], NDArray[np.float64]] = {}  # by (parameter, phase)
        self.shared = np.tile(assembly.defaults, (len(self.timeline.epochs), len(self.timeline.patterns), 1)) * 1.0
        for rows, epoch in zip(self.shared, self.timeline.epochs, strict=True):
            values = (design.circuit.model_extra or {}) | cohort.group.parameters | epoch.stage.phase.parameters
            for name, value in values.items():
                if name in assembly.network.unread and value != getattr(assembly.circuit.parameters(), name):
                    raise InputError(
                        f"{name} would have no effect: none of the code of {assembly.circuit.name} reads it."
                    )
                if isinstance(value, Spread):
                    self.drawn[name, epoch.stage.name] = draw_parameter(name, value, assembly.circuit, cohort.keys)
                else:
                    rows[:, assembly.network.parameters[name]] = value
            for name in assembly.network.blocks.keys() & {"worth", "capacity"}:
                for kind, value in getattr(epoch.stage, name).items():
                    if kind in cohort.kinds:
                        rows[:, assembly.network.blocks[name] + cohort.kinds.index(kind)] = value
        self.shared[..., assembly.runaways.column] = assembly.runaways.limit(cohort)
        is_set = self.shared.any(axis=(0, 1))
        used = {name for name, k in assembly.network.parameters.items() if is_set[k]}
        self.switches |= (used | {name for name, _ in self.drawn}) & assembly.circuit.parameters.model_fields.keys()
        if assembly.network.blocks.keys() & GIVEN.keys():
            self._give()
        for number, lesion in enumerate(cohort.group.lesions):
            self._lesion(f"groups.{cohort.name}.lesions[{number + 1}]", number, lesion)

    @property
    def switched_on(self) -> list[bool]:
        """For each of the network's switches, whether the cohort needs it."""
        return [name in self.switches for name in self.assembly.spec.switches]

    def rows(self, members: slice) -> NDArray[np.float64]:
        """The rows of some subjects: (subjects, epochs, patterns, columns)."""
        rows = np.tile(self.shared, (len(self.cohort.keys[members]), 1, 1, 1))
        for (name, phase), values in self.drawn.items():
            rows[:, self.during(phase), :, self.assembly.network.parameters[name]] = values[members, None]
        return rows

    def during(self, *phases: str) -> NDArray[np.bool_]:
        """Which epochs lie in these phases."""
        return np.array([epoch.stage.name in phases for epoch in self.timeline.epochs])

    def _give(self) -> None:
        net, innate = self.assembly.network, endowment(self.cohort)
        numbers = {axis: {point: k for k, point in enumerate(net.axes[axis])} for axis, _ in GIVEN.values()}
        for rows, epoch in zip(self.shared, self.timeline.epochs, strict=True):
            for name, values in (innate | motives(self.cohort, epoch.stage)).items():
                rows[:, [net.blocks[name] + numbers[GIVEN[name][0]][point] for point in values]] = list(values.values())

    def _lesion(self, place: str, number: int, lesion: Lesion) -> None:
        sites = self.assembly.network.sites
        if lesion.site not in sites:
            raise unknown(f"{place}.site", f"lesion site of {self.assembly.circuit.name}", lesion.site, sites)
        site = sites[lesion.site]
        if lesion.effect not in site.effects:
            able = ", ".join(name for name, other in sites.items() if lesion.effect in other.effects)
            raise InputError(
                f"{place}.effect: {lesion.effect!r} does not apply to {lesion.site!r}. It applies to: {able}."
            )
        column = "wipes" if lesion.effect == "erase" and lesion.strength == 1 else EFFECTS[lesion.effect]
        if lesion.is_optogenetic:
            column = "light"
            if not site.holders(lesion.site, column):
                able = ", ".join(name for name, other in sites.items() if other.holders(name, column))
                where = f"They apply to: {able}" if able else "aff-atp-physiological has such neurons"
                raise InputError(f"{place}: `ms` and `share` do not apply to {lesion.site!r}. {where}.")
        in_epoch = [number in epoch.lesions for epoch in self.timeline.epochs]
        rows = np.outer(in_epoch, [number in pattern for pattern in self.timeline.patterns])
        for name, holder in site.holders(lesion.site, column).items():
            target = self.shared[..., slice(*holder.columns[column])]
            units = np.ones(target.shape[-1], bool)
            if lesion.unit:
                units = self._units(f"{place}.unit", lesion, site.dims)
            holds = rows[..., None] & units
            match column:
                case "gain" | "kept" | "alive" | "wired":
                    target[holds] *= 1 - lesion.strength
                case "wipes":
                    target[holds] += 1
                case "shift" | "light":
                    if column == "light":
                        self._time_light(place, lesion, holder, rows)
                    target[holds] += lesion.strength if lesion.effect == "excite" else -lesion.strength
                case "noise":  # independent sources add in variance
                    target[holds] = np.hypot(target[holds], lesion.strength)
            self.switches |= {name, f"{name} {column}"}

    def _time_light(self, place: str, lesion: Lesion, site: Site, rows: NDArray[np.bool_]) -> None:
        """A site has one light, so lesions that hold in the same step must time it alike."""
        pace = self.assembly.pace
        on, off = lesion.ms or (pace.ms_per_step * (pace.numbers.min() - 1), pace.ms_per_step * pace.numbers.max())
        period, width = (1000 / lesion.pulses.hz, lesion.pulses.width) if lesion.pulses else (off - on, off - on)
        wanted = {"on": on, "off": off, "period": period, "width": width}
        wanted["share"] = 1 if lesion.share is None else lesion.share
        timing, values = self.shared[..., slice(*site.columns["light_timing"])], [wanted[k] for k in LIGHT_TIMING]
        lit = rows & self.shared[..., slice(*site.columns["light"])].any(axis=-1)
        if (timing[lit] != values).any():
            raise InputError(
                f"{place}: another lesion stimulates {lesion.site!r} in the same step of {pace.ms_per_step:g} ms, with "
                "other `ms`, `pulses` or `share`. Time them alike, or in different steps."
            )
        timing[rows] = values

    def _units(self, place: str, lesion: Lesion, dims: tuple[str, ...]) -> NDArray[np.bool_]:
        """Which of a site's units a lesion hits: those with its `unit` on one axis, wherever they lie on the others."""
        axes = self.assembly.network.axes
        named = (self.cohort.axis_labels(dim, axes[dim]) for dim in dims)
        labels = [["" if label is None else str(label) for label in axis_labels] for axis_labels in named]
        along = [k for k, axis_labels in enumerate(labels) if lesion.unit in axis_labels]
        if not along:
            raise unknown(
                place, f"unit of {lesion.site}", lesion.unit, [k for axis_labels in labels for k in axis_labels if k]
            )
        if len(along) > 1:
            raise InputError(f"{place}: {lesion.unit!r} could be a {dims[along[0]]} or a {dims[along[1]]}. Rename one.")
        points = np.indices([len(axis_labels) for axis_labels in labels])[along[0]].ravel()
        return np.array(labels[along[0]])[points] == lesion.unit
