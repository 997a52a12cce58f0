"""Fitting new tasks under a prior, and forecasting their error."""

import math
from functools import cached_property

import numpy as np
import torch

from feature_transfer.model.inputs import check_choice
from feature_transfer.model.predictor import fit_coefficients
from feature_transfer.model.representation import Representation
from feature_transfer.solvers.dispatch import Solution, optimize
from feature_transfer.theory.asymptotics import asymptotic_risk
from feature_transfer.transfer.kernels import kernels
from feature_transfer.transfer.prior import Prior
from feature_transfer.transfer.statistics import Statistics, lifted, ranks_from
from feature_transfer.upstream.posterior import Posterior

PREDICTORS = ("ridge", "eep", "ofp", "rp")


class FewShot:
    """One predictor for n labels. The intercept takes one of them, which leaves n − 1."""

    def __init__(self, prior: Prior, predictor: str, n: int) -> None:
        check_choice(predictor, "predictor", PREDICTORS)
        self.prior, self.predictor, self.n = prior, predictor, n

    @cached_property
    def solution(self) -> Solution:
        return optimize(self.prior.standardised_problem, max(self.n - 1, 1), self.predictor)

    def fit(self, X: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients (p×T) and intercepts (T) for the T columns of Y, in the data's units."""
        factors = self.prior.inverse_scale
        if self.predictor == "ridge":
            standardised = self._posterior_mean(torch.tensor(X), torch.tensor(Y))
        else:
            # Contrasts, not centred rows: their rounding error would pass for one more direction.
            rows, labels = (_contrasts(it) for it in (X * factors, Y))
            standardised = fit_coefficients(self.solution.representation, rows, labels)
        coefficients = factors[:, None] * standardised
        return coefficients, Y.mean(0) - X.mean(0) @ coefficients

    def forecast(self) -> float:
        """The squared error on new rows that Theorem 3.3 expects, over the labels' variance."""
        problem = self.prior.standardised_problem
        if self.predictor == "ridge":
            bayes = Representation(problem.features, math.inf)
            risk = asymptotic_risk(problem, bayes, max(self.n - 1, 1), ridge=problem.noise_variance)
        else:
            risk = self.solution.risk
        return (risk.total + problem.noise_variance) * (1 + 1 / self.n)

    def _posterior_mean(self, X: torch.Tensor, Y: torch.Tensor) -> np.ndarray:
        """KXᵀ(XKXᵀ + λ₀I)⁻¹y, averaged over the candidate K and λ₀ by weight times evidence."""
        prior = self.prior
        statistics = Statistics.of(lifted(X, X[0]), Y - Y[0], ranks_from(0, len(X)))
        spread = statistics.label_variances().sqrt()
        data = statistics.regressions(
            torch.tensor(prior.inverse_scale), torch.where(spread > 0, 1 / spread, 0)
        )
        candidates = kernels(
            *map(torch.tensor, (prior.task_prior, prior.covariance, prior.mixtures))
        )
        posteriors = [Posterior.under(kernel, data) for kernel in candidates]
        ridges = torch.tensor(prior.ridges)
        scores = torch.stack([it.evidence(ridges)[0] for it in posteriors], dim=2)
        scores += torch.tensor(prior.weights).log()
        weights = scores.flatten(2).softmax(2).view_as(scores)
        means = [it.mean(ridges, weights[:, :, i])[0] for i, it in enumerate(posteriors)]
        return (torch.stack(means).sum(0) * spread).numpy()


def _contrasts(matrix: np.ndarray) -> np.ndarray:
    """n − 1 orthonormal combinations of the rows that sum to zero, or one row of zeros for n = 1."""
    shifted = matrix - matrix[0]
    if len(matrix) == 1:
        return shifted
    return shifted[1:] - shifted.sum(0) / (len(matrix) + len(matrix) ** 0.5)
