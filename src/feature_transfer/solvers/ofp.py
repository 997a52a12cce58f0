"""The oracle-featurization predictor (OFP): B̂ = B⋆ with the best λ.

Only λ_α/λ and λ_β/λ matter. They are searched as an amplitude a and a shape s in [0, 1], such that
the exact penalty gives K ∝ I + a·u/(1 − s + s·u), with u the eigenvalues of B⋆B⋆ᵀ over their mean.
So s = 0 weighs the features by their size, s = 1 weighs them alike, and a = 0 is RP.
"""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.representation import Representation, kernel_excess
from feature_transfer.solvers.lbfgs import by_autograd, descend
from feature_transfer.solvers.low_rank import LowRankObjective
from feature_transfer.solvers.request import POWERS, Answer, Request, iterated
from feature_transfer.solvers.water_filling import Optimum

#: From the highest, beyond which the objective can be too flat to leave.
LOG_AMPLITUDES = (6.0, 4.0, 2.5, 1.0, -1.0)
ANGLES = (0.05, 0.9, 1.53)  #: s = sin² of these, which puts both ends of its range at finite points
MAX_LOG_AMPLITUDE = 30.0
#: A part of the grid is given up once it is worse than the best by this factor.
BEHIND = 1.05


def solve(request: Request, optimum: Optimum) -> Answer:
    space, features = request.space, request.problem.features
    plain = Representation(features, lam=0.0, lam_beta=1.0, penalty=request.penalty)
    squares, vectors = gram_eigh(torch.tensor(features, device=space.eta.device))
    if not len(squares):
        return Answer(plain)
    directions, objective = space.whiten(vectors), LowRankObjective(request)
    exact = math.inf if space.worst else 1

    def ratios(point: Tensor) -> tuple[Tensor, Tensor]:
        amplitude = point[0].clamp(-MAX_LOG_AMPLITUDE, MAX_LOG_AMPLITUDE).exp()
        shape = point[1].sin() ** 2
        return ((1 - shape) * squares.mean() + 1e-6 * squares[-1]) / (
            amplitude + shape
        ), shape / amplitude

    def lengths(point: Tensor) -> Tensor:
        lam_alpha, lam_beta = ratios(point)
        excess = kernel_excess(squares, 1.0, lam_alpha, lam_beta, request.penalty)
        return (excess * (1 + lam_beta)).sqrt()

    def log_value(point: Tensor, power: float) -> Tensor:
        scale = lengths(point)
        here = objective(space.eta, directions * scale.detach(), power)
        slope = (here.by_factor * directions).sum(0)
        return (here.value + slope @ (scale - scale.detach()) + 1e-12 * baseline + 1e-300).log()

    def polished(point: Tensor) -> tuple[float, Tensor, bool]:
        for power in POWERS[2::2] if space.worst else (1,):
            function = by_autograd(partial(log_value, power=power))
            for _ in range(5):
                descent = descend(function, point, steps=20, tolerance=1e-8)
                point = descent.point
                if descent.stalled:
                    break
        return (
            objective(space.eta, directions * lengths(point), exact).value,
            point,
            descent.stalled,
        )

    baseline = objective(space.eta, 0 * directions[:, :1], exact).value
    starts = _starts(
        lambda point: objective.rough(
            space.eta, directions * lengths(squares.new_tensor(point)), exact
        )
    )
    value, point, converged = min(map(polished, squares.new_tensor(starts)), key=lambda it: it[0])
    if value >= baseline:
        return iterated(plain, converged)
    lam_alpha, lam_beta = map(float, ratios(point))
    found = Representation(features, 1.0, lam_alpha, lam_beta, request.penalty)
    return iterated(found, converged)


def _starts(value: Callable[[tuple[float, float]], float]) -> list[tuple[float, float]]:
    """The best point of a grid for each shape, unless its neighbour is better or it is far behind.

    The two ends of the shape's range often have minima of their own.
    """
    scored: list[tuple[float, tuple[float, float]]] = []
    for i, amplitude in enumerate(LOG_AMPLITUDES):
        # Back and forth through the shapes, so that each solve for b starts near its root.
        row = [(value((amplitude, angle)), (amplitude, angle)) for angle in ANGLES[:: (-1) ** i]]
        scored += row
        if min(row)[0] > BEHIND * min(scored)[0]:
            break
    best = [min(it for it in scored if it[1][1] == angle) for angle in ANGLES]
    first, middle, last = best
    ends = [it for it in (first, last) if it < middle] or [middle]
    return [point for score, point in ends if score <= BEHIND * min(best)[0]]
