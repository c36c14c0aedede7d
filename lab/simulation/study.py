"""A design that is checked against a circuit, and where its subjects, trials and names go in a result.

A result has a row per subject, group after group, and a column per trial, phase after phase. A phase is as wide as
its longest version in any group.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expectancy.circuits import Circuit
from expectancy.protocols.planning.cohort import Cohort
from expectancy.protocols.planning.plan import phase_widths, plan
from expectancy.protocols.schema.design import CircuitChoice, Design, FilledIn
from expectancy.protocols.schema.lesions import Lesion
from expectancy.protocols.schema.reach import check_reach
from expectancy.simulation.senses import check_senses
from expectancy.simulation.settings import check_parameters, check_values


def _with_defaults(design: Design, circuit: Circuit) -> Design:
    """`design` with all its circuit's parameters spelled out, so that it reruns exactly in any version."""
    values = dict(circuit.parameters()) | (design.circuit.model_extra or {})
    defaults = {name: value for name, value in values.items() if name not in design.given_parameters}
    filled_in = FilledIn(subjects=design.filled_in.subjects, parameters=defaults, user_class=circuit.user_class)
    return design.model_copy(update={"circuit": CircuitChoice(name=circuit.name, **values), "filled_in": filled_in})


class Treatment(NamedTuple):
    """What sets one repeat of a design apart: its trials and random draws stay the same."""

    parameters: dict[str, float]  # in place of the circuit's
    lesions: dict[str, list[Lesion]]  # in place of each group's

    def given_to(self, cohort: Cohort, number: int) -> Cohort:
        """The cohort, treated."""
        changes = {"parameters": self.parameters | cohort.group.parameters, "lesions": self.lesions[cohort.name]}
        return replace(cohort, group=cohort.group.model_copy(update=changes), treatment=number)


class Study:
    """A design with every default spelled out, and its cohorts. It never changes once it is made."""

    def __init__(
        self, design: Design, circuit: Circuit, skipped: int = 0, treatments: Sequence[Treatment] = ()
    ) -> None:
        """Subjects get the draws of those `skipped` numbers further on.

        With `treatments`, each group's rows repeat for each of them, which spares planning the same trials again.
        """
        check_parameters(design, circuit)
        self.design = design = _with_defaults(design.resolved(), circuit)
        self.cohorts = cohorts = plan(design, skipped, unbiased=circuit.unbiased)
        check_senses(design, cohorts, circuit)
        check_reach(design)
        for treatment in treatments:
            check_values("circuit", treatment.parameters, circuit)
        if treatments:
            self.cohorts = [given.given_to(cohort, k) for k, given in enumerate(treatments) for cohort in cohorts]
        self.skipped = skipped
        self.phases = phase_widths(design)
        *starts, self.width = accumulate(self.phases.values(), initial=0)
        self.first_column = dict(zip(self.phases, starts, strict=True))
        heights = [(group.subjects or 0) * max(1, len(treatments)) for group in design.groups.values()]
        *starts, self.height = accumulate(heights, initial=0)
        self.first_row = dict(zip(design.groups, starts, strict=True))
        self.labels: dict[str, Sequence[str]] = {
            dim: list(dict.fromkeys(name for cohort in cohorts for name in cohort.labels[dim]))
            for dim in cohorts[0].labels
        }

    def rows(self, cohort: Cohort, members: slice = slice(None)) -> NDArray[np.int64]:
        """The rows of a cohort's subjects."""
        first = self.first_row[cohort.name] + cohort.treatment * (cohort.group.subjects or 0)
        return first + cohort.numbers[members] - 1

    def columns(self, phase: str) -> NDArray[np.int64]:
        """The columns of a phase."""
        return self.first_column[phase] + np.arange(self.phases[phase])

    def column_at(self, cohort: Cohort) -> NDArray[np.int64]:
        """The column for each position in a cohort's course."""
        return np.concatenate([self.columns(stage.name)[: stage.phase.length] for stage in cohort.stages])

    def trial_labels(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each column's phase, by index, and its trial number within that phase."""
        widths = list(self.phases.values())
        return np.repeat(np.arange(len(widths)), widths), np.concatenate([np.arange(1, width + 1) for width in widths])

    def codes(self, dim: str, names: Sequence[str]) -> NDArray[np.int64]:
        """The result's index for each of a cohort's names, and then -1, so that a cohort's -1 stays -1."""
        index = {name: code for code, name in enumerate(self.labels[dim])}
        return np.array([*(index[name] for name in names), -1])
