"""What a design expects to find, as plain data. `analysis/measures/verdicts.py` judges it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from expectancy.core.model import Model, Number
from expectancy.protocols.schema.fields import Count, Label


class Selection(Model):
    """Some of one group's trials in one phase. Each subject's score is its mean over them."""

    group: Label
    phase: Label
    stimulus: Label | None = None
    trial_type: Label | None = None
    first: Count | None = None
    last: Count | None = None
    measure: str | None = None  # in place of the check's

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.stimulus and self.trial_type) or (self.first and self.last):
            raise ValueError("give a stimulus or a trial_type, and first or last, but not both")
        return self


class Control(Model):
    """Other trials in place of one side of a check, or of both. On these the check must fail."""

    higher: Selection | None = None
    lower: Selection | None = None

    @model_validator(mode="after")
    def _differs(self) -> Self:
        if not (self.higher or self.lower):
            raise ValueError("give `higher`, `lower` or both")
        return self


class Check(Model):
    """`higher` exceeds `lower` by at least `by`; or, for a null finding, the two lie `within` so much of each other."""

    says: Label
    measure: str = "correct"
    higher: Selection
    lower: Selection
    by: Annotated[Number, Field(gt=0)] | None = None
    within: Annotated[Number, Field(gt=0)] | None = None
    control: Control | None = None

    @property
    def selections(self) -> dict[str, Selection]:
        """Both sides and those of the control, by their keys."""
        theirs = {f"control.{side}": selection for side, selection in self.control or () if selection}
        return {"higher": self.higher, "lower": self.lower} | theirs

    @model_validator(mode="after")
    def _one_bound(self) -> Self:
        if (self.by is None) == (self.within is None):
            raise ValueError("give either `by`, the smallest effect that counts, or `within`")
        return self
