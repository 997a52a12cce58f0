"""Arrays that wait in a temporary file, so that memory does not grow with a table's rows."""

import os
from typing import IO

import numpy as np


class Shelf:
    """Keeps arrays in an open file. A ticket says where one lies."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, *arrays: np.ndarray) -> int:
        """Store the arrays, and return their ticket."""
        ticket = self._file.seek(0, os.SEEK_END)
        np.save(self._file, len(arrays))
        for array in arrays:
            np.save(self._file, array, allow_pickle=False)
        return ticket

    def get(self, ticket: int) -> list[np.ndarray]:
        """Return the arrays that were stored under this ticket."""
        self._file.seek(ticket)
        return [np.load(self._file) for _ in range(np.load(self._file))]
