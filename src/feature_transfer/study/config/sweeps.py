"""Sweeps: which settings they may name, their ranges, and the types of their values."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
)

from feature_transfer.settings import (
    MAX_POINTS,
    Numeric,
    Real,
    Settings,
    check_key,
    describe,
    none_if_null,
)
from feature_transfer.solvers.predictors import BEST
from feature_transfer.study.config.parameters import (
    parameter_value,
)
from feature_transfer.study.config.point import Point
from feature_transfer.study.expanding import PROBLEM_SETTINGS
from feature_transfer.study.grid import (
    CHOSEN_FOR,
    PARAMETERS,
    SCORED_ON,
    setting_of,
)

_OF_ONE_SPACE = {"p", "random_features", "activation", "rows_file", "parameters"}
_CHANGEABLE = {
    name for name in PROBLEM_SETTINGS if not name.startswith("upstream_")
} - _OF_ONE_SPACE
#: The settings that `scored_on` and `chosen_for` can change. A representation fits all of them.
OVERRIDES = {SCORED_ON: _CHANGEABLE | {"n", "ridge"}, CHOSEN_FOR: (_CHANGEABLE | {"n"}) - {"q"}}


def check_setting(key: Any) -> None:
    """Refuse a key that is no setting, nor one such as `scored_on.n`."""
    if isinstance(key, str) and key.startswith(PARAMETERS):
        return  # `Experiment.grid` checks that some function takes it
    setting = setting_of(key) if isinstance(key, str) else key
    check_key(setting, Point)
    if setting != key and setting not in OVERRIDES.get(key.removesuffix(setting), ()):
        raise ValueError(f"{key.removesuffix('.' + setting)} cannot change {setting}")


class Range(Settings):
    """Evenly spaced values, rounded for a whole-number setting."""

    start: Real = Field(alias="from")
    """The first value."""
    stop: Real = Field(alias="to")
    """The last value."""
    points: Annotated[int, Field(ge=2, le=MAX_POINTS), Numeric]
    """How many."""
    scale: Literal["linear", "log"] = "linear"
    """Equal steps, or equal ratios."""

    def values(self, whole: bool) -> list[float]:
        """Return the values, as whole numbers if `whole`."""
        steps = [i / (self.points - 1) for i in range(self.points)]
        if self.scale == "linear":
            values = [self.start + step * (self.stop - self.start) for step in steps]
        elif min(self.start, self.stop) > 0:
            values = [self.start * (self.stop / self.start) ** step for step in steps]
        else:
            raise ValueError("a log range needs positive ends")
        return [round(value) if whole else float(f"{value:.12g}") for value in values]


@cache
def _checker(setting: str) -> TypeAdapter:
    field = Point.model_fields[setting]
    kind: Any = Annotated[field.annotation, *field.metadata, BeforeValidator(none_if_null)]
    return TypeAdapter(kind, config={"allow_inf_nan": False})


def checked_value(key: str, value: Any) -> Any:
    """Return a value of one setting in that setting's type. One for `chosen_for` is a tuple."""
    setting = setting_of(key)
    if key.startswith(PARAMETERS):
        return parameter_value(value)
    if key.startswith(CHOSEN_FOR):
        if none_if_null(value) is None:
            return None
        values = _spelt_out(key, value if isinstance(value, list | dict) else [value])
        return tuple(dict.fromkeys(_checked(key, setting, entry) for entry in values))
    if key.startswith(SCORED_ON) and isinstance(value, list | dict):
        raise ValueError(f"{key} takes one value; to vary it, put {key} in the sweep")
    if key == SCORED_ON + "ridge" and value == BEST:
        raise ValueError(f"{key} must be a number; {BEST} belongs to ridge itself")
    return _checked(key, setting, value)


def _checked(key: str, setting: str, value: Any) -> Any:
    try:
        return _checker(setting).validate_python(value)
    except ValidationError as error:
        raise ValueError(f"{key}: {describe(error)[0]}") from None


def _is_whole(setting: str) -> bool:
    if setting.startswith(PARAMETERS):
        return False
    schema = _checker(setting).json_schema()
    return any(choice.get("type") == "integer" for choice in schema.get("anyOf", [schema]))


def _sweep(sweep: Any) -> Any:
    """Check the keys, and spell each range out."""
    if not isinstance(sweep, dict):
        return sweep
    for key in sweep:
        check_setting(key)
    return {key: _spelt_out(key, values) for key, values in sweep.items()}


def _spelt_out(key: str, values: Any) -> list[Any]:
    if isinstance(values, dict):
        values = Range.model_validate(values).values(_is_whole(setting_of(key)))
    if not isinstance(values, list) or not values:
        raise ValueError(f"{key} needs a non-empty list of values, or a range")
    return values


Sweep = Annotated[
    dict[str, list[Any]],
    BeforeValidator(_sweep, json_schema_input_type=dict[str, list[Any] | Range]),
]


def check_values(sweep: dict[str, list[Any]], where: str) -> None:
    """Replace each swept value by the same in its setting's type."""
    for setting, values in sweep.items():
        try:
            sweep[setting] = [checked_value(setting, value) for value in values]
        except ValueError as error:
            raise ValueError(f"{where}.{error}") from None
