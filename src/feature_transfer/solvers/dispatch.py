"""`optimize`: check the arguments, call the predictor's solver, and score what comes back."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import as_count, as_nonnegative, check_choice
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import PENALTIES, Representation
from feature_transfer.model.risk import Risk
from feature_transfer.solvers import adam
from feature_transfer.solvers.objective import Objective
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.solvers.predictors import PREDICTORS, SOLVERS
from feature_transfer.theory.asymptotics import whitened_risk


@dataclass(frozen=True)
class Solution:
    """What `optimize` returns."""

    representation: Representation
    risk: Risk[float]  #: of that very representation, unweighted
    value: float  #: its weighted objective
    #: The infimum of that objective over interpolating predictors of any width. For `pcr` and
    #: `bayes`, which do not interpolate, it is their own value.
    lower_bound: float
    converged: bool
    status: str  #: why the solver stopped
    trace: np.ndarray = field(repr=False)  #: Algorithm 1's objective at each step
    ridge: float = 0.0  #: the λ₀ at which the risk holds: σ² for `bayes`, and otherwise 0


def optimize(
    problem: Problem,
    n: int,
    predictor: str = "eep",
    objective: str = "average",
    weights: Sequence[float] = (1, 1, 1),
    width: int | None = None,
    solver: str = "auto",
    device: str = "cpu",
    penalty: str = "printed",
    seed: int = 0,
) -> Solution:
    """Choose (B̂, λ) to minimise the asymptotic downstream risk at sample size n.

    For n ≥ rank Σ every interpolating predictor has the same risk, so nothing is optimised.

    Args:
        predictor: `rp` (no features), `oracle` (B̂ = B⋆ with λ = λ_α = 1 and λ_β = 0), `ofp`
            (B̂ = B⋆ with the best λ), `eep` (the best B̂ and λ), `spectrum` (B̂ aligned with Σ,
            problem 66), `relaxation` (its convex relaxation, problem 67), `pcr` (least squares on
            the best number of principal components) or `bayes` (the Bayes ridge).
        objective: the `average` or the `worst` case over tasks.
        weights: on B, V_X and V_Xε. (1, 0, 0) is bias only, and (0, 0, 1) variance only.
        width: the most columns that B̂ may have. Only `eep` takes one.
        solver: `auto` for the exact and fast methods, or `adam` for Algorithm 1.
        device: `cpu` or `cuda`.
        penalty: the form of Eq. 6 in which to return the representation.
        seed: of Algorithm 1's initialisation.

    Returns:
        The representation, with its risk, the lower bound and the solver's status.
    """
    n, seed = as_count(n, "n"), as_count(seed, "seed", least=0)
    width = None if width is None else as_count(width, "width")
    weights = _checked_weights(weights)
    check_choice(penalty, "penalty", PENALTIES)
    _check_method(predictor, solver, width)

    space = problem.whitened(objective, device)
    weighted = Objective(weights[0], weights[1], weights[2] * space.noise_variance)
    optimisation = Optimisation(problem, space, n, weighted, width, penalty, seed)
    result = _solve(optimisation, predictor, solver)

    ridge = result.ridge or 0.0
    risk = whitened_risk(space, result.representation, n, ridge)
    parts = (risk.bias, risk.data_variance, risk.noise_variance)
    # A part without weight is left out, since it may be infinite.
    value = float(sum(weight * part for weight, part in zip(weights, parts, strict=True) if weight))
    bounded = PREDICTORS[predictor].interpolates and n < space.rank
    return Solution(
        representation=result.representation,
        risk=risk,
        value=value,
        lower_bound=optimisation.optimum.value if bounded else value,
        converged=result.converged,
        status=result.status,
        trace=result.trace,
        ridge=ridge,
    )


def fixed_predictor(problem: Problem, name: str, penalty: str) -> SolverResult:
    """Return the representation of a predictor that is the same at every n."""
    return pkgutil.resolve_name(f"{__package__}.{PREDICTORS[name].function}")(problem, penalty)


def _solve(optimisation: Optimisation, name: str, solver: str) -> SolverResult:
    predictor, problem = PREDICTORS[name], optimisation.problem
    if not predictor.optimised:
        return fixed_predictor(problem, name, optimisation.penalty)
    if predictor.interpolates and optimisation.n >= optimisation.space.rank:
        return fixed_predictor(problem, predictor.for_many_samples, optimisation.penalty)
    if solver == "adam":
        return adam.solve(optimisation, learn_features=predictor.takes_width)
    return pkgutil.resolve_name(f"{__package__}.{predictor.function}")(optimisation)


def _check_method(name: str, solver: str, width: int | None) -> None:
    choices = [key for key, predictor in PREDICTORS.items() if predictor.function]
    check_choice(name, "predictor", choices)
    check_choice(solver, "solver", SOLVERS)
    predictor = PREDICTORS[name]
    if solver == "adam" and predictor.optimised and not predictor.by_adam:
        raise InputError(f"Algorithm 1 (solver adam) covers ofp and eep, not {name}")
    if width is not None and not predictor.takes_width:
        takers = " or ".join(key for key in choices if PREDICTORS[key].takes_width)
        raise InputError(f"only {takers} takes a width, not {name}")


def _checked_weights(weights: Sequence[float]) -> list[float]:
    if np.shape(weights) != (3,):
        raise InputError("weights must be three numbers, on B, V_X and V_Xε")
    checked = [as_nonnegative(weight, "each weight") for weight in np.asarray(weights).tolist()]
    if not any(checked):
        raise InputError("at least one of the weights must be positive")
    return checked
