"""`results`: a finished study's tables, problems, representations and figures, as objects."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from feature_transfer.errors import InputError
from feature_transfer.study.cache import ArrayFile
from feature_transfer.study.cases import Case
from feature_transfer.study.grid import PARAMETERS, cell_of
from feature_transfer.study.tables.results import read_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from feature_transfer.model.problem import Problem
    from feature_transfer.model.representation import Representation

#: The columns that tell a table's numbers apart, and say nothing of their point.
OF_A_NUMBER = ["case", "source", "quantity", "value", "error", "status", "h"]


def results(folder: str | os.PathLike[str]) -> "StudyResults":
    """Return the study in a folder such as `results/my_study`, with its experiments by name.

    It reads the tables' files alone, so the cache may have been deleted.
    """
    if not any(Path(folder, part).is_dir() for part in ("tables", "datasets")):
        raise InputError(f"{folder} holds no study's results. Name a folder such as results/paper.")
    return StudyResults(Path(folder))


@dataclass(frozen=True)
class PointResult:
    """One predictor at one point, as the workflow had it."""

    problem: "Problem"  #: the true one, on which it was scored
    representation: "Representation | None"  #: random projections have none
    ridge: float  #: λ₀
    table: pd.DataFrame  #: its rows of the experiment's table


class ExperimentResults:
    """An experiment's table, and the objects behind each of its points."""

    def __init__(self, table: Path, where: Mapping[str, Any] | None = None) -> None:
        self._path = table
        self._results = read_results([table])[table.stem].where(**(where or {}))

    @property
    def table(self) -> pd.DataFrame:
        """One number a row: settings, `predictor`, `source`, `quantity`, `value` and `error`."""
        return self._results.table

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Every setting of the experiment, with the defaults written out."""
        return json.loads(self._path.with_suffix(".json").read_text("utf-8"))["settings"]

    def point(self, repeat: int = 0, **where: Any) -> PointResult:
        """Return the one point with this `predictor` and these values of the swept settings.

        A parameter, or a function of your own, may go by its bare name.
        """
        # These load torch, which a reader of tables should not have to wait for.
        from feature_transfer.study.problems import Problems, scored_problem
        from feature_transfer.study.solutions import choice_for

        rows = self._rows({"repeat": repeat} | where)
        if rows["case"].nunique() > 1:
            settings = rows.drop(columns=OF_A_NUMBER)
            open_ones = [name for name in settings if settings[name].nunique() > 1]
            raise InputError(f"several points match. Also give {', '.join(open_ones)}.")
        key = rows["case"].iloc[0]
        with ArrayFile(str(self._path.with_suffix(".npz"))) as file:
            if f"{key}/case" not in file:
                raise InputError(f"{file.path} holds no representations. Run the study again.")
            case = file.value(Case, f"{key}/case")
            problem = scored_problem(case, Problems(file)[case.problem])
            choice = choice_for(case, file, key)
        return PointResult(problem, choice.representation, choice.ridge, rows)

    def _rows(self, where: Mapping[str, Any]) -> pd.DataFrame:
        found = self._results
        for name, value in where.items():
            if name not in self.table and PARAMETERS + name in self.table:
                name = PARAMETERS + name
            if name not in self.table:
                if name not in self.settings:
                    raise InputError(f"the experiment has no setting {name!r}")
                if self.settings[name] != value:
                    raise InputError(f"{name} is {self.settings[name]!r} at every point")
                continue
            present = found.table[name].unique().tolist()
            in_full = [one for one in present if str(one).endswith(f".py:{value}")]
            wanted = in_full[0] if len(in_full) == 1 and value not in present else value
            found = found.where(**{name: cell_of(name, wanted)})
            if found.table.empty:
                raise InputError(f"no point has {name} = {value!r}; there are {present[:20]}")
        return found.table

    def __repr__(self) -> str:
        return f"ExperimentResults({self._path.stem!r}, {len(self.table):,} rows)"


class StudyResults(Mapping[str, ExperimentResults]):
    """A study's experiments by name, and its figures."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._tables = {path.stem: path for path in sorted(self.folder.glob("tables/*.csv"))}

    def __getitem__(self, name: str) -> ExperimentResults:
        if name not in self._tables:
            raise KeyError(f"no experiment is called {name!r}; there are {', '.join(self)}")
        return ExperimentResults(self._tables[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    @property
    def figures(self) -> list[str]:
        """The names of the figures."""
        return sorted(path.stem for path in self.folder.glob("figures/*.json"))

    def figure(self, name: str) -> "Figure":
        """Return a figure, drawn anew as a matplotlib object that you may restyle and save."""
        from feature_transfer.study.encoding import from_json
        from feature_transfer.study.plots.drawing import Recipe, draw_recipe

        if name not in self.figures:
            raise InputError(f"no figure is called {name!r}; there are {self.figures}")
        recipe = from_json(Recipe, (self.folder / f"figures/{name}.json").read_text("utf-8"))
        return draw_recipe(recipe, self.folder).figure

    def __repr__(self) -> str:
        return f"StudyResults(experiments {list(self)}, figures {self.figures})"
