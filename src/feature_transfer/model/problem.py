"""The transfer problem of Eq. 1, and its whitened form."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.covariance import Covariance, Spectrum
from feature_transfer.model.inputs import (
    Array,
    as_device,
    as_nonnegative,
    as_numpy,
    as_tensor,
    check_choice,
)
from feature_transfer.model.shift import Shift
from feature_transfer.model.structure import Matrix, PermutedDiagonal, is_large_and_thin


@dataclass(frozen=True)
class Whitened:
    """A problem in Σ's eigenbasis, where Σ = RRᵀ with R = U·diag(√η) and designs are isotropic.

    `tasks` is G = RᵀF (h×q). On average, FFᵀ = E[β⋆β⋆ᵀ]. In the worst case, F = aB⋆.
    """

    eta: Tensor
    basis: Matrix  #: U (p×h)
    tasks: Tensor
    worst: bool
    noise_variance: float
    shift: Shift | None = None  #: None if test rows have the covariance Σ too

    @property
    def rank(self) -> int:
        """h, the rank of Σ."""
        return len(self.eta)

    def whiten(self, vectors: Tensor) -> Tensor:
        """Return Rᵀ times the columns of a p×k matrix."""
        return self.eta.sqrt()[:, None] * (self.basis.T @ vectors.to(self.eta.device))

    def keeps_structure(self, columns: int) -> bool:
        """Return whether Σ is diagonal, and so large that this many columns are few beside it."""
        return isinstance(self.basis, PermutedDiagonal) and is_large_and_thin(self.rank, columns)


class Problem:
    """Downstream tasks y = xᵀB⋆α⋆ + ε with x ~ N(0, Σ) and ε ~ N(0, σ²).

    Args:
        covariance: Σ, p×p, positive semidefinite. It may be singular.
        features: B⋆, p×q. q may exceed p.
        task_covariance: Σ_α, q×q; None is I. α⋆ has covariance Σ_α/q, and the worst case is
            over ‖α⋆‖² ≤ tr Σ_α/q.
        noise_variance: σ².
        test_covariance: Σ′, p×p, the covariance of the rows on which the risk is measured; None
            is Σ. Its range may leave that of Σ.

    A vector stands for a diagonal covariance, which then takes no p×p matrix. A problem is
    immutable, and keeps Σ's eigendecomposition between calls.
    """

    def __init__(
        self,
        covariance: Array | Covariance,
        features: Array,
        task_covariance: Array | None = None,
        noise_variance: float = 1.0,
        test_covariance: Array | Covariance | None = None,
    ) -> None:
        self._noise_variance = as_nonnegative(noise_variance, "noise_variance")
        self._features = as_tensor(features, "features")
        self._covariance = covariance = covariance_of_size(covariance, "covariance")
        p, q = self._features.shape
        if p != covariance.size or q == 0:
            raise InputError(
                f"features must have {covariance.size} rows, as covariance has, and at "
                f"least one column, but has shape {(p, q)}"
            )
        given = np.ones(q) if task_covariance is None else task_covariance
        self._task_covariance = Covariance(given, "task_covariance")
        if self._task_covariance.size != q:
            raise InputError(f"task_covariance must be {q}×{q}, as features has {q} columns")
        self._test_covariance = None
        if test_covariance is not None:
            self._test_covariance = covariance_of_size(test_covariance, "test_covariance", p)

    @property
    def p(self) -> int:
        """The number of covariates."""
        return self._features.shape[0]

    @property
    def q(self) -> int:
        """The number of columns of B⋆."""
        return self._features.shape[1]

    @property
    def is_shifted(self) -> bool:
        """Whether test rows have a covariance of their own."""
        return self._test_covariance is not None

    @property
    def covariance(self) -> np.ndarray:
        """Σ (p×p), read-only. A diagonal one is written out each time."""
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

    @property
    def test_covariance(self) -> np.ndarray | None:
        """Σ′ (p×p), read-only, or None without a shift."""
        return None if self._test_covariance is None else as_numpy(self._test_covariance.matrix)

    def with_tasks(self, features: Array, task_covariance: Array | None = None) -> "Problem":
        """Return the problem with other tasks. Σ is kept, and is not decomposed again."""
        return Problem(
            self._covariance, features, task_covariance, self._noise_variance, self._test_covariance
        )

    def task_factor(self, objective: str = "average", device: str | torch.device = "cpu") -> Tensor:
        """Return F (p×q). Tasks are Fξ, with ξ ~ N(0, I) on average and ‖ξ‖ ≤ 1 at worst."""
        check_choice(objective, "objective", ("average", "worst"))
        features = self._features.to(device)
        q = features.shape[1]
        if objective == "worst":
            return features * (self._task_covariance.trace / q) ** 0.5
        return self._task_covariance.times_root(features) / q**0.5

    def whitened(self, objective: str = "average", device: str | torch.device = "cpu") -> Whitened:
        """Return the problem in Σ's eigenbasis, on the device."""
        device = as_device(device)
        factor = self.task_factor(objective, device)
        eta, basis = self._covariance.resolved_eigenpairs(device)
        tasks = eta.sqrt()[:, None] * (basis.T @ factor)
        shift = None
        if self._test_covariance is not None:
            shift = Shift.between(Spectrum(eta, basis), self._test_covariance, factor)
        return Whitened(eta, basis, tasks, objective == "worst", self._noise_variance, shift)

    def __repr__(self) -> str:
        shifted = ", with a test_covariance" if self.is_shifted else ""
        sizes = f"p={self.p}, q={self.q}, noise_variance={self._noise_variance:g}"
        return f"{type(self).__name__}({sizes}{shifted})"


def covariance_of_size(value: Array | Covariance, name: str, p: int | None = None) -> Covariance:
    """Return the checked covariance of some rows, which must be p×p if p is given."""
    covariance = value if isinstance(value, Covariance) else Covariance(value, name)
    size = covariance.size
    if p is not None and size != p:
        raise InputError(f"{name} must be {p}×{p}, as covariance is, but is {size}×{size}")
    if not covariance.values.any():
        raise InputError(f"{name} is all zero")
    return covariance
