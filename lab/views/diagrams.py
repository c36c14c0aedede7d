"""`diagram`: a circuit drawn from its own code, with a group's lesions, a screen's effects, or one step's activity."""

from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from expectancy.analysis.measures.labels import measure_label
from expectancy.analysis.plots.diagram import Marks, Wiring, draw
from expectancy.analysis.results.result import Result
from expectancy.analysis.results.sweeps import Screen
from expectancy.circuits import Circuit
from expectancy.core.errors import InputError, unknown
from expectancy.core.ports import Shape
from expectancy.protocols.schema import synopsis
from expectancy.protocols.schema.design import Design, Record
from expectancy.protocols.schema.files import Source
from expectancy.simulation.assembly import Assembly
from expectancy.simulation.finding import AnyCircuit, find_circuit, names_circuit
from expectancy.simulation.run import prepare, read, run
from expectancy.views.wiring import wiring


def diagram(
    what: Source | Result | type[Circuit],
    *,
    group: str | None = None,
    phase: str | None = None,
    trial: int | None = None,
    step: int | None = None,
    subject: int = 1,
    screen: Screen | None = None,
    circuit: AnyCircuit = None,
) -> Figure:
    """Draw a circuit from its own code: which part excites, inhibits or trains which, and where its lesion sites lie.

    With `trial` or `step`, one subject is run to show its activity and weights at that moment.

    Parameters
    ----------
    what : str, path, dict, Design, Result or Circuit class
        A circuit; or a design or result, whose circuit is drawn.
    group : str, optional
        The group whose lesions are marked; by default the last.
    phase : str, optional
        The phase of the activity, or of the screen's effects. For activity it is by default the last.
    trial : int, optional
        The trial of the activity, within its phase; by default the last.
    step : int, optional
        The step of the activity; by default that of the choice.
    subject : int
        The subject whose activity is shown.
    screen : Screen, optional
        A lesion screen. Each site is then coloured by the effect of its own lesion.
    circuit : str or Circuit class, optional
        In place of the design's circuit.

    Returns
    -------
    matplotlib.figure.Figure
        As large as its text needs.

    Examples
    --------
    >>> figure = ex.diagram("aff-atp")
    >>> figure = ex.diagram("blocking", group="blocked", phase="compound", trial=5)
    """
    if names_circuit(what):
        if circuit:
            raise InputError("diagram: `circuit` goes only with a design or a result.")
        if trial is not None or step is not None:
            raise InputError("diagram: activity needs a design or a result, in place of the circuit's name.")
        chosen = find_circuit(what)  # type: ignore[arg-type]
        wires, marks = wiring(Assembly(chosen, Shape())), Marks(chosen.name)
    else:
        design, chosen = read(what.design if isinstance(what, Result) else what, None, None, circuit)  # type: ignore[arg-type]
        group = list(design.groups)[-1] if group is None else group
        design = design.only(group).replace(record=[], checks=[]).resolved()
        wires = wiring(prepare(design, subjects=1, circuit=chosen).assembly)
        marks = lesion_marks(design, chosen, group)
        if trial is not None or step is not None:
            if subject not in range(1, (size := design.groups[group].subjects or 0) + 1):
                raise InputError(f"diagram: there is no subject {subject}; {group} has {size}.")
            snapshot = Snapshot.of(design, group, phase, trial, step, subject)
            result = run(design.replace(record=snapshot.record(wires)), subjects=subject, circuit=chosen)
            snapshot.mark(marks, result)
    if screen is not None:
        _mark_effects(marks, screen, group, phase)
    return draw(wires, marks)


def lesion_marks(design: Design, circuit: Circuit, group: str) -> Marks:
    """The marks of a group's lesions."""
    lesions, labels = design.resolved().plain()["groups"][group]["lesions"], dict[str, str]()
    for lesion in lesions:
        label = f"({lesion['effect']} {lesion['strength']:g})"
        labels[lesion["site"]] = f"{labels.get(lesion['site'], '')} {label}".strip()
    notes = [f"Lesions: {'; '.join(map(synopsis.lesion, lesions))}."] if lesions else []
    return Marks(f"{circuit.name}: {group}", labels, notes=notes)


def _mark_effects(marks: Marks, screen: Screen, group: str | None, phase: str | None) -> None:
    rows = screen.select(group, phase).query("second_site == ''")
    first = rows.iloc[0]
    marks.effects = {row.site: (row.estimate, row.low > 0 or row.high < 0) for row in rows.itertuples()}
    marks.scale = screen.scale(first["measure"])
    marks.measure = f"{measure_label(first['measure'])}: lesioned less sham"
    marks.notes.append(
        f"Effects are of each lesion alone, at strength {first['strength']:g} from {first['onset']}, on "
        f"{first['group']} in {first['phase']}. A star marks a corrected 95% interval that is clear of 0."
    )


@dataclass(frozen=True)
class Snapshot:
    """One step of one subject. A step of None is that of the choice."""

    group: str
    phase: str
    trial: int
    step: int | None
    subject: int

    @classmethod
    def of(
        cls, design: Design, group: str, phase: str | None, trial: int | None, step: int | None, subject: int
    ) -> Snapshot:
        """By default, the last trial of the group's last phase."""
        phases = design.resolved().groups[group].phases
        if (phase := list(phases)[-1] if phase is None else phase) not in phases:
            raise unknown("diagram", "phase", phase, phases)
        if trial is not None and trial not in range(1, phases[phase].length + 1):
            raise InputError(f"diagram: there is no trial {trial}; {phase} has {phases[phase].length}.")
        return cls(group, phase, trial or phases[phase].length, step, subject)

    def record(self, wires: Wiring) -> Record:
        """What to record in order to draw it: every step of its trial, so that another step needs no new build."""
        shown = dict.fromkeys(row.variable for box in wires.boxes.values() for row in box.rows if row.variable)
        when: dict[str, Any] = {"phases": self.phase, "first_trial": self.trial, "last_trial": self.trial}
        return Record([*shown, "choosing"], per="step", groups=self.group, subjects=self.subject, **when)

    def mark(self, marks: Marks, result: Result) -> None:
        """Add the activity and weights that `result` has recorded."""
        arrays = {name: array[0, 0, 0] for (name, _), array in result.traces.items()}
        choosing = arrays.pop("choosing").dropna("step")
        if not choosing.size:
            raise InputError(f"diagram: subject {self.subject} met the criterion before trial {self.trial}.")
        steps = choosing["step"].values.tolist()
        step = int(choosing.to_series().idxmax()) if self.step is None else self.step
        if step not in steps:
            raise InputError(f"diagram: there is no step {step}; that trial has steps {steps[0]} to {steps[-1]}.")
        marks.values = {name: array.sel(step=step).values for name, array in arrays.items()}
        kind = result.codes("trial_type", self.group, self.phase)[self.subject - 1, self.trial - 1]
        marks.title += (
            f", subject {self.subject}\n{self.phase}, trial {self.trial} ({result.labels('type_name')[kind]}), "
            f"step {step}"
        )
        axes = {dim: array[dim].values for array in arrays.values() for dim in array.dims[1:]}
        orders = [f"{dim}: {', '.join(map(str, units))}" for dim, units in axes.items() if 1 < len(units) <= 6]
        marks.notes.append("Values are at the step's end: green above 0, and purple below.")
        marks.notes += [f"Units are in the order {'; '.join(orders)}."] if orders else []
