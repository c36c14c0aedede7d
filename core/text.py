"""Text that is meant to be read."""


class Text(str):
    """A string that a notebook shows as it would be printed."""

    def __repr__(self) -> str:
        return str(self)
