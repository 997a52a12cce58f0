"""The objective and its gradient for A = diag(a) + LLᵀ, in O(hk(k + q)) by Woodbury's identity.

Equations (L1) to (L7) are those of "Limited width and OFP" in docs/derivations.md. Each evaluation
solves for b, so every point is a kernel that some representation attains.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.solvers.optimisation import Optimisation
from feature_transfer.theory.bias import smooth_bias
from feature_transfer.theory.resolvent import Resolvent, solved_resolvent


@dataclass(frozen=True)
class Evaluation:
    """The objective at one kernel."""

    value: float  #: the objective alone
    penalised: float  #: f of (L3), with the barrier
    by_diagonal: Tensor  #: ∂f/∂a
    by_factor: Tensor  #: ∂f/∂L
    b: float
    resolvent: Resolvent
    #: Near this point f curves like tr(dS·(on_signal·C + on_shares·I)·dS).
    on_signal: float
    on_shares: float

    def shrunk_factor(self) -> Tensor:
        """Return SL = NM⁻¹/b."""
        return self.resolvent.over_M(self.resolvent.N) / self.b


class LowRankObjective:
    """Evaluates one optimisation at many kernels. Each solve for b starts from the one before."""

    def __init__(self, optimisation: Optimisation) -> None:
        self.n, self.objective = optimisation.n, optimisation.objective
        values, vectors = optimisation.signal
        # Any G with GGᵀ = C will do, and this one has at most h columns.
        self.G = vectors * values.sqrt() if len(values) else optimisation.space.tasks[:, :1]
        self.restart()

    def restart(self) -> None:
        """Start the next solve from b = 1."""
        self.log_b = self.G.new_zeros(())

    def rough(self, diagonal: Tensor, factor: Tensor, power: float) -> float:
        """Return the objective to about 1%, without its gradient."""
        S, _ = solved_resolvent(diagonal, factor, self.n, 0.0, self.log_b, tolerance=3e-3)
        self.log_b = S.log_b
        bias = smooth_bias(S.times(self.G), power).value
        # In this form, 𝒱 = Σ(1 − xᵢ)²/Σxᵢ(1 − xᵢ) is that of the n at which b is exact.
        variance = S.diag_learnt_squared().sum() / S.divisor(0.0)
        return float(self.objective(bias, variance))

    def __call__(
        self, diagonal: Tensor, factor: Tensor, power: float = 1, barrier: float = 0.0
    ) -> Evaluation:
        """Return f of (L3) and its gradient, for a = `diagonal`, L = `factor` and ε = `barrier`.

        The barrier keeps each xᵢ away from 0. `power` is that of the bias's Schatten norm.
        """
        n, h = self.n, len(diagonal)
        S, remaining_step = solved_resolvent(diagonal, factor, n, 0.0, self.log_b, tolerance=1e-5)
        S2N = S.times(S.SN)
        diag_S3 = S.next_diagonal(S.diag_S2, S2N)
        NtG = S.N.T @ self.G
        SG = S.times(self.G, NtG)
        smoothed, J = smooth_bias(SG, power)
        NtJ = S.N.T @ J
        SJ = S.times(J, NtJ)
        diag_SJGtS = (SJ * SG).sum(1)

        # All scalars leave the device at once.
        traces = torch.stack([S.diag_S, S.diag_S2, diag_S3, diag_SJGtS]).sum(1)
        others = torch.stack([smoothed, S.log_det(), S.log_b, remaining_step])
        scalars = torch.cat([traces, others]).tolist()
        tr_S, tr_S2, tr_S3, tr_SJGtS, bias, log_det, log_b, step = scalars

        # (L4). The last Newton step is applied to first order, in place of another solve.
        bias_by_log_b = 2 * (tr_SJGtS - bias)
        tr_S2_by_log_b = 2 * (tr_S3 - tr_S2)
        bias += step * bias_by_log_b
        log_det += step * n
        n_minus_df2 = h - n - (tr_S2 + step * tr_S2_by_log_b)
        if not (n_minus_df2 > 0 and tr_S > tr_S2):
            raise ArithmeticError("the kernel is too close to singular")

        # (L3), and the slopes in (L5).
        variance = n / n_minus_df2 - 1
        value = self.objective(bias, variance)
        f_bias, f_variance = self.objective.slopes(bias, variance)
        f_tr_S2 = f_variance * n / n_minus_df2**2

        # (L6). The multiplier μ keeps tr S = h − n.
        f_log_b = f_bias * bias_by_log_b + f_tr_S2 * tr_S2_by_log_b + barrier * n
        mu = -f_log_b / (tr_S - tr_S2)
        diag_Z = (
            mu * S.diag_S2 + barrier * S.diag_S - 2 * f_tr_S2 * diag_S3 - 2 * f_bias * diag_SJGtS
        )

        # (L7), summed in place.
        bracket = (mu * S.SN).add_(S.N, alpha=barrier).add_(S2N, alpha=-2 * f_tr_S2)
        bracket.addmm_(SJ, NtG.T, alpha=-f_bias).addmm_(SG, NtJ.T, alpha=-f_bias)

        self.log_b, b = S.log_b + remaining_step, math.exp(log_b)
        return Evaluation(
            value=value,
            penalised=value + barrier * log_det,
            by_diagonal=b * diag_Z,
            by_factor=2 * S.over_M(bracket),
            b=b,
            resolvent=S,
            on_signal=f_bias,
            on_shares=f_tr_S2 + barrier / 2,
        )
