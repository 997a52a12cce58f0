"""The end-to-end predictor (EEP) at a width k < h − 1, by preconditioned L-BFGS.

In Σ's eigenbasis such a kernel is A = κ·diag(η) + LLᵀ with L of size h×k. The problem is not
convex, and its optimum is often a limit, which a vanishing barrier approaches from inside.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from feature_transfer.model.draws import stream
from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.representation import from_excess
from feature_transfer.solvers import full_width
from feature_transfer.solvers.lbfgs import descend
from feature_transfer.solvers.low_rank import Evaluation, LowRankObjective
from feature_transfer.solvers.objective import SCHATTEN_POWERS
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.solvers.preconditioner import Preconditioner
from feature_transfer.solvers.water_filling import LIMIT

STEPS_IN_A_ROUND = 20
#: Up to this width one ill-chosen direction can trap the search, so random starts are tried too.
NARROW = 4
RANDOM_STARTS = 2


@dataclass(frozen=True)
class Stage:
    """Rounds of L-BFGS, up to the first that gains less than the tolerance.

    `barrier` and `tolerance` are shares of the gap between the value and the lower bound.
    """

    power: float
    barrier: float
    tolerance: float
    rounds: int
    #: A round ends early at a step that gains less than the tolerance over this number.
    patience: int = 3 * STEPS_IN_A_ROUND


AVERAGE_STAGES = (
    *(
        Stage(1, barrier, barrier / 20, rounds=2, patience=STEPS_IN_A_ROUND)
        for barrier in (1e-1, 1e-2, 1e-3, 1e-4)
    ),
    Stage(1, 3e-6, 3e-6, rounds=60),
)
WORST_CASE_STAGES = (
    *(Stage(power, 0.2 / power, 0.01 / power, rounds=6) for power in SCHATTEN_POWERS[:-1]),
    Stage(SCHATTEN_POWERS[-1], 1e-5, 1e-5, rounds=60),
)


@dataclass(frozen=True)
class Iterate:
    """A kernel κ·diag(η) + LLᵀ, with its objective and its fixed point."""

    kappa: float
    factor: Tensor
    value: float
    b: float
    converged: bool = False

    def normalised(self, optimisation: Optimisation) -> "Iterate":
        """Return the same kernel with b = 1, in columns that keep (L1)'s Cholesky accurate."""
        kappa, factor = self.kappa * self.b, self.factor * math.sqrt(self.b)
        scaled = factor / (1 + kappa * optimisation.space.eta).sqrt()[:, None]
        sizes, rotation = torch.linalg.eigh(scaled.T @ scaled)
        # A line search can throw a column far towards infinity, where the objective is flat.
        # Cutting it back to the limit changes nothing that counts, and keeps B̂ well conditioned.
        largest = max(1 / LIMIT, 100 * float(optimisation.optimum.t[0]))
        shrink = (largest / sizes.clamp(min=largest)).sqrt()
        return replace(self, kappa=kappa, factor=factor @ rotation * shrink, b=1.0)


@torch.inference_mode()
def local_optima(optimisation: Optimisation, k: int) -> list[SolverResult]:
    """Return the local optimum of width k that each start leads to, unless rounding ends it."""
    space, results = optimisation.space, []
    for kappa, factor in _starts(optimisation, k):
        try:
            found = _search(optimisation, kappa, factor)
        except (ArithmeticError, torch.linalg.LinAlgError):
            continue
        excess, vectors = gram_eigh(found.factor / (found.kappa * space.eta).sqrt()[:, None])
        representation = from_excess(space.basis @ vectors, excess, optimisation.penalty)
        results.append(SolverResult.of_search(representation, found.converged))
    return results


