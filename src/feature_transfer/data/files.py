"""Tasks from a file of any supported kind. Every fault is reported with the file's name."""

import csv
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from feature_transfer.data.binary import read_npz, read_parquet
from feature_transfer.data.dataset import Layout
from feature_transfer.data.delimited import read_delimited
from feature_transfer.data.table import Chunk, Table
from feature_transfer.errors import InputError

READERS = {".parquet": read_parquet, ".pq": read_parquet, ".npz": read_npz} | dict.fromkeys(
    (".csv", ".tsv", ".txt"), read_delimited
)


def read_tasks(file: str | os.PathLike[str], layout: Layout) -> Table:
    path = Path(file)
    with _explained(path):
        if path.suffix.lower() not in READERS:
            raise InputError(f"its name must end in one of {', '.join(READERS)}")
        table = READERS[path.suffix.lower()](path, layout)

    def chunks() -> Iterator[Chunk]:
        with _explained(path):
            yield from table.chunks()

    return replace(table, chunks=chunks)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        cause = "its text is in another encoding. Save it as UTF-8, or set encoding."
        raise InputError(f"cannot read {path}: {cause}") from None
    except (OSError, ValueError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {str(error).strip()}") from None
