"""An experiment's points, in a form that stays small however many cases they stand for."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from feature_transfer.model.kinds import is_own

Value = float | str | tuple[float | str | None, ...] | None
#: The values of the swept settings at one point.
Row = tuple[Value, ...]
#: A value for each setting, by the setting's name in a config. A key such as `scored_on.n` or
#: `chosen_for.n` is there only if the config has it, and so is `parameters.NAME`. The name of each
#: function of the user's is a key too, for the names of the arguments that it is passed.
Point = Mapping[str, Any]

#: The settings that every table has as columns, after the swept ones.
USUAL_COLUMNS = (
    *("n", "m", "k", "n_pre", "support", "noise_variance", "sigma_pre"),
    *("weights", "objective", "score", "solver"),
)
#: The covariances beside Σ that a study can draw or read.
OTHER_COVARIANCES = ("test_covariance", "upstream_covariance")
#: The settings that name a generator, and those that name a file.
KIND_SETTINGS = ("covariance", "features", *OTHER_COVARIANCES)
FILE_SETTINGS = tuple(f"{name}_file" for name in (*KIND_SETTINGS, "rows"))
#: The settings whose null stands for p.
P_IF_NULL = ("m", "k", "support", "environment_rank")
SCORED_ON, CHOSEN_FOR = "scored_on.", "chosen_for."
PARAMETERS = "parameters."
#: In a table, a null in `chosen_for`: the representation is chosen for the point's own value.
ITS_OWN = "its own"


def setting_of(key: str) -> str:
    """Return the setting that a key sets: n for `n`, for `scored_on.n` and for `chosen_for.n`."""
    return key.removeprefix(SCORED_ON).removeprefix(CHOSEN_FOR)


def scored_point(point: Point) -> Point:
    """Return the point at which a representation is scored."""
    return {**point, **{setting_of(key): point[key] for key in point if key.startswith(SCORED_ON)}}


def chosen_points(point: Point) -> list[Point]:
    """Return the points that one representation is chosen for: every combination of values."""
    keys = [key for key in point if key.startswith(CHOSEN_FOR) and point[key] is not None]
    return [
        {**point, **dict(zip(map(setting_of, keys), values, strict=True))}
        for values in product(*(point[key] for key in keys))
    ]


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

    def all_values_of(self, setting: str) -> set[Any]:
        """Return each value that a setting takes, where it is chosen for and scored on too."""
        values = set()
        for key in (*self.fixed, *self.swept):
            if key == CHOSEN_FOR + setting:
                values |= {value for listed in self.values_of(key) for value in listed or ()}
            elif setting_of(key) == setting:
                values |= set(self.values_of(key))
        return values

    def own_functions(self, settings: Iterable[str]) -> list[str]:
        """Return the functions of the user's that these settings name."""
        return sorted({one for name in settings for one in self.all_values_of(name) if is_own(one)})

    def cut_to(self, settings: Collection[str]) -> list[Row]:
        """Return each row with the values of these settings alone."""
        columns = [self.values_of(name) for name in self.swept if _is_among(name, settings)]
        return list(zip(*columns, strict=True)) if columns else [()] * len(self.rows)

    def only(self, settings: Collection[str]) -> "Points":
        """Return the distinct points that remain when all other settings are dropped."""
        fixed = {name: value for name, value in self.fixed.items() if _is_among(name, settings)}
        swept = tuple(name for name in self.swept if _is_among(name, settings))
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
        overrides = [key for key in point if key != setting_of(key) or key.startswith(PARAMETERS)]
        keys = (*self.points.swept, *USUAL_COLUMNS, *overrides)
        columns = {key: cell_of(key, point[key]) for key in keys}
        columns["score"] = point["score"] or point["objective"]
        return columns


def _is_among(key: str, settings: Collection[str]) -> bool:
    if key.startswith(PARAMETERS) or is_own(key):
        return "parameters" in settings
    return key in settings or setting_of(key) in settings


def cell_of(key: str, value: Value) -> float | str | None:
    """Return a setting's value as a table holds it."""
    setting = setting_of(key)
    if isinstance(value, bool):  # pandas would not read True back as text
        return "yes" if value else "no"
    if isinstance(value, tuple | list):
        cells = ["p" if cell is None else cell for cell in map(partial(cell_of, setting), value)]
        words = [cell if isinstance(cell, str) else f"{cell:g}" for cell in cells]
        # The brackets keep a single value from being read back as a number.
        return " ".join(words) if key == "weights" else f"[{', '.join(words)}]"
    if value is None and key.startswith(CHOSEN_FOR):
        return ITS_OWN
    if value is None:
        return None if setting in P_IF_NULL else "none"
    if setting in FILE_SETTINGS and not Path(str(value)).is_absolute():
        return f"./{value}"  # never a number, nor a spreadsheet's formula
    return value
