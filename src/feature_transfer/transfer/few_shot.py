"""Fitting new tasks under a prior, and forecasting their error."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.inputs import check_choice
from feature_transfer.model.predictor import fit_coefficients
from feature_transfer.model.representation import Representation
from feature_transfer.solvers.dispatch import Solution, optimize
from feature_transfer.theory.asymptotics import asymptotic_risk
from feature_transfer.transfer.kernels import kernels
from feature_transfer.transfer.prior import Prior
from feature_transfer.upstream.posterior import Posterior, Regressions

PREDICTORS = ("ridge", "eep", "ofp", "rp")

#: A ridge is ruled out if a larger one has a leave-one-out log likelihood higher by this much.
VETO = 2.0
#: Leave-one-out errors overlap, so their log likelihood overstates what they know by this factor.
OVERLAP = 3.0


class FewShot:
    """One predictor for n labels. The intercept takes one of them, which leaves n − 1."""

    def __init__(self, prior: Prior, predictor: str, n: int) -> None:
        check_choice(predictor, "predictor", PREDICTORS)
        self.prior, self.predictor, self.n = prior, predictor, n

    @cached_property
    def solution(self) -> Solution:
        return optimize(self.prior.standardised_problem, self.n - 1, self.predictor)

    def fit(self, X: np.ndarray, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients (p×T) and intercepts (T) for the T columns of Y, in the data's units."""
        if self.n == 1:
            return np.zeros((X.shape[1], Y.shape[1])), Y[0].copy()
        factors, spread = self.prior.inverse_scale, (Y - Y[0]).std(0)
        # The first column of Q is constant, so the others span what centring leaves.
        basis, rows = torch.linalg.qr(torch.tensor(np.c_[np.ones(self.n), (X - X[0]) * factors]))
        basis, rows = basis[:, 1:], rows[1:, 1:]
        labels = torch.tensor((Y - Y.mean(0)) / np.where(spread > 0, spread, np.inf))
        if self.predictor == "ridge":
            standardised = _averaged_ridge(self.prior, basis, rows, labels).numpy()
        else:
            standardised = fit_coefficients(self.solution.representation, rows, basis.T @ labels)
        coefficients = factors[:, None] * standardised * spread
        return coefficients, Y.mean(0) - X.mean(0) @ coefficients

    def forecast(self) -> float:
        """The squared error on new rows that Theorem 3.3 expects, over the labels' variance."""
        problem = self.prior.standardised_problem
        if self.predictor == "ridge":
            bayes = Representation(problem.features, math.inf)
            risk = asymptotic_risk(problem, bayes, self.n - 1, ridge=problem.noise_variance)
        else:
            risk = self.solution.risk
        return (risk.total + problem.noise_variance) * (1 + 1 / self.n)


def _averaged_ridge(prior: Prior, basis: Tensor, rows: Tensor, labels: Tensor) -> Tensor:
    """KXᵀ(XKXᵀ + λ₀I)⁻¹y for X = basis·rows, averaged over the prior's candidates K and λ₀.

    The marginal likelihood is the best judge of them if the noise is Gaussian, but picks far too
    small a ridge if some rows are much noisier than others. Leave-one-out error is robust but
    erratic near n = p. Each gets half of the weight.
    """
    inside, n = basis.T @ labels, len(labels)
    outside = labels - basis @ inside
    data = Regressions(
        rows[None], inside[None], (outside**2).sum(0)[None], rows.new_tensor([n - 1])
    )
    ridges, odds = torch.tensor(prior.ridges), torch.tensor(prior.weights).log()
    candidates = kernels(*map(torch.tensor, (prior.task_prior, prior.covariance, prior.mixtures)))
    posteriors = [Posterior.under(kernel, data) for kernel in candidates]
    evidence = torch.stack([it.evidence(ridges)[0][0] for it in posteriors], dim=1)
    errors = torch.stack([_left_out(it, basis, outside, ridges) for it in posteriors], dim=1)
    left_out = -(n - 1) / 2 * errors.clamp(min=1e-300).log()
    vetoed = left_out.flip(2).cummax(2).values.flip(2) - left_out > VETO
    judges = torch.stack([evidence.masked_fill(vetoed, -torch.inf), left_out / OVERLAP]) + odds
    weights = judges.flatten(2).softmax(2).mean(0).view_as(evidence)
    means = [it.mean(ridges, weights[None, :, i])[0] for i, it in enumerate(posteriors)]
    return torch.stack(means).sum(0)


def _left_out(posterior: Posterior, basis: Tensor, outside: Tensor, ridges: Tensor) -> Tensor:
    """The sum of squared leave-one-out errors, (tasks, ridges): residuals over 1 − leverage."""
    assert posterior.vectors is not None
    directions = basis @ posterior.vectors[0]
    unexplained = (1 - 1 / len(basis) - (basis**2).sum(1)).clamp(min=0)
    sums = []
    for some in ridges.split(max(1, 2**22 // outside.numel())):
        kept = some[:, None] / (posterior.values[0] + some[:, None])
        residuals = outside + directions @ (kept[..., None] * posterior.projected[0])
        slack = unexplained + kept @ (directions**2).T
        sums.append(((residuals / slack[..., None]) ** 2).sum(1))
    return torch.cat(sums).T
