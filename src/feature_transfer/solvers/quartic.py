"""A short cut for a wide EEP on average: search on S = D − NNᵀ itself, and not on the kernel.

The bias and tr S² are then quartic in N, with no inverse and no fixed point: see (L8) in
docs/derivations.md. Nothing keeps S positive, so this serves only where the optimum is no limit.
"""

import math

import torch
from torch import Tensor

from feature_transfer.model.linalg import identity
from feature_transfer.solvers.lbfgs import descend
from feature_transfer.solvers.optimisation import Optimisation
from feature_transfer.solvers.preconditioner import column_axes
from feature_transfer.theory.resolvent import Resolvent

STEPS_IN_A_ROUND = 20
#: A search that needs more rounds is ill conditioned, and its small gains prove little.
MAX_ROUNDS = 7
#: A round that gains less than this share of the objective is the last.
TOLERANCE = 1e-6
#: A round ends early at a step that gains less than the tolerance over this number.
PATIENCE = 200
#: Up to this rank of Σ the search on the kernel is fast enough.
SMALLEST = 50
#: Where the full-width kernel has a larger eigenvalue at b = 1, S is too close to singular.
MAX_EIGENVALUE = 1e3


def applies(optimisation: Optimisation, k: int) -> bool:
    """Return whether this search is the cheaper one at the width k, and is likely to succeed."""
    space, optimum = optimisation.space, optimisation.optimum
    is_smooth = not space.worst and optimisation.objective.on_factor > 0
    return is_smooth and 2 * k >= space.rank > SMALLEST and bool(optimum.t[0] < MAX_EIGENVALUE)


def interior_optimum(
    optimisation: Optimisation, kappa: float, factor: Tensor
) -> tuple[float, Tensor]:
    """Return κ and L at a local optimum, from a start with b = 1, or raise ArithmeticError."""
    eta, (values, vectors) = optimisation.space.eta, optimisation.signal
    rest = torch.linalg.qr(vectors, mode="complete").Q[:, len(values) :]
    V, c = torch.cat([vectors, rest], dim=1), torch.cat([values, values.new_zeros(rest.shape[1])])
    N = V.T @ Resolvent(kappa * eta, factor, eta.new_zeros(())).N
    for _ in range(MAX_ROUNDS):
        kappa, N, converged = Round(optimisation, V, c, kappa, N).run()
        if converged:
            # (L1) backwards: LLᵀ = D⁻¹N(I − NᵀD⁻¹N)⁻¹NᵀD⁻¹, if S is positive definite.
            N = V @ N
            scaled = (1 + kappa * eta)[:, None] * N
            lower, failed = torch.linalg.cholesky_ex(identity(N.shape[1], N) - N.T @ scaled)
            if failed:
                break
            return kappa, torch.linalg.solve_triangular(lower.T, scaled, upper=True, left=False)
    raise ArithmeticError("no optimum with a positive definite S was reached")


class Round:
    """One run of L-BFGS, in the eigenbasis V of C, whose eigenvalues are c.

    The first variable moves log κ, in which D is taken as linear, and the other h·k move N.
    """

    def __init__(
        self, optimisation: Optimisation, V: Tensor, c: Tensor, kappa: float, N: Tensor
    ) -> None:
        self.n, self.objective, self.c = optimisation.n, optimisation.objective, c
        self.eta, self.kappa, self.N = optimisation.space.eta, kappa, N
        d = 1 / (1 + kappa * self.eta)
        slope = d * (d - 1)
        self.D, self.slope_of_D = V.T * d @ V, V.T * slope @ V
        self.trace, self.slope_of_trace = torch.stack([d.sum(), slope.sum()]).tolist()
        self.first = self._evaluate(0.0, N)
        self.value, m, *_ = self.first
        self.origin = N.new_zeros(1 + N.numel())
        # The curvature is that of `preconditioner.py`.
        gamma, self.Q = column_axes(N, m.sqrt()[:, None] * N)
        self.weights = (3 * (m[:, None] + gamma)).rsqrt()
        self.on_kappa = float(2 * m[-1] * slope.square().sum() + 0.01 * self.value) ** -0.5

    def run(self) -> tuple[float, Tensor, bool]:
        """Return κ and N at the lowest point, and whether the round gained too little to go on."""
        tolerance = TOLERANCE * self.value
        least_gain = tolerance / PATIENCE
        descent = descend(self._value_and_gradient, self.origin, STEPS_IN_A_ROUND, least_gain)
        step, N = self._moved(descent.point)
        kappa = self.kappa * math.exp(step)
        scale = self._squared_scale(float((1 / (1 + kappa * self.eta)).sum()), N) ** 0.5
        return kappa, scale * N, descent.gain <= tolerance

    def _moved(self, variables: Tensor) -> tuple[float, Tensor]:
        """Return the step in log κ, and N before it is scaled."""
        N = torch.addmm(self.N, self.weights * variables[1:].view_as(self.N), self.Q.T)
        return self.on_kappa * float(variables[0]), N

    def _value_and_gradient(self, variables: Tensor) -> tuple[float, Tensor]:
        is_first = variables is self.origin
        value, _, by_step, by_N = (
            self.first if is_first else self._evaluate(*self._moved(variables))
        )
        by_variables = (by_N @ self.Q).mul_(self.weights).flatten()
        return value, torch.cat([self.on_kappa * by_step[None], by_variables])

    def _squared_scale(self, trace_of_D: float, N: Tensor) -> float:
        """Return the factor on NNᵀ that gives S the trace h − n."""
        square = float((trace_of_D - (len(N) - self.n)) / _inner(N, N))
        if not 0 < square < math.inf:
            raise ArithmeticError("the floor alone learns more than n directions")
        return square

    def _evaluate(self, step: float, N: Tensor) -> tuple[float, Tensor, Tensor, Tensor]:
        """Return the objective, the weights m of (L8), and the gradients in the step and in N."""
        square = self._squared_scale(self.trace + step * self.slope_of_trace, N)
        S = torch.add(self.D, self.slope_of_D, alpha=step).addmm_(N, N.T, alpha=-square)
        diag_S2 = S.square().sum(1)
        bias, tr_S2 = torch.stack([self.c @ diag_S2, diag_S2.sum()]).tolist()
        n_minus_df2 = len(S) - self.n - tr_S2
        if not n_minus_df2 > 0:
            raise ArithmeticError("no kernel has this S")
        variance = self.n / n_minus_df2 - 1
        f_bias, f_variance = self.objective.slopes(bias, variance)
        m = f_bias * self.c + f_variance * self.n / n_minus_df2**2
        H = S.mul_(m[:, None] + m)
        HN = H @ N
        mu = _inner(HN, N) / _inner(N, N)  # the multiplier that keeps the trace
        by_step = _inner(H, self.slope_of_D) - mu * self.slope_of_trace
        by_N = HN.addcmul_(N, -mu).mul_(-2 * square)
        return self.objective(bias, variance), m, by_step, by_N


def _inner(first: Tensor, second: Tensor) -> Tensor:
    return first.flatten() @ second.flatten()
