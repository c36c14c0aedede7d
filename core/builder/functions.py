"""The functions that we add to Brian2's, as its check of units needs to know them."""

from typing import Any

from brian2 import Function

OVER_AN_AXIS = ("total", "largest", "largest_other", "element")


def _declared(arguments: dict[str, Any], unit: Any) -> Function:
    """An argument's unit is 1, None for any, or the name of another that it must match."""
    return Function(lambda *_: None, arg_names=list(arguments), arg_units=list(arguments.values()), return_unit=unit)


def table() -> Function:
    """An array of the design, read as `name(index)`."""
    return _declared({"index": 1}, 1)


FUNCTIONS = {
    "maximum": _declared({"a": None, "b": "a"}, lambda a, b: a),
    "minimum": _declared({"a": None, "b": "a"}, lambda a, b: a),
    "where": _declared({"condition": 1, "a": None, "b": "a"}, lambda condition, a, b: a),
    "total": _declared({"x": None}, lambda x: x),  # over all units of the population that has x
    "largest": _declared({"x": None}, lambda x: x),
    "largest_other": _declared({"x": None}, lambda x: x),  # in the reader's own population, but for the reader
    "element": _declared({"x": None, "number": 1}, lambda x, number: x),
    "uniform": _declared({"key": 1, "step": 1, "draw": 1}, 1),  # see streams.py
    "subkey": _declared({"key": 1, "counter": 1}, 1),
}
