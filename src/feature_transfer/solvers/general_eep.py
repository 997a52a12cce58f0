"""EEP under a shift, with a ridge, or for several settings: a direct solution, or else a search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.covariance import Covariance
from feature_transfer.model.draws import stream
from feature_transfer.model.limits import check_dense
from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import from_eigenpairs, from_factor
from feature_transfer.solvers import full_width, kernel_search, lyapunov
from feature_transfer.solvers.limited_width import NARROW, RANDOM_STARTS
from feature_transfer.solvers.mean_objective import KernelAndRidge, MeanObjective
from feature_transfer.solvers.objective import Objective
from feature_transfer.solvers.optimisation import Optimisation, SolverResult

#: A start's floor is the best of these multiples of a typical one.
FLOORS = [10.0**power for power in range(2, -9, -1)]
#: A start's zero columns and zero ridge could never move, so they get this share of a typical size.
LIFT = 0.01


def solve(optimisation: Optimisation) -> SolverResult:
    """Return the direct solution if there is one that fits the width, and else a local optimum."""
    p = optimisation.problem.p
    width = min(optimisation.width or p, p)
    # Without a ridge the direct solution is dense, and would not fit so small a width.
    is_too_wide = not optimisation.with_ridge and optimisation.keeps_structure(width)
    direct = None if is_too_wide else _direct(optimisation)
    if direct and direct.representation.features.shape[1] <= width:
        return direct
    return search(optimisation, width)


def search(optimisation: Optimisation, width: int) -> SolverResult:
    """Return a local optimum with this many columns."""
    if not optimisation.keeps_structure(width):
        purpose = f"the search for eep at the width {width:,}"
        check_dense(optimisation.problem.p, purpose, optimisation.space.eta.device)
    optimisation.check_room_for_search(width)
    return kernel_search.search(optimisation, list(_starts(optimisation, width)))


def _direct(optimisation: Optimisation) -> SolverResult | None:
    """Return the optimum of any width, where no search is needed for it."""
    space, objective, penalty = optimisation.space, optimisation.objective, optimisation.penalty
    is_average_risk = objective.is_risk and not space.worst
    if optimisation.with_ridge:
        if is_average_risk and objective.on_factor > 0 and _share_their_prior(optimisation):
            values, vectors = gram_eigh(optimisation.problem.task_factor(device=space.eta.device))
            bayes = from_factor(vectors * values.sqrt(), penalty)
            return SolverResult(bayes, ridge=objective.on_factor / objective.on_bias)
        if not (space.shift or optimisation.others):
            representation = from_factor(_unshifted_factor(optimisation), penalty)
            return SolverResult(representation, ridge=optimisation.optimum.ridge)
    elif is_average_risk and space.shift and not optimisation.others:
        point = lyapunov.solve(optimisation)
        if point.found:
            representation = from_factor(point.factor, penalty)
            values, vectors = gram_eigh(point.factor)
            if len(values) == space.rank and not space.shift.leaves_range:
                representation = from_eigenpairs(values, vectors, penalty)
            return SolverResult(representation, status="stationary point")
    return None


def _share_their_prior(optimisation: Optimisation) -> bool:
    """Return whether all settings have the same tasks and noise, and so one posterior mean."""
    first = optimisation.problem
    return all(
        other.objective == optimisation.objective
        and np.array_equal(other.problem.features, first.features)
        and np.array_equal(other.problem.task_covariance, first.task_covariance)
        for other in optimisation.others
    )


def _unshifted_factor(setting: Optimisation) -> Tensor:
    """Return E with K = EEᵀ for the best kernel of one setting, were there no shift."""
    space, t, vectors = setting.space, setting.optimum.t, setting.signal.vectors
    if not setting.with_ridge:  # the directions without signal have their share too
        vectors = torch.linalg.qr(vectors, mode="complete").Q
    used = int(t.count_nonzero())
    return (space.basis / space.eta.sqrt()) @ vectors[:, :used] * t[:used].sqrt()


def _pooled(optimisation: Optimisation) -> Optimisation:
    """Return one setting with the mean Σ, Σ′, P and σ², and the median n."""
    if not optimisation.others:
        return optimisation
    settings = [setting for setting in optimisation.settings if setting.kernel_matters]
    problems = [setting.problem for setting in settings]
    objective = "worst" if optimisation.space.worst else "average"
    factor = torch.cat([problem.task_factor(objective) for problem in problems], dim=1)
    values, vectors = gram_eigh(factor / len(problems) ** 0.5)
    factor = vectors * values.sqrt() if len(values) else factor
    training, test = zip(*(problem.held_covariances() for problem in problems), strict=True)
    covariance = _mean(training)
    test_covariance = _mean(test) if any(setting.space.shift for setting in settings) else None
    q = factor.shape[1]
    task_variances = np.full(q, 1.0 if optimisation.space.worst else q)
    problem = Problem(covariance, factor, task_variances, 0.0, test_covariance)
    noise = float(np.mean([setting.objective.on_factor for setting in settings]))
    return replace(
        optimisation,
        problem=problem,
        space=problem.whitened(objective, optimisation.space.eta.device),
        n=sorted(setting.n for setting in settings)[(len(settings) - 1) // 2],
        objective=replace(optimisation.objective, on_factor=noise),
        others=(),
    )


def _mean(covariances: Sequence[Covariance]) -> Tensor:
    """Return the mean covariance, as a vector if all of them are diagonal."""
    are_diagonal = all(each.is_diagonal for each in covariances)
    held = ((each.values if are_diagonal else each.matrix).cpu() for each in covariances)
    return reduce(torch.add, held) / len(covariances)


def _starts(optimisation: Optimisation, k: int) -> Iterator[KernelAndRidge]:
    """Yield the pooled setting's full-width optimum, cut to k columns in several ways."""
    pooled, objective = _pooled(optimisation), MeanObjective(optimisation)
    space, ridge = pooled.space, 0.0
    if pooled.with_ridge:
        full, ridge = _unshifted_factor(pooled), max(pooled.optimum.ridge, LIFT * pooled.n)
    elif optimisation.keeps_structure(k):  # the optimum without the shift has to do
        values, vectors = full_width.top_of_kernel(pooled, max(k + 1, pooled.problem.q))
        full = space.basis @ (vectors * values.sqrt())
    elif space.shift:
        as_risk = Objective(1, 1, pooled.objective.on_factor / (pooled.objective.on_bias or 1))
        full = lyapunov.solve(replace(pooled, objective=as_risk)).factor
    else:
        full = _unshifted_factor(pooled)

    # A floor of this size learns about as many directions as there are samples.
    typical = 1 / space.eta[min(pooled.n, space.rank) - 1]
    unwhiten = space.basis / space.eta.sqrt()

    def random_columns(draw: int) -> Tensor:
        draws = stream(0, "general start", draw).standard_normal((space.rank, k))
        return unwhiten @ space.eta.new_tensor(draws) / space.rank**0.5

    def with_best_floor(factor: Tensor) -> KernelAndRidge:
        padding = LIFT**0.5 * random_columns(0)[:, factor.shape[1] :]
        factor = torch.cat([factor, padding], dim=1)
        ridges = typical.new_tensor(ridge)
        floors = [KernelAndRidge(typical * scale, factor, ridges) for scale in FLOORS]
        return min(floors, key=objective.exact)

    # The columns that count most on training rows, and those that are largest as they stand.
    strongest = torch.linalg.svd(space.whiten(full), full_matrices=False).Vh[:k]
    yield with_best_floor(full @ strongest.T)
    values, vectors = gram_eigh(full)
    if k < len(values):
        yield with_best_floor(vectors[:, :k] * (values[:k] - (1 - LIFT) * values[k]).sqrt())
    if k <= NARROW:
        for draw in range(1, 1 + 2 * RANDOM_STARTS):
            yield with_best_floor(random_columns(draw))
