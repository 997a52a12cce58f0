"""The tidy table that each experiment ends in, and that figures and claims read.

A row is one number. Beside the settings of its point, it has these columns:

    repeat, predictor, case    which run it belongs to; `case` names its arrays
    source                     theory, simulation, forecast, solver or theorem_5_1
    quantity, value, error     the number, with its standard error if it was simulated
    status                     why the solver stopped
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

#: An eigenvalue of B̂B̂ᵀ counts as non-zero above this share of the largest.
NONZERO = 1e-3


@dataclass(frozen=True)
class Results:
    table: pd.DataFrame
    arrays: Mapping[str, np.ndarray]

    def rows(self, **where: Any) -> pd.DataFrame:
        """Those with these values. None stands for p, as it does in a config."""
        kept = np.ones(len(self.table), dtype=bool)
        for name, value in where.items():
            column = self.table[name]
            if isinstance(value, float):  # pandas may read the last digit differently
                kept &= np.isclose(pd.to_numeric(column, errors="coerce"), value, 1e-14, 0)
            else:
                kept &= (column == (self.table["p"] if value is None else value)).to_numpy()
        return self.table[kept]

    def curve(
        self, x: str, predictor: str, quantity: str = "total", source: str = "theory", **where: Any
    ) -> pd.Series:
        """A quantity against the setting x, averaged over repeats."""
        rows = self.rows(predictor=predictor, quantity=quantity, source=source, **where)
        return rows.groupby(x)["value"].mean()

    def array(self, case: str, name: str) -> np.ndarray:
        return self.arrays[f"{case}/arrays/{name}"]


def forecast_gaps(results: Results) -> pd.DataFrame:
    """The rows of the true risk under the OLS prior, with |forecast − true risk| as their value."""
    true, told = (
        results.rows(prior="ols", quantity="total", source=source)
        for source in ("theory", "forecast")
    )
    return true.assign(value=np.abs(told["value"].to_numpy() - true["value"].to_numpy()))


def deviation(results: Results, x: str, predictor: str) -> pd.Series:
    """The root mean square of R − ℜ over the simulated draws."""
    mean, spread = (results.curve(x, predictor, name, "simulation") for name in ("total", "spread"))
    return np.hypot(mean - results.curve(x, predictor)[mean.index], spread)


def read_results(tables: list[str]) -> dict[str, Results]:
    """By the name of their experiment."""
    results = {}
    for path in map(Path, tables):
        table = pd.read_csv(path, dtype={"case": str}, keep_default_na=False)
        arrays = path.with_suffix(".npz")
        results[path.stem] = Results(table, np.load(arrays) if arrays.exists() else {})
    return results
