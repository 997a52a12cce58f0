"""`optimize`: check the request, call its solver, and score what comes back."""

import dataclasses
import importlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from feature_transfer import methods
from feature_transfer.errors import InputError
from feature_transfer.model.inputs import as_count, as_nonnegative, check_choice
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import PENALTIES, Representation
from feature_transfer.model.risk import Risk
from feature_transfer.solvers.request import Answer, Objective, Request
from feature_transfer.solvers.water_filling import best_spectrum
from feature_transfer.theory.asymptotics import whitened_risk


@dataclass(frozen=True)
class Solution:
    representation: Representation
    risk: Risk  #: of that very representation, unweighted
    value: float  #: its weighted objective
    lower_bound: float  #: the infimum of that objective over every representation of any width
    converged: bool
    status: str  #: why the solver stopped
    trace: np.ndarray = dataclasses.field(repr=False)  #: Algorithm 1's objective at each step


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

    Args:
        predictor: `rp` (no features), `ofp` (B̂ = B⋆ with the best λ), `eep` (the best B̂ and λ),
            `spectrum` (B̂ aligned with Σ, problem 66), `relaxation` (its convex relaxation,
            problem 67) or `pcr` (least squares on the best number of principal components).
        objective: the `average` or the `worst` case over tasks.
        weights: on B, V_X and V_Xε. (1, 0, 0) is bias only, and (0, 0, 1) variance only.
        width: the most columns that B̂ may have. Only `eep` takes one.
        solver: `auto` for the exact and fast methods, or `adam` for Algorithm 1.
        device: `cpu` or `cuda`.
        penalty: the form of Eq. 6 in which to return the representation.
        seed: of Algorithm 1's initialisation.

    For n ≥ rank Σ every representation has the same risk, so nothing is optimised.
    """
    n, seed = as_count(n, "n"), as_count(seed, "seed", least=0)
    check_choice(predictor, "predictor", ("rp", *methods.OPTIMISED))
    check_choice(solver, "solver", methods.SOLVERS)
    check_choice(penalty, "penalty", PENALTIES)
    if solver == "adam" and predictor not in ("rp", *methods.ADAM_PREDICTORS):
        raise InputError(f"Algorithm 1 (solver adam) covers ofp and eep, not {predictor}")
    if width is not None:
        width = as_count(width, "width")
        if predictor != "eep":
            raise InputError(f"only eep takes a width, not {predictor}")
    if np.shape(weights) != (3,):
        raise InputError("weights must be three numbers, on B, V_X and V_Xε")
    weights = [as_nonnegative(weight, "each weight") for weight in np.asarray(weights).tolist()]
    if not any(weights):
        raise InputError("at least one of the weights must be positive")

    space = problem.whitened(objective, device)
    goal = Objective(weights[0], weights[1], weights[2] * space.noise_variance)
    request = Request(problem, space, n, goal, predictor, width, penalty, seed)
    optimum = None
    if n < space.rank:
        optimum = best_spectrum(request.signal[0], space.rank, n, goal, space.worst)
    if predictor == "rp" or (optimum is None and predictor != "pcr"):
        features = problem.features[:, : None if predictor == "ofp" else 0]
        answer = Answer(Representation(features, penalty=penalty), status="nothing to optimise")
    else:
        module = methods.solver_module(predictor, solver, width is not None)
        answer = importlib.import_module(module).solve(request, optimum)

    risk = whitened_risk(space, answer.representation, n)
    parts = (risk.bias, risk.data_variance, risk.noise_variance)
    value = float(sum(weight * part for weight, part in zip(weights, parts, strict=True) if weight))
    bound = value if optimum is None or predictor == "pcr" else optimum.value
    return Solution(
        answer.representation, risk, value, bound, answer.converged, answer.status, answer.trace
    )
