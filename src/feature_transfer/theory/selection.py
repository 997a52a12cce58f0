"""Theorem 5.1: the least bias and variance of a representation aligned with Σ."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import as_count, as_numpy
from feature_transfer.model.linalg import counting, ties
from feature_transfer.model.problem import Problem, Whitened
from feature_transfer.model.structure import Matrix, dense


@dataclass(frozen=True)
class Selection:
    """Theorem 5.1's solution. Arrays follow Σ's positive eigenvalues, by falling ηᵢθᵢ."""

    regime: str  #: "hard" if h₁ ≤ n, and otherwise "soft"
    h0: int  #: how many principal components the least bias selects
    h1: int  #: how many carry signal (Eq. 19)
    bias: float  #: the least bias
    variance_factor: float  #: the least 𝒱, attained by rᵢ ∝ ηᵢ
    signal: np.ndarray  #: ηᵢθᵢ/q
    eigenvalues: np.ndarray  #: ηᵢ
    directions: np.ndarray  #: uᵢ, as columns
    penalties: np.ndarray  #: rᵢ of the least bias (Eqs. 21 and 22, with c = 1); ∞ is unselected
    learnt: np.ndarray  #: the share of each direction that those penalties let the predictor learn


def spectrum_selection(problem: Problem, n: int, device: str = "cpu") -> Selection:
    """Return Theorem 5.1's solution (Eqs. 19 to 22), which needs n < rank Σ."""
    n = as_count(n, "n")
    space = problem.whitened(device=device)
    if space.shift:
        raise InputError("Theorem 5.1 is not supported with a test_covariance")
    if n >= space.rank:
        raise InputError(f"Theorem 5.1 needs n < rank Σ = {space.rank}, but n is {n}")
    directions, tasks = aligned_basis(space)
    basis = dense(directions, "Theorem 5.1's solution, which lists every direction,")
    signal, order = signal_by_direction(tasks).sort(descending=True, stable=True)
    eta = space.eta[order]
    h0 = h1 = int(signal.count_nonzero())
    penalties, bias = torch.full_like(eta, torch.inf), 0.0
    learnt = (signal > 0).to(eta)
    if h1 <= n:
        penalties[:h1] = 1
    else:
        sums = (1 / signal[:h1]).cumsum(0)
        h0 = int((signal[:h1] * sums >= counting(h1, sums) - n).sum())
        level = (h0 - n) / sums[h0 - 1]
        penalties[:h0] = eta[:h0] / (signal[:h0] / level - 1).clamp(min=0)
        learnt = (1 - level / signal).clamp(min=0)
        bias = float(signal[h0:].sum() + (h0 - n) * level)
    return Selection(
        regime="hard" if h1 <= n else "soft",
        h0=h0,
        h1=h1,
        bias=bias,
        variance_factor=n / (space.rank - n),
        signal=as_numpy(signal),
        eigenvalues=as_numpy(eta),
        directions=as_numpy(basis[:, order]),
        penalties=as_numpy(penalties),
        learnt=as_numpy(learnt),
    )


def aligned_basis(space: Whitened) -> tuple[Matrix, Tensor]:
    """Return Σ's eigenvectors, turned within each tie to diagonalise P, and G in that basis."""
    runs = ties(space.eta)
    if not runs:
        return space.basis, space.tasks
    basis = dense(space.basis, "aligning features with eigenvalues of covariance that tie").clone()
    tasks = space.tasks.clone()
    for run in runs:
        block = tasks[run]
        rotation = torch.linalg.svd(block, full_matrices=len(block) > block.shape[1]).U
        basis[:, run], tasks[run] = basis[:, run] @ rotation, rotation.T @ block
    return basis, tasks


def signal_by_direction(tasks: Tensor) -> Tensor:
    """Return the diagonal of GGᵀ, with entries that are zero to rounding set to zero."""
    signal = (tasks**2).sum(1)
    return torch.where(signal > 1e-22 * signal.max(), signal, 0)
