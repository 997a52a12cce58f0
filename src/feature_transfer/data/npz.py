"""NPZ files, a few rows at a time. Each array is a column, and a matrix is a column of lists."""

import math
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from feature_transfer.data.dataset import Layout
from feature_transfer.data.names import Names
from feature_transfer.data.source import Source, as_lists, batch_rows, numbered
from feature_transfer.errors import InputError


def read_npz(path: Path, layout: Layout, wanted: Sequence[str]) -> Source:
    """Return the arrays that the layout does not leave out. They need equally many rows."""
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        names = [member.removesuffix(".npy") for member in members]
        lookup = Names(names)

        def places(patterns: Sequence[str]) -> list[int]:
            return [place for pattern in patterns for place in lookup.matching(pattern)]

        needed = places(wanted)
        others = range(len(names)) if layout.features is None else places(layout.features)
        used = dict.fromkeys(i for i in (*needed, *others) if i not in places(layout.ignore))
        shapes = {place: _header(archive.open(members[place]))[0] for place in used}
    if not shapes:
        raise InputError("it holds none of the arrays")
    rows = next(iter(shapes.values()))[:1]
    for place, shape in shapes.items():
        if len(shape) not in (1, 2) or shape[:1] != rows or 0 in shape[1:]:
            raise InputError(
                f"the array {names[place]!r} has the shape {shape}, but needs one row for each row "
                "of labels. Correct it, or list it under ignore."
            )

    def blocks() -> Iterator[list[pa.Array]]:
        step = batch_rows(sum(math.prod(shape[1:]) for shape in shapes.values()))
        with zipfile.ZipFile(path) as archive:
            readers = [_blocks(archive.open(members[place]), step) for place in shapes]
            for matrices in zip(*readers, strict=True):
                columns = [pa.nulls(len(matrices[0]))] * len(names)
                for place, matrix in zip(shapes, matrices, strict=True):
                    is_vector = matrix.shape[1] == 1
                    columns[place] = pa.array(matrix[:, 0]) if is_vector else as_lists(matrix)
                yield columns

    return Source(names, lambda: numbered(blocks()), layout.notation)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    old = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = read(file)
    if dtype.hasobject:
        raise InputError(f"{file.name} holds Python objects; save it as numbers or as text")
    return shape, by_column, dtype


def _blocks(file: IO[bytes], step: int) -> Iterator[np.ndarray]:
    """Yield an NPY stream in blocks of rows. np.load would hold all of it."""
    shape, by_column, dtype = _header(file)
    rows, width, size = shape[0], math.prod(shape[1:]), dtype.itemsize
    with ExitStack() as stack:
        stack.enter_context(file)
        if by_column:  # a ZIP member cannot seek cheaply
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
        for start in range(0, rows, step):
            count = min(step, rows - start)
            if by_column:
                columns = []
                for column in range(width):
                    copy.seek((column * rows + start) * size)
                    columns.append(np.frombuffer(copy.read(count * size), dtype))
                block = np.stack(columns).T
            else:
                block = np.frombuffer(file.read(count * width * size), dtype).reshape(count, width)
            yield block.astype(str if dtype.kind == "S" else dtype.newbyteorder("="), copy=False)
