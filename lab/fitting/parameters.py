"""Which parameters a fit varies, within which bounds, and which it holds at other values than their defaults."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from expectancy.circuits import Circuit
from expectancy.core.description import Description
from expectancy.core.errors import InputError, unknown

Bounds = Mapping[str, tuple[float, float]]
Free = Mapping[str, tuple[float, float] | None] | Sequence[str] | None
Fixed = Mapping[str, float] | Sequence[str] | None
STRENGTH = ".strength"  # after a site's name: the share of it that is silenced


def ranges_of(circuit: Circuit, network: Description) -> dict[str, tuple[float, float]]:
    """All that can be set, with its range."""
    ranges = {name: circuit.parameters.bounds(name) for name in circuit.parameters.model_fields}
    return ranges | {name + STRENGTH: (0.0, 1.0) for name, site in network.sites.items() if "silence" in site.effects}


def check_values(place: str, name: str, least: float, most: float, circuit: Circuit, network: Description) -> None:
    """Raise unless `name` can be set to values from `least` to `most`, and would have an effect."""
    if name not in (ranges := ranges_of(circuit, network)):
        raise unknown(place, f"parameter of {circuit.name}", name, ranges)
    if name in network.unread:
        raise InputError(f"{place}: {name} would have no effect: none of the code of {circuit.name} reads it.")
    low, high = ranges[name]
    if name in circuit.per_reward:  # in a file's own unit, it can be of any size
        high = math.inf
    if not (low <= least and most <= high and math.isfinite(least) and math.isfinite(most)):
        raise InputError(f"{place}: {name} must be finite, and within {low:g} to {high:g}.")


def check_bounds(bounds: Mapping[str, Any], circuit: Circuit, network: Description) -> dict[str, tuple[float, float]]:
    """`bounds`, once each is known to lie within its parameter's range."""
    if not bounds:
        raise InputError("free: no parameter is left to fit.")
    checked = {}
    for name, ends in bounds.items():
        if not (hasattr(ends, "__len__") and len(ends) == 2 and all(map(_is_number, ends)) and ends[0] < ends[1]):
            raise InputError(f"free: {name} needs a low and a higher bound, but has {ends!r}.")
        checked[name] = float(ends[0]), float(ends[1])
        check_values("free", name, *checked[name], circuit, network)
    return checked


def choose_parameters(
    free: Free, fixed: Fixed, circuit: Circuit, network: Description
) -> tuple[dict[str, tuple[float, float]], set[str], dict[str, float]]:
    """The bounds of what is to be fitted, the names whose bounds the user gave, and what is fixed.

    A mapping as `free` replaces the circuit's own choice. A list of `NAME` or `NAME=LOW:HIGH` adds to it.
    """
    held = dict(fixed) if isinstance(fixed, Mapping) else _parsed("fixed", fixed, 1)
    for name, value in held.items():
        if not _is_number(value):
            raise InputError(f"fixed: {name} needs a number, as in {name}=0.5.")
        check_values("fixed", name, value, value, circuit, network)
    asked = dict(free) if isinstance(free, Mapping) else _parsed("free", free, 2)
    if both := asked.keys() & held.keys():
        raise InputError(f"free: {min(both)} is also fixed.")
    if not (asked and isinstance(free, Mapping)):
        asked = {name: None for name in circuit.free if name not in held} | asked
    usual = ranges_of(circuit, network) | circuit.freeable | circuit.free
    bounds = {name: usual.get(name, (0, 1)) if ends is None else ends for name, ends in asked.items()}
    given = {name for name, ends in asked.items() if ends is not None}
    return check_bounds(bounds, circuit, network), given, {name: float(value) for name, value in held.items()}


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _parsed(place: str, texts: Sequence[str] | None, count: int) -> dict[str, Any]:
    """Texts such as `a,b=0:1`, as names with `count` numbers each, or None."""
    parsed: dict[str, Any] = {}
    listed = [texts] if isinstance(texts, str) else texts or ()
    for item in (item for text in listed for item in str(text).split(",")):
        name, equals, value = (part.strip() for part in item.partition("="))
        try:
            numbers = tuple(map(float, value.split(":"))) if equals else ()
        except ValueError:
            numbers = ()
        if not name or (equals and len(numbers) != count):
            raise InputError(
                f"{place}: cannot read {item!r}. Write {'NAME=VALUE' if count == 1 else 'NAME or NAME=LOW:HIGH'}."
            )
        if name in parsed:
            raise InputError(f"{place}: {name} is named twice.")
        parsed[name] = numbers[0] if len(numbers) == 1 else numbers or None
    return parsed
