"""The kinds of value that the keys of a design take, and the listing of keys in a docstring."""

import inspect
import re
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from expectancy.core.limits import LIMITS
from expectancy.core.model import Model, Number, Whole
from expectancy.protocols.schema import notation


def documents_its_keys[Table: Model](model: type[Table]) -> type[Table]:
    """Add a section "Parameters" to a model's docstring from its keys' descriptions, so that `help` shows them."""
    summary, heading, examples = inspect.cleandoc(model.__doc__ or "").partition("Examples\n")
    keys = "".join(f"{name}\n    {field.description}\n" for name, field in model.model_fields.items())
    if "Parameters\n" not in summary:  # it has the section already if its constructor takes more than its keys
        summary = f"{summary.rstrip()}\n\nParameters\n----------"
    model.__doc__ = f"{summary.rstrip()}\n{keys}\n{heading}{examples}"
    return model


def _label(text: str) -> str:
    if not text.strip() or len(text) > 200 or any(ord(mark) < 32 for mark in text):
        raise ValueError(f"{text!r:.60} is no usable name: it needs 1 to 200 characters, and no control character")
    return text


def _name(text: str) -> str:
    if set(text) & set(notation.RESERVED) or text != text.strip():
        raise ValueError(f"the name {text!r} has spaces around it, or one of the marks {notation.RESERVED}")
    return text


def _colour(value: Any) -> int | str:
    if not ((type(value) is int and value >= 1) or re.fullmatch("#[0-9a-fA-F]{6}", str(value))):
        raise ValueError(f"{value!r:.60} is no colour. Give its number in the palette, from 1, or one like '#0072B2'")
    return value


def listed(value: Any) -> Any:
    """A lone value stands for a list of one."""
    if isinstance(value, np.ndarray | range | tuple):
        return np.asarray(value).tolist() if isinstance(value, np.ndarray) else list(value)
    return value if isinstance(value, list) else [value]


Listed = BeforeValidator(listed)
Label = Annotated[str, AfterValidator(_label)]
Name = Annotated[Label, AfterValidator(_name)]  # a label that the one-line form can spell
Names = Annotated[list[Name], Listed]
Colour = Annotated[int | str, BeforeValidator(_colour)]
Count = Annotated[Whole, Field(ge=1)]
Step = Annotated[Whole, Field(ge=1, le=LIMITS["steps per trial"])]
Fraction = Annotated[Number, Field(ge=0, le=1)]
Level = Annotated[Number, Field(ge=0, le=10)]
Trace = Annotated[list[Level], Listed, Field(min_length=1, max_length=LIMITS["steps per trial"])]
