"""Choosing a method's representation, for the problems that its learner believes in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from feature_transfer.errors import InputError
from feature_transfer.model.kinds import is_own
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import Representation
from feature_transfer.solvers.dispatch import Solution, fixed_predictor, optimize
from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study import own_code
from feature_transfer.study.cases import Method
from feature_transfer.study.estimating import Estimate
from feature_transfer.study.problems import seed_of
from feature_transfer.study.solutions import Choice


@dataclass(frozen=True)
class Chosen:
    """A method's predictor, and what its learner knew."""

    method: Method
    choice: Choice
    solution: Solution | None  #: the solver's report, if anything was optimised
    believed: list[Problem]
    estimation_error: float | None  #: of B⋆, in the mean over the problems; None if it is known


def choose(
    method: Method, problems: Sequence[Problem], estimates: Sequence[Estimate], device: str
) -> Chosen:
    """Return the method's predictor. `estimates` has one for each problem, unless B⋆ is known."""
    believed, error = list(problems), None
    if estimates:
        believed = [
            problem.with_tasks(estimate.features, estimate.task_variances)
            for problem, estimate in zip(problems, estimates, strict=True)
        ]
        error = float(np.mean([estimate.error for estimate in estimates]))
    if PREDICTORS[method.predictor].function is None:
        return Chosen(method, Choice(None, 0.0), None, believed, error)
    if is_own(method.predictor):
        solution = _of_own_code(method, believed, device)
        choice = Choice(solution.representation, solution.ridge)
        return Chosen(method, choice, solution, believed, error)
    if method.optimisation is None:
        result = fixed_predictor(believed[0], method.predictor, method.penalty)
        ridge = float(method.ridge) if result.ridge is None else result.ridge
        return Chosen(method, Choice(result.representation, ridge), None, believed, error)
    solution = optimize(
        believed,
        predictor=method.predictor,
        width=method.k,
        penalty=method.penalty,
        device=device,
        seed=seed_of(method.problems[0]),
        ridge=method.ridge,
        **vars(method.optimisation),
    )
    choice = Choice(solution.representation, solution.ridge)
    return Chosen(method, choice, solution, believed, error)


def _of_own_code(method: Method, problems: list[Problem], device: str) -> Solution:
    """Return what a user's function chooses, scored like any other predictor."""
    function, settings = method.predictor, method.optimisation
    assert settings is not None
    of_the_job = {
        "seed": own_code.seed_for(function, seed_of(method.problems[0])),
        "device": device,
    }
    arguments = {
        argument.name: of_the_job.get(argument.name) if argument.value is None else argument.value
        for argument in method.arguments
    }
    problem = problems[0] if len(problems) == 1 else problems
    n = settings.n[0] if len(settings.n) == 1 else list(settings.n)
    returned: object = own_code.call(function, problem, n, **arguments)
    ridge = method.ridge
    if isinstance(returned, Solution):
        ridge = returned.ridge or ridge
        returned = returned.representation
    if not isinstance(returned, Representation):
        fault = f"must return a Representation or a Solution, not {type(returned).__name__}"
        raise own_code.fault_in(function, fault)
    try:
        return optimize(problems, predictor=returned, ridge=ridge, device=device, **vars(settings))
    except InputError as error:
        raise own_code.fault_in(function, f"returned what does not fit: {error}") from None
