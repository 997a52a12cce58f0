"""The parameters of a user's own functions, and what else the study passes to each."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator

from feature_transfer.settings import none_if_null
from feature_transfer.study.own_code import fault_in, signature_of

#: For each role of a function: its first arguments, and those that it may ask for by name.
ROLES = {
    "predictor": (("problem", "n"), ("k", "objective", "ridge", "seed", "device")),
    "covariance": (("p",), ("seed",)),
    "features": (("p",), ("q", "covariance", "seed")),
    "figure": (("results",), ()),
}


def parameter_value(value: Any) -> Any:
    """Return a config's text as the number, the truth value or the text that it spells."""
    if isinstance(value, list | tuple):
        if any(isinstance(entry, list | tuple) for entry in value):
            raise ValueError("a parameter's list cannot hold lists")
        return tuple(map(parameter_value, value))
    value = none_if_null(value)
    if isinstance(value, str):
        if re.fullmatch(r"[-+]?\d+", value):
            return int(value)
        if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", value):
            value = float(value)
        elif re.match(r"\s*[-+=@]", value):  # it would stand in a table, as a formula
            raise ValueError(f"a parameter's text cannot start as {value!r} does")
        else:
            return {"true": True, "false": False}.get(value.lower(), value)
    if value is None or (isinstance(value, int | float) and math.isfinite(value)):
        return value
    raise ValueError(f"a parameter is a finite number, a text or a list, and not {value!r}")


def _checked(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: parameter_value(value) for name, value in parameters.items()}


Parameters = Annotated[dict[str, Any], AfterValidator(_checked)]


def arguments_by_function(
    roles: Mapping[str, str], parameters: Collection[str], settings: Collection[str] = ()
) -> dict[str, tuple[str, ...]]:
    """Return the names by which each function is passed something, once all of them agree.

    Args:
        roles: each function's role.
        settings: those that the experiment sets, which a function might wrongly expect.
    """
    arguments = {}
    for function, role in roles.items():
        by_place, offered = ROLES[role]
        signature = signature_of(function, by_place)
        for name in signature.names:
            is_expected = name in signature.required or name in settings
            if is_expected and name not in (*offered, *parameters):
                advice = f"Set it under parameters, or sweep parameters.{name}."
                raise fault_in(function, f"gets no value for {name}. {advice}")
        taken = [name for name in parameters if signature.takes_any or name in signature.names]
        asked = [name for name in offered if name in signature.names and name not in taken]
        arguments[function] = (*asked, *taken)
    for name in parameters:
        if not any(name in names for names in arguments.values()):
            raise ValueError(f"parameters: no function of your own here takes {name}")
    return arguments
