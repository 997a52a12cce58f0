"""The noise-aware estimate: each task's posterior under the prior β ~ N(0, s²I)."""

import torch
from torch import Tensor

from feature_transfer.model.problem import Whitened
from feature_transfer.theory.fixed_point import unlearnt_shares
from feature_transfer.upstream.draws import TaskData

#: Without noise, this share of the labels' variance stands in for it, to keep the solves regular.
LEAST_NOISE = 1e-13


def signal_energy(data: TaskData, task: Tensor, sigma_pre: float) -> float:
    """Return what one task's labels say of βᵀΣβ: their mean square, less the noise's share."""
    labels = data.rows @ task + sigma_pre * data.noise
    return (float(labels.square().sum()) - len(labels) * sigma_pre**2) / data.n_pre


def prior_variance(energies: Tensor, space: Whitened, n_pre: int, sigma_pre: float) -> float:
    """Return s², from each task's `signal_energy`. A signal below its own error counts as that."""
    rows = min(n_pre, space.rank)
    error = sigma_pre**2 * (2 * rows / len(energies)) ** 0.5 / n_pre
    return max(float(energies.mean()), error, 1e-100) / float(space.eta.sum())


def posterior_mean(data: TaskData, task: Tensor, sigma_pre: float, variances: Tensor) -> Tensor:
    """Return the posterior mean of the whitened task, whose entries have these prior variances."""
    rows, labels = data.rows, (data.rows @ task + sigma_pre * data.noise)[:, None]
    if len(rows) < len(task):
        gram = rows * variances @ rows.T
        gram.diagonal().add_(max(sigma_pre**2, LEAST_NOISE * float(variances.sum())))
        return (
            variances * (rows.T @ torch.cholesky_solve(labels, torch.linalg.cholesky(gram)))[:, 0]
        )
    precision = rows.T @ rows
    precision.diagonal().add_(sigma_pre**2 / variances)
    return torch.cholesky_solve(rows.T @ labels, torch.linalg.cholesky(precision))[:, 0]


def remaining_variances(variance: float, space: Whitened, n_pre: int, sigma_pre: float) -> Tensor:
    """Return the posterior variance along each eigenvector of Σ, in the mean over designs.

    It is s² times the share that Theorem 3.3 leaves unlearnt, for the kernel s²I and λ₀ = σ²_pre.
    """
    shares, _ = unlearnt_shares(variance * space.eta, space.eta.new_tensor([n_pre]), sigma_pre**2)
    return variance * shares[0]


def share_to_keep(means: Tensor) -> float:
    """Return how far to trust the second moment M of these columns over a multiple of I.

    This is the linear shrinkage with the least squared error. Products of two different tasks
    estimate the part of ‖M‖² that does not come from having drawn so few.
    """
    p, count = means.shape
    if count < 2:
        return 0.0
    squares = means.square().sum(0)
    gram = means.T @ means if count <= p else means @ means.T
    all_pairs, isotropic = gram.square().sum(), squares.mean() ** 2 / p
    lasting = (all_pairs - squares.square().sum()) / (count * (count - 1)) - isotropic
    return float((lasting / (all_pairs / count**2 - isotropic).clamp(min=1e-300)).clamp(0, 1))
