"""S = (I + bA)⁻¹ for A = diag(a) + LLᵀ, without an h×h matrix, by Woodbury's identity.

Equations (L1) to (L4) are those of "Limited width and OFP" in docs/derivations.md.
"""

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from feature_transfer.theory.fixed_point import newton


class Resolvent:
    """S = (I + bA)⁻¹ = diag(d) − NNᵀ, by (L1). N is h×k, and M is k×k and lower triangular."""

    def __init__(self, diagonal: Tensor, factor: Tensor, log_b: Tensor) -> None:
        self.log_b, self.b = log_b, log_b.exp()
        self.d = 1 / (1 + self.b * diagonal)
        scaled = self.d[:, None] * factor
        core = factor.T @ scaled
        core.diagonal().add_(1 / self.b)
        self.M = torch.linalg.cholesky(core)
        self.N = solve_triangular(self.M.T, scaled, upper=True, left=False)
        self.SN = self.times(self.N)
        self.diag_S = self.d - (self.N * self.N).sum(1)
        self.diag_S2 = self.next_diagonal(self.diag_S, self.SN)

    def times(self, matrix: Tensor, projected: Tensor | None = None) -> Tensor:
        """Return S times the matrix. `projected` is Nᵀ times the matrix, if that is known."""
        if projected is None:
            projected = self.N.T @ matrix
        return (self.d[:, None] * matrix).addmm_(self.N, projected, alpha=-1)

    def next_diagonal(self, diagonal: Tensor, power_times_N: Tensor) -> Tensor:
        """Return the diagonal of Sʲ⁺¹, from that of Sʲ and from SʲN, by (L2)."""
        return self.d * diagonal - (self.N * power_times_N).sum(1)

    def over_M(self, matrix: Tensor) -> Tensor:
        """Return the matrix times M⁻¹."""
        return solve_triangular(self.M, matrix, upper=False, left=False)

    def log_det(self) -> Tensor:
        """Return log det(I + bA), by (L3)."""
        return 2 * self.M.diagonal().log().sum() + len(self.M) * self.log_b - self.d.log().sum()

    def diag_learnt_squared(self) -> Tensor:
        """Return the diagonal of (I − S)², whose sum is df₂."""
        return 1 - 2 * self.diag_S + self.diag_S2

    def excess(self, n: float, ridge: Tensor | float) -> Tensor:
        """Return tr(I − S) + λ₀b − n, which is zero at the fixed point."""
        return len(self.d) - n - self.diag_S.sum() + ridge * self.b

    def divisor(self, ridge: Tensor | float) -> Tensor:
        """Return the slope of `excess` in log b, by (L4). At the fixed point it is n − df₂."""
        return (self.diag_S - self.diag_S2).sum() + ridge * self.b


def solved_resolvent(
    diagonal: Tensor,
    factor: Tensor,
    n: float,
    ridge: Tensor | float,
    log_b: Tensor,
    tolerance: float,
) -> tuple[Resolvent, Tensor]:
    """Return S near the fixed point, which is sought from `log_b`, and the step that remains."""
    S: Resolvent | None = None

    def residual(log_b: Tensor) -> tuple[Tensor, Tensor]:
        nonlocal S
        S = Resolvent(diagonal, factor, log_b)
        return S.excess(n, ridge), S.divisor(ridge)

    _, remaining_step = newton(residual, log_b, tolerance)
    assert S is not None
    return S, remaining_step
