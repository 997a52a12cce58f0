"""The textbook mixed model: each task's coefficients are N(μ, D), and its noise is N(0, σ²)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.model.linalg import identity


@dataclass(frozen=True)
class MixedModel:
    mean: Tensor  #: μ
    covariance: Tensor  #: D
    noise: float  #: σ²
    coefficients: Tensor  #: each task's posterior mean, as a row


def fit_mixed_model(
    designs: Sequence[Tensor], labels: Sequence[Tensor], steps: int, start: MixedModel | None = None
) -> MixedModel:
    """Return the model after some steps of expectation maximisation.

    The first column of each design is 1, and the others are standardised. At each step μ is found
    by generalised least squares, which also uses features that are constant within a task.
    """
    grams = torch.stack([rows.T @ rows for rows in designs])
    cross = torch.stack([y @ rows for rows, y in zip(designs, labels, strict=True)])[..., None]
    every_label = torch.cat(list(labels))
    squares, variance = every_label.square().sum(), float(every_label.var())
    width = grams.shape[1]
    unit = identity(width, grams)
    if start is None:
        covariance, noise = variance / (4 * width) * unit, variance / 2
        covariance[0, 0] = variance / 2
    else:
        covariance, noise = start.covariance, start.noise
    for _ in range(steps):
        precision = torch.linalg.inv(covariance + 1e-10 * variance * unit)
        posterior_covariances = torch.linalg.inv(precision + grams / noise)
        own_means = posterior_covariances @ cross / noise
        # μ has a weak prior, which settles it where features are collinear.
        information = (precision @ posterior_covariances @ grams).sum(0) / noise + unit / variance
        mean = torch.linalg.solve(information, precision @ own_means.sum(0))
        means = own_means + posterior_covariances @ (precision @ mean)
        deviations = (means - mean)[..., 0]
        covariance = deviations.T @ deviations / len(grams) + posterior_covariances.mean(0)
        covariance = (covariance + covariance.T) / 2
        misfit = squares - 2 * (means * cross).sum() + (means * (grams @ means)).sum()
        noise = float(misfit + (posterior_covariances * grams).sum()) / len(every_label)
        noise = max(noise, 1e-8 * variance)
    return MixedModel(mean[:, 0], covariance, noise, means[..., 0])
