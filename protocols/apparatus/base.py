"""The points at which an apparatus can add to the driver."""

from collections.abc import Sequence

from expectancy.core.blueprint import Blueprint
from expectancy.core.ports import Shape
from expectancy.core.spec import Event


class Apparatus:
    """Adds nothing. A subclass overrides what it needs."""

    state = ""  # more variables of the driver
    log: Sequence[str] = ()  # those that are kept of every trial

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def begin_trial(self) -> str:
        """The driver's code for the start of a trial."""
        return ""

    def column(self, usual: str) -> str:
        """Code for the column of the tables that holds this step."""
        return usual

    def sense(self, net: Blueprint) -> None:
        """Add what happens in each step, just before the circuit's part of it."""

    def paid_response(self, net: Blueprint, responded: Event, usual: str) -> str:
        """Code for the response that is paid for, or -1 for none."""
        return usual

    def act(self, net: Blueprint) -> None:
        """Add what happens at the end of each step."""


def drawn_delivery(shape: Shape, table: str) -> str:
    """Code for the delivery on which `luck` falls, in the row of chances that starts at `first`."""
    passed = " + ".join(f"int(luck >= {table}_up_to(first + {k}))" for k in range(shape.chances - 1))
    return f"{table}_delivery(first + {passed})"
