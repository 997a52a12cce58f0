"""`optimize`: check the arguments, call the predictor's solver, and score what comes back."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import (
    SampleSizes,
    as_count,
    as_nonnegative,
    as_sample_sizes,
    check_choice,
)
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import PENALTIES, Representation
from feature_transfer.model.risk import Risk, mean_risk
from feature_transfer.solvers import adam
from feature_transfer.solvers.bounds import lower_bound
from feature_transfer.solvers.objective import Objective
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.solvers.predictors import BEST, PREDICTORS, SOLVERS, refusal
from feature_transfer.solvers.ridge import rescaled, tune
from feature_transfer.theory.asymptotics import whitened_risk


@dataclass(frozen=True)
class Solution:
    """What `optimize` returns."""

    representation: Representation
    risk: Risk[float]  #: of that very representation, unweighted; the mean over several settings
    value: float  #: its weighted objective
    #: A proved bound on that objective, at any width. With a ridge, and for `pcr` and `bayes`, it
    #: holds for every kernel and λ₀. Otherwise it holds only for predictors that interpolate. It is
    #: attained for one problem and n without a shift.
    lower_bound: float
    converged: bool
    status: str  #: why the solver stopped
    trace: np.ndarray = field(repr=False)  #: Algorithm 1's objective at each step
    ridge: float = 0.0  #: the λ₀ at which the risk holds


def optimize(
    problem: Problem | Sequence[Problem],
    n: SampleSizes,
    predictor: str | Representation = "eep",
    objective: str = "average",
    weights: Sequence[float] = (1, 1, 1),
    width: int | None = None,
    solver: str = "auto",
    device: str = "cpu",
    penalty: str = "printed",
    seed: int = 0,
    ridge: float | str = 0.0,
) -> Solution:
    """Choose (B̂, λ) to minimise the asymptotic downstream risk at sample size n.

    With several problems or sizes, one representation minimises the mean risk over every problem
    at every size. For n ≥ rank Σ, interpolating predictors differ only where test rows leave the
    range of Σ; elsewhere nothing is optimised.

    Args:
        predictor: `rp` (no features), `oracle` (B̂ = B⋆ with λ = λ_α = 1 and λ_β = 0), `ofp`
            (B̂ = B⋆ with the best λ), `eep` (the best B̂ and λ), `spectrum` (B̂ aligned with Σ,
            problem 66), `relaxation` (its convex relaxation, problem 67), `pcr` (least squares on
            the best number of principal components) or `bayes` (the Bayes ridge). A
            representation of your own is kept as it is, and only its `ridge` can be chosen.
        objective: the `average` or the `worst` case over tasks.
        weights: on B, V_X and V_Xε. (1, 0, 0) is bias only, and (0, 0, 1) variance only.
        width: the most columns that B̂ may have. Only `eep` takes one.
        solver: `auto` for the exact and fast methods, or `adam` for Algorithm 1.
        device: `cpu` or `cuda`.
        penalty: the form of Eq. 6 in which to return the representation.
        seed: of Algorithm 1's initialisation.
        ridge: λ₀, or `best`. `ofp` and `eep` choose their kernel's scale, so they reach the same
            risk at every λ₀ > 0. `rp` with `best` is optimally tuned ridge regression. `bayes`
            keeps its own λ₀.

    Returns:
        The representation, with its risk, the lower bound and the solver's status.
    """
    problems, sizes = _checked_problems(problem), as_sample_sizes(n)
    seed, ridge = as_count(seed, "seed", least=0), _checked_ridge(ridge)
    width = None if width is None else as_count(width, "width")
    weights = _checked_weights(weights)
    check_choice(penalty, "penalty", PENALTIES)
    name = "rp" if isinstance(predictor, Representation) else predictor  # both are fixed
    _check_method(name, solver, width)
    _check_extensions(problems, sizes, name, solver, ridge, objective, weights)

    with_ridge = ridge != 0 or predictor is not name or not PREDICTORS[name].interpolates
    settings = []
    for each in problems:
        space = each.whitened(objective, device)
        weighted = Objective(weights[0], weights[1], weights[2] * space.noise_variance)
        settings += [
            Optimisation(each, space, size, weighted, width, penalty, seed, with_ridge)
            for size in sizes
        ]
    optimisation = replace(settings[0], others=tuple(settings[1:]))
    if isinstance(predictor, Representation):
        result = _at_ridge(optimisation, SolverResult(predictor, status="given"), ridge)
    else:
        result = _solve(optimisation, predictor, solver, ridge)

    chosen_ridge = result.ridge or 0.0
    risk = mean_risk(
        [
            whitened_risk(each.space, result.representation, each.n, chosen_ridge)
            for each in settings
        ]
    )
    parts = (risk.bias, risk.data_variance, risk.noise_variance)
    # A part without weight is left out, since it may be infinite.
    value = float(sum(weight * part for weight, part in zip(weights, parts, strict=True) if weight))
    return Solution(
        representation=result.representation,
        risk=risk,
        value=value,
        lower_bound=lower_bound(optimisation),
        converged=result.converged,
        status=result.status,
        trace=result.trace,
        ridge=chosen_ridge,
    )


def fixed_predictor(problem: Problem, name: str, penalty: str) -> SolverResult:
    """Return the representation of a predictor that is the same at every n."""
    return pkgutil.resolve_name(f"{__package__}.{PREDICTORS[name].function}")(problem, penalty)


def _solve(optimisation: Optimisation, name: str, solver: str, ridge: float | str) -> SolverResult:
    """Return the predictor's representation, at the λ₀ that was asked for."""
    predictor, problem = PREDICTORS[name], optimisation.problem
    if not predictor.optimised:
        return _at_ridge(optimisation, fixed_predictor(problem, name, optimisation.penalty), ridge)
    if not any(setting.kernel_matters for setting in optimisation.settings):
        return fixed_predictor(problem, predictor.for_many_samples, optimisation.penalty)
    if solver == "adam":
        return adam.solve(optimisation, learn_features=predictor.takes_width)
    result = pkgutil.resolve_name(f"{__package__}.{predictor.function}")(optimisation)
    if isinstance(ridge, float) and ridge > 0:
        return rescaled(optimisation, result, ridge)
    return result


