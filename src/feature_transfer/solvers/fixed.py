"""The predictors that depend neither on n nor on the objective."""

from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import Representation, from_factor
from feature_transfer.solvers.optimisation import SolverResult

STATUS = "nothing to optimise"


def no_features(problem: Problem, penalty: str) -> SolverResult:
    """Return the ridgeless predictor (RP), whose B̂ has no columns."""
    return SolverResult(Representation(problem.features[:, :0], penalty=penalty), status=STATUS)


def true_features(problem: Problem, penalty: str) -> SolverResult:
    """Return the oracle of Figure 1: B̂ = B⋆ with λ = λ_α = 1 and λ_β = 0."""
    return SolverResult(Representation(problem.features, penalty=penalty), status=STATUS)


def bayes_ridge(problem: Problem, penalty: str) -> SolverResult:
    """Return the posterior mean for Gaussian tasks: K = E[β⋆β⋆ᵀ] with λ₀ = σ²."""
    representation = from_factor(problem.task_factor(), penalty)
    return SolverResult(representation, status=STATUS, ridge=problem.noise_variance)
