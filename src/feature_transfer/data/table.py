"""What every reader of tasks returns, and the checks that they share."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from feature_transfer.data.dataset import Layout
from feature_transfer.errors import InputError

MAX_FEATURES = 10_000
#: About this many numbers are read at a time.
CHUNK_ENTRIES = 2**22


@dataclass(frozen=True)
class Chunk:
    """Some rows. In a wide table they serve every task, and NaN is a missing label."""

    features: np.ndarray
    labels: np.ndarray  #: one column for each task, or a single one if `task` is set
    task: str | None = None
    index: Any = None  #: the rows' labels where they were read


@dataclass(frozen=True)
class Table:
    """Tasks that can be read more than once, in chunks."""

    width: int
    feature_names: Sequence[str]  #: empty if the features have none
    task_names: Sequence[str]  #: of a wide table's label columns
    chunks: Callable[[], Iterator[Chunk]]

    def __post_init__(self) -> None:
        if not 1 <= self.width <= MAX_FEATURES:
            raise InputError(
                f"there are {self.width:,} features; 1 to {MAX_FEATURES:,} are possible"
            )


def chunk_rows(columns: int) -> int:
    return max(16, CHUNK_ENTRIES // max(columns, 1))


def folded(name: Any) -> str:
    """Names are compared without regard to letter case or spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def matching(pattern: str, names: Sequence[str]) -> list[int]:
    """The places of the names that equal the pattern or, if none does, match its * and ?."""
    wild = re.compile(re.escape(folded(pattern)).replace(r"\*", ".*").replace(r"\?", "."))
    return (
        [i for i, name in enumerate(names) if name == pattern]
        or [i for i, name in enumerate(names) if folded(name) == folded(pattern)]
        or [i for i, name in enumerate(names) if name and wild.fullmatch(folded(name))]
    )


@dataclass(frozen=True)
class Roles:
    """The places of a file's columns, by what the layout makes of them."""

    features: list[int]
    targets: list[int]
    task: int | None

    @classmethod
    def among(cls, names: Sequence[str], layout: Layout) -> "Roles":
        def find(key: str, patterns: Sequence[str]) -> list[int]:
            found = []
            for pattern in patterns:
                if not (places := matching(pattern, names)):
                    raise InputError(
                        f"{key}: no column is called {pattern!r}, among {listed(names)}"
                    )
                found += places
            return list(dict.fromkeys(found))

        task = find("task", [layout.task] if layout.task else [])
        taken = {*task, *find("ignore", layout.ignore)}
        targets = [i for i in find("targets", layout.targets) if i not in taken]
        features = [i for i, name in enumerate(names) if name]
        if layout.features is not None:
            features = find("features", layout.features)
        taken |= {*targets}
        features = [i for i in features if i not in taken]
        check_distinct([names[i] for i in (*features, *targets, *task)])
        if not targets or (task and (len(task), len(targets)) != (1, 1)):
            raise InputError(
                f"targets matches {len(targets)} columns; a wide table needs one for each task, "
                "and a long table needs one label column and one task column"
            )
        return cls(features, targets, task[0] if task else None)


def check_distinct(names: Sequence[str]) -> None:
    if len(twice := pd.Index(names)[pd.Index(names).duplicated()]):
        raise InputError(f"two columns are called {twice[0]!r}")


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + f" and {len(names) - 12} more" * (len(names) > 12)


def numbers(frame: pd.DataFrame, gaps: bool = False, decimal: str = ".") -> np.ndarray:
    """The frame as float64, or an error that names the column and the index of a bad cell.

    With `gaps`, empty cells are allowed, and become NaN.
    """
    kinds = [dtype.kind for dtype in frame.dtypes]
    if not {*kinds} <= {*"biuf"}:
        columns = [
            frame.iloc[:, i] if kind in "biuf" else _from_text(frame.iloc[:, i], decimal)
            for i, kind in enumerate(kinds)
        ]
        frame = pd.concat(columns, axis=1)
    values = frame.to_numpy(dtype=float)
    if not np.isfinite(values.sum()):
        for row, column in np.argwhere(np.isinf(values) if gaps else ~np.isfinite(values))[:1]:
            fault = "infinite" if np.isinf(values[row, column]) else "empty or NaN"
            raise InputError(
                f"column {frame.columns[column]!r} is {fault} in row {frame.index[row]}"
                + "; only labels may be missing" * (not gaps)
            )
    return values


def _from_text(column: pd.Series, decimal: str) -> pd.Series:
    text = column.astype("string").str.strip().replace("", pd.NA)
    swapped = text.str.translate(str.maketrans(",.", ".,")) if decimal == "," else text
    values = pd.to_numeric(
        swapped.str.lower().replace({"true": "1", "false": "0"}), errors="coerce"
    )
    for row, cell in text[values.isna() & text.notna()][:1].items():
        advice = "Correct it, or leave the column out."
        if re.fullmatch(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?", cell):
            advice = (
                f"If that is its decimal mark, set decimal to {'.' if decimal == ',' else ','!r}."
            )
        raise InputError(
            f"column {column.name!r} holds {cell!r:.60} in row {row}, which is no number. {advice}"
        )
    return values


def labelled_chunk(
    features: pd.DataFrame, labels: pd.DataFrame, task: str | None = None, decimal: str = "."
) -> Chunk:
    """The rows that have a label. This leaves blank rows out too."""
    values = numbers(labels, True, decimal)
    if not (labelled := ~np.isnan(values).all(1)).all():
        features, values = features[labelled], values[labelled]
    return Chunk(numbers(features, False, decimal), values, task, features.index)


def _by_task(chunk: Chunk, tasks: pd.Series) -> Iterator[Chunk]:
    names = tasks[chunk.index].astype("string").str.strip().fillna("")
    for row in names.index[(names == "").to_numpy(bool)][:1]:
        raise InputError(f"column {tasks.name!r} names no task in row {row}")
    for name, rows in names.groupby(names.to_numpy(), sort=False).indices.items():
        yield Chunk(chunk.features[rows], chunk.labels[rows], name, chunk.index[rows])


def from_frames(
    names: Sequence[str],
    roles: Roles,
    frames: Callable[[], Iterator[pd.DataFrame]],
    decimal: str = ".",
) -> Table:
    """`frames` have the columns' places as their labels, and row numbers as their index."""

    def part(frame: pd.DataFrame, places: list[int]) -> pd.DataFrame:
        return frame[places].set_axis([names[i] for i in places], axis=1)

    def chunks() -> Iterator[Chunk]:
        for frame in frames():
            features, labels = part(frame, roles.features), part(frame, roles.targets)
            chunk = labelled_chunk(features, labels, None, decimal)
            if roles.task is None:
                yield chunk
            else:
                yield from _by_task(chunk, frame[roles.task].rename(names[roles.task]))

    features, targets = ([names[i] for i in places] for places in (roles.features, roles.targets))
    return Table(len(features), features, targets if roles.task is None else [], chunks)
