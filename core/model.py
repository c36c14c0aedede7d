"""A pydantic model whose errors are one plain message that names the place."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from expectancy.core.errors import InputError, unknown


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


Number = Annotated[float, BeforeValidator(_not_boolean)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]


class FieldError(InputError):
    """A bad value, somewhere inside nested models."""

    def __init__(self, path: tuple[str | int, ...], cause: str) -> None:
        self.path, self.cause = path, cause
        place = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")
        super().__init__(f"{place}: {cause}" if place else cause)


class Model(BaseModel):
    """Refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, populate_by_name=True, defer_build=True)

    def __init__(self, /, **data: Any) -> None:
        try:
            super().__init__(**data)
        except ValidationError as error:
            errors = sorted(error.errors(), key=lambda item: item["type"] != "extra_forbidden")  # a typo explains most
            raise self._explain(errors[0]) from None

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        usual = {name: field.get_default(call_default_factory=True) for name, field in type(self).model_fields.items()}
        return [(name, value) for name, value in self if name not in usual or value != usual[name]]

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> FieldError:
        path = tuple(key for key in error["loc"] if not str(key).startswith(("<", "[key]")))  # <...> tags a union
        inner = error.get("ctx", {}).get("error")
        if isinstance(inner, FieldError):
            return FieldError(path + inner.path, inner.cause)
        if inner is not None:
            return FieldError(path, str(inner).rstrip(".") + ".")
        if error["type"] == "extra_forbidden":
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            return FieldError(path[:-1], str(unknown("", "key", path[-1], keys)).removeprefix(": "))
        if error["type"] == "missing":
            return FieldError(path[:-1], f"the key {path[-1]!r} is required.")
        cause = "should be a table" if error["type"] in ("model_type", "dict_type") else error["msg"]
        return FieldError(path, f"{cause.removeprefix('Input ')}, but is {error['input']!r:.80}.")
