"""A user's table, from a path or from a DataFrame."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from feature_transfer.data.columns import Vector
from feature_transfer.data.dataset import Layout
from feature_transfer.data.encoding import Encoding
from feature_transfer.data.files import open_file
from feature_transfer.data.frames import is_frame, open_frame
from feature_transfer.data.opening import table_to_learn, table_to_predict
from feature_transfer.data.source import Source
from feature_transfer.data.table import Table
from feature_transfer.errors import InputError
from feature_transfer.settings import validated

#: A header is known by at most this many of its label columns, and as many features.
TELLING_NAMES = 10


def layout_of(settings: Mapping[str, Any]) -> Layout:
    """Return the checked layout. Names may come in any collection, such as `frame.columns[3:]`."""
    plain = {
        key: list(map(str, value)) if pd.api.types.is_list_like(value) else value
        for key, value in settings.items()
    }
    return validated(Layout, plain)


def read_tasks(table: Any, layout: Layout) -> Table:
    """Return a table to pretrain on."""
    wanted = [*layout.targets[:TELLING_NAMES], *filter(None, [layout.task])]
    opened = table_to_learn(_open(table, layout, wanted), layout)
    is_npz = opened.source.path is not None and opened.source.path.suffix.lower() == ".npz"
    if is_npz and any(isinstance(column, Vector) for column in opened.encoding.columns):
        return replace(opened, encoding=replace(opened.encoding, named=False))
    return opened


def read_rows(table: Any, layout: Layout, encoding: Encoding, old_tasks: list[str]) -> Table:
    """Return a table to predict, under the encoding of an earlier one."""
    targets = layout.targets if "targets" in layout.model_fields_set else encoding.targets
    features = [column.name for column in encoding.columns[:TELLING_NAMES]]
    wanted = [*features, *targets[:TELLING_NAMES], *filter(None, [layout.task or encoding.task])]
    layout = layout.model_copy(update={"missing": [*layout.missing, *encoding.missing]})
    source = _open(table, layout, wanted)
    if not encoding.named and not set(features) <= set(source.names):
        raise InputError(
            "the prior was learnt from a matrix, so it cannot find its features in a table by "
            "name. Pretrain on a table, or use TransferRegressor."
        )
    return table_to_predict(source, encoding, layout, old_tasks)


def is_path(value: Any) -> bool:
    """Return whether the value names a file."""
    return isinstance(value, str | os.PathLike)


def _open(table: Any, layout: Layout, wanted: Sequence[str]) -> Source:
    if is_path(table):
        return open_file(table, layout, wanted)
    if is_frame(table):
        return open_frame(table, layout.notation)
    raise InputError(f"a table is a DataFrame or a path, and not a {type(table).__name__}")
