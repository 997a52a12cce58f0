"""Choosing one case's representation, and scoring it by theory against the true problem."""

from collections.abc import Collection

import numpy as np

from feature_transfer.model.problem import Problem
from feature_transfer.model.risk import QUANTITIES, Risk
from feature_transfer.solvers.dispatch import Solution, fixed_predictor, optimize
from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.cases import Case, Curve, Number, Scores
from feature_transfer.study.estimating import Estimate
from feature_transfer.study.problems import fixed_task, seed_of
from feature_transfer.study.solutions import Choice, SolvedCase
from feature_transfer.theory.alignment import alignment
from feature_transfer.theory.asymptotics import asymptotic_risk
from feature_transfer.theory.projections import projection_risk
from feature_transfer.theory.selection import spectrum_selection


def solve(
    curve: Curve, problem: Problem, estimate: Estimate | None, record: Collection[str], device: str
) -> SolvedCase:
    """Return the case's predictor, with its scores at each of the curve's sample sizes.

    Args:
        estimate: what the learner believes of B⋆, or None if it is known.
        record: what else to keep, of `alignment` and `selection`.
    """
    case, sizes = curve.case, curve.sizes
    believed = problem
    if estimate is not None:
        believed = problem.with_tasks(estimate.features, np.diag(estimate.task_variances))
    choice, solution = _choose(case, believed, device)
    if not sizes:
        return SolvedCase(case, choice, scores=None, arrays={})

    numbers, arrays = [], {}
    if estimate is not None:
        numbers += _numbers(sizes, "solver", estimation_error=estimate.error)
    if solution is not None:
        numbers += _numbers(sizes, "solver", objective=solution.value)
        numbers += _numbers(sizes, "solver", lower_bound=solution.lower_bound)
        numbers += _numbers(sizes, "solver", converged=solution.converged)
        if len(solution.trace):
            arrays["trace"] = solution.trace
    numbers += _risk_numbers(sizes, "theory", _true_risk(curve, problem, choice, solution, device))
    if estimate is not None:
        numbers += _risk_numbers(sizes, "forecast", _risk(curve, believed, choice, device))
    if "selection" in record:
        for n in sizes:
            theorem = spectrum_selection(problem, n, device)
            values = {"h0": theorem.h0, "h1": theorem.h1, "least_bias": theorem.bias}
            numbers += _numbers((n,), "theorem_5_1", **values)
            arrays[f"selection_{n}"] = theorem.learnt
    if "alignment" in record and PREDICTORS[case.predictor].has_features:
        assert choice.representation is not None
        arrays |= alignment(problem, choice.representation, device)

    p, q = problem.features.shape
    status = "fixed" if solution is None else solution.status
    scores = Scores(p, q, problem.whitened(device=device).rank, status, tuple(numbers))
    return SolvedCase(case, choice, scores, arrays)


def _choose(case: Case, believed: Problem, device: str) -> tuple[Choice, Solution | None]:
    """Return the case's predictor, and the solver's report if it was optimised."""
    if not case.has_representation:
        return Choice(None, case.ridge), None
    if case.optimisation is None:
        result = fixed_predictor(believed, case.predictor, case.penalty)
        ridge = case.ridge if result.ridge is None else result.ridge
        return Choice(result.representation, ridge), None
    solution = optimize(
        believed,
        predictor=case.predictor,
        width=case.k,
        penalty=case.penalty,
        device=device,
        seed=seed_of(case.problem),
        **vars(case.optimisation),
    )
    return Choice(solution.representation, solution.ridge or case.ridge), solution


def _true_risk(
    curve: Curve, problem: Problem, choice: Choice, solution: Solution | None, device: str
) -> Risk:
    case = curve.case
    if case.score == "task":
        return _risk(curve, problem.with_tasks(fixed_task(problem, case.problem)), choice, device)
    if solution and case.optimisation and not case.upstream:
        scored_as_optimised = (
            case.score == case.optimisation.objective and choice.ridge == solution.ridge
        )
        if scored_as_optimised:
            return solution.risk
    return _risk(curve, problem, choice, device)


def _risk(curve: Curve, problem: Problem, choice: Choice, device: str) -> Risk:
    if choice.representation is None:
        assert curve.case.k is not None
        return projection_risk(problem, curve.sizes, curve.case.k, device)
    objective = "worst" if curve.case.score == "worst" else "average"
    representation, ridge = choice.representation, choice.ridge
    return asymptotic_risk(problem, representation, curve.sizes, objective, ridge, device)


def _risk_numbers(sizes: tuple[int, ...], source: str, risk: Risk) -> list[Number]:
    return _numbers(sizes, source, **{name: getattr(risk, name) for name in QUANTITIES})


def _numbers(sizes: tuple[int, ...], source: str, **quantities: float | np.ndarray) -> list[Number]:
    """Return a number for each quantity and n. A quantity has one value, or one for each n."""
    return [
        Number(n, source, quantity, float(value))
        for quantity, values in quantities.items()
        for n, value in zip(sizes, np.broadcast_to(values, len(sizes)), strict=True)
    ]
