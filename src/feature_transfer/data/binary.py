"""Tasks from Parquet and NPZ files, a few rows at a time."""

import math
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from pyarrow import parquet

from feature_transfer.data.dataset import Layout
from feature_transfer.data.table import Roles, Table, chunk_rows, from_frames
from feature_transfer.errors import InputError


def read_parquet(path: Path, layout: Layout) -> Table:
    schema = parquet.read_schema(path)
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    # A DataFrame's index is no feature, but may name the task.
    names = ["" if name in index and name != layout.task else name for name in schema.names]
    roles = Roles.among(names, layout)
    used = [*roles.features, *roles.targets, *([] if roles.task is None else [roles.task])]

    def frames() -> Iterator[pd.DataFrame]:
        start, columns = 1, [names[i] for i in used]
        with parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
            for batch in file.iter_batches(chunk_rows(len(used)), columns=columns):
                frame = batch.select(columns).to_pandas(ignore_metadata=True)
                yield frame.set_axis(used, axis=1).set_axis(range(start, start + len(frame)))
                start += len(frame)

    return from_frames(names, roles, frames)


def read_npz(path: Path, layout: Layout) -> Table:
    """The layout names whole arrays. A matrix stands for all of its columns."""
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        arrays = Roles.among([member.removesuffix(".npy") for member in members], layout)
        used = [*arrays.features, *arrays.targets, *([] if arrays.task is None else [arrays.task])]
        shapes = {members[i]: _header(archive.open(members[i]))[0] for i in used}
    names: list[str] = []
    places = {}
    for i, (member, shape) in zip(used, shapes.items(), strict=True):
        name, rows = member.removesuffix(".npy"), shapes[members[arrays.targets[0]]][:1]
        if len(shape) not in (1, 2) or shape[:1] != rows:
            raise InputError(
                f"the array {name!r} has the shape {shape}, but needs one row for each row of "
                "labels. Correct it, or list it under ignore."
            )
        columns = [f"{name}[{j}]" for j in range(shape[1])] if len(shape) == 2 else [name]
        places[i] = range(len(names), len(names) + len(columns))
        names += columns
    features, targets = (
        [j for i in it for j in places[i]] for it in (arrays.features, arrays.targets)
    )
    roles = Roles(features, targets, None if arrays.task is None else places[arrays.task][0])
    if roles.task is not None and len(targets) != 1:
        raise InputError(f"a long table needs one label column, but there are {len(targets)}")

    def frames() -> Iterator[pd.DataFrame]:
        step = chunk_rows(len(names))
        with zipfile.ZipFile(path) as archive:
            readers = [_blocks(archive.open(member), step) for member in shapes]
            for i, blocks in enumerate(zip(*readers, strict=True)):
                frame = pd.concat([pd.DataFrame(block, copy=False) for block in blocks], axis=1)
                rows = range(i * step + 1, i * step + 1 + len(frame))
                yield frame.set_axis(range(len(names)), axis=1).set_axis(rows)

    table = from_frames(names, roles, frames)
    named = len(features) == len(arrays.features)
    return table if named else replace(table, feature_names=[])


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    old = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = read(file)
    if dtype.hasobject:
        raise InputError(f"{file.name} holds Python objects; save it as numbers or as text")
    return shape, by_column, dtype


def _blocks(file: IO[bytes], step: int) -> Iterator[np.ndarray]:
    """An NPY stream in blocks of rows. np.load would hold all of it."""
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
