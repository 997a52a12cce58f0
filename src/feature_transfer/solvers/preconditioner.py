"""Variables for the limited-width search in which the objective's curvature is near I."""

import torch
from torch import Tensor

from feature_transfer.model.linalg import Eigenpairs
from feature_transfer.solvers.low_rank import Evaluation
from feature_transfer.solvers.optimisation import Optimisation

#: S⁻¹ magnifies a step along a column of L by that column's size. The linear model behind it fails
#: for columns on their way to infinity, and the search then stalls, so the gain is capped.
MAX_GAIN = 30.0
#: Likewise for a column that is close to zero, as a share of the largest.
DAMPING = 1e-3
#: Keeps a division away from zero.
TINY = 1e-100


class Preconditioner:
    """The change of variables dL = S⁻¹V[Zᵢⱼ/√(mᵢ + γⱼ)]Qᵀ, and d log κ = on_kappa·z.

    H = V·diag(m)·Vᵀ is the objective's curvature in S, and (γ, Q) solve the generalised
    eigenproblem (LᵀSHSL, LᵀS²L). H is a multiple of I outside the range of C, so V stays thin.
    """

    def __init__(
        self, optimisation: Optimisation, kappa: float, factor: Tensor, evaluation: Evaluation
    ) -> None:
        signal, self.V = optimisation.signal
        # S⁻¹ = diag(diagonal) + factor·factorᵀ, with the gain capped.
        self.diagonal = (1 + kappa * optimisation.space.eta)[:, None]
        self.factor = factor / (1 + (factor**2 / self.diagonal).sum(0) / MAX_GAIN).sqrt()

        SL, curvature = evaluation.shrunk_factor(), evaluation.on_signal * signal[:, None]
        gamma, self.Q = column_axes(SL, curvature.sqrt() * (self.V.T @ SL))

        # The weights 1/√(mᵢ + γⱼ) outside the range of C, and what they gain inside it.
        base = gamma + 2 * evaluation.on_shares + TINY
        self.outside = (3 * base).rsqrt()
        self.inside = (3 * (base + curvature)).rsqrt() - self.outside

        x = 1 / self.diagonal
        along_kappa = 2 * evaluation.on_shares * float(((x * (1 - x)) ** 2).sum())
        self.on_kappa = max(along_kappa, 0.01 * evaluation.value, TINY) ** -0.5

    def change_in_factor(self, variables: Tensor) -> Tensor:
        """Return dL (h×k) for the variables Z (h×k)."""
        return self._times_inverse_resolvent(self._weigh(variables) @ self.Q.T)

    def gradient_in_variables(self, gradient: Tensor) -> Tensor:
        """Return the gradient in Z for a gradient in L: the transpose of `change_in_factor`."""
        return self._weigh(self._times_inverse_resolvent(gradient) @ self.Q)

    def _weigh(self, matrix: Tensor) -> Tensor:
        return (self.outside * matrix).addmm_(self.V, self.inside * (self.V.T @ matrix))

    def _times_inverse_resolvent(self, matrix: Tensor) -> Tensor:
        return (self.diagonal * matrix).addmm_(self.factor, self.factor.T @ matrix)


def column_axes(columns: Tensor, weighted: Tensor) -> Eigenpairs:
    """Return (γ, Q), where Q whitens the Gram matrix of `columns` and diagonalises the other's."""
    sizes, axes = torch.linalg.eigh(columns.T @ columns)
    axes = axes / (sizes.clamp(min=0) + DAMPING * sizes[-1] + TINY).sqrt()
    whitened = weighted @ axes
    gamma, rotation = torch.linalg.eigh(whitened.T @ whitened)
    return Eigenpairs(gamma.clamp(min=0), axes @ rotation)
