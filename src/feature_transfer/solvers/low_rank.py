"""The objective and its gradient for A = diag(a) + LLᵀ, in O(hk(k + q)) by Woodbury's identity.

Each evaluation solves for b, so every point is a kernel that some representation attains.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.solvers.request import Request
from feature_transfer.theory.asymptotics import smooth_bias
from feature_transfer.theory.fixed_point import newton


@dataclass(frozen=True)
class Evaluation:
    value: float  #: the objective alone
    penalised: float  #: with the barrier; the gradients are of this
    by_diagonal: Tensor
    by_factor: Tensor
    b: float
    shrunk_factor: Callable[[], Tensor]  #: computes SL
    #: Near this point the objective curves like tr(dS·(on_signal·C + on_shares·I)·dS).
    on_signal: float
    on_shares: float


class Resolvent:
    """S = (I + bA)⁻¹ = diag(d) − NNᵀ, with N = `low` = diag(d)·L·chol⁻ᵀ."""

    def __init__(self, diagonal: Tensor, factor: Tensor, b: Tensor) -> None:
        self.d = 1 / (1 + b * diagonal)
        scaled = self.d[:, None] * factor
        core = factor.T @ scaled
        core.diagonal().add_(1 / b)
        self.chol = torch.linalg.cholesky(core)
        self.low = torch.linalg.solve_triangular(self.chol.T, scaled, upper=True, left=False)
        self.shrunk_low = self.shrink(self.low)
        self.first = self.d - (self.low * self.low).sum(1)  #: the diagonal of S
        self.second = self.d * self.first - (self.low * self.shrunk_low).sum(1)  #: and of S²

    def shrink(self, matrix: Tensor, along: Tensor | None = None) -> Tensor:
        """S times the matrix. `along` is Nᵀ times it, if that is known."""
        along = self.low.T @ matrix if along is None else along
        return (self.d[:, None] * matrix).addmm_(self.low, along, alpha=-1)


class LowRankObjective:
    """Evaluates one request at many kernels. Each solve for b starts from the one before."""

    def __init__(self, request: Request) -> None:
        self.request = request
        values, vectors = request.signal
        self.tasks = vectors * values.sqrt()  # a factor of C with at most h columns
        if not len(values):
            self.tasks = request.space.tasks[:, :1]
        self.restart()

    def restart(self) -> None:
        """Start the next solve from b = 1."""
        self.log_b = self.tasks.new_zeros(())

    def rough(self, diagonal: Tensor, factor: Tensor, power: float) -> float:
        """The objective to about 1%, without its gradient."""
        at, self.log_b, _ = self._solve(diagonal, factor, tolerance=3e-3)
        bias = smooth_bias(at.shrink(self.tasks), power)[0]
        # In this form, 𝒱 = df₂/(n − df₂) is that of the n at which b is exact.
        room = (at.first - at.second).sum()
        return float(self.request.objective(bias, (1 - 2 * at.first + at.second).sum() / room))

    def _solve(
        self, diagonal: Tensor, factor: Tensor, tolerance: float
    ) -> tuple[Resolvent, Tensor, Tensor]:
        """S near the fixed point, its log b, and the step that remains."""
        latest: list[Resolvent] = []

        def residual(log_b: Tensor) -> tuple[Tensor, Tensor]:
            latest[:] = [at := Resolvent(diagonal, factor, log_b.exp())]
            return len(diagonal) - self.request.n - at.first.sum(), (at.first - at.second).sum()

        log_b, remainder = newton(residual, self.log_b, tolerance)
        return latest[0], log_b, remainder

    def __call__(
        self, diagonal: Tensor, factor: Tensor, power: float = 1, barrier: float = 0.0
    ) -> Evaluation:
        """The objective plus barrier·log det(I + bA), which keeps each xᵢ away from 0."""
        n, h = self.request.n, len(diagonal)
        at, log_b, remainder = self._solve(diagonal, factor, tolerance=1e-5)
        d, chol, low, low_1, shrink = at.d, at.chol, at.low, at.shrunk_low, at.shrink
        first, second = at.first, at.second
        low_2 = shrink(low_1)
        third = d * second - (low * low_2).sum(1)
        low_tasks = low.T @ self.tasks
        unlearnt = shrink(self.tasks, low_tasks)
        bias, pull = smooth_bias(unlearnt, power)
        low_pull = low.T @ pull
        pull_1 = shrink(pull, low_pull)
        mixed = (pull_1 * unlearnt).sum(1)
        log_det = 2 * chol.diagonal().log().sum() + len(chol) * log_b - d.log().sum()
        sums = torch.stack([first, second, third, mixed]).sum(1)
        scalars = torch.cat([sums, torch.stack([bias, log_det, log_b, remainder])]).tolist()
        trace_1, trace_2, trace_3, mixed_sum, bias_value, log_det_value, log_scale, step = scalars

        # The last Newton step is applied to first order, in place of another solve.
        bias_slope, shares_slope = 2 * (mixed_sum - bias_value), 2 * (trace_3 - trace_2)
        bias_value += step * bias_slope
        room = h - n - (trace_2 + step * shares_slope)  # n − df₂
        if not (room > 0 and trace_1 > trace_2):
            raise ArithmeticError("the kernel is too close to singular")
        variance = n / room - 1
        value = self.request.objective(bias_value, variance)
        on_bias, on_variance = self.request.objective.slopes(bias_value, variance)
        on_shares = on_variance * n / room**2
        # With H the derivative in S, the gradient in bA is −S(H − μI)S + barrier·S, where the
        # multiplier μ keeps tr S = h − n.
        by_scale = on_bias * bias_slope + on_shares * shares_slope + barrier * n
        multiplier = -by_scale / (trace_1 - trace_2)
        by_diagonal = (
            multiplier * second + barrier * first - 2 * on_shares * third - 2 * on_bias * mixed
        )
        inner = (multiplier * low_1).add_(low, alpha=barrier).add_(low_2, alpha=-2 * on_shares)
        inner.addmm_(pull_1, low_tasks.T, alpha=-on_bias)
        inner.addmm_(unlearnt, low_pull.T, alpha=-on_bias)
        by_factor = 2 * torch.linalg.solve_triangular(chol, inner, upper=False, left=False)

        self.log_b, b = log_b + remainder, math.exp(log_scale)
        penalised = value + barrier * (log_det_value + n * step)
        return Evaluation(
            value,
            penalised,
            b * by_diagonal,
            by_factor,
            b,
            lambda: torch.linalg.solve_triangular(b * chol, low, upper=False, left=False),
            on_bias,
            on_shares + barrier / 2,
        )
