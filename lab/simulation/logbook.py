"""Gathers the driver's log of every trial into the arrays of a result. docs/results.md describes the format."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from expectancy.core.errors import EngineError
from expectancy.engine.tile import Columns
from expectancy.protocols.planning.cohort import Cohort
from expectancy.protocols.planning.counterbalancing import Swap, inverse, renamed
from expectancy.protocols.planning.timeline import Timelines
from expectancy.protocols.planning.trials import TrialType
from expectancy.simulation.assembly import Assembly
from expectancy.simulation.divergence import OUTPUTS
from expectancy.simulation.recording import Recording
from expectancy.simulation.settings import Settings
from expectancy.simulation.study import Study

IMPOSSIBLE = -2  # in place of `correct`: the response was not on offer
MAZE_ARRAYS = {"steps": ("taken", np.int32), "wrong_turns": ("wrong_turns", np.int32), "reached": ("reached", np.int8)}


class TypeEntry(NamedTuple):
    """A row of a result's table of trial types."""

    name: str
    stimulus: str  # physical, as is the context
    context: str
    probe: bool
    forced: bool
    retention: float
    cue_step: int
    outcome_step: int
    stimulus_role: str
    offered: str  # the responses' roles, with commas between
    has_accuracy: bool


class Codes(NamedTuple):
    """What the result calls each of a cohort's trial types, deliveries and responses; and which are correct."""

    types: list[int]
    deliveries: list[int]
    responses: NDArray[np.int64]
    correctness: NDArray[np.int8]


def _describe(kind: TrialType, swap: Swap) -> TypeEntry:
    cues = [trace for name, trace in kind.intensities if name != kind.context]
    return TypeEntry(
        name=kind.name,
        stimulus=kind.stimulus if kind.maze else "+".join(renamed(kind.stimulus.split("+"), swap.stimuli)),
        context=swap.stimuli.get(kind.context, kind.context) if kind.context else "",
        probe=kind.probe,
        forced=kind.forced is not None,
        retention=kind.retention,
        cue_step=min((next(k for k, level in enumerate(trace, 1) if level) for trace in cues if any(trace)), default=1),
        outcome_step=kind.outcome_step,
        stimulus_role=kind.stimulus,
        offered=",".join(kind.offered),
        has_accuracy=kind.has_accuracy,
    )


def response_roles(responses: Sequence[str], players: Mapping[str, str]) -> list[int]:
    """For each of a result's `responses`, the code of the role that it has where `players` play the roles."""
    return [responses.index(role) for role in renamed(responses, inverse(players))]


def _correctness(cohort: Cohort, responses: int) -> NDArray[np.int8]:
    """`correct` by trial type and response. The first column is for no response."""
    table = np.full((len(cohort.types), responses + 1), IMPOSSIBLE, np.int8)
    for row, kind in zip(table, cohort.types, strict=True):
        row[[cohort.responses.index(response) for response in kind.offered]] = 0
        row[-1] = -1 if kind.maze else IMPOSSIBLE
        for response, _ in kind.payoffs:
            row[-1 if response is None else cohort.responses.index(response)] = -1 if response is None else 1
    return np.roll(table, 1, axis=1)


