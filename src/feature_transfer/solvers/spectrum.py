"""Representations aligned with Σ (§5.1): problem (66) and its convex relaxation (67)."""

import math
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from feature_transfer.model.representation import from_diagonal, from_eigenpairs
from feature_transfer.model.structure import dense
from feature_transfer.solvers.lbfgs import by_autograd, descend
from feature_transfer.solvers.objective import SCHATTEN_POWERS, Objective
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.solvers.water_filling import LIMIT, best_spectrum
from feature_transfer.theory.bias import differentiable_bias
from feature_transfer.theory.fixed_point import (
    differentiable_fixed_point,
    fixed_point,
    variance_factor,
)
from feature_transfer.theory.selection import aligned_basis, signal_by_direction

STEPS_IN_A_ROUND = 30
MAX_ROUNDS = 40


def solve(optimisation: Optimisation) -> SolverResult:
    """Return the solution of problem (66).

    On average the closed form applies to C's diagonal. The worst case is found by smoothing.
    """
    space, n, objective = optimisation.space, optimisation.n, optimisation.objective
    basis, tasks = aligned_basis(space)
    signal = signal_by_direction(tasks)
    ranked, order = signal.sort(descending=True, stable=True)
    # For the worst case this is exact when C is diagonal, and otherwise a start.
    t = best_spectrum(ranked, space.rank, n, objective, space.worst).t[order.argsort()]
    bias_matters = objective.slopes(1.0, 1.0)[0] > 0
    searched, converged = space.worst and bias_matters, True
    if searched:
        t, converged = Minimax(tasks, signal, n, objective).search(t)
    if basis is space.basis and space.keeps_structure(0):
        representation = from_diagonal(space, t / space.eta, tasks[:, :0], optimisation.penalty)
    else:
        kernel, order = (t / space.eta).sort(descending=True, stable=True)
        directions = dense(basis, "the predictor spectrum")[:, order]
        representation = from_eigenpairs(kernel, directions, optimisation.penalty)
    if searched:
        return SolverResult.of_search(representation, converged)
    return SolverResult(representation)


def solve_relaxation(optimisation: Optimisation) -> SolverResult:
    """Return the solution of problem (67)."""
    return solve(replace(optimisation, objective=replace(optimisation.objective, relaxed=True)))


@dataclass(frozen=True)
class Minimax:
    """The worst-case objective as a function of t, the diagonal of the whitened kernel."""

    tasks: Tensor
    signal: Tensor
    n: int
    objective: Objective

    def search(self, start: Tensor) -> tuple[Tensor, bool]:
        """Return the best t, and whether the search converged."""
        t, converged = start.clamp(0.05, 1e4), False
        for power in (*SCHATTEN_POWERS, 16 * SCHATTEN_POWERS[-1]):
            # √t = 0 is stationary, so a direction that was dropped cannot return without a lift.
            t = t.clamp(min=0.1 / power**0.5)
            for _ in range(MAX_ROUNDS):
                t, converged = self._round(t, power)
                if converged:
                    break
        t = t.clamp(min=LIMIT * min(1.0, float((t / (1 + t) ** 2).mean())))
        return min(start, t, key=self._exact_value), converged

    def _round(self, t: Tensor, power: float) -> tuple[Tensor, bool]:
        """Run L-BFGS on √t, which puts an unselected direction (t = 0) at a finite point."""
        t = t * fixed_point(t, t.new_tensor(self.n))
        bias, factor = self._bias_and_factor(t, power)
        on_bias, on_factor = self.objective.slopes(bias, factor)
        in_shares = on_bias * self.signal + on_factor * (1 + factor) ** 2 / self.n
        curvature = 8 * t.clamp(min=0.1) / (1 + t) ** 4 * in_shares / self.objective(bias, factor)
        scale = (curvature + 1e-3 / len(t) / (1 + t)).rsqrt()
        function = by_autograd(partial(self._log_value, scale=scale, power=power))
        tolerance = max(1e-3 / power, 1e-7)
        steps = STEPS_IN_A_ROUND
        descent = descend(function, t.sqrt() / scale, steps, tolerance / steps)
        return _eigenvalues(descent.point, scale), descent.gain <= tolerance

    def _bias_and_factor(self, t: Tensor, power: float) -> tuple[Tensor, Tensor]:
        x = 1 / (1 + differentiable_fixed_point(t, self.n) * t)
        return differentiable_bias(x[:, None] * self.tasks, power), variance_factor(x)

    def _log_value(self, point: Tensor, scale: Tensor, power: float) -> Tensor:
        return self.objective(*self._bias_and_factor(_eigenvalues(point, scale), power)).log()

    def _exact_value(self, t: Tensor) -> float:
        return float(self.objective(*self._bias_and_factor(t, math.inf)))


def _eigenvalues(point: Tensor, scale: Tensor) -> Tensor:
    return (scale * point) ** 2 + LIMIT**2