def _starts(optimisation: Optimisation, k: int) -> Iterator[tuple[float, Tensor]]:
    """Yield κ and L: the full-width optimum cut to rank k, and then some fixed random points."""
    eta = optimisation.space.eta
    values, vectors = full_width.top_of_kernel(optimisation, k + 1)
    kappa = float(values[k])
    yield kappa, eta.sqrt()[:, None] * vectors[:, :k] * (values[:k] - kappa).sqrt()
    if k <= NARROW:
        for i in range(RANDOM_STARTS):
            draws = stream(0, "limited width", i).standard_normal((len(eta), k))
            yield kappa, eta.new_tensor(draws) * (kappa * eta.mean()).sqrt()


def _search(optimisation: Optimisation, kappa: float, factor: Tensor) -> Iterate:
    """Return the kernel that the stages reach from one start."""
    eta, worst = optimisation.space.eta, optimisation.space.worst
    first = LowRankObjective(optimisation)(kappa * eta, factor, math.inf if worst else 1)
    iterate = Iterate(kappa, factor, first.value, first.b).normalised(optimisation)
    if optimisation.optimum.value > 0:
        good_enough = optimisation.optimum.value * (1 + 1e-10)
    else:  # zero to rounding, beside the objective of learning nothing
        good_enough = 1e-13 * optimisation.objective(float(optimisation.signal.values.sum()), 0.0)
    for stage in WORST_CASE_STAGES if worst else AVERAGE_STAGES:
        for _ in range(stage.rounds):
            if iterate.value <= good_enough:
                return replace(iterate, converged=True)
            iterate = Round(optimisation, iterate, stage).run().normalised(optimisation)
            if iterate.converged:
                break
    return iterate


class Round:
    """One run of L-BFGS, in variables that are whitened for the curvature at its start.

    The first variable moves log κ, and the other h·k move L. All are zero at the start.
    """

    def __init__(self, optimisation: Optimisation, start: Iterate, stage: Stage) -> None:
        self.eta, self.start, self.stage = optimisation.space.eta, start, stage
        gap = max(start.value - optimisation.optimum.value, 0)
        self.least_value = optimisation.optimum.value * (1 - 1e-6)
        self.barrier = stage.barrier * gap / len(self.eta)
        self.tolerance = stage.tolerance * (gap + 0.02 * start.value)
        self.objective = LowRankObjective(optimisation)
        self.first = self.objective(start.kappa * self.eta, start.factor, stage.power, self.barrier)
        self.scaling = Preconditioner(optimisation, start.kappa, start.factor, self.first)
        self.origin = start.factor.new_zeros(1 + start.factor.numel())
        self.best, self.best_penalised = start, math.inf

    def run(self) -> Iterate:
        """Return the lowest kernel that the round visits."""
        least_gain = self.tolerance / self.stage.patience
        descent = descend(self._value_and_gradient, self.origin, STEPS_IN_A_ROUND, least_gain)
        return replace(self.best, converged=descent.gain <= self.tolerance)

    def _value_and_gradient(self, variables: Tensor) -> tuple[float, Tensor]:
        if variables is self.origin:
            kappa, factor, evaluation = self.start.kappa, self.start.factor, self.first
        else:
            kappa, factor, evaluation = self._evaluate(variables)
        if evaluation.penalised < self.best_penalised:
            self.best = Iterate(kappa, factor, evaluation.value, evaluation.b)
            self.best_penalised = evaluation.penalised
        by_kappa = self.scaling.on_kappa * kappa * (evaluation.by_diagonal @ self.eta)
        by_factor = self.scaling.gradient_in_variables(evaluation.by_factor)
        return evaluation.penalised, torch.cat([by_kappa[None], by_factor.flatten()])

    def _evaluate(self, variables: Tensor) -> tuple[float, Tensor, Evaluation]:
        start = self.start
        kappa = start.kappa * math.exp(self.scaling.on_kappa * float(variables[0]))
        factor = start.factor + self.scaling.change_in_factor(variables[1:].view_as(start.factor))
        evaluation = self.objective(kappa * self.eta, factor, self.stage.power, self.barrier)
        if evaluation.value < self.least_value:
            raise ArithmeticError("only rounding error can lie below the lower bound")
        return kappa, factor, evaluation
