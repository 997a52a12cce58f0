"""Fitting new tasks under a prior, and forecasting their error."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from feature_transfer.few_shot.kernels import kernels
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.weighting import Weighted, distances
from feature_transfer.model.inputs import check_choice
from feature_transfer.model.predictor import fit_coefficients
from feature_transfer.solvers.dispatch import Solution, optimize
from feature_transfer.upstream.posterior import Posterior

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
        prior, spread = self.prior, (Y - Y[0]).std(0)
        rows = torch.tensor((X - prior.centre) * prior.inverse_scale)
        labels = torch.tensor((Y - Y[0]) / np.where(spread > 0, spread, np.inf))
        variances = rows.new_ones(self.n)
        if self.predictor == "ridge" and prior.noise_exponent:
            variances = distances(rows, prior.whitener) ** prior.noise_exponent
        weighted = Weighted.of(rows, labels, variances)
        if self.predictor == "ridge":
            standardised = _averaged_ridge(prior, weighted).numpy()
        else:
            data = weighted.data
            standardised = fit_coefficients(
                self.solution.representation, data.rows[0], data.labels[0]
            )
        coefficients = prior.inverse_scale[:, None] * standardised * spread
        return coefficients, np.average(Y - X @ coefficients, 0, weighted.weights.numpy())

    def forecast(self) -> float:
        """The squared error on new rows that Theorem 3.3 expects, over the labels' variance."""
        problem = self.prior.standardised_problem
        if self.predictor == "ridge":
            risk = optimize(problem, self.n - 1, "bayes").risk
        else:
            risk = self.solution.risk
        return (risk.total + problem.noise_variance) * (1 + 1 / self.n)


def _averaged_ridge(prior: Prior, weighted: Weighted) -> Tensor:
    """KXᵀ(XKXᵀ + λ₀I)⁻¹y averaged over the prior's candidates K and λ₀.

    The marginal likelihood is the best judge of them where the noise is as modelled, but can pick
    far too small a ridge where it is not. Leave-one-out error is robust, but erratic near n = p.
    Each gets half of the weight.
    """
    ridges, odds = torch.tensor(prior.ridges), torch.tensor(prior.weights).log()
    candidates = kernels(*map(torch.tensor, (prior.task_prior, prior.covariance, prior.mixtures)))
    posteriors = [Posterior.under(kernel, weighted.data) for kernel in candidates]
    evidence = torch.stack([it.evidence(ridges)[0][0] for it in posteriors], dim=1)
    errors = torch.stack([_left_out(it, weighted, ridges) for it in posteriors], dim=1)
    left_out = -weighted.data.freedom / 2 * errors.clamp(min=1e-300).log()
    vetoed = left_out.flip(2).cummax(2).values.flip(2) - left_out > VETO
    judges = torch.stack([evidence.masked_fill(vetoed, -torch.inf), left_out / OVERLAP]) + odds
    weights = judges.flatten(2).softmax(2).mean(0).view_as(evidence)
    means = [it.mean(ridges, weights[None, :, i])[0] for i, it in enumerate(posteriors)]
    return torch.stack(means).sum(0)


def _left_out(posterior: Posterior, weighted: Weighted, ridges: Tensor) -> Tensor:
    """The sum of squared leave-one-out errors, (tasks, ridges): residuals over 1 − leverage."""
    assert posterior.vectors is not None
    basis, outside, weights = weighted.basis, weighted.outside, weighted.weights
    directions = basis @ posterior.vectors[0]
    unexplained = (1 - weights / weights.sum() - (basis**2).sum(1)).clamp(min=0)
    sums = []
    for some in ridges.split(max(1, 2**22 // outside.numel())):
        kept = some[:, None] / (posterior.values[0] + some[:, None])
        residuals = outside + directions @ (kept[..., None] * posterior.projected[0])
        slack = unexplained + kept @ (directions**2).T
        sums.append(((residuals / slack[..., None]) ** 2).sum(1))
    return torch.cat(sums).T
