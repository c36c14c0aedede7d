"""Which colour each group has, in every figure."""

import itertools
from collections.abc import Mapping


def group_colours(given: Mapping[str, int | str | None]) -> dict[str, int | str]:
    """Each group's own colour or, failing that, the first number of the palette that no group has."""
    free = (number for number in itertools.count(1) if number not in given.values())
    return {name: colour or next(free) for name, colour in given.items()}
