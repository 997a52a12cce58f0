"""The tidy table that each experiment ends in, and that figures and claims read.

A row is one number. Beside the settings of its point, it has these columns:

    repeat, predictor, case    which run it belongs to; `case` names its arrays
    source                     theory, simulation, forecast, solver or theorem_5_1
    quantity, value, error     the number, with its standard error if it was simulated
    status                     why the solver stopped
"""

import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from feature_transfer.errors import InputError


@dataclass(frozen=True)
class Results:
    """An experiment's table, with the arrays of its cases."""

    table: pd.DataFrame
    arrays: Mapping[str, np.ndarray]

    def rows(self, **where: Any) -> pd.DataFrame:
        """Return the rows with these values. None stands for p, as it does in a config."""
        kept = np.ones(len(self.table), dtype=bool)
        for name, value in where.items():
            column = self.table[name]
            if isinstance(value, Real):  # pandas may read the last digit differently
                kept &= np.isclose(pd.to_numeric(column, errors="coerce"), float(value), 1e-14, 0)
            elif value is None:
                kept &= (column == self.table["p"]).to_numpy()
            else:
                kept &= (column == value).to_numpy()
        return self.table[kept]

    def where(self, **values: Any) -> "Results":
        """Return the results of the rows with these values alone."""
        return Results(self.rows(**values), self.arrays)

    def curve(
        self, x: str, predictor: str, quantity: str = "total", source: str = "theory", **where: Any
    ) -> pd.Series:
        """Return a quantity against the setting x, averaged over repeats."""
        rows = self.rows(predictor=predictor, quantity=quantity, source=source, **where)
        return rows.groupby(x)["value"].mean()

    def has_array(self, case: str, name: str) -> bool:
        """Return whether the case has an array of this name."""
        return f"{case}/arrays/{name}" in self.arrays

    def array(self, case: str, name: str) -> np.ndarray:
        """Return an array of the case that a row's `case` column names."""
        return self.arrays[f"{case}/arrays/{name}"]


def forecast_gaps(results: Results) -> pd.DataFrame:
    """Return the rows of the true risk under the OLS prior, with |forecast − risk| as values."""
    true, forecast = (
        results.rows(prior="ols", quantity="total", source=source)
        for source in ("theory", "forecast")
    )
    return true.assign(value=np.abs(forecast["value"].to_numpy() - true["value"].to_numpy()))


def deviation(results: Results, x: str, predictor: str) -> pd.Series:
    """Return the root mean square of R − ℜ over the simulated draws."""
    mean, spread = (results.curve(x, predictor, name, "simulation") for name in ("total", "spread"))
    return np.hypot(mean - results.curve(x, predictor)[mean.index], spread)


def read_results(tables: Iterable[str | Path]) -> dict[str, Results]:
    """Return the results in these CSV files and in the NPZ files beside them, by file name."""
    results = {}
    for path in map(Path, tables):
        arrays = path.with_suffix(".npz")
        try:
            table = pd.read_csv(path, dtype={"case": str}, keep_default_na=False)
            results[path.stem] = Results(table, np.load(arrays) if arrays.exists() else {})
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} or {arrays} is damaged ({error}). Delete both, and run again."
            ) from None
    return results
