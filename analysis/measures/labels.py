"""The measures that every result can have, and their names in figures."""

from collections.abc import Sequence
from typing import NamedTuple

MEASURES = {
    "correct": "proportion correct",
    "cr": "conditioned response",
    "value": "signed value of the cues",
    "reward": "reward per trial",
}
MAZE_MEASURES = {"steps": "steps", "wrong_turns": "wrong turns", "reached": "share that reached a goal"}
MEASURES |= MAZE_MEASURES


class Offer(NamedTuple):
    """The choice in one trial type."""

    responses: Sequence[str]
    has_accuracy: bool
    forced: bool


def in_place_of_accuracy(offers: Sequence[Offer]) -> dict[str, list[int]]:
    """For each response's share, the trial types that offer it freely and have no accuracy."""
    types: dict[str, list[int]] = {}
    for code, offer in enumerate(offers):
        if not offer.has_accuracy and not offer.forced:
            for response in offer.responses:
                types.setdefault(f"response:{response}", []).append(code)
    return types


def main_measures(offers: Sequence[Offer], *, cr: bool, mazes: bool) -> list[str]:
    """The measures that score a design by default."""
    measures = ["correct"] if any(offer.has_accuracy for offer in offers) else []
    measures += in_place_of_accuracy(offers)
    if cr:
        measures.append("cr")
    if mazes:
        measures += MAZE_MEASURES
    return measures


def measure_label(measure: str) -> str:
    """A measure in words, for an axis."""
    return MEASURES.get(measure, f"share of {measure}" if ":" in measure else measure)
