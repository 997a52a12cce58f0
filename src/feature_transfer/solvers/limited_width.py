"""The end-to-end predictor (EEP) at a width k < h − 1, by preconditioned L-BFGS.

In Σ's eigenbasis such a kernel is A = κ·diag(η) + LLᵀ with L of size h×k. The problem is not
convex, and its optimum is often a limit, which a vanishing barrier approaches from inside.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.draws import stream
from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.representation import from_excess
from feature_transfer.solvers import full_width
from feature_transfer.solvers.lbfgs import descend
from feature_transfer.solvers.low_rank import Evaluation, LowRankObjective
from feature_transfer.solvers.preconditioner import Preconditioner
from feature_transfer.solvers.request import POWERS, Answer, Request, iterated
from feature_transfer.solvers.water_filling import Optimum

STEPS = 20  #: of L-BFGS in a round
#: Up to this width one ill-chosen direction can trap the search, so other starts are tried.
NARROW, RESTARTS = 4, 2


@dataclass(frozen=True)
class Stage:
    """`barrier` and `tolerance` are shares of the gap between the value and the lower bound."""

    power: float
    barrier: float
    tolerance: float
    rounds: int


AVERAGE = (
    *(Stage(1, barrier, barrier / 20, 2) for barrier in (1e-1, 1e-2, 1e-3, 1e-4)),
    Stage(1, 3e-6, 3e-6, 60),
)
WORST = (
    *(Stage(power, 0.2 / power, 0.01 / power, 6) for power in POWERS[:-1]),
    Stage(POWERS[-1], 1e-5, 1e-5, 60),
)


@dataclass(frozen=True)
class Iterate:
    """A kernel scaled to b = 1."""

    kappa: float
    factor: Tensor
    value: float
    converged: bool


def solve(request: Request, optimum: Optimum) -> Answer:
    space, k = request.space, request.width
    assert k is not None
    if k >= space.rank - 1:
        answer = full_width.solve(request, optimum)
    else:
        search = Search(request, optimum)
        best = min((search.run(*start) for start in search.starts(k)), key=lambda it: it.value)
        excess, vectors = gram_eigh(best.factor / (best.kappa * space.eta).sqrt()[:, None])
        found = from_excess(space.basis @ vectors, excess, request.penalty)
        answer = iterated(found, best.converged)
    features = answer.representation.features
    padded = np.pad(features, ((0, 0), (0, min(k, len(features)) - features.shape[1])))
    return replace(answer, representation=replace(answer.representation, features=padded))


class Search:
    def __init__(self, request: Request, optimum: Optimum) -> None:
        self.request, self.optimum, self.eta = request, optimum, request.space.eta
        self.objective = LowRankObjective(request)

    def run(self, kappa: float, factor: Tensor) -> Iterate:
        worst = self.request.space.worst
        self.objective.restart()
        here = self.objective(kappa * self.eta, factor, math.inf if worst else 1)
        iterate = self.normalised(kappa, factor, here.value, here.b, converged=False)
        unlearnt = self.request.objective(float(self.request.signal[0].sum()), 0.0)
        good_enough = self.optimum.value * (1 + 1e-10) or 1e-13 * unlearnt
        for stage in WORST if worst else AVERAGE:
            for _ in range(stage.rounds):
                if iterate.value <= good_enough:
                    return replace(iterate, converged=True)
                iterate = self.round(iterate, stage)
                if iterate.converged:
                    break
        return iterate

    def starts(self, k: int) -> Iterator[tuple[float, Tensor]]:
        """κ and L: the full-width optimum cut to rank k, and then some fixed random points."""
        values, vectors = full_width.optimal_kernel(self.request, self.optimum)
        kappa = float(values[k])
        yield kappa, self.eta.sqrt()[:, None] * vectors[:, :k] * (values[:k] - kappa).sqrt()
        for i in range(RESTARTS if k <= NARROW else 0):
            draws = stream(0, "limited width", i).standard_normal((len(self.eta), k))
            yield kappa, self.eta.new_tensor(draws) * (kappa * self.eta.mean()).sqrt()

    def round(self, start: Iterate, stage: Stage) -> Iterate:
        """One run of L-BFGS, in variables that are whitened for the curvature at its start."""
        gap = max(start.value - self.optimum.value, 0)
        barrier = stage.barrier * gap / len(self.eta)
        tolerance = stage.tolerance * (gap + 0.02 * start.value)
        self.objective.restart()
        first = self.objective(start.kappa * self.eta, start.factor, stage.power, barrier)
        scaling = Preconditioner(self.request, start.kappa, start.factor, first)

        def place(point: Tensor) -> tuple[float, Tensor]:
            moved = start.factor + scaling.move(point[1:].view_as(start.factor))
            return start.kappa * math.exp(scaling.on_kappa * float(point[0])), moved

        def outcome(kappa: float, there: Evaluation) -> tuple[float, Tensor]:
            by_kappa = scaling.on_kappa * kappa * (there.by_diagonal @ self.eta)
            by_factor = scaling.pull_back(there.by_factor).flatten()
            seen[there.penalised] = there.value, there.b
            return there.penalised, torch.cat([by_kappa[None], by_factor])

        def function(point: Tensor) -> tuple[float, Tensor]:
            if point is origin:
                return outcome(start.kappa, first)
            try:
                kappa, factor = place(point)
                there = self.objective(kappa * self.eta, factor, stage.power, barrier)
            except (ArithmeticError, torch.linalg.LinAlgError):  # the trial step was too long
                self.objective.restart()
                return math.inf, point
            return outcome(kappa, there)

        seen: dict[float, tuple[float, float]] = {}
        origin = start.factor.new_zeros(start.factor.numel() + 1)
        descent = descend(function, origin, STEPS, tolerance / STEPS)
        return self.normalised(
            *place(descent.point), *seen[descent.value], converged=descent.gain <= tolerance
        )

    def normalised(
        self, kappa: float, factor: Tensor, value: float, b: float, converged: bool
    ) -> Iterate:
        """The same kernel with b = 1, in columns that keep Woodbury's Cholesky factor accurate."""
        kappa, factor = kappa * b, factor * math.sqrt(b)
        scaled = factor / (1 + kappa * self.eta).sqrt()[:, None]
        rotation = torch.linalg.eigh(scaled.T @ scaled).eigenvectors
        return Iterate(kappa, factor @ rotation, value, converged)