class Logbook:
    """A design's trials, as (subject, trial) arrays. Trials that were not run hold -1 or NaN."""

    def __init__(self, study: Study, recordings: list[Recording], assembly: Assembly) -> None:
        """It takes no room until `allocate` is called."""
        self.study, self.recordings, self.circuit, self._assembly = study, recordings, assembly.circuit, assembly
        timelines = Timelines(assembly.pace)
        self.settings = [Settings(study.design, cohort, assembly, timelines.of(cohort)) for cohort in study.cohorts]
        self.runaways: list[tuple[Cohort, int, str]] = []  # the cohort, subject and message of some that diverged

    def divergence(self, group: str | None = None, treatment: int = 0) -> str:
        """The message for the first subject that diverged, in a group or in any. Empty if none did."""
        groups = [group] if group else list(self.study.design.groups)
        found = [
            (groups.index(cohort.name), subject, message)
            for cohort, subject, message in self.runaways
            if cohort.name in groups and cohort.treatment == treatment
        ]
        return min(found)[-1] if found else ""

    def allocate(self) -> None:
        """Make room for all trials and recordings."""
        study, cohorts, assembly = self.study, self.study.cohorts, self._assembly
        for recording in self.recordings:
            recording.allocate()
        types: dict[TypeEntry, int] = {}
        deliveries: dict[tuple[str, float, int], int] = {}
        self._codes: dict[tuple[str, int], Codes] = {}  # by group and variant, whatever the treatment
        for key, cohort in {(cohort.name, cohort.variant): cohort for cohort in cohorts}.items():
            entries = (_describe(kind, cohort.swap) for kind in cohort.types)
            paid = [(turn.outcome, turn.magnitude * sum(turn.trace), len(turn.trace)) for turn in cohort.deliveries]
            self._codes[key] = Codes(
                types=[types.setdefault(entry, len(types)) for entry in entries],
                deliveries=[deliveries.setdefault(turn, len(deliveries)) for turn in paid],
                responses=study.codes("response", renamed(cohort.responses, cohort.swap.responses)),
                correctness=_correctness(cohort, assembly.shape.responses),
            )
        self.types, self.deliveries = list(types), list(deliveries)
        sizes = {
            "trial_type": len(types),
            "response": len(study.labels["response"]),
            "correct": 2,
            "delivery": len(deliveries),
            "route": len(self.circuit.routes),
        }
        shape = study.height, study.width
        self.arrays = {name: np.full(shape, -1, np.min_scalar_type(-size - 1)) for name, size in sizes.items()}
        for name in ("cr", "value") if "value" in assembly.network.outputs else ("cr",):
            self.arrays[name] = np.full(shape, np.nan, np.float32)
        self.paths: dict[int, NDArray[Any]] = {}  # by a subject's row: the places of all its maze trials, end to end
        if any(cohort.mazes for cohort in cohorts):
            self.arrays |= {name: np.full(shape, -1, dtype) for name, (_, dtype) in MAZE_ARRAYS.items()}

    def take(self, cohort: Cohort, members: slice, log: Columns, order: NDArray[np.int32], first_paid: int) -> None:
        """File some subjects' `log`: arrays of (subjects, positions), with delivery -1 where skipped.

        In their tile, the cohort's deliveries were numbered from `first_paid`.
        """

        def recode(name: str, table: Any, values: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(table, self.arrays[name].dtype).take(values)

        codes, responses = self._codes[cohort.name, cohort.variant], log["response"].astype(np.intp)
        columns = {
            "trial_type": recode("trial_type", codes.types, order),
            "response": recode("response", codes.responses, responses),
            "delivery": recode("delivery", [-1] * first_paid + [*codes.deliveries, -1], log["delivery"]),
            "route": log["control"],
        }
        responses += order * codes.correctness.shape[1] + 1  # now each trial's entry in that table
        columns["correct"] = codes.correctness.take(responses)
        columns |= {name: log[logged] for name, logged in OUTPUTS.items() if name in self._assembly.network.outputs}
        if cohort.mazes:
            in_maze = np.array([kind.maze is not None for kind in cohort.types])[order]
            columns |= {name: np.where(in_maze, log[source], -1) for name, (source, _) in MAZE_ARRAYS.items()}
        skipped = columns["delivery"] < 0
        if skipped.any():
            columns["trial_type"][skipped] = columns["correct"][skipped] = -1
        if (columns["correct"] == IMPOSSIBLE).any():
            raise EngineError(
                f"{self.circuit.name} made no response, or one that was not on offer. No result was kept."
            )
        rows = self.study.rows(cohort, members)
        for stage in cohort.stages:
            if skipped[:, stage.start : stage.start + 1 if stage.phase.criterion else stage.stop].any():
                raise EngineError("the simulation left out trials. No result was kept.")
            first = self.study.first_column[stage.name]
            for name, values in columns.items():
                self.arrays[name][rows, first : first + stage.phase.length] = values[:, stage.start : stage.stop]

    def take_paths(self, cohort: Cohort, members: slice, paths: list[NDArray[np.int32]]) -> None:
        """File where some subjects stood at each step of their maze trials."""
        codes = self.study.codes("sign", cohort.labels["sign"])
        codes = codes.astype(np.min_scalar_type(-len(self.study.labels["sign"]) - 1))
        for row, path in zip(self.study.rows(cohort, members).tolist(), paths, strict=True):
            if len(path) != (self.arrays["steps"][row] + 1).sum():
                raise EngineError("the simulation left out steps. No result was kept.")
            self.paths[row] = codes[path]

    def dataset(self) -> xr.Dataset:
        """The finished log, with the tables that explain its codes."""
        study = self.study
        about = {name: np.zeros(study.height, np.int32) for name in ("group", "number", "variant")}
        drawn: dict[tuple[str, str], NDArray[np.float64]] = {}
        roles = np.zeros((study.height, len(study.labels["response"])), self.arrays["response"].dtype)
        for cohort_settings in self.settings:
            cohort, rows = cohort_settings.cohort, study.rows(cohort_settings.cohort)
            roles[rows] = response_roles(study.labels["response"], cohort.swap.responses)
            about["group"][rows] = list(study.design.groups).index(cohort.name)
            about["number"][rows], about["variant"][rows] = cohort.numbers, cohort.variant
            for key, values in cohort_settings.drawn.items():
                drawn.setdefault(key, np.full(study.height, np.nan))[rows] = values

        def table(dim: str, names: Sequence[str], entries: list[Any]) -> dict[str, Any]:
            return {f"{dim}_{name}": (dim, [entry[k] for entry in entries]) for k, name in enumerate(names) if entries}

        phase, number = study.trial_labels()
        names = {
            "group": list(study.design.groups),
            "phase": list(study.phases),
            "response": list(study.labels["response"]),
            "route": list(self.circuit.routes),
        }
        variables: dict[str, Any] = {name: (("subject", "trial"), values) for name, values in self.arrays.items()}
        variables |= {f"subject_{name}": ("subject", values) for name, values in about.items()}
        variables |= {"trial_phase": ("trial", phase), "trial_number": ("trial", number)}
        variables |= {f"{name}_name": (f"{name}s", np.array(labels, "U")) for name, labels in names.items()}
        variables |= table("type", TypeEntry._fields, self.types)
        variables["response_role"] = ("subject", "responses"), roles
        variables |= table("payment", ["outcome", "reward", "step"], self.deliveries)
        variables |= table("draw", ["parameter", "phase"], list(drawn))
        if self.paths:
            variables["path"] = "visit", np.concatenate([self.paths[row] for row in sorted(self.paths)])
            variables["sign_name"] = "signs", np.array(study.labels["sign"], "U")
        if drawn:
            variables["drawn"] = ("draw", "subject"), list(drawn.values())
        return xr.Dataset(variables)
