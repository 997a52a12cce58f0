"""DataFrames of pandas, Polars, Arrow and any other library that narwhals knows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from feature_transfer.data.columnar import plain_columns
from feature_transfer.data.dataset import Notation
from feature_transfer.data.names import Names
from feature_transfer.data.source import Batch, Source


def is_frame(value: Any) -> bool:
    """Return whether the value is a DataFrame, or a query that gives one."""
    if isinstance(value, pd.DataFrame | np.ndarray):
        return isinstance(value, pd.DataFrame)
    return isinstance(nw.from_native(value, pass_through=True), nw.DataFrame | nw.LazyFrame)


def collected(frame: Any) -> Any:
    """Return a query's result, and any other frame as it is."""
    if isinstance(frame, pd.DataFrame):
        return frame
    wrapped = nw.from_native(frame)
    return wrapped.collect().to_native() if isinstance(wrapped, nw.LazyFrame) else frame


def column_names(frame: Any) -> list[str]:
    """Return the names of a frame's columns, or none unless they are all text."""
    is_pandas = isinstance(frame, pd.DataFrame)
    names = list(frame.columns if is_pandas else nw.from_native(frame).columns)
    return names if all(isinstance(name, str) for name in names) else []


def open_frame(frame: Any, notation: Notation, with_index: bool = True) -> Source:
    """Return a frame's table. A named index of pandas is no feature, but may name the task."""
    notation = replace(notation, decimal=notation.decimal or ".")
    if not isinstance(frame, pd.DataFrame):
        table = nw.from_native(collected(frame)).to_arrow()
        batch = Batch.of(plain_columns(table), np.arange(len(table)))
        return Source(table.column_names, lambda: [batch], notation)
    names, columns = list(map(str, frame.columns)), [_arrow(own) for _, own in frame.items()]
    for place, name in enumerate(frame.index.names):
        if with_index and name is not None and str(name) not in names:
            names.append(str(name))
            columns.append(_arrow(frame.index.get_level_values(place).to_series()))
    batch = Batch.of(columns, np.asarray(frame.index))
    return Source(names, lambda: [batch], notation, frozenset(range(frame.shape[1], len(names))))


def in_order(frame: Any, names: Sequence[str]) -> Any:
    """Return the columns of these names, in order. Without names on both sides, places count."""
    frame = collected(frame)
    own = column_names(frame)
    if not own or not len(names):
        return frame
    chosen = [own[place] for place in Names(own).places_of_each(names)]
    renamed = dict(zip(chosen, names, strict=True))
    return nw.from_native(frame)[:, chosen].rename(renamed).to_native()


def with_columns(frame: Any, columns: Mapping[str, np.ndarray]) -> Any:
    """Return a frame of the same library, with these columns added."""
    if isinstance(frame, pd.DataFrame):
        return pd.concat([frame, pd.DataFrame(columns, index=frame.index)], axis=1)
    wrapped = nw.from_native(frame, eager_only=True)
    added = nw.from_dict(columns, backend=wrapped.implementation)
    return nw.concat([wrapped, added], how="horizontal").to_native()


def as_numpy(values: Any) -> Any:
    """Return a tensor, a sparse matrix or a masked array as an array, with NaN where masked."""
    if hasattr(values, "detach"):
        dense = values.detach().cpu().to_dense()
        if dense.is_quantized:
            dense = dense.dequantize()
        return dense.numpy(force=True) if dense.is_complex() else dense.double().numpy(force=True)
    if hasattr(values, "toarray"):
        return values.toarray()
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(float if values.dtype.kind in "biuf" else object), np.nan)
    return values


def _arrow(column: pd.Series) -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "O":
        column = column.astype("string").astype("category")  # such as the intervals of pd.cut
    elif column.dtype == object and len(column) and hasattr(column.iloc[0], "detach"):
        column = column.map(as_numpy)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and text in one column
        return pa.array(column.astype("string"), from_pandas=True)
