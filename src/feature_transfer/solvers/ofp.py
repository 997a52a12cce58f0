"""The oracle-featurization predictor (OFP): B̂ = B⋆ with the best λ.

Only λ_α/λ and λ_β/λ matter. They are searched as an amplitude a and a shape s in [0, 1], such that
the exact penalty gives K ∝ I + a·u/(1 − s + s·u), with u the eigenvalues of B⋆B⋆ᵀ over their mean.
So s = 0 weighs the features by their size, s = 1 weighs them alike, and a = 0 is RP.
"""

import math
from functools import partial

import torch
from torch import Tensor

from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.representation import Representation, kernel_excess
from feature_transfer.solvers.lbfgs import by_autograd, descend
from feature_transfer.solvers.low_rank import LowRankObjective
from feature_transfer.solvers.request import POWERS, Answer, Request, iterated
from feature_transfer.solvers.water_filling import Optimum

LOG_AMPLITUDES = (-1.0, 1.0, 3.0, 5.0, 8.0, 12.0)
ANGLES = (0.1, 0.7, 1.4)  #: s = sin² of these, which puts both ends of its range at finite points
MAX_LOG_AMPLITUDE = 30.0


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
        return (1 - shape + 1e-12) * squares.mean() / (amplitude + shape), shape / amplitude

    def lengths(point: Tensor) -> Tensor:
        lam_alpha, lam_beta = ratios(point)
        excess = kernel_excess(squares, 1.0, lam_alpha, lam_beta, request.penalty)
        return (excess * (1 + lam_beta)).sqrt()

    def log_value(point: Tensor, power: float) -> Tensor:
        scale = lengths(point)
        here = objective(space.eta, directions * scale.detach(), power)
        slope = (here.by_factor * directions).sum(0)
        return (here.value + slope @ (scale - scale.detach()) + 1e-12 * baseline + 1e-300).log()

    def best_of(points: list[tuple[float, float]]) -> Tensor:
        return min(squares.new_tensor(points), key=lambda point: float(log_value(point, exact)))

    baseline = objective(space.eta, 0 * directions[:, :1], exact).value
    point = best_of([(amplitude, ANGLES[1]) for amplitude in LOG_AMPLITUDES])
    point = best_of([(float(point[0]), angle) for angle in ANGLES])
    for power in POWERS[2::2] if space.worst else (1,):
        function = by_autograd(partial(log_value, power=power))
        for _ in range(5):
            descent = descend(function, point, steps=20, tolerance=1e-10)
            point = descent.point
            if descent.stalled:
                break
    if objective(space.eta, directions * lengths(point), exact).value >= baseline:
        return iterated(plain, descent.stalled)
    lam_alpha, lam_beta = map(float, ratios(point))
    found = Representation(features, 1.0, lam_alpha, lam_beta, request.penalty)
    return iterated(found, descent.stalled)
