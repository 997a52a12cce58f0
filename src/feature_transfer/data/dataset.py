"""A user's own table of related regression tasks."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from feature_transfer.settings import Count, OneOrMore, Real, Settings, Text

Columns = Annotated[list[Text], OneOrMore]


class Layout(Settings):
    """Where a file keeps its features and labels. Names may hold the wildcards * and ?."""

    targets: Columns = ["y"]
    """The label columns: one for each task, or a single one if `task` is set."""
    task: Text | None = None
    """The column that names each row's task, in a long table."""
    features: Columns | None = None
    """The feature columns. null takes every other column that has a name."""
    ignore: Columns = []
    """Columns that are not features, such as identifiers and dates."""
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    """Of a CSV file. null takes the one of `,`, `;`, tab and `|` that shows the named columns."""
    decimal: Literal[".", ","] = "."
    """The decimal mark of a CSV file."""
    encoding: str = "utf-8-sig"
    """Of a CSV file, such as `cp1252` or `utf-16`. The default is UTF-8 with or without a mark."""


class Dataset(Layout):
    file: str | None = None
    """A CSV, Parquet or NPZ file, relative to the working directory."""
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

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.example is None):
            raise ValueError("give either file or example")
        return self
