"""Representations aligned with Σ (§5.1): problem (66) and its convex relaxation (67)."""

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from feature_transfer.model.representation import from_excess
from feature_transfer.solvers.lbfgs import by_autograd, descend
from feature_transfer.solvers.request import POWERS, Answer, Objective, Request, iterated
from feature_transfer.solvers.water_filling import LIMIT, Optimum, best_spectrum
from feature_transfer.theory.asymptotics import smooth_bias, variance_factor
from feature_transfer.theory.fixed_point import differentiable_fixed_point, fixed_point
from feature_transfer.theory.selection import aligned_basis, signal_by_direction


def solve(request: Request, optimum: Optimum) -> Answer:
    """On average the closed form applies to C's diagonal. The worst case is found by smoothing."""
    space, n = request.space, request.n
    objective = replace(request.objective, relaxed=request.predictor == "relaxation")
    basis, tasks = aligned_basis(space)
    signal = signal_by_direction(tasks)
    ranked, order = signal.sort(descending=True, stable=True)
    # For the worst case this is exact when C is diagonal, and otherwise a start.
    t = best_spectrum(ranked, space.rank, n, objective, space.worst).t[order.argsort()]
    converged = None
    if space.worst and objective.slopes(1.0, 1.0)[0] > 0:
        t, converged = _minimax(t, tasks, signal, n, objective)
    kernel, order = (t / space.eta).sort(descending=True, stable=True)
    found = from_excess(basis[:, order[:-1]], kernel[:-1] / kernel[-1] - 1, request.penalty)
    return Answer(found) if converged is None else iterated(found, converged)


def _minimax(
    start: Tensor, tasks: Tensor, signal: Tensor, n: int, objective: Objective
) -> tuple[Tensor, bool]:
    """L-BFGS on √t, which puts an unselected direction (t = 0) at a finite point."""

    def parts(t: Tensor, power: float) -> tuple[Tensor, Tensor]:
        x = 1 / (1 + differentiable_fixed_point(t, n) * t)
        unlearnt = x[:, None] * tasks
        bias, half_slope = smooth_bias(unlearnt.detach(), power)
        return bias + 2 * (half_slope * (unlearnt - unlearnt.detach())).sum(), variance_factor(x)

    def eigenvalues(point: Tensor, scale: Tensor) -> Tensor:
        return (scale * point) ** 2 + LIMIT**2

    def loss(point: Tensor, scale: Tensor, power: float) -> Tensor:
        return objective(*parts(eigenvalues(point, scale), power)).log()

    t, converged = start.clamp(0.05, 1e4), False
    for power in (*POWERS, 16 * POWERS[-1]):
        # √t = 0 is stationary, so a direction that was dropped cannot return without a lift.
        t = t.clamp(min=0.1 / power**0.5)
        for _ in range(40):
            t = t * fixed_point(t, t.new_tensor(n))
            bias, factor = parts(t, power)
            on_bias, on_factor = objective.slopes(bias, factor)
            curvature = on_bias * signal + on_factor * (1 + factor) ** 2 / n
            curvature = 8 * t.clamp(min=0.1) / (1 + t) ** 4 * curvature / objective(bias, factor)
            scale = (curvature + 1e-3 / len(t) / (1 + t)).rsqrt()
            function = by_autograd(partial(loss, scale=scale, power=power))
            tolerance = max(1e-3 / power, 1e-7)
            descent = descend(function, t.sqrt() / scale, 30, tolerance / 30)
            t, converged = eigenvalues(descent.point, scale), descent.gain <= tolerance
            if converged:
                break
    t = t.clamp(min=LIMIT * min(1.0, float((t / (1 + t) ** 2).mean())))
    return min(start, t, key=lambda t: float(objective(*parts(t, torch.inf)))), converged
