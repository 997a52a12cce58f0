"""The problem that a learner believes in after Appendix H's upstream stage."""

import torch

from feature_transfer.model.covariance import Covariance
from feature_transfer.model.inputs import Array, as_count, as_nonnegative, check_choice
from feature_transfer.model.problem import Problem, covariance_of_size
from feature_transfer.upstream.ols import LeastSquares, least_squares


def estimate_problem(
    problem: Problem,
    n_pre: int,
    sigma_pre: float = 1.0,
    prior: str = "noise_aware",
    objective: str = "average",
    seed: int = 0,
    upstream_covariance: Array | None = None,
) -> Problem:
    """Draw n_pre > p upstream rows for each column of B⋆, and return the estimated problem.

    Σ, Σ_α and σ² are known. `prior="ols"` plugs the OLS estimate B̃ in for B⋆, which is dangerous
    when upstream data are scarce. `prior="noise_aware"` uses the posterior mean of the task prior.
    Upstream rows have the covariance `upstream_covariance`, which is known too, or else Σ.
    """
    n_pre, sigma_pre = as_count(n_pre, "n_pre"), as_nonnegative(sigma_pre, "sigma_pre")
    check_choice(prior, "prior", ("ols", "noise_aware"))
    check_choice(objective, "objective", ("average", "worst"))
    upstream = upstream_problem(problem, upstream_covariance)
    fit = least_squares(upstream, [n_pre], as_count(seed, "seed", least=0))[n_pre]
    return believed_problem(problem, fit, sigma_pre, prior, objective)


def upstream_problem(problem: Problem, covariance: Array | Covariance | None) -> Problem:
    """Return the problem that upstream data come from: the same B⋆, with this covariance."""
    if covariance is None:
        return problem
    features = problem.features
    return Problem(covariance_of_size(covariance, "upstream_covariance", len(features)), features)


def believed_problem(
    problem: Problem, fit: LeastSquares, sigma_pre: float, prior: str, objective: str
) -> Problem:
    """Return the problem with B⋆ replaced by what the prior makes of the upstream fit."""
    estimate = fit.features(sigma_pre)
    if prior == "ols" or sigma_pre == 0:
        return problem.with_tasks(estimate, problem.task_covariance)
    # A column of B̃ errs with covariance σ²_pre·Σ⁻¹/(n_pre − h − 1). So along Σ's eigenvectors it
    # is B⋆ plus noise of variance σ²_pre/information.
    space, (p, q) = fit.space, estimate.shape
    information = max(fit.n_pre - space.rank - 1, 1) * space.eta
    along = space.basis.T @ estimate

    # With columns N(0, s²I), choose σ²_pre/s² by marginal likelihood, at the best σ²_pre for each.
    ratios = information.mean() * torch.logspace(-16, 8, 2401, dtype=torch.float64)
    signal_to_noise = information[:, None] / ratios
    squares = (information * along.square().mean(1)) @ (1 / (1 + signal_to_noise))
    squares += sigma_pre**2 * fit.unit_residual
    best = (signal_to_noise.log1p().sum(0) + fit.n_pre * squares.clamp(min=1e-300).log()).argmin()
    precisions = information + ratios[best]  # of the posterior, in units of 1/σ²_pre
    mean = space.basis @ ((information / precisions)[:, None] * along)
    covariance_root = space.basis * (q * squares[best] / fit.n_pre / precisions).sqrt()
    if space.rank < p:  # where upstream rows never vary, the posterior is the prior
        unseen = torch.linalg.qr(space.basis, mode="complete").Q[:, space.rank :]
        prior_root = unseen * (q * squares[best] / fit.n_pre / ratios[best]).sqrt()
        covariance_root = torch.cat([covariance_root, prior_root], dim=1)

    # E[B⋆B⋆ᵀ] is B̄B̄ᵀ plus q posterior covariances, whose root joins B̄ as further features.
    # Σ_α grows to keep the mean, or the radius, of the tasks.
    known = torch.tensor(problem.task_covariance)
    covariance = torch.block_diag(known, known.trace() / q * torch.eye(p).to(known))
    growth = len(covariance) / q if objective == "average" else 1.0
    return problem.with_tasks(torch.cat([mean, covariance_root], dim=1), growth * covariance)
