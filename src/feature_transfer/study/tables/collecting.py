"""Joining the jobs of an experiment into its tidy table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from feature_transfer.files import Archive
from feature_transfer.simulation.summary import summarise
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.cases import Number, Scores, Seed
from feature_transfer.study.expanding import case_at
from feature_transfer.study.grid import SCORED_ON, Grid, scored_point
from feature_transfer.study.running import Environment

#: What the signal that random features miss is part of.
WITH_MISSED_SIGNAL = ("total", "bias", "semiclassical_bias")


def copy_matrices(path: str, arrays: Archive) -> None:
    """Copy a file of the generate rule, so that its problems outlive the cache."""
    with CacheFile(path) as file:
        for name in file.names():
            file.copy_to(arrays, name)


class Collection:
    """What the jobs of one experiment have found, by the keys of their cases."""

    def __init__(self) -> None:
        self.environments: list[Environment] = []  #: the distinct ones
        self._scores: dict[str, Scores] = {}
        #: By case and n, and then by source and quantity, since two parts may share a case.
        self._numbers: dict[tuple[str, int], dict[tuple[str, str], Number]] = defaultdict(dict)

    def add_solutions(self, path: str, arrays: Archive) -> None:
        """Take in a file of the optimize rule, and copy all but its scores."""
        with CacheFile(path) as file:
            self._add_environment(file)
            for name in file.names():
                key, _, kind = name.partition("/")
                if kind == "scores":
                    self._scores[key] = file.value(Scores, name)
                    self._add_numbers(key, self._scores[key].numbers)
                elif kind:
                    file.copy_to(arrays, name)

    def add_tallies(self, blocks: Iterable[str]) -> None:
        """Take in the files of the simulate rule for all blocks of one part."""
        tallies, sizes = defaultdict(list), {}
        for path in blocks:
            with CacheFile(path) as file:
                self._add_environment(file)
                for name in file.names():
                    key, _, kind = name.partition("/")
                    if kind == "tallies":
                        tallies[key].append(file.array(name))
                        sizes[key] = file.array(f"{key}/sizes").tolist()
        for key in tallies:
            self._add_numbers(key, _simulated(sizes[key], np.concatenate(tallies[key])))

    def table(self, grid: Grid) -> dict[str, list[float | str]]:
        """Return the table that `results.py` describes, as a list of values for each column."""
        columns = defaultdict(list)
        simulated = set(grid.simulated.rows)
        for repeat, row, predictor in product(
            grid.points.repeats, grid.points.rows, grid.predictors
        ):
            point = grid.points.at(row)
            key = case_at(point, Seed(grid.points.seed, repeat), predictor).key
            scores = self._scores[key]
            settings = {
                name: scores.p if value is None else value
                for name, value in grid.columns_at(point).items()
            }
            settings.update(repeat=repeat, predictor=predictor, case=key)
            settings.update(p=scores.p, q=scores.q, h=scores.h, status=scores.status)
            if SCORED_ON + "q" in point:
                settings["q"] = point["q"]
            for number in self._numbers[key, scored_point(point)["n"]].values():
                if row in simulated or number.source != "simulation":
                    cells = settings | vars(number) | {"n": point["n"]}
                    if number.quantity in WITH_MISSED_SIGNAL:
                        cells["value"] = number.value + scores.missed_signal
                    for name, value in cells.items():
                        columns[name].append(value)
        return columns

    def _add_numbers(self, key: str, numbers: Iterable[Number]) -> None:
        for number in numbers:
            self._numbers[key, number.n][number.source, number.quantity] = number

    def _add_environment(self, file: CacheFile) -> None:
        environment = file.value(Environment, "environment")
        if environment not in self.environments:
            self.environments.append(environment)


def _simulated(sizes: list[int], tallies: np.ndarray) -> Iterator[Number]:
    risk = summarise(sizes, tallies)
    errors = vars(risk.standard_error) | {
        "variance": risk.variance_error,
        "semiclassical_bias": risk.semiclassical_bias_error,
        "spread": np.zeros(len(sizes)),
    }
    for i, n in enumerate(sizes):
        if np.isfinite(risk.total[i]):  # an infinite mean has no estimate
            for quantity, error in errors.items():
                yield Number(n, "simulation", quantity, getattr(risk, quantity)[i], error[i])
