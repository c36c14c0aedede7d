"""The names of a grid maze's cells, and the moves between them. Rows and columns count from 1 at the top left."""

import re

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


def cell(row: int, column: int) -> str:
    """A cell's name."""
    return f"r{row}c{column}"


def coordinates(place: str) -> tuple[int, int] | None:
    """The row and column of a place, if it is a cell."""
    match = re.fullmatch(r"r(\d+)c(\d+)", place)
    return (int(match[1]), int(match[2])) if match else None
