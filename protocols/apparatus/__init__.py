"""What the driver runs beyond plain trials: mazes, the levers of an operant box, and outcomes that sate."""

from expectancy.core.ports import Senses, Shape
from expectancy.protocols.apparatus.appetite import Appetite
from expectancy.protocols.apparatus.base import Apparatus, drawn_delivery
from expectancy.protocols.apparatus.box import BoxApparatus
from expectancy.protocols.apparatus.maze import MazeApparatus

__all__ = ["Apparatus", "apparatus_for", "drawn_delivery"]


def apparatus_for(shape: Shape, senses: Senses) -> list[Apparatus]:
    """Those that a network needs, in the order in which they act."""
    needed = {MazeApparatus: shape.layouts, BoxApparatus: shape.box, Appetite: senses.devaluation}
    return [apparatus(shape) for apparatus, is_needed in needed.items() if is_needed]
