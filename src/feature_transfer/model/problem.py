"""The transfer problem of Eq. 1, and its whitened form."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.covariance import Covariance
from feature_transfer.model.inputs import (
    Array,
    as_device,
    as_nonnegative,
    as_numpy,
    as_tensor,
    check_choice,
)


@dataclass(frozen=True)
class Whitened:
    """A problem in Σ's eigenbasis, where Σ = RRᵀ with R = U·diag(√η) and designs are isotropic.

    `tasks` is G = RᵀF (h×q). On average, FFᵀ = E[β⋆β⋆ᵀ]. In the worst case, F = aB⋆.
    """

    eta: Tensor
    basis: Tensor
    tasks: Tensor
    worst: bool
    noise_variance: float

    @property
    def rank(self) -> int:
        """h, the rank of Σ."""
        return len(self.eta)

    def whiten(self, vectors: Tensor) -> Tensor:
        """Return Rᵀ times the columns of a p×k matrix."""
        return self.eta.sqrt()[:, None] * (self.basis.T @ vectors.to(self.eta.device))


class Problem:
    """Downstream tasks y = xᵀB⋆α⋆ + ε with x ~ N(0, Σ) and ε ~ N(0, σ²).

    Args:
        covariance: Σ, p×p, positive semidefinite. It may be singular.
        features: B⋆, p×q. q may exceed p.
        task_covariance: Σ_α, q×q; None is I. α⋆ has covariance Σ_α/q, and the worst case is
            over ‖α⋆‖² ≤ tr Σ_α/q.
        noise_variance: σ².

    A problem is immutable, and keeps Σ's eigendecomposition between calls.
    """

    def __init__(
        self,
        covariance: Array | Covariance,
        features: Array,
        task_covariance: Array | None = None,
        noise_variance: float = 1.0,
    ) -> None:
        self._noise_variance = as_nonnegative(noise_variance, "noise_variance")
        self._features = as_tensor(features, "features")
        if not isinstance(covariance, Covariance):
            covariance = Covariance(covariance, "covariance")
        self._covariance = covariance
        p, q = self._features.shape
        if p != len(covariance.matrix) or q == 0:
            raise InputError(
                f"features must have {len(covariance.matrix)} rows, as covariance has, and at "
                f"least one column, but has shape {(p, q)}"
            )
        if not covariance.matrix.any():
            raise InputError("covariance is all zero")
        given = np.eye(q) if task_covariance is None else task_covariance
        self._task_covariance = Covariance(given, "task_covariance")
        if len(self._task_covariance.matrix) != q:
            raise InputError(f"task_covariance must be {q}×{q}, as features has {q} columns")

    @property
    def covariance(self) -> np.ndarray:
        """Σ (p×p), read-only."""
        return as_numpy(self._covariance.matrix)

    @property
    def features(self) -> np.ndarray:
        """B⋆ (p×q), read-only."""
        return as_numpy(self._features)

    @property
    def task_covariance(self) -> np.ndarray:
        """Σ_α (q×q), read-only."""
        return as_numpy(self._task_covariance.matrix)

    @property
    def noise_variance(self) -> float:
        """σ²."""
        return self._noise_variance

    def with_tasks(self, features: Array, task_covariance: Array | None = None) -> "Problem":
        """Return the problem with other tasks. Σ is kept, and is not decomposed again."""
        return Problem(self._covariance, features, task_covariance, self._noise_variance)

    def task_factor(self, objective: str = "average", device: str | torch.device = "cpu") -> Tensor:
        """Return F (p×q). Tasks are Fξ, with ξ ~ N(0, I) on average and ‖ξ‖ ≤ 1 at worst."""
        check_choice(objective, "objective", ("average", "worst"))
        features = self._features.to(device)
        q = features.shape[1]
        if objective == "worst":
            return features * float(self._task_covariance.matrix.trace() / q) ** 0.5
        return self._task_covariance.times_root(features) / q**0.5

    def whitened(self, objective: str = "average", device: str | torch.device = "cpu") -> Whitened:
        """Return the problem in Σ's eigenbasis, on the device."""
        device = as_device(device)
        factor = self.task_factor(objective, device)
        eta, basis = self._covariance.eigenpairs(device)
        tasks = eta.sqrt()[:, None] * (basis.T @ factor)
        return Whitened(eta, basis, tasks, objective == "worst", self._noise_variance)

    def __repr__(self) -> str:
        p, q = self._features.shape
        return f"Problem(p={p}, q={q}, noise_variance={self._noise_variance:g})"
