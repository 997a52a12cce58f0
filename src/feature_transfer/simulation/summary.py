"""From the tallies of independent groups of designs to estimates with standard errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from feature_transfer.model.risk import Numbers, Risk, Value, risk_from_parts, shaped_like

#: What a group reports for each n: its number of designs, then means over its designs and tasks.
TALLIES = ("designs", "bias", "conditional_bias", "noise_variance", "risk", "risk_squared")


@dataclass(frozen=True)
class SimulatedRisk(Risk[Value]):
    """A risk that was estimated by Monte Carlo, with its standard errors."""

    standard_error: Risk[Value]  #: of each of the four fields
    spread: Value  #: the standard deviation of R over designs, tasks and noise
    variance_error: Value  #: the standard error of `variance`
    semiclassical_bias_error: Value


def summarise(n: int | Numbers, tallies: np.ndarray) -> SimulatedRisk:
    """Return the estimates from tallies of the shape (groups, sample sizes, TALLIES).

    An infinite tally stays infinite.
    """
    designs, bias, conditional, noise, risk, squared = np.moveaxis(tallies, -1, 0)
    weights = designs / designs.sum(0)

    def mean(values: np.ndarray) -> np.ndarray:
        return (weights * values).sum(0)

    def deviation(variance: np.ndarray) -> Any:
        return shaped_like(n, np.sqrt(np.where(np.isnan(variance), np.inf, variance.clip(0))))

    def error(values: np.ndarray) -> Any:
        return deviation(mean((values - mean(values)) ** 2) / (len(values) - 1))

    with np.errstate(invalid="ignore"):
        data = np.where(np.isinf(conditional), np.inf, conditional - bias)
        means = risk_from_parts(n, mean(bias), mean(data), mean(noise))
        return SimulatedRisk(
            **vars(means),
            standard_error=Risk(*map(error, (conditional + noise, bias, data, noise))),
            spread=deviation(mean(squared) - mean(risk) ** 2),
            variance_error=error(data + noise),
            semiclassical_bias_error=error(conditional),
        )
