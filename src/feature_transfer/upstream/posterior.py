"""Bayesian linear regression for many tasks at once: β ~ N(0, s²K) and noise of variance s²λ₀.

One eigendecomposition for each design and kernel serves every task and every λ₀.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class Regressions:
    """D designs with T tasks each. Data may be rotated, and rows of zeros change nothing."""

    rows: Tensor  #: (D, r, p)
    labels: Tensor  #: (D, r, T)
    residual: Tensor  #: (D, T), the labels' sum of squares outside these rows
    freedom: Tensor  #: (D,), the number of observations, less one if they were centred


@dataclass(frozen=True)
class Posterior:
    """The posterior of each task's β under one kernel, with XKXᵀ = V·diag(values)·Vᵀ."""

    data: Regressions
    values: Tensor
    projected: Tensor  #: Vᵀy
    mapped: Tensor  #: XK
    vectors: Tensor | None = None  #: V, unless it is I

    @classmethod
    def under(cls, kernel: Tensor, data: Regressions) -> "Posterior":
        """Return the posterior under the kernel K (p×p)."""
        mapped = data.rows @ kernel
        values, vectors = torch.linalg.eigh(mapped @ data.rows.mT)
        return cls(data, values.clamp(min=0), vectors.mT @ data.labels, mapped, vectors)

    @classmethod
    def isotropic(cls, level: float, data: Regressions) -> "Posterior":
        """Return the posterior under K = level·I, for designs whose rows are orthogonal."""
        return cls(data, level * (data.rows**2).sum(-1), data.labels, level * data.rows)

    @cached_property
    def gain(self) -> Tensor:
        """VᵀXK."""
        return self.mapped if self.vectors is None else self.vectors.mT @ self.mapped

    def evidence(self, ridges: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log marginal likelihood at the best s², and that s², as (D, T, ridges)."""
        ratios = self.values[..., None] / ridges
        squares = (self.projected**2).mT @ (1 / (1 + ratios)) + self.data.residual[..., None]
        freedom = self.data.freedom[:, None, None]
        score = ratios.log1p().sum(1, keepdim=True) + freedom * squares.clamp(min=1e-300).log()
        return -score / 2, squares / freedom.clamp(min=1) / ridges

    def mean(self, ridges: Tensor, weights: Tensor) -> Tensor:
        """Return β̄ (D, p, T), averaged over the ridges with `weights` (D, T, ridges)."""
        return self.gain.mT @ (self.projected * self._inverse(ridges, weights))

    def explained(self, ridges: Tensor, weights: Tensor) -> Tensor:
        """Return Σ weights·KXᵀ(XKXᵀ + λ₀I)⁻¹XK over all designs, tasks and ridges (p×p).

        A task's posterior covariance is s² times K less this term.
        """
        total = self._inverse(ridges, weights.sum(1, keepdim=True))
        return (self.gain * total).flatten(0, 1).T @ self.gain.flatten(0, 1)

    def _inverse(self, ridges: Tensor, weights: Tensor) -> Tensor:
        return (1 / (self.values[..., None] + ridges)) @ weights.mT
