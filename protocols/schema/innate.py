"""What a subject is born with, for circuits that sense signs: conjunctions, costs, links and releasers."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from expectancy.core.model import Model, Number, Whole
from expectancy.protocols.schema.fields import Label, Listed, Name, Names

NOT = "!"  # before a condition that must not hold
Weight = Annotated[Number, Field(gt=0, le=1e6)]


class Link(Model):
    """`sign` evokes `action` (C1), `predicts` a sign (C2, or C3 with an action), or makes a sign a `goal`."""

    sign: Names = Field(min_length=1)  # several signs or actions make a link for each pair
    action: Names = []
    predicts: Name | None = None
    goal: Name | None = None
    weight: Weight = 1.0  # w of a C1 link, or the valence that it gives its goal
    plastic: bool = False  # whether reinforcement changes w
    releaser: Label | None = None
    delay: Annotated[Whole, Field(ge=0, le=1000)] = 0  # of a C1 link: steps from its sign to its action
    corroboration: Annotated[Number, Field(gt=0, lt=1)] = 0.5
    lag: Annotated[Whole, Field(ge=0, le=1000)] = 1

    @model_validator(mode="after")
    def _one_sort(self) -> Self:
        if bool(self.goal) == bool(self.action or self.predicts):
            raise ValueError("a link has an `action`, `predicts` a sign, or both; or else it sets a `goal`")
        unused = {"weight", "plastic", "releaser", "delay"} if self.predicts else {"corroboration", "lag"}
        unused |= {"plastic", "releaser", "delay"} if self.goal else {"plastic"} if self.delay else set()
        if stray := unused & self.model_dump(exclude_defaults=True).keys():
            raise ValueError(f"{min(stray)!r} does not apply to this sort of link")
        if self.predicts in self.sign or (self.action and self.lag < 1):
            raise ValueError("a link predicts another sign and, if it has an action, at a lag of at least 1")
        return self


class Releaser(Model):
    """While `sign` is active, it enables the links that name it, and ranks them all at `weight`."""

    sign: Name
    weight: Weight = 1.0


class Innate(Model):
    """A subject's endowment."""

    signs: dict[Name, Annotated[list[Label], Listed, Field(min_length=1)]] = {}  # conjunction -> its conditions
    actions: Names = []  # that only a link can evoke, anywhere in a maze
    costs: dict[Name, Annotated[Number, Field(ge=1, le=1e6)]] = {}
    links: Annotated[list[Link], Listed] = []
    releasers: dict[Label, Releaser] = {}

    def named_signs(self) -> list[str]:
        """Every sign that it mentions."""
        conditions = [name.removeprefix(NOT) for names in self.signs.values() for name in names]
        linked = [name for link in self.links for name in (*link.sign, link.predicts, link.goal) if name]
        return [*self.signs, *conditions, *linked, *(releaser.sign for releaser in self.releasers.values())]
