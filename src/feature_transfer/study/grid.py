"""An experiment's points, in a form that stays small however many cases they stand for."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Value = float | str | tuple[float, ...] | None
#: The values of the swept settings at one point.
Row = tuple[Value, ...]
#: A value for each setting, by the setting's name in a config.
Point = Mapping[str, Any]

#: The settings that every table has as columns, after the swept ones.
USUAL_COLUMNS = (
    *("n", "m", "k", "n_pre", "support", "noise_variance", "sigma_pre"),
    *("weights", "objective", "score", "solver"),
)
FILE_SETTINGS = ("covariance_file", "features_file")


@dataclass(frozen=True)
class Points:
    """Distinct points, each of which is run in each of the repeats."""

    fixed: dict[str, Value]
    swept: tuple[str, ...]
    rows: tuple[Row, ...]
    seed: int
    repeats: tuple[int, ...]

    def __iter__(self) -> Iterator[Point]:
        return map(self.at, self.rows)

    def at(self, row: Row) -> Point:
        """Return the point of one row."""
        return self.fixed | dict(zip(self.swept, row, strict=True))

    def with_rows(self, rows: Iterable[Row]) -> "Points":
        """Return the points of these rows, each once."""
        return replace(self, rows=tuple(dict.fromkeys(rows)))

    def values_of(self, setting: str) -> list[Any]:
        """Return a setting's value in each row."""
        if setting not in self.swept:
            return [self.fixed[setting]] * len(self.rows)
        place = self.swept.index(setting)
        return [row[place] for row in self.rows]

    def cut_to(self, settings: Collection[str]) -> list[Row]:
        """Return each row with the values of these settings alone."""
        columns = [self.values_of(name) for name in self.swept if name in settings]
        return list(zip(*columns, strict=True)) if columns else [()] * len(self.rows)

    def only(self, settings: Collection[str]) -> "Points":
        """Return the distinct points that remain when all other settings are dropped."""
        fixed = {name: value for name, value in self.fixed.items() if name in settings}
        swept = tuple(name for name in self.swept if name in settings)
        return replace(self, fixed=fixed, swept=swept).with_rows(self.cut_to(settings))

    def blank(self, setting: str) -> "Points":
        """Return the distinct points that remain when a swept setting is None in every row."""
        if setting not in self.swept:
            return self
        place = self.swept.index(setting)
        return self.with_rows((*row[:place], None, *row[place + 1 :]) for row in self.rows)


@dataclass(frozen=True)
class Grid:
    """An experiment whose settings have been checked."""

    points: Points  #: theory is computed at all of them
    simulated: Points
    predictors: tuple[str, ...]

    def columns_at(self, point: Point) -> dict[str, float | str | None]:
        """Return a point as the columns of its table. None stands for p, which a file may set."""
        columns = {name: point[name] for name in (*self.points.swept, *USUAL_COLUMNS)}
        columns["weights"] = " ".join(f"{weight:g}" for weight in point["weights"])
        columns["score"] = point["score"] or point["objective"]
        for name in columns.keys() & {"snr", *FILE_SETTINGS}:
            if point[name] is None:
                columns[name] = "none"
            elif name in FILE_SETTINGS and not Path(point[name]).is_absolute():
                columns[name] = f"./{point[name]}"  # never a number, nor a spreadsheet's formula
        return columns
