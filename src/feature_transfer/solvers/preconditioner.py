"""Variables for the limited-width search in which the objective's curvature is near I."""

import torch
from torch import Tensor

from feature_transfer.solvers.low_rank import Evaluation
from feature_transfer.solvers.request import Request

#: S⁻¹ magnifies a step along a column of L by that column's size. The linear model behind it fails
#: for columns on their way to infinity, and the search then stalls, so the gain is capped.
MAX_GAIN = 30.0
#: Likewise for a column that is close to zero, as a share of the largest.
DAMPING = 1e-3


class Preconditioner:
    """The change of variables dL = S⁻¹V[Zᵢⱼ/√(mᵢ + γⱼ)]Qᵀ, and d log κ = on_kappa·z.

    M = V·diag(m)·Vᵀ is the objective's curvature in S, and (γ, Q) solve the generalised
    eigenproblem (LᵀSMSL, LᵀS²L). M is a multiple of I outside the range of C, so V stays thin.
    """

    def __init__(self, request: Request, kappa: float, factor: Tensor, here: Evaluation) -> None:
        signal, self.vectors = request.signal
        self.diagonal = (1 + kappa * request.space.eta)[:, None]
        self.factor = factor / (1 + (factor**2 / self.diagonal).sum(0) / MAX_GAIN).sqrt()
        shrunk = here.shrunk_factor()
        sizes, axes = torch.linalg.eigh(shrunk.T @ shrunk)
        axes = axes / (sizes.clamp(min=0) + DAMPING * sizes[-1] + 1e-100).sqrt()
        curvature = here.on_signal * signal[:, None]
        weighted = curvature.sqrt() * (self.vectors.T @ shrunk @ axes)
        gamma, rotation = torch.linalg.eigh(weighted.T @ weighted)
        self.axes = axes @ rotation
        base = gamma.clamp(min=0) + 2 * here.on_shares + 1e-100
        self.outside = (3 * base).rsqrt()
        self.inside = (3 * (base + curvature)).rsqrt() - self.outside
        x = 1 / self.diagonal
        along_kappa = 2 * here.on_shares * float(((x * (1 - x)) ** 2).sum())
        self.on_kappa = max(along_kappa, 0.01 * here.value, 1e-100) ** -0.5

    def move(self, variables: Tensor) -> Tensor:
        """The change in L."""
        return self._magnify(self._weigh(variables) @ self.axes.T)

    def pull_back(self, gradient: Tensor) -> Tensor:
        """The transpose of `move`."""
        return self._weigh(self._magnify(gradient) @ self.axes)

    def _weigh(self, matrix: Tensor) -> Tensor:
        along = self.inside * (self.vectors.T @ matrix)
        return (self.outside * matrix).addmm_(self.vectors, along)

    def _magnify(self, matrix: Tensor) -> Tensor:
        return (self.diagonal * matrix).addmm_(self.factor, self.factor.T @ matrix)
