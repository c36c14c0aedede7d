"""The measures that every result can have, and their names in figures."""

MEASURES = {
    "correct": "proportion correct",
    "cr": "conditioned response",
    "value": "signed value of the cues",
    "reward": "reward per trial",
}
MAZE_MEASURES = {"steps": "steps", "wrong_turns": "wrong turns", "reached": "share that reached a goal"}
MEASURES |= MAZE_MEASURES


def measure_label(measure: str) -> str:
    """A measure in words, for an axis."""
    return MEASURES.get(measure, f"share of {measure}" if ":" in measure else measure)
