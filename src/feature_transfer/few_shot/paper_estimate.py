"""The paper's Σ, σ² and P, as the old tasks estimate them, and its ridgeless predictors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from feature_transfer.few_shot.geometry import reciprocal, root_of
from feature_transfer.model.linalg import identity
from feature_transfer.model.predictor import fit_coefficients
from feature_transfer.model.problem import Problem
from feature_transfer.solvers.dispatch import Solution, optimize

RIDGELESS = ("eep", "ofp", "rp")


@dataclass(frozen=True, eq=False)
class PaperEstimate:
    """Its matrices refer to features of unit variance within tasks."""

    scale: Tensor  #: each feature's standard deviation within tasks. One with 0 is not used.
    covariance: Tensor  #: Σ
    #: P is proportional to factor·factorᵀ + floor·I. The floor is the signal that the fits miss.
    factor: Tensor
    floor: float
    shares: Tensor  #: of a new task's signal that follow P, P's diagonal and I
    noise_shares: Tensor  #: of each task's label variance
    label_variances: Tensor

    @classmethod
    def isotropic(cls, scale: Tensor) -> "PaperEstimate":
        """Return the estimate of a learner who has no old tasks."""
        unit, half = identity(len(scale), scale), scale.new_tensor([0.5])
        return cls(scale, unit, unit[:, :0], 1.0, scale.new_tensor([0, 0, 1]), half, 2 * half)

    @cached_property
    def problem(self) -> Problem:
        """Σ, σ² and a factor of P in the data's own units, for a task of average variance."""
        noise = float((self.noise_shares * self.label_variances).mean())
        signal = max(float(self.label_variances.mean()) - noise, 0.0)
        factor = self._inverse_scale[:, None] * _root(signal * self._task_prior())
        return _problem(self.scale[:, None] * self.covariance * self.scale, factor, noise)

    @cached_property
    def standardised_problem(self) -> Problem:
        """The same for features and labels of unit variance, with P trusted as `shares` says."""
        task_prior, noise = self._task_prior(), float(self.noise_shares.mean())
        forms = (task_prior, task_prior.diagonal().diag(), identity(len(task_prior), task_prior))
        kernels = [
            share * self._with_unit_signal(form)
            for share, form in zip(self.shares, forms, strict=True)
        ]
        return _problem(self.covariance, _root((1 - noise) * torch.stack(kernels).sum(0)), noise)

    def fit(self, predictor: str, X: Tensor, Y: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Return the coefficients (p×T) and the intercepts (T) of a ridgeless predictor."""
        mean_x, mean_y = weights @ X / weights.sum(), weights @ Y / weights.sum()
        coefficients = X.new_zeros(X.shape[1], Y.shape[1])
        if len(X) > 1:
            # This basis spans what the intercept leaves, so that no label is counted twice.
            roots = weights.sqrt()[:, None]
            rows = (X - X[0]) * self._inverse_scale
            basis, triangle = torch.linalg.qr(roots * torch.cat([roots**0, rows], dim=1))
            labels = basis[:, 1:].T @ (roots * (Y - mean_y))
            representation = self.solution(predictor, len(X)).representation
            fitted = fit_coefficients(representation, triangle[1:, 1:], labels)
            coefficients = self._inverse_scale[:, None] * torch.from_numpy(fitted)
        return coefficients, mean_y - mean_x @ coefficients

    def solution(self, predictor: str, n: int) -> Solution:
        """Return a predictor for n labels. The intercept takes one of them, which leaves n − 1."""
        if (predictor, n) not in self._solutions:
            self._solutions[predictor, n] = optimize(self.standardised_problem, n - 1, predictor)
        return self._solutions[predictor, n]

    def forecast(self, predictor: str, n: int) -> float:
        """Return the squared error that Theorem 3.3 expects, over the labels' variance."""
        risk = self.solution(predictor, n).risk.total
        return (risk + self.standardised_problem.noise_variance) * (1 + 1 / n)

    @cached_property
    def _solutions(self) -> dict[tuple[str, int], Solution]:
        return {}

    @property
    def _inverse_scale(self) -> Tensor:
        return reciprocal(self.scale)

    def _task_prior(self) -> Tensor:
        unit = identity(len(self.scale), self.scale)
        return self._with_unit_signal(self.factor @ self.factor.T + self.floor * unit)

    def _with_unit_signal(self, kernel: Tensor) -> Tensor:
        return kernel / (kernel * self.covariance).sum().clamp(min=1e-300)


def _root(matrix: Tensor) -> Tensor:
    return root_of(matrix).flip(1)


def _problem(covariance: Tensor, factor: Tensor, noise: float) -> Problem:
    """Σ_α = qI, so that P is the product of the factor with its transpose."""
    return Problem(covariance, factor, len(factor) * np.eye(len(factor)), noise)
