"""The problem that a learner believes in after Appendix H's upstream stage."""

import torch

from feature_transfer.model.inputs import as_count, as_nonnegative, check_choice
from feature_transfer.model.problem import Problem
from feature_transfer.upstream.ols import LeastSquares, least_squares
from feature_transfer.upstream.posterior import Posterior, Regressions


def estimate_problem(
    problem: Problem,
    n_pre: int,
    sigma_pre: float = 1.0,
    prior: str = "noise_aware",
    objective: str = "average",
    seed: int = 0,
) -> Problem:
    """Draw n_pre > p upstream rows for each column of B⋆, and return the estimated problem.

    Σ, Σ_α and σ² are known. `prior="ols"` plugs the OLS estimate B̃ in for B⋆, which is dangerous
    when upstream data are scarce. `prior="noise_aware"` uses the posterior mean of the task prior.
    """
    n_pre, sigma_pre = as_count(n_pre, "n_pre"), as_nonnegative(sigma_pre, "sigma_pre")
    check_choice(prior, "prior", ("ols", "noise_aware"))
    check_choice(objective, "objective", ("average", "worst"))
    fit = least_squares(problem, [n_pre], as_count(seed, "seed", least=0))[n_pre]
    return believed_problem(problem, fit, sigma_pre, prior, objective)


def believed_problem(
    problem: Problem, fit: LeastSquares, sigma_pre: float, prior: str, objective: str
) -> Problem:
    """Return the problem with B⋆ replaced by what the prior makes of the upstream fit."""
    estimate = fit.features(sigma_pre)
    if prior == "ols" or sigma_pre == 0:
        return problem.with_tasks(estimate, problem.task_covariance)
    # A column of B̃ errs with covariance σ²_pre·Σ⁻¹/(n_pre − h − 1), as if it came from these rows.
    space, q = problem.whitened(), estimate.shape[1]
    rows = (max(fit.n_pre - space.rank - 1, 1) * space.eta).sqrt()[:, None] * space.basis.T
    residual = estimate.new_full((1, q), sigma_pre**2 * fit.unit_residual)
    data = Regressions(rows[None], (rows @ estimate)[None], residual, rows.new_tensor([fit.n_pre]))
    posterior = Posterior.isotropic(1.0, data)

    # The tasks share one s² and one σ²_pre, so their evidence is that of their mean squares.
    squares = (data.labels**2).mean(2, keepdim=True)
    pooled = Regressions(data.rows, squares.sqrt(), residual[:, :1], data.freedom)
    ridges = posterior.values.mean() * torch.logspace(-16, 8, 2401, dtype=torch.float64)
    score, scale = Posterior.isotropic(1.0, pooled).evidence(ridges)
    best = score.argmax()
    ridge, ones = ridges[best][None], rows.new_ones(1, q, 1)
    mean = posterior.mean(ridge, ones)[0]
    variances = scale[0, 0, best] * ridge / (posterior.values[0] + ridge)
    covariance_root = space.basis * (q * variances).sqrt()

    # E[B⋆B⋆ᵀ] is B̄B̄ᵀ plus q posterior covariances, whose root joins B̄ as further features.
    # Σ_α grows to keep the mean, or the radius, of the tasks.
    known = torch.tensor(problem.task_covariance)
    covariance = torch.block_diag(known, known.trace() / q * torch.eye(space.rank).to(known))
    growth = len(covariance) / q if objective == "average" else 1.0
    return problem.with_tasks(torch.cat([mean, covariance_root], dim=1), growth * covariance)
