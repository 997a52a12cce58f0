"""A few rows, centred and weighted for regression.

In heavy-tailed data an unusual row is a noisy one too. So the noise variance of a row is taken to
be its squared Mahalanobis distance to the power γ, where γ = 0 is the paper's even noise.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.model.linalg import identity
from feature_transfer.upstream.posterior import Regressions

EXPONENTS = (0.0, 0.5, 1.0)


def whitener(covariance: Tensor) -> Tensor:
    """Σ's Cholesky factor, raised a little so that collinear features leave distances finite."""
    return torch.linalg.cholesky(covariance + 1e-3 * identity(len(covariance), covariance))


def distances(rows: Tensor, lower: Tensor) -> Tensor:
    """Squared, for standardised rows about the upstream centre. None is below 1% of their mean."""
    squares = (torch.linalg.solve_triangular(lower.T, rows, upper=True, left=False) ** 2).sum(1)
    return squares + 0.01 * squares.mean() + 1e-100


@dataclass(frozen=True)
class Weighted:
    """With the weights applied and the intercept taken out, the rows are basis·data.rows."""

    weights: Tensor
    basis: Tensor
    outside: Tensor  #: what the basis leaves of the labels
    data: Regressions

    @classmethod
    def of(cls, rows: Tensor, labels: Tensor, variances: Tensor) -> "Weighted":
        weights = variances.mean() / variances
        roots = weights.sqrt()[:, None]
        # Q's first column is the intercept's, so the others span what centring leaves.
        basis, triangle = torch.linalg.qr(roots * torch.cat([roots**0, rows - rows[0]], dim=1))
        labels = roots * (labels - weights @ labels / weights.sum())
        basis, inside = basis[:, 1:], basis[:, 1:].T @ labels
        outside, freedom = labels - basis @ inside, rows.new_tensor([len(rows) - 1])
        data = Regressions(triangle[None, 1:, 1:], inside[None], (outside**2).sum(0)[None], freedom)
        return cls(weights, basis, outside, data)

    @property
    def log_jacobian(self) -> Tensor:
        """What makes marginal likelihoods under different weights comparable."""
        return (self.weights.log().sum() - self.weights.sum().log()) / 2
