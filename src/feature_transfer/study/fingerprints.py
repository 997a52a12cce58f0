"""Digests of settings, data files and source code. They name results, so none can go stale."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from feature_transfer.errors import InputError
from feature_transfer.study.encoding import to_json

PACKAGE = Path(__file__).resolve().parents[1]
#: The modules that every job may load.
SHARED_MODULES = ("errors.py", "files.py", "model/kinds.py")


def digest(value: object) -> str:
    """Return 16 hexadecimal digits that stand for any value that `to_json` takes."""
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:16]


def file_digest(path: str | Path) -> str:
    """Return 16 hexadecimal digits that stand for a file's content."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def source_files(names: Iterable[str]) -> list[Path]:
    """Return the modules in these folders of the package, without those in their subfolders.

    A name may also be that of one module. The shared modules are always included.
    """
    files: set[Path] = set()
    for name in (*SHARED_MODULES, *names):
        path = PACKAGE / name
        if path.is_dir():
            files.update(path.glob("[!.]*.py"))
        else:
            files.update([path, path.with_name("__init__.py")])
    return sorted(files)


def source_digest(names: Iterable[str]) -> str:
    """Return a digest of the content of `source_files`, wherever the package lies."""
    return digest([(path.name, file_digest(path)) for path in source_files(names)])
