"""The base model and the value types that all settings share."""

import difflib
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from feature_transfer.errors import InputError


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            check_key(key, cls)
        # Nested values on Snakemake's command line arrive as text.
        return {key: None if value in ("null", "None") else value for key, value in data.items()}


def check_key(key: Any, model: type[BaseModel]) -> None:
    known = [field.alias or name for name, field in model.model_fields.items()]
    if key not in known:
        close = difflib.get_close_matches(str(key).lower(), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
        raise ValueError(f"unknown key {key!r}; {hint}")


def describe(error: ValidationError) -> list[str]:
    """One line for each fault: the key, and the cause."""
    lines = []
    for fault in error.errors():
        key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] not in ("value_error", "missing"):
            cause += f" (got {fault['input']!r:.60})"
        lines.append(f"{key}: {cause}" if key else cause)
    return lines


Model = TypeVar("Model", bound=Settings)


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        raise InputError("\n".join(describe(error))) from None


def _number(value: Any) -> Any:
    """YAML reads 1e-4 as text, and pydantic would read true as 1."""
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    if isinstance(value, str) and not value.isdigit():
        try:
            return float(value)
        except ValueError:
            return value
    return value


def _text(value: Any) -> Any:
    """YAML reads a name such as 2024 as a number."""
    return str(value) if type(value) is int else value


def _name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", value):
        raise ValueError(
            f"the name {value!r} becomes a file name, so it may hold only up to 80 letters, "
            "digits, '_' and '-', and must start with a letter or digit"
        )
    return value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Numeric, OneOrMore = BeforeValidator(_number), BeforeValidator(_listed)
Count = Annotated[int, Field(ge=1), Numeric]
Real = Annotated[float, Numeric]
Amount = Annotated[float, Field(ge=0, le=1e30), Numeric]
Correlation = Annotated[float, Field(gt=-1, lt=1), Numeric]
Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[Text, AfterValidator(_name)]

MAX_DIMENSION = 50_000
MAX_POINTS = 100_000
Dimension = Annotated[int, Field(ge=1, le=MAX_DIMENSION), Numeric]
