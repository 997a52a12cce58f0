"""Principal component regression (PCR): least squares on Σ's top k eigenvectors, at the best k."""

import math

import torch

from feature_transfer.model.inputs import as_numpy
from feature_transfer.model.linalg import counting
from feature_transfer.model.representation import Representation
from feature_transfer.solvers.request import Answer, Request
from feature_transfer.solvers.water_filling import Optimum
from feature_transfer.theory.asymptotics import smooth_bias
from feature_transfer.theory.selection import aligned_basis


def solve(request: Request, optimum: Optimum | None) -> Answer:
    """The bias is the signal outside the k components, and 𝒱 = k/(n − k).

    PCR does not interpolate, so the lower bound of the other predictors does not hold for it.
    """
    space, n = request.space, request.n
    basis, tasks = aligned_basis(space)
    counts = counting(max(min(space.rank, n - 2), 0) + 1, tasks) - 1
    tasks = torch.cat([tasks, torch.zeros_like(tasks[:1])])
    if space.worst:
        bias = torch.stack([smooth_bias(tasks[k:], math.inf)[0] for k in range(len(counts))])
    else:
        bias = (tasks**2).sum(1).flip(0).cumsum(0).flip(0)[: len(counts)]
    best = int(request.objective(bias, counts / (n - counts)).argmin())
    return Answer(Representation(as_numpy(basis[:, :best]), math.inf, penalty=request.penalty))
