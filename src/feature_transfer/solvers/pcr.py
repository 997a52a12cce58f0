"""Principal component regression (PCR): least squares on Σ's top k eigenvectors, at the best k."""

import math

import torch

from feature_transfer.model.inputs import as_numpy
from feature_transfer.model.linalg import counting
from feature_transfer.model.representation import Representation
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.theory.bias import smooth_bias
from feature_transfer.theory.selection import aligned_basis


def solve(optimisation: Optimisation) -> SolverResult:
    """Return PCR at the best k. Its bias is the signal outside the components, and 𝒱 = k/(n − k).

    PCR does not interpolate, so it can lie below the best of the predictors that do.
    """
    space, n = optimisation.space, optimisation.n
    basis, tasks = aligned_basis(space)
    most = max(min(space.rank, n - 2), 0)
    counts = counting(most + 1, tasks) - 1
    tasks = torch.cat([tasks, torch.zeros_like(tasks[:1])])  # nothing lies outside all h of them
    if space.worst:
        bias = torch.stack([smooth_bias(tasks[k:], math.inf).value for k in range(most + 1)])
    else:
        signal_from_the_last = (tasks**2).sum(1).flip(0).cumsum(0)
        bias = signal_from_the_last.flip(0)[: most + 1]
    best = int(optimisation.objective(bias, counts / (n - counts)).argmin())
    features = as_numpy(basis @ torch.eye(space.rank, best, dtype=tasks.dtype, device=tasks.device))
    return SolverResult(Representation(features, math.inf, penalty=optimisation.penalty))
