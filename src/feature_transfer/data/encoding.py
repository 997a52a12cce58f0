"""How a table's columns become features. A prior keeps this, so later tables are treated alike."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from feature_transfer.data.cells import CellError
from feature_transfer.data.columns import Category, Column, Date, LeftOut, Number, Vector
from feature_transfer.data.dataset import Notation
from feature_transfer.data.names import Names
from feature_transfer.data.source import Batch
from feature_transfer.errors import InputError

MAX_FEATURES = 10_000
MAX_FAULTS_SHOWN = 100
KINDS = {kind.__name__: kind for kind in (Number, Vector, Category, Date)}


class Faults:
    """The first fault of each column, so that one message can name them all."""

    def __init__(self) -> None:
        self.by_column: dict[str, str] = {}

    def add(self, column: str, error: CellError, batch: Batch) -> None:
        """Keep a fault, unless the column has one."""
        self.by_column.setdefault(column, error.message(column, batch.row_names))

    def check(self) -> None:
        """Raise the faults, if there are any."""
        lines = list(self.by_column.values())
        if not lines:
            return
        if len(lines) > 1:
            shown = [f"  {line}" for line in lines[:MAX_FAULTS_SHOWN]]
            lines = [f"{len(lines)} columns cannot be used.", *shown]
        if any(line.endswith("no number.") for line in lines):
            lines.append(
                "Correct such a cell, or list its text under missing, or its column under ignore "
                "or categories."
            )
        raise InputError("\n".join(lines))


@dataclass(frozen=True)
class Encoding:
    """What was done with each column of the table that a prior was learnt from."""

    columns: list[Column]
    left_out: list[LeftOut] = field(default_factory=list)
    task: str | None = None  #: the column that names the task, in a long table
    targets: list[str] = field(default_factory=list)  #: the label columns, as they were asked for
    missing: list[str] = field(default_factory=list)  #: the user's own marks for a gap
    named: bool = True  #: if not, features go by their places, as in a matrix

    @classmethod
    def of_numbers(cls, names: Sequence[str], fills: Sequence[float]) -> "Encoding":
        """Return the encoding of features that are numbers already. They may have no names."""
        if not names:
            return cls([Vector("X", list(fills))], named=False)
        return cls([Number(name, fill) for name, fill in zip(names, fills, strict=True)])

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoding":
        """Return the encoding that `to_json` gave."""
        fields = dict(stored)
        fields["columns"] = [
            TypeAdapter(KINDS[kind]).validate_python(own) for kind, own in stored["columns"]
        ]
        fields["left_out"] = [LeftOut(**own) for own in stored["left_out"]]
        return cls(**fields)

    def to_json(self) -> dict[str, Any]:
        """Return the encoding as plain values."""
        columns = [(type(column).__name__, asdict(column)) for column in self.columns]
        return asdict(self) | {"columns": columns}

    @cached_property
    def features(self) -> list[str]:
        """The name of each feature."""
        return [name for column in self.columns for name in column.features]

    @cached_property
    def plain_fills(self) -> list[float] | None:
        """What stands in each feature's gaps, if the features are the table's own numbers."""
        fills = []
        for column in self.columns:
            if isinstance(column, Vector):
                fills += column.fills
            elif isinstance(column, Number) and not column.marks_gaps:
                fills.append(column.fill)
            else:
                return None
        return fills

    def places_among(self, names: Sequence[str]) -> list[int]:
        """Return where a table of these names has each column."""
        return Names(names).places_of_each(column.name for column in self.columns)

    def encode(
        self, batch: Batch, places: Sequence[int], notation: Notation, faults: Faults
    ) -> np.ndarray:
        """Return the rows' features. They mean nothing if a fault was added."""
        blocks = []
        for column, place in zip(self.columns, places, strict=True):
            try:
                blocks.append(column.encode(batch.column(place), notation))
            except CellError as error:
                faults.add(column.name, error, batch)
                blocks.append(np.zeros((len(batch), len(column.features))))
        return side_by_side(blocks)

    def lines(self, most_names: int | None = None) -> list[str]:
        """Return a line for each treatment, with its columns. All that are left out are named."""
        lines = []
        for columns, most in ((self.columns, most_names), (self.left_out, None)):
            groups: dict[str, list[str]] = {}
            for column in columns:
                groups.setdefault(column.treatment, []).append(column.name or "(no name)")
            for treatment, names in groups.items():
                shown = [name if name.isprintable() else repr(name) for name in names[:most]]
                rest = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
                lines.append(f"{treatment}: {', '.join(shown)}{rest}")
        return lines

    def __str__(self) -> str:
        return "\n".join(self.lines())


def side_by_side(blocks: list[np.ndarray]) -> np.ndarray:
    """Return the matrices as one. It is quicker to join single columns as rows, and turn them."""
    if len(blocks) == 1:
        return blocks[0]
    return np.concatenate([block.T for block in blocks]).T


def check_width(width: int) -> None:
    """Refuse a table with no feature, or with too many."""
    if not 1 <= width <= MAX_FEATURES:
        raise InputError(f"there are {width:,} features; 1 to {MAX_FEATURES:,} are possible")
