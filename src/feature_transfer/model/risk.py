"""The fine-grained decomposition of the risk (Eqs. 9 and 10)."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

import numpy as np

QUANTITIES = ("total", "bias", "data_variance", "noise_variance", "variance", "semiclassical_bias")

#: A float for one n, and an array for an array of n.
Value = TypeVar("Value", float, np.ndarray)


@dataclass(frozen=True)
class Risk(Generic[Value]):
    """R = B + V_X + V_Xε. Each field is a float for one n, and an array for an array of n."""

    total: Value
    bias: Value
    data_variance: Value
    noise_variance: Value

    @property
    def variance(self) -> Value:
        """V = V_X + V_Xε. The term V_ε of the decomposition is zero."""
        return self.data_variance + self.noise_variance

    @property
    def semiclassical_bias(self) -> Value:
        """B + V_X: the bias given the design."""
        return self.bias + self.data_variance

    @property
    def semiclassical_variance(self) -> Value:
        """V_Xε: the variance given the design."""
        return self.noise_variance


Numbers = Sequence[float] | np.ndarray


def shaped_like(n: int | Numbers, values: Numbers) -> Any:
    """Return the values as a float if `n` is one number, and otherwise as an array."""
    return np.asarray(values) if np.ndim(n) else float(values[0])


def risk_from_parts(
    n: int | Numbers, bias: Numbers, data_variance: Numbers, noise_variance: Numbers
) -> Risk:
    """Return the risk with these components, each of which has one value for each n."""
    parts = [shaped_like(n, part) for part in (bias, data_variance, noise_variance)]
    return Risk(sum(parts), *parts)


def mean_risk(risks: Sequence[Risk]) -> Risk:
    """Return the mean of several risks, component by component."""
    columns = ([getattr(risk, part.name) for risk in risks] for part in fields(Risk))
    return Risk(*(sum(column) / len(risks) for column in columns))
