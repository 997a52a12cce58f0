"""A user's own table of related regression tasks."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from feature_transfer.settings import Count, OneOrMore, Real, Settings, Text

Columns = Annotated[list[Text], OneOrMore]
Level = Annotated[Real, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class Notation:
    """How a table writes numbers, dates and gaps as text."""

    decimal: str | None = None  #: None if neither the user nor the table has shown it
    thousands: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()  #: besides the usual marks


class Layout(Settings):
    """Where a table keeps its features and labels. Names may hold the wildcards * and ?."""

    targets: Columns = ["y"]
    """The label columns: one for each task, or a single one if `task` is set."""
    task: Text | None = None
    """The column that names each row's task, in a long table."""
    features: Columns | None = None
    """The feature columns. null takes all others, but for ids, indexes and free text."""
    ignore: Columns = []
    """Columns that are not features."""
    categories: Columns = []
    """Columns whose numbers are codes for categories."""
    missing: Columns = []
    """Texts that mark a gap, besides the usual ones such as NA."""
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """Of a text file. null takes the one of `,`, `;`, tab, `|` and space that fits the header."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a text file. null takes the one that its numbers show."""
    thousands: Literal[",", ".", " ", "'"] | None = None
    """The mark that groups digits, as in 1,009."""
    date_format: str | None = None
    """Such as `%d/%m/%Y`. It is needed only where day and month could be swapped."""
    encoding: str = "utf-8-sig"
    """Of a text file, such as `cp1252` or `utf-16`. The default is UTF-8 with or without a mark."""
    sheet: Text | None = None
    """Of a workbook. null takes the one that has the named columns."""

    @model_validator(mode="after")
    def _readable(self) -> Self:
        if self.thousands and self.thousands == self.decimal:
            raise ValueError("thousands and decimal cannot be the same mark")
        try:
            codecs.lookup(self.encoding)
        except LookupError:
            raise ValueError(f"no encoding is called {self.encoding!r}") from None
        return self

    @property
    def notation(self) -> Notation:
        """How the table writes its cells, as far as these settings say."""
        decimal = self.decimal or {",": ".", ".": ","}.get(self.thousands or "")
        return Notation(decimal, self.thousands, self.date_format, tuple(self.missing))


class Dataset(Layout):
    file: str | None = None
    """A table's file or folder, relative to the working directory."""
    example: Literal["photographs"] | None = None
    """Use the embedded example in place of a file."""
    n: Annotated[
        list[Annotated[Count, Field(ge=2, le=10_000)]],
        Field(min_length=1, max_length=100),
        OneOrMore,
    ] = [2, 5, 10, 20, 30, 50, 100, 200]
    """Numbers of labels on the learning curve. Those that the data cannot supply are left out."""
    split: Literal["auto", "random", "order"] = "auto"
    """How rows are held out. `order` takes the last ones, and `auto` does so for time series."""
    held_out: Annotated[Real, Field(gt=0, lt=1)] = 0.4
    """The share of rows held out, where tasks have rows in common."""
    folds: Annotated[Count, Field(ge=2, le=100)] = 4
    """Tasks are held out in this many groups, each in its turn."""
    draws: Annotated[Count, Field(le=10_000)] = 10
    """Draws of labelled rows for each held-out task and n."""
    ridgeless: bool = False
    """Also draw the paper's RP, OFP and EEP, with their forecasts."""
    predict: Annotated[bool | str, Field(union_mode="left_to_right")] = False
    """true predicts every row of `file`, and a path every row of that table."""
    level: Level = 0.9
    """The probability with which a prediction's interval holds the label."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.example is None):
            raise ValueError("give either file or example")
        if self.predict is True and self.file is None:
            raise ValueError("predict: true needs a file")
        return self

    @property
    def file_to_predict(self) -> str | None:
        """The table whose rows are predicted, if any."""
        return self.file if self.predict is True else self.predict or None

    @property
    def layout_to_predict(self) -> Layout:
        """How to read that table. Its task and labels are the prior's, and so may be absent."""
        return Layout(**self.model_dump(include=Layout.model_fields.keys() - {"task", "targets"}))


def files_of(path: Path) -> list[Path]:
    """Return a table's files: itself, or those in its folder, in the order of their numbers.

    Names that start with . or _, such as Spark's _SUCCESS, are no part of it.
    """
    if not path.is_dir():
        return [path]

    def order(entry: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.name)

    entries = [entry for entry in path.iterdir() if not re.fullmatch(r"\..*|_[^=]*", entry.name)]
    return [file for entry in sorted(entries, key=order) for file in files_of(entry)]
