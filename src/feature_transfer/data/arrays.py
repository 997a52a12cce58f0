"""Tasks from an X and a Y in memory: arrays, tensors, sparse matrices or DataFrames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from feature_transfer.data.columns import filled
from feature_transfer.data.dataset import Layout, Notation
from feature_transfer.data.encoding import Encoding, Faults, check_width
from feature_transfer.data.frames import as_numpy, collected, column_names, is_frame, open_frame
from feature_transfer.data.names import NO_NAME, Names, check_distinct
from feature_transfer.data.opening import check_apart, table_to_learn
from feature_transfer.data.roles import Roles
from feature_transfer.data.source import Batch, Source, as_lists, batch_rows
from feature_transfer.data.table import Table
from feature_transfer.errors import InputError


class _Side:
    """An X or a Y, as the columns of a table."""

    def __init__(self, value: Any, what: str, dimensions: tuple[int, ...]) -> None:
        self.value = _as_frame_or_matrix(value, what, dimensions)
        self.rows, self.width = self.value.shape
        self.is_frame = is_frame(self.value)
        self.names = column_names(self.value) if self.is_frame else []
        check_distinct(self.names)
        self.row_names = np.arange(self.rows)
        if self.is_frame:
            source = open_frame(self.value, Notation(), with_index=False)
            (batch,) = source.read()
            self.cells, self.row_names, self.headers = batch.cells, batch.row_names, source.names

    def columns(self, rows: slice) -> list[pa.Array]:
        """Return these rows: a frame's columns, or a matrix as one column of lists."""
        if self.is_frame:
            return self.cells[rows].columns
        return [as_lists(np.asarray(as_numpy(self.value[rows]), dtype=float))]


def read_arrays(X: Any, Y: Any) -> Table:
    """Return one X with a column of Y for each task, or one X and one y for each task."""
    if isinstance(X, Mapping):
        if not isinstance(Y, Mapping) or X.keys() != Y.keys():
            raise InputError("if X is a dictionary by task, Y must be one with the same keys")
        check_distinct(map(str, X))
        return _long({str(task): (X[task], Y[task]) for task in X})
    first = X[0] if isinstance(X, list | tuple) and X else None
    if is_frame(first) or _dimensions(first) == 2 or (first is None and _dimensions(X) == 3):
        if len(X) != len(Y):
            raise InputError(f"X has the rows of {len(X)} tasks, but Y has the labels of {len(Y)}")
        return _long({str(task): pair for task, pair in enumerate(zip(X, Y, strict=True))})
    return _wide(*_paired(X, Y, ""))


def features_of(X: Any, encoding: Encoding) -> np.ndarray:
    """Return the features of a frame, by the names of its columns, or of a matrix, by places."""
    side = _Side(X, "X", (2,))
    names, fills = [column.name for column in encoding.columns], encoding.plain_fills
    if not (side.names and encoding.named):
        width = len(names if fills is None else fills)
        if side.width != width:
            raise InputError(f"X has {side.width} features, but the prior has {width}")
        if fills is not None and not side.is_frame:
            return filled(np.asarray(as_numpy(side.value), dtype=float), fills)
        if fills is not None:
            names = encoding.features
            encoding = Encoding.of_numbers(names, fills)
        if not side.is_frame:
            side = _Side(pd.DataFrame(as_numpy(side.value)), "X", (2,))
        side.names = names
    places, faults = encoding.places_among(side.names), Faults()
    if not side.rows:
        return np.zeros((0, len(encoding.features)))
    notation = Notation(".", missing=tuple(encoding.missing))
    features = encoding.encode(Batch(side.cells, side.row_names), places, notation, faults)
    faults.check()
    return features


def check_order(X: Any, Y: Any, whose: str = "") -> None:
    """Refuse pandas objects that have the same rows in different orders."""
    if isinstance(X, pd.DataFrame) and isinstance(Y, pd.DataFrame | pd.Series):
        same_rows = len(X) == len(Y) and X.index.is_unique and X.index.isin(Y.index).all()
        if same_rows and not X.index.equals(Y.index):
            raise InputError(
                f"X and the labels{whose} have the same index in different orders. Pair them with "
                ".loc[X.index], or by their places with .to_numpy()."
            )


