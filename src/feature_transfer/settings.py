"""The base model and the value types that all settings share."""

import difflib
import re
import reprlib
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from feature_transfer.errors import InputError
from feature_transfer.model.kinds import OWN_FUNCTION, is_own

MAX_FAULTS_SHOWN = 30


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            check_key(key, cls)
        return {key: none_if_null(value) for key, value in data.items()}


def none_if_null(value: Any) -> Any:
    """Return None for the words that stand for it on Snakemake's command line."""
    return None if value in ("null", "None") else value


def check_key(key: Any, model: type[BaseModel]) -> None:
    """Refuse a key that the model does not have, and suggest the nearest that it has."""
    known = [field.alias or name for name, field in model.model_fields.items()]
    if key not in known:
        close = difflib.get_close_matches(str(key).lower(), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
        raise ValueError(f"unknown key {key!r}; {hint}")


def describe(error: ValidationError) -> list[str]:
    """Return one line for each of the first faults, with the key and the cause."""
    lines = []
    for fault in error.errors()[:MAX_FAULTS_SHOWN]:
        key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] not in ("value_error", "missing"):
            cause += f" (got {reprlib.repr(fault['input'])})"
        lines.append(f"{key}: {cause}" if key else cause)
    return lines


Model = TypeVar("Model", bound=Settings)


def validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Return the checked settings, or raise an error with a line for each fault."""
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        raise InputError("\n".join(describe(error))) from None


def _number(value: Any) -> Any:
    """Read text such as 1e3 as a number, and refuse true, which pydantic would read as 1."""
    if isinstance(value, bool):
        raise ValueError("a number is needed, not true or false")
    if isinstance(value, str) and not value.isdigit():
        try:
            return float(value)
        except ValueError:
            return value
    return value


def _text(value: Any) -> Any:
    """Take a whole number as a name. A parent workflow's YAML reads 2024 as one."""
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


def one_of(names: Collection[str]) -> GetPydanticSchema:
    """Return the annotation of a text that must be among the names in a table."""
    choices: Any = Literal[*names]
    return GetPydanticSchema(lambda _, handler: handler(choices))


def one_of_or_own(names: Collection[str]) -> tuple[BeforeValidator, WithJsonSchema]:
    """Return the annotations of a name in a table, or else of a function of the user's."""

    def check(value: Any) -> Any:
        if not (is_own(value) or (isinstance(value, str) and value in names)):
            choices = ", ".join(map(repr, names))
            raise ValueError(f"Input should be {choices} or file.py:function (got {value!r})")
        return value

    choices = [{"enum": list(names)}, {"pattern": OWN_FUNCTION}]
    return BeforeValidator(check), WithJsonSchema({"type": "string", "anyOf": choices})


Numeric = BeforeValidator(_number)
OneOrMore = BeforeValidator(_listed)
Count = Annotated[int, Field(ge=1), Numeric]
Real = Annotated[float, Numeric]
Amount = Annotated[float, Field(ge=0, le=1e30), Numeric]
Correlation = Annotated[float, Field(gt=-1, lt=1), Numeric]
Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[Text, AfterValidator(_name)]

MAX_DIMENSION = 50_000
MAX_COVARIATES = 1_000_000
MAX_POINTS = 100_000
Dimension = Annotated[int, Field(ge=1, le=MAX_DIMENSION), Numeric]
Covariates = Annotated[int, Field(ge=1, le=MAX_COVARIATES), Numeric]
