"""A user's own functions, which a study names as `file.py:function`.

A config is checked from the file's text alone. Only the job that needs a function runs its file.
"""

import ast
import functools
import sys
import traceback
import types
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feature_transfer.errors import InputError


@dataclass(frozen=True)
class Signature:
    """The arguments of a function, after those that it is given by place."""

    names: tuple[str, ...]
    required: tuple[str, ...]
    takes_any: bool  #: whether it has **keywords


def file_of(function: str) -> str:
    """Return the path in `file.py:function`."""
    return function.rpartition(":")[0]


def name_of(function: str) -> str:
    """Return what follows the path in `file.py:function`. Any other name stays as it is."""
    return function.rpartition(":")[2]


def signature_of(function: str, by_place: tuple[str, ...]) -> Signature:
    """Return a function's signature. `by_place` names what its first arguments stand for."""
    arguments = _definition(function).args
    places = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
    if len(places) < len(by_place):
        raise fault_in(function, f"must take ({', '.join(by_place)}) as its first arguments")
    required = places[len(by_place) : len(places) - len(arguments.defaults)]
    named = dict(zip([one.arg for one in arguments.kwonlyargs], arguments.kw_defaults, strict=True))
    required += [name for name, default in named.items() if default is None]
    return Signature((*places[len(by_place) :], *named), tuple(required), bool(arguments.kwarg))


def files_of_function(function: str) -> list[str]:
    """Return a function's file, and every module from the same folder that this imports in turn."""
    files = [Path(file_of(function))]
    folder = files[0].parent
    for file in files:  # the list grows
        for node in ast.walk(_syntax(file)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [alias.name for alias in node.names]
                if isinstance(node, ast.ImportFrom):
                    names = [node.module or ""]
                for top in (name.partition(".")[0] for name in names):
                    found = [folder / f"{top}.py"]
                    if top and top != "feature_transfer":
                        found += sorted((folder / top).rglob("*.py"))
                    files += [path for path in found if path.is_file() and path not in files]
    return list(map(str, files))


def call(function: str, *by_place: Any, **by_name: Any) -> Any:
    """Return what the function does. An exception becomes a message with the user's own lines."""
    path, name = file_of(function), name_of(function)
    with _pointing_into(function):
        return getattr(_module(Path(path).resolve(), Path(path).read_bytes()), name)(
            *by_place, **by_name
        )


def seed_for(function: str, seed: int) -> int:
    """Return the seed of a user's function. It is its own, and small enough for any library."""
    return zlib.crc32(f"{name_of(function)} {seed}".encode())


def fault_in(function: str, fault: str) -> InputError:
    """Return an error about a function as a whole, at the line of its definition."""
    path, name = file_of(function), name_of(function)
    return InputError(f"{path}, line {_definition(function).lineno}: {name} {fault}")


def _syntax(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except SyntaxError as error:
        line = f"\n    {error.text.strip()}" if error.text else ""
        raise InputError(f"{path}, line {error.lineno}: {error.msg}{line}") from None


def _definition(function: str) -> ast.FunctionDef:
    path, name = file_of(function), name_of(function)
    body = _syntax(Path(path)).body
    defined = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    if name not in defined:
        raise InputError(
            f"{path} defines no function {name}; it has {', '.join(defined) or 'none'}"
        )
    return defined[name]


@functools.cache
def _module(path: Path, source: bytes) -> types.ModuleType:
    """Run a file once. No bytecode is kept, which an edit within the same second could outlive."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(path.parent))
    module = types.ModuleType(f"own_code_{len(sys.modules)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # a dataclass looks for its module there
    exec(compile(source, path, "exec"), vars(module))
    return module


@contextmanager
def _pointing_into(function: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        if not Path(file_of(function)).is_file():
            raise InputError(f"cannot run {function}. {cause}") from None
        own = {Path(file).resolve(): file for file in files_of_function(function)}
        lines = [f"{function} failed."]
        for frame in traceback.extract_tb(error.__traceback__):
            if file := own.get(Path(frame.filename).resolve()):
                lines += [f"  {file}, line {frame.lineno}, in {frame.name}", f"    {frame.line}"]
        raise InputError("\n".join([*lines, cause])) from error