def _wide(features: _Side, labels: _Side) -> Table:
    check_apart(features.names, labels.names)
    label_names = labels.headers if labels.is_frame else list(map(str, range(labels.width)))
    check_distinct(label_names)

    def read() -> Iterator[Batch]:
        for rows in _slices(features, labels):
            columns = [*features.columns(rows), *labels.columns(rows)]
            yield Batch.of(columns, features.row_names[rows])

    table = _table(features, label_names if labels.is_frame else ["Y"], False, read)
    encoding = table.encoding if labels.names else replace(table.encoding, targets=[])
    return replace(table, label_names=label_names, encoding=encoding)


def _long(tasks: dict[str, tuple[Any, Any]]) -> Table:
    if not tasks:
        raise InputError("X holds no task")
    pairs = {task: _paired(*pair, f" of task {task!r}") for task, pair in tasks.items()}
    first = next(iter(pairs.values()))[0]
    for task, (features, labels) in pairs.items():
        if (features.width, labels.width) != (first.width, 1):
            raise InputError(
                f"task {task!r} needs {first.width} features and one column of labels, but has "
                f"{features.width} and {labels.width}"
            )
        check_apart(features.names, labels.names)
        pairs[task] = _like(first, features, task), labels

    def read() -> Iterator[Batch]:
        for task, (features, labels) in pairs.items():
            for rows in _slices(features, labels):
                row_names = np.char.add(features.row_names[rows].astype(str), f" of task {task!r}")
                (label,) = labels.columns(rows)
                label = label if labels.is_frame else label.flatten()
                names = pa.repeat(task, len(row_names))
                yield Batch.of([*features.columns(rows), label, names], row_names)

    return replace(_table(first, ["y"], True, read), no_task=("",))


def _like(first: _Side, features: _Side, task: str) -> _Side:
    """Return a task's X in the form of the first task's, with its columns in the same order."""
    if features.is_frame != first.is_frame:
        matrix = features.value.to_numpy() if features.is_frame else as_numpy(features.value)
        features = _Side(pd.DataFrame(matrix) if first.is_frame else matrix, "X", (2,))
    if first.names and features.names:
        try:
            places = Names(features.names).places_of_each(first.names)
        except InputError as error:
            raise InputError(f"task {task!r}: {error}") from None
        features.cells = features.cells.select(places)
    return features


def _table(
    features: _Side, targets: list[str], is_long: bool, read: Callable[[], Iterator[Batch]]
) -> Table:
    check_width(features.width)
    names = features.headers if features.is_frame else ["X"]
    places = [place for place, name in enumerate(names) if not NO_NAME.fullmatch(name)]
    end = len(names) + len(targets)
    roles = Roles(places, list(range(len(names), end)), end if is_long else None)
    source = Source([*names, *targets, *(["task"] if is_long else [])], read, Notation("."))
    table = table_to_learn(source, Layout(targets=targets), roles)
    if features.names:
        return table
    return replace(table, encoding=replace(table.encoding, named=False, targets=[]))


def _slices(features: _Side, labels: _Side) -> Sequence[slice]:
    step = batch_rows(features.width + labels.width)
    return [slice(start, start + step) for start in range(0, features.rows, step)]


def _paired(X: Any, Y: Any, whose: str) -> tuple[_Side, _Side]:
    features, labels = _Side(X, f"X{whose}", (2,)), _Side(Y, f"Y{whose}", (1, 2))
    if features.rows != labels.rows:
        raise InputError(f"X{whose} has {features.rows} rows, but Y has {labels.rows}")
    check_order(X, Y, whose)
    return features, labels


def _dimensions(value: Any) -> int:
    if is_frame(value):
        return 2
    return value.ndim if hasattr(value, "ndim") else np.array(value, dtype=object).ndim


def _as_frame_or_matrix(value: Any, what: str, dimensions: tuple[int, ...]) -> Any:
    """Return a frame, or a matrix of real numbers. A sparse one stays sparse."""
    if is_frame(value):
        return collected(value)
    if isinstance(value, pd.Series) and 1 in dimensions:
        return value.to_frame()
    if sparse.issparse(value) and value.ndim == 2:
        return value.tocsr()
    try:
        matrix = np.asarray(as_numpy(value))
    except ValueError:
        raise InputError(f"the rows of {what} differ in length") from None
    if matrix.ndim not in dimensions or 0 in matrix.shape[1:]:
        raise InputError(f"{what} must be a matrix, but has the shape {matrix.shape}")
    if matrix.dtype.kind == "c":
        raise InputError(f"{what} holds complex numbers")
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    return matrix if matrix.dtype.kind in "biuf" else pd.DataFrame(matrix).infer_objects()
