"""Opening a file or a folder of any supported kind."""

import csv
import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from feature_transfer.data.columnar import read_feather, read_parquet
from feature_transfer.data.dataset import Layout, files_of
from feature_transfer.data.delimited import read_delimited
from feature_transfer.data.excel import read_excel
from feature_transfer.data.npz import read_npz
from feature_transfer.data.source import Batch, Source, naming, numbered
from feature_transfer.errors import InputError

TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat")
COMPRESSED = (".gz", ".bz2", ".zst")
READERS = {
    **dict.fromkeys(TEXT, read_delimited),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), read_excel),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".feather", ".arrow"), read_feather),
    ".npz": read_npz,
}
#: What Spark and Hive call the folder of the rows that have a gap in its column.
NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_file(file: str | os.PathLike[str], layout: Layout, wanted: Sequence[str]) -> Source:
    """Return the table at this path. `wanted` names some columns by which to know its header."""
    path = Path(file)
    with naming(path), _explained():
        if not path.exists():
            raise InputError("No such file or folder")
        source = (_read_folder if path.is_dir() else _read_file)(path, layout, wanted)

    def read() -> Iterator[Batch]:
        with _explained():
            yield from source.read()

    return replace(source, read=read, path=path)


def _read_file(path: Path, layout: Layout, wanted: Sequence[str]) -> Source:
    suffix = path.suffix.lower()
    if path.suffix in COMPRESSED and Path(path.stem).suffix.lower() in TEXT:
        return read_delimited(path, layout, wanted)
    if suffix not in READERS:
        raise InputError(
            f"its name must end in one of {', '.join(READERS)}. That of a text file may add "
            f"{', '.join(COMPRESSED)}."
        )
    return READERS[suffix](path, layout, wanted)


def _read_folder(folder: Path, layout: Layout, wanted: Sequence[str]) -> Source:
    """Return the files of a folder as one table. A subfolder such as site=a gives a column."""
    if (folder / "_delta_log").exists():
        raise InputError("it is a Delta table, whose files may be outdated. Export it as Parquet.")
    parts = []
    for path in files_of(folder):
        inside = path.relative_to(folder)
        pairs = [name.split("=", 1) for name in inside.parts[:-1] if "=" in name]
        with naming(inside), _explained():
            source = _read_file(path, layout, wanted)
        keys = {unquote(key): unquote(value) for key, value in pairs}
        parts.append((inside, source, {key: keys[key] for key in keys if key not in source.names}))
    if not parts:
        raise InputError("the folder holds no table")
    first_path, first, first_keys = parts[0]
    names = [*first.names, *first_keys]
    for path, source, keys in parts:
        if sorted([*source.names, *keys]) != sorted(names):
            raise InputError(f"{path} has other columns than {first_path}")

    def blocks() -> Iterator[list[pa.Array]]:
        for path, source, keys in parts:
            own_names = [*source.names, *keys]
            values = [None if value == NO_PARTITION else value for value in keys.values()]
            with naming(path), _explained():
                for batch in source.read():
                    constants = [
                        pa.repeat(pa.scalar(one, pa.string()), len(batch)) for one in values
                    ]
                    columns = [*batch.cells.columns, *constants]
                    if own_names != names:
                        columns = [columns[own_names.index(name)] for name in names]
                    yield columns

    marks = [source.notation.decimal for _, source, _ in parts if source.notation.decimal]
    notation = replace(first.notation, decimal=next(iter(marks), None))
    return Source(names, lambda: numbered(blocks()), notation, first.indexes)


@contextmanager
def _explained() -> Iterator[None]:
    """Turn what the libraries raise about a file into an `InputError`."""
    try:
        yield
    except UnicodeError:
        cause = "its text is in another encoding. Save it as UTF-8, or set encoding."
        raise InputError(cause) from None
    except (
        *(OSError, ValueError, EOFError, csv.Error),
        *(zipfile.BadZipFile, zlib.error, pa.ArrowException),
    ) as error:
        raise InputError(str(error).strip()) from None
