"""The OLS estimate of each upstream task."""

import torch
from torch import Tensor

from feature_transfer.upstream.draws import TaskData


def least_squares(data: TaskData, task: Tensor, sigma_pre: float) -> Tensor:
    """Return the whitened estimate Rᵀβ̃ of the whitened task Rᵀβ. It needs n_pre ≥ h."""
    error = torch.linalg.solve_triangular(data.rows, data.noise[:, None], upper=True)
    return task + sigma_pre * error[:, 0]
