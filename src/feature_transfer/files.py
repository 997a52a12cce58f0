"""Writing files so that a half-written one never stands under its final name."""

import csv
import json
import os
import re
import uuid
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

#: A spreadsheet takes a cell that starts like this for a formula, unless it is a number.
FORMULA = r"^(\s*[-+=@]|[\t\r])"


def inert(text: str) -> str:
    """Return a user's text for a CSV file, after an apostrophe if it could be a formula."""
    is_number = re.fullmatch(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*", text)
    return f"'{text}" if re.match(FORMULA, text) and not is_number else text


@contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` once the block has finished."""
    final = Path(path)
    partial = final.with_name(f".{final.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: str, text: str) -> None:
    """Write UTF-8 text."""
    with atomic(path) as partial:
        partial.write_text(text, "utf-8")


def write_table(path: str, columns: Mapping[str, Sequence[Any]]) -> None:
    """Write a CSV file with these columns. NaN is refused."""
    for name, values in columns.items():
        if any(value != value for value in values):
            raise ArithmeticError(f"the column {name} holds NaN")
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))


class Archive:
    """An NPZ file that is written one array at a time, so that memory does not grow with it."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._file.NameToInfo

    def add(self, name: str, array: Any) -> None:
        """Write an array, a number or bytes. NaN is refused."""
        array = np.asarray(array)
        if array.dtype.kind == "f" and np.isnan(array).any():
            raise ArithmeticError(f"the result {name} holds NaN")
        with self.member(name) as member:
            np.save(member, array, allow_pickle=False)

    def member(self, name: str) -> IO[bytes]:
        """Return the open file for an array's NPY bytes."""
        return self._file.open(f"{name}.npy", "w", force_zip64=True)

    def add_json(self, name: str, value: Any) -> None:
        """Write a value as JSON text."""
        self.add(name, json.dumps(value).encode())


@contextmanager
def write_archive(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """Yield an empty archive, which stands at `path` once the block has finished."""
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as file:
        yield Archive(file)


def read_json(archive: Any, name: str) -> Any:
    """Return the value that `Archive.add_json` wrote."""
    return json.loads(archive[name].item())
