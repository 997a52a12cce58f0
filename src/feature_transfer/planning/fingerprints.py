"""Digests of settings, data files and source code. They name results, so none can go stale."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from feature_transfer.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]


def digest(value: Any) -> str:
    """Of any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    try:
        stat = path.stat()
        return _content_digest(path.resolve(), stat.st_mtime_ns, stat.st_size)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


@cache
def _content_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def source_digest(modules: Iterable[str]) -> str:
    """Of these modules of the package, and of all that they import from it."""
    return digest({name: file_digest(_path(name)) for name in closure(modules)})


def closure(modules: Iterable[str]) -> set[str]:
    found, waiting = set(), list(modules)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += _imports(name)
    return found


@cache
def _imports(module: str) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(_path(module).read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}", *(f"{node.module}.{alias.name}" for alias in node.names)]
    return [name for name in names if name.startswith(f"{PACKAGE.name}.") and _path(name).is_file()]


def _path(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
