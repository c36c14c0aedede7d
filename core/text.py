"""Text that is meant to be read."""


class Text(str):
    """A string that a notebook shows as it would be printed."""

    def __repr__(self) -> str:
        return str(self)


def counted(number: int, noun: str) -> str:
    """As in "1 group" and "2,000 trials"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
