"""Parquet, Feather and Arrow files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from feature_transfer.data.dataset import Layout
from feature_transfer.data.source import Source, batch_rows, numbered


def read_parquet(path: Path, layout: Layout, wanted: Sequence[str]) -> Source:
    """Return the file's table."""

    def blocks() -> Iterator[list[pa.Array]]:
        with parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
            if file.num_row_groups:
                group = file.metadata.row_group(0)
                values = sum(group.column(i).num_values for i in range(group.num_columns))
                for block in file.iter_batches(batch_rows(values // max(group.num_rows, 1))):
                    yield plain_columns(block)

    schema = parquet.read_schema(path)
    return Source(schema.names, lambda: numbered(blocks()), layout.notation, _indexes(schema))


def read_feather(path: Path, layout: Layout, wanted: Sequence[str]) -> Source:
    """Return the file's table."""

    def blocks() -> Iterator[list[pa.Array]]:
        with pa.ipc.open_file(path) as file:
            for i in range(file.num_record_batches):
                yield plain_columns(file.get_batch(i))

    with pa.ipc.open_file(path) as file:
        schema = file.schema
    return Source(schema.names, lambda: numbered(blocks()), layout.notation, _indexes(schema))


def plain_columns(table: pa.Table | pa.RecordBatch) -> list[pa.Array]:
    """Return the columns, with text in the one form that all of Arrow's functions take."""
    return [
        column.cast(pa.large_string()) if column.type == pa.string_view() else column
        for column in table.columns
    ]


def _indexes(schema: pa.Schema) -> frozenset[int]:
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    return frozenset(place for place, name in enumerate(schema.names) if name in stored)
