"""Frozen dataclasses as JSON text, in which they travel to jobs and lie in the cache.

This uses the standard library alone, because the CUDA environment has no pydantic.
"""

import dataclasses
import functools
import json
import types
import typing
from typing import Any, TypeVar

Decoded = TypeVar("Decoded")
_field_types = functools.cache(typing.get_type_hints)


def to_json(value: object) -> str:
    """Return the JSON text of dataclasses, sequences, dictionaries and plain values."""
    return json.dumps(value, default=vars, separators=(",", ":"))


def from_json(kind: type[Decoded], text: str) -> Decoded:
    """Return the value of this type that `to_json` turned into the text."""
    return _decode(kind, json.loads(text))


def _decode(kind: Any, value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    container, members = typing.get_origin(kind), typing.get_args(kind)
    if container is types.UnionType:  # only one of its members holds further values
        (holder,) = filter(_holds_values, members)
        return _decode(holder, value)
    if isinstance(value, list):
        return container(_decode(members[0], entry) for entry in value)
    if container is dict:
        return {key: _decode(members[1], entry) for key, entry in value.items()}
    hints = _field_types(kind)
    return kind(**{name: _decode(hints[name], entry) for name, entry in value.items()})


def _holds_values(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or typing.get_origin(kind) is not None
