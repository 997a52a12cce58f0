"""The fine-grained decomposition of the risk (Eqs. 9 and 10)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

QUANTITIES = ("total", "bias", "data_variance", "noise_variance", "variance", "semiclassical_bias")


@dataclass(frozen=True)
class Risk:
    """R = B + V_X + V_Xε. Each field is a float for one n, and an array for an array of n."""

    total: Any
    bias: Any
    data_variance: Any
    noise_variance: Any

    @property
    def variance(self) -> Any:
        """V = V_X + V_Xε. The term V_ε of the decomposition is zero."""
        return self.data_variance + self.noise_variance

    @property
    def semiclassical_bias(self) -> Any:
        """B + V_X: the bias given the design."""
        return self.bias + self.data_variance

    @property
    def semiclassical_variance(self) -> Any:
        return self.noise_variance


def shaped_like(n: Any, values: Sequence[float] | np.ndarray) -> Any:
    """One value for each sample size: a float if `n` is one number, and otherwise an array."""
    return np.asarray(values) if np.ndim(n) else float(values[0])


def risk_from_parts(n: Any, bias: Any, data_variance: Any, noise_variance: Any) -> Risk:
    parts = [shaped_like(n, part) for part in (bias, data_variance, noise_variance)]
    return Risk(sum(parts), *parts)
