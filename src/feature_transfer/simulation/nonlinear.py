"""Data for random features, drawn through the nonlinear map and not by Gaussian equivalence."""

from torch import Tensor

from feature_transfer.model.random_features import RandomFeatures
from feature_transfer.simulation.designs import Draws


def nonlinear_data(
    problem: RandomFeatures, covariates: Tensor, task_draws: Tensor, draws: Draws
) -> tuple[Tensor, Tensor]:
    """Return the whitened φ(x) of each design's whitened rows, and the noise in their labels.

    A label is the true function of x plus ε. Its noise is all but the best linear function of φ(x).

    Args:
        task_draws: the ξ of each design's tasks β⋆ = Fξ, of the shape (designs, q, tasks).
    """
    device = task_draws.device
    original, space = problem.original.whitened(device=device), problem.whitened(device=device)
    rows = problem.transform_whitened(covariates) @ (space.basis / space.eta.sqrt())
    missed = (covariates @ original.tasks - rows @ space.tasks) @ task_draws
    noise = draws.normals("noise", rows.shape[1], task_draws.shape[-1])
    return rows, missed + original.noise_variance**0.5 * noise
