"""The ridgeless EEP at full width under covariate shift: a stationary point of the average risk.

Equations (S1) to (S4) are those of "Covariate shift" in docs/derivations.md.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.model.linalg import Eigenpairs, identity
from feature_transfer.model.structure import dense
from feature_transfer.solvers.optimisation import Optimisation
from feature_transfer.solvers.water_filling import LIMIT

MAX_ROUNDS = 100
#: On log v and log w. The risk errs by about its square.
TOLERANCE = 1e-3
#: Where S leaves (0, 1), its eigenvalues are put back by this much, as a start for the search.
MARGIN = 1e-3


@dataclass(frozen=True)
class StationaryPoint:
    factor: Tensor  #: E (p×h), with K = EEᵀ
    #: Whether the rounds converged to an S that a kernel attains. If not, K is only a start.
    found: bool


def solve(optimisation: Optimisation) -> StationaryPoint:
    """Return the kernel that solves (S3). The objective must be a multiple of the risk."""
    space, equation = optimisation.space, Equation(optimisation)
    assert space.shift
    h, n = space.rank, optimisation.n
    if n >= h:  # least squares leaves nothing unlearnt, and only the extrapolation is free
        vectors, w, found = identity(h, space.eta), equation.noise / max(n - h, 1), True
        t = learnt = torch.ones_like(space.eta)
    else:
        S, w, found = equation.solution()
        x, vectors = torch.linalg.eigh(S)
        vectors = equation.M.vectors @ vectors
        found = found and bool(x[0] > 0 and x[-1] < 1)
        if not found:
            x = x.clamp(LIMIT, 1 - MARGIN)
        t, learnt = (1 - x) / x, 1 - x
    directions = (space.basis / space.eta.sqrt()) @ vectors
    if space.shift.leaves_range:  # the Z for which (S4) holds
        wanted = equation.best_leak(w) @ vectors / learnt - equation.inside_leak @ vectors
        extrapolation = torch.linalg.solve_triangular(equation.triangle, wanted, upper=True)
        directions = directions + space.shift.unseen @ extrapolation
    return StationaryPoint(directions * t.sqrt(), found)


class Equation:
    """(S3) in the eigenbasis of M, with the rounds that find its two scalars v and w."""

    def __init__(self, optimisation: Optimisation) -> None:
        space, objective = optimisation.space, optimisation.objective
        shift = space.shift
        assert shift
        self.optimisation, self.h, self.n = optimisation, space.rank, optimisation.n
        # Without noise the optimum is a limit, which a little noise approaches.
        least_noise = LIMIT * float(space.tasks.square().sum()) / self.h or 1.0
        self.noise = objective.on_factor / objective.on_bias or least_noise

        # Extrapolation alone decides the test error within the range of `outside`, the leak.
        inside = dense(shift.inside, "the ridgeless eep under a test_covariance")
        leak, self.triangle = torch.linalg.qr(shift.outside)
        self.inside_leak = leak.T @ inside
        self.leaked_tasks = self.inside_leak @ space.tasks + self.triangle @ shift.unseen_tasks
        inside = inside - leak @ self.inside_leak
        values, vectors = torch.linalg.eigh(inside.T @ inside)
        self.M = Eigenpairs(values.clamp(min=0), vectors)
        self.G = vectors.T @ space.tasks
        if shift.leaves_range:
            self.task_svd = torch.linalg.svd(space.tasks, full_matrices=False)

    def best_leak(self, w: float) -> Tensor:
        """Return the Y of (S4): a ridge regression of the leaked tasks on the whitened ones."""
        if not len(self.leaked_tasks):
            return self.inside_leak
        left, singular, right = self.task_svd
        return (self.leaked_tasks @ right.T * (singular / (singular**2 + w))) @ left.T

    def solution(self) -> tuple[Tensor, float, bool]:
        """Return S and w at the fixed point of (v, w), and whether it was reached.

        Each round starts from Anderson's mixture of the last three.
        """
        h, n = self.h, self.n
        typical = float(self.M.values.sqrt().mean() ** 2) or 1.0
        # The start has the v of an isotropic S, and the w of the optimum without a shift, by (★).
        unshifted = self.optimisation.optimum.value / self.optimisation.objective.on_bias
        start = [typical * n / (h - n), (unshifted + self.noise) / n]
        logs = self.G.new_tensor(start).log()
        images: list[Tensor] = []
        residuals: list[Tensor] = []
        for _ in range(MAX_ROUNDS):
            v, w = logs.exp().tolist()
            S = self._shares(v, w)
            image = self._scalars(S, w).log()
            residual = image - logs
            if not residual.isfinite().all():
                return S.nan_to_num(0.5), w, False
            if residual.abs().max() < TOLERANCE:
                return S, w, True
            if residuals and residual.norm() > residuals[-1].norm():
                images, residuals = [], []
            images, residuals = [*images[-2:], image], [*residuals[-2:], residual]
            mixing = torch.linalg.pinv(torch.stack(residuals, 1).diff(), rtol=1e-3) @ residual
            logs = image - (torch.stack(images, 1).diff() @ mixing).clamp(-1, 1)
        return S, w, False

    def _shares(self, v: float, w: float) -> Tensor:
        """Return the S that solves (S3) at these v and w, and has the trace h − n."""
        scale = (self.M.values + v).rsqrt()[:, None]
        scaled = scale * self.G
        values, vectors = torch.linalg.eigh(
            torch.addmm((w * scale[:, 0] ** 2).diag(), scaled, scaled.T)
        )
        V = scale * vectors  # VᵀM̃V = I and VᵀC̃V = diag(values)
        gram = V.T @ V
        fixed_part, by_nu = w / values, 2 * gram / (values[:, None] + values)
        nu = (self.h - self.n - fixed_part @ gram.diagonal()) / (by_nu * gram).sum()
        return V @ (nu * by_nu + fixed_part.diag()) @ V.T

    def _scalars(self, S: Tensor, w: float) -> Tensor:
        """Return the v and w that S has."""
        learnt = (identity(self.h, S) - S).square().sum(1)
        on_test_rows = learnt @ self.M.values + self.best_leak(w).square().sum()
        amplified = (S @ self.G).square().sum() + self.noise
        return torch.stack([on_test_rows, amplified]) / (self.n - learnt.sum())
