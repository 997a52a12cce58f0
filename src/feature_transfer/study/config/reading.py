"""Reading a config as its author meant it.

Snakemake reads YAML 1.1, in which 010 is 8, 1:30 is 90, 2024_01 is 202401 and the last of two equal
keys wins. Here every value but null stays text, and the setting's own type then reads that text.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from feature_transfer.errors import InputError

#: The most values that a config may hold once its aliases are written out.
MAX_VALUES = 1_000_000
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class _TextLoader(yaml.SafeLoader):
    """Recognises null and `<<`, and takes every other plain value as text."""

    def resolve(self, kind: type, value: str, implicit: Any) -> str:
        tag = super().resolve(kind, value, implicit)
        if kind is yaml.ScalarNode and tag not in (_NULL, _MERGE):
            return self.DEFAULT_SCALAR_TAG
        return tag


def read_config(files: Iterable[Path], overrides: Iterable[str] = ()) -> dict[str, Any]:
    """Return these files merged in order, with `KEY=VALUE` overrides on top, as Snakemake does."""
    config: dict[str, Any] = {}
    for file in files:
        try:
            text = file.read_text("utf-8")
        except (OSError, UnicodeError) as error:
            raise InputError(f"cannot read {file}: {error}") from None
        content = _parse(text, str(file))
        if not isinstance(content, dict):
            raise InputError(f"{file} must hold keys and values, such as `experiments:`")
        config = _merged(config, content)
    for override in overrides:
        key, _, text = override.partition("=")
        config = _merged(config, {key: _parse(text.strip("'\""), f"--config {key}")})
    return config


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return new
    return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}


def _parse(text: str, source: str) -> Any:
    try:
        loader = _TextLoader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check(root, {})
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise InputError(_explained(error, text, source)) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source}: {error}") from None
    except RecursionError:
        raise InputError(f"{source} is nested too deeply, or an alias holds itself") from None


def _check(node: yaml.Node, sizes: dict[yaml.Node, int]) -> int:
    """Refuse a repeated key, and return how many values a node holds. Each node is visited once."""
    if node not in sizes:
        children = []
        if isinstance(node, yaml.SequenceNode):
            children = node.value
        elif isinstance(node, yaml.MappingNode):
            _check_keys([key for key, _ in node.value])
            children = [child for pair in node.value for child in pair]
        sizes[node] = 1 + sum(_check(child, sizes) for child in children)
        if sizes[node] > MAX_VALUES:
            problem = f"with its aliases written out, this holds over {MAX_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
    return sizes[node]


def _check_keys(keys: list[yaml.Node]) -> None:
    lines: dict[str, int] = {}
    for key in keys:
        if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE:
            if key.value in lines:
                problem = f"the key {key.value!r} is given twice; see line {lines[key.value]} too"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            lines[key.value] = key.start_mark.line + 1


def _explained(error: yaml.MarkedYAMLError, text: str, source: str) -> str:
    mark = error.problem_mark
    assert mark is not None
    message = f"{source}, line {mark.line + 1}: {error.problem}"
    if error.context_mark and error.context_mark.line != mark.line:
        message += f" ({error.context}, which starts in line {error.context_mark.line + 1})"
    if error.problem == "mapping values are not allowed here":
        message += '. Check the indentation, and put text that holds ": " in quotes.'
    lines = text.splitlines()
    if mark.line < len(lines):
        message += f"\n    {lines[mark.line].strip():.200}"
    return message