def _at_ridge(optimisation: Optimisation, fixed: SolverResult, ridge: float | str) -> SolverResult:
    """Return a fixed representation with its own λ₀, or else with the one that was asked for."""
    if fixed.ridge is not None:
        return fixed
    if isinstance(ridge, float):
        return replace(fixed, ridge=ridge)
    tuned = tune(optimisation, fixed.representation)
    return SolverResult.of_search(fixed.representation, True, tuned.ridge)


def _checked_problems(problem: Problem | Sequence[Problem]) -> list[Problem]:
    problems = list(problem) if isinstance(problem, Sequence) else [problem]
    if not problems or not all(isinstance(each, Problem) for each in problems):
        raise InputError("problem must be a Problem, or a non-empty list of them")
    sizes = sorted({each.p for each in problems})
    if len(sizes) > 1:
        raise InputError(f"problems that share a representation need the same p, but have {sizes}")
    return problems


def _checked_ridge(ridge: float | str) -> float | str:
    if not isinstance(ridge, str):
        return as_nonnegative(ridge, "ridge")
    if ridge != BEST:
        raise InputError(f"ridge must be a number of at least 0, or {BEST!r}, not {ridge!r}")
    return ridge


def _check_extensions(
    problems: list[Problem],
    sizes: list[int],
    name: str,
    solver: str,
    ridge: float | str,
    objective: str,
    weights: list[float],
) -> None:
    """Refuse a shift, a ridge or several settings where the predictor cannot take them."""
    reason = refusal(
        name,
        solver,
        shifted=any(problem.is_shifted for problem in problems),
        with_ridge=ridge != 0,
        shared=len(problems) * len(sizes) > 1,
        split_worst=objective == "worst" and weights[0] != weights[1],
    )
    if reason:
        raise InputError(reason)
    first, *others = problems
    for part in PREDICTORS[name].copies:
        if not all(np.array_equal(getattr(first, part), getattr(other, part)) for other in others):
            raise InputError(f"the predictor {name} needs all problems to have the same {part}")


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
