"""Writing a table's rows back, with more columns beside them."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from feature_transfer.data import cells
from feature_transfer.data.columns import Number
from feature_transfer.data.source import Batch
from feature_transfer.data.table import Table
from feature_transfer.errors import InputError
from feature_transfer.files import FORMULA, atomic, inert

WRITABLE = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
#: Each batch of a table's rows, and the new columns' values in them.
Extended = Iterable[tuple[Batch, np.ndarray]]


def check_writable(path: Path) -> None:
    """Refuse a kind of file that cannot be written."""
    if not path.name.lower().endswith(WRITABLE):
        raise InputError(f"the name of {path} must end in one of {', '.join(WRITABLE)}")


def write_rows(path: Path, table: Table, new_names: list[str], rows: Extended) -> None:
    """Write the table with its new columns, a batch at a time. The file appears once whole."""
    name, rows = path.name.lower(), iter(rows)
    rows = chain([next(rows)], rows)  # any fault shows before a folder or a file is made
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as partial:
        if name.endswith(".parquet"):
            blocks = _typed(table, new_names, rows)
            first = next(blocks)
            with parquet.ParquetWriter(partial, first.schema) as writer:
                for block in chain([first], blocks):
                    writer.write_table(block.cast(first.schema))
            return
        decimal = table.source.notation.decimal or "."
        separator = ";" if decimal == "," else ","
        if name.removesuffix(".gz").endswith(".tsv"):
            separator = "\t"
        stream = pa.output_stream(partial, compression="gzip" if name.endswith(".gz") else None)
        with io.TextIOWrapper(stream, "utf-8", newline="") as file:
            writer = csv.writer(file, delimiter=separator)
            writer.writerow(map(inert, [*table.source.names, *new_names]))
            for batch, values in rows:
                old = [batch.column(place) for place in range(batch.cells.num_columns)]
                columns = [_as_cells(one, decimal) for one in (*old, *map(pa.array, values.T))]
                writer.writerows(zip(*columns, strict=True))


def as_dataframe(table: Table, new_names: list[str], rows: Extended) -> pd.DataFrame:
    """Return a file's table with its new columns. Ids are numbers only if that loses nothing."""
    whole = pa.concat_tables(_typed(table, new_names, rows), promote_options="permissive")
    for place, column in enumerate(whole.columns):
        if table.source.is_sheet and cells.is_text(column):
            text = column.combine_chunks()
            if cells.matches(text, r"^(0|-?[1-9]\d{0,17})$").all():
                whole = whole.set_column(place, whole.column_names[place], text.cast(pa.int64()))
    return whole.to_pandas()


def _typed(table: Table, new_names: list[str], rows: Extended) -> Iterator[pa.Table]:
    """Yield the rows, with numbers in place of the text that was read as numbers."""
    pairs = zip(table.features, table.encoding.columns, strict=True)
    numeric = [*table.targets, *(place for place, kind in pairs if isinstance(kind, Number))]
    names = [name or f"Unnamed: {place}" for place, name in enumerate(table.source.names)]
    for batch, values in rows:
        columns = batch.cells.columns
        for place in numeric:
            if cells.is_text(columns[place]):
                numbers = cells.as_numbers(batch.column(place), table.source.notation)
                columns[place] = pa.array(numbers, from_pandas=True)
        yield pa.table([*columns, *values.T], [*names, *new_names])


def _as_cells(column: pa.Array, decimal: str) -> list[str | None]:
    """Return a column as the text of cells, of which a spreadsheet takes none for a formula."""
    if cells.is_quantity(column.type):
        text = column.cast(pa.string())
        return (pc.replace_substring(text, ".", ",") if decimal == "," else text).to_pylist()
    if not cells.is_text(column):
        values = [None if value is None else str(value) for value in column.to_pylist()]
        column = pa.array(values, pa.string())
    texts = column.to_numpy(zero_copy_only=False).tolist()
    is_number = cells.matches(column, r"^\s*-[\d.,]+$")  # this spares most cells the full test
    for row in np.flatnonzero(cells.matches(column, FORMULA) & ~is_number):
        texts[row] = inert(texts[row])
    return texts
