"""The kinds of column, and how each one becomes features. Every field can be stored as JSON."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from feature_transfer.data.cells import MISSING, as_names, as_numbers, as_vectors
from feature_transfer.data.dataset import Notation
from feature_transfer.data.dates import as_days
from feature_transfer.data.names import folded

#: The cycles that a date may follow, in days.
CYCLES = {"year": 365.2425, "week": 7.0, "day": 1.0}


@dataclass(frozen=True)
class Number:
    """A number, or true and false."""

    name: str
    fill: float  #: what stands in a gap
    marks_gaps: bool = False  #: whether a second feature says where the gaps were
    has_gaps: bool = False

    @property
    def features(self) -> list[str]:
        return [self.name, f"{self.name} is missing"] if self.marks_gaps else [self.name]

    @property
    def treatment(self) -> str:
        return "Numbers, with the median in each gap" if self.has_gaps else "Numbers"

    def encode(self, cells: pa.Array, notation: Notation) -> np.ndarray:
        """Return the features of these cells, as rows × features."""
        values = as_numbers(cells, notation)[:, None]
        gaps = np.isnan(values)
        if gaps.any():
            values = np.where(gaps, self.fill, values)
        return np.hstack([values, gaps]) if self.marks_gaps else values


@dataclass(frozen=True)
class Vector:
    """Equally long lists of numbers, such as embeddings or the rows of a matrix."""

    name: str
    fills: list[float]  #: what stands in a gap, for each entry

    @property
    def features(self) -> list[str]:
        return [f"{self.name}[{i}]" for i in range(len(self.fills))]

    @property
    def treatment(self) -> str:
        return f"Lists of {len(self.fills)} numbers"

    def encode(self, cells: pa.Array, notation: Notation) -> np.ndarray:
        """Return the features of these cells, as rows × features."""
        return filled(as_vectors(cells, len(self.fills), notation), self.fills)


@dataclass(frozen=True)
class Category:
    """One feature for each common category, which is 1 in its rows. A gap is the category ""."""

    name: str
    common: list[str]
    shares: list[float]  #: of the rows that each common category had
    rare: list[str]  #: these have 0 in every feature
    keeps_case: bool  #: whether categories such as AA and Aa differ

    @property
    def features(self) -> list[str]:
        return [f"{self.name} is {category or 'missing'}" for category in self.common]

    @property
    def treatment(self) -> str:
        return "Categories"

    def encode(self, cells: pa.Array, notation: Notation) -> np.ndarray:
        """Return the features of these cells. An unseen category gets the average of the seen."""
        names, places = as_names(cells, (*MISSING, *notation.missing))
        codes = dict.fromkeys(map(self.key, self.rare), np.zeros(len(self.common)))
        codes |= dict(zip(map(self.key, self.common), np.eye(len(self.common)), strict=True))
        rows = [codes.get(self.key(name), self.shares) for name in names]
        return np.array(rows).reshape(len(names), len(self.common))[places]

    def unseen(self, cells: pa.Array, notation: Notation) -> list[str]:
        """Return the categories among these cells that pretraining did not see."""
        seen = {"", *map(self.key, [*self.common, *self.rare])}
        names, _ = as_names(cells, (*MISSING, *notation.missing))
        return [name for name in names if self.key(name) not in seen]

    def key(self, category: str) -> str:
        """Return the form in which two categories are compared."""
        return category if self.keeps_case else folded(category)


@dataclass(frozen=True)
class Date:
    """The days since 1970, with a sine and a cosine for each cycle that the dates cover."""

    name: str
    date_format: str
    fill: float
    cycles: list[str]

    @property
    def features(self) -> list[str]:
        waves = [f"{wave} of {cycle}" for cycle in self.cycles for wave in ("sine", "cosine")]
        return [self.name, *(f"{self.name}, {wave}" for wave in waves)]

    @property
    def treatment(self) -> str:
        return "Dates, as " + " and time of ".join(["trend", *self.cycles])

    def encode(self, cells: pa.Array, notation: Notation) -> np.ndarray:
        """Return the features of these cells. A gap lies in the middle of every cycle's circle."""
        days = as_days(cells, self.date_format, notation)
        angles = [2 * np.pi * (days / CYCLES[cycle] % 1) for cycle in self.cycles]
        waves = [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        return filled(np.column_stack([days, *waves]), [self.fill] + [0.0] * len(waves))


@dataclass(frozen=True)
class LeftOut:
    """A column that is no feature."""

    name: str
    reason: str

    @property
    def treatment(self) -> str:
        return f"Left out, {self.reason}"


Column = Number | Vector | Category | Date


def filled(values: np.ndarray, fills: list[float]) -> np.ndarray:
    """Return a matrix with each column's fill in place of NaN."""
    gaps = np.isnan(values)
    return np.where(gaps, fills, values) if gaps.any() else values
