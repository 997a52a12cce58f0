"""Tasks from arrays and DataFrames in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from feature_transfer.data.table import (
    Chunk,
    Table,
    check_distinct,
    chunk_rows,
    folded,
    labelled_chunk,
    listed,
)
from feature_transfer.errors import InputError


def read_arrays(X: Any, Y: Any) -> Table:
    """One X with a column of Y for each task, or one X and one y for each task."""
    if isinstance(X, Mapping):
        if not isinstance(Y, Mapping) or X.keys() != Y.keys():
            raise InputError("if X is a dictionary by task, Y must be one with the same keys")
        return _separate({str(task): (X[task], Y[task]) for task in X})
    if np.ndim(X[0]) == 2 if isinstance(X, list | tuple) and X else np.ndim(X) == 3:
        if len(X) != len(Y):
            raise InputError(f"X has the rows of {len(X)} tasks, but Y has the labels of {len(Y)}")
        return _separate({str(task): pair for task, pair in enumerate(zip(X, Y, strict=True))})
    features, labels = _paired(X, Y, "")

    def chunks() -> Iterator[Chunk]:
        return _chunks(features, labels, None)

    return Table(features.shape[1], column_names(X), [str(it) for it in labels.columns], chunks)


def column_names(X: Any) -> list[str]:
    """Those of a DataFrame whose columns all have text as their names, and otherwise none."""
    names = list(getattr(X, "columns", []))
    if not all(isinstance(name, str) for name in names):
        return []
    check_distinct(names)
    return names


def in_order(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The columns of these names, in this order. Without names on both sides, places count."""
    own = column_names(frame)
    if not own or not len(names):
        return frame
    places = {folded(name): i for i, name in enumerate(own)} | {it: i for i, it in enumerate(own)}
    if missing := [name for name in names if name not in places and folded(name) not in places]:
        raise InputError(f"X lacks the feature columns {listed(missing)}")
    chosen = [places[name if name in places else folded(name)] for name in names]
    return frame.iloc[:, chosen].set_axis(names, axis=1)


def _separate(tasks: dict[str, tuple[Any, Any]]) -> Table:
    if not tasks:
        raise InputError("X holds no task")
    pairs = {task: _paired(*pair, f" of task {task!r}") for task, pair in tasks.items()}
    first = next(iter(pairs.values()))[0]
    width, names = first.shape[1], column_names(first)
    for task, (features, labels) in pairs.items():
        if (features.shape[1], labels.shape[1]) != (width, 1):
            raise InputError(
                f"task {task!r} needs {width} features and one column of labels, but has "
                f"{features.shape[1]} and {labels.shape[1]}"
            )

    def chunks() -> Iterator[Chunk]:
        for task, (features, labels) in pairs.items():
            try:
                yield from _chunks(in_order(features, names), labels, task)
            except InputError as error:
                raise InputError(f"task {task!r}: {error}") from None

    return Table(width, names, [], chunks)


def _paired(X: Any, Y: Any, whose: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    frames = []
    for value, name, dims in ((X, "X", (2,)), (Y, "Y", (1, 2))):
        if hasattr(value, "detach"):
            value = value.detach().cpu().numpy()
        try:
            if not isinstance(value, pd.DataFrame | pd.Series):
                value = np.asarray(value)
        except ValueError:
            raise InputError(f"the rows of {name}{whose} differ in length") from None
        if value.ndim not in dims:
            raise InputError(f"{name}{whose} must be a matrix, but has the shape {value.shape}")
        frames.append(pd.DataFrame(value, copy=False))
    features, labels = frames
    if len(features) != len(labels):
        raise InputError(f"X{whose} has {len(features)} rows, but Y has {len(labels)}")
    return features, labels


def _chunks(features: pd.DataFrame, labels: pd.DataFrame, task: str | None) -> Iterator[Chunk]:
    step = chunk_rows(features.shape[1] + labels.shape[1])
    for start in range(0, len(features), step):
        yield labelled_chunk(
            features.iloc[start : start + step], labels.iloc[start : start + step], task
        )
