"""Reading the files that jobs leave for one another."""

import tokenize
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from feature_transfer.errors import InputError
from feature_transfer.files import Archive
from feature_transfer.study.encoding import from_json

Decoded = TypeVar("Decoded")

#: What zipfile and NumPy raise for a wrong byte, depending on where it lies.
DAMAGE = (
    *(zipfile.BadZipFile, EOFError, OSError, KeyError, RuntimeError),
    *(ValueError, TypeError, SyntaxError, tokenize.TokenError),
)


class ArrayFile:
    """An NPZ file that a job has written."""

    def __init__(self, path: str) -> None:
        self.path = path
        with self._watched():
            self._archive = zipfile.ZipFile(path)
            for member in self._archive.infolist():
                self._archive.open(member).close()  # this checks the member's name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._archive.close()

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self._archive.NameToInfo

    def names(self) -> list[str]:
        """Return the names of the arrays."""
        return [name.removesuffix(".npy") for name in self._archive.namelist()]

    def array(self, name: str) -> np.ndarray:
        """Return an array, once its checksum has been confirmed."""
        with self._watched(), self._archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member)
            member.read()  # zipfile compares the checksum at the end of a member
        return array

    def copy_to(self, archive: Archive, name: str) -> None:
        """Add an array to an archive that lacks it, without holding the array in memory."""
        if name not in archive:
            with archive.member(name) as copy:
                for block in self._blocks(name):
                    copy.write(block)

    def _blocks(self, name: str) -> Iterator[bytes]:
        with self._watched(), self._archive.open(f"{name}.npy") as member:
            yield from iter(lambda: member.read(2**22), b"")

    def check(self) -> None:
        """Confirm every checksum, before something else reads the file."""
        for name in self.names():
            self.array(name)

    def value(self, kind: type[Decoded], name: str) -> Decoded:
        """Return a value that was stored as the text that `to_json` gave."""
        return from_json(kind, self.array(name).item().decode())

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise InputError(self._damaged(error)) from None

    def _damaged(self, error: Exception) -> str:
        return f"{self.path} is missing or damaged ({error}). Delete it, and run the study again."


class CacheFile(ArrayFile):
    """A file in the cache. A damaged one is removed, so that the next run makes it again."""

    def _damaged(self, error: Exception) -> str:
        Path(self.path).unlink(missing_ok=True)
        return (
            f"The cache file {self.path} was damaged ({error}), and has been removed. "
            "Run the same command again to make it anew."
        )
