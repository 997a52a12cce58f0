"""Scoring each case's representation by theory, against the true problem."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from feature_transfer.model.problem import Problem
from feature_transfer.model.random_features import RandomFeatures
from feature_transfer.model.risk import QUANTITIES, Risk, mean_risk
from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.cases import Curve, Number, Scores
from feature_transfer.study.choosing import Chosen, choose
from feature_transfer.study.estimating import estimates_for
from feature_transfer.study.problems import Problems, scored_problem
from feature_transfer.study.solutions import Choice, SolvedCase
from feature_transfer.theory.alignment import alignment
from feature_transfer.theory.asymptotics import asymptotic_risk
from feature_transfer.theory.projections import projection_risk
from feature_transfer.theory.selection import spectrum_selection


def solve(
    curves: Iterable[Curve],
    problems: Problems,
    estimates: CacheFile | None,
    record: Collection[str],
    device: str,
) -> Iterator[SolvedCase]:
    """Yield each case's predictor, with its scores. Neighbours with one method choose only once.

    Args:
        estimates: the file of what learners believe of B⋆, if any of them does not know it.
        record: what else to keep, of `alignment` and `selection`.
    """
    chosen = None
    for curve in curves:
        method = curve.case.method
        if chosen and chosen.method != method:
            chosen = None  # frees its problems before the next are built
        scored_on, *chosen_for = problems.together([curve.case.problem, *method.problems])
        chosen = chosen or choose(method, chosen_for, estimates_for(method, estimates), device)
        shape = problems.shape_of_features(curve.case.problem)
        yield _scored(curve, chosen, scored_on, shape, record, device)


def _scored(
    curve: Curve,
    chosen: Chosen,
    problem: Problem,
    shape: tuple[int, int],
    record: Collection[str],
    device: str,
) -> SolvedCase:
    case, sizes, choice, solution = curve.case, curve.sizes, chosen.choice, chosen.solution
    if case.scored_ridge is not None:
        choice = replace(choice, ridge=case.scored_ridge)
    if not sizes:
        return SolvedCase(case, choice, scores=None, arrays={})

    numbers, arrays = [], {}
    if chosen.estimation_error is not None:
        numbers += _numbers(sizes, "solver", estimation_error=chosen.estimation_error)
    if solution is not None:
        numbers += _numbers(sizes, "solver", objective=solution.value)
        numbers += _numbers(sizes, "solver", lower_bound=solution.lower_bound)
        numbers += _numbers(sizes, "solver", converged=solution.converged)
        if solution.ridge:
            numbers += _numbers(sizes, "solver", ridge=solution.ridge)
        if len(solution.trace):
            arrays["trace"] = solution.trace
    numbers += _risk_numbers(sizes, "theory", _true_risk(curve, problem, choice, chosen, device))
    if chosen.estimation_error is not None:
        forecasts = [_risk(curve, believed, choice, device) for believed in chosen.believed]
        numbers += _risk_numbers(sizes, "forecast", mean_risk(forecasts))
    if "selection" in record:
        for n in sizes:
            theorem = spectrum_selection(problem, n, device)
            values = {"h0": theorem.h0, "h1": theorem.h1, "least_bias": theorem.bias}
            numbers += _numbers((n,), "theorem_5_1", **values)
            arrays[f"selection_{n}"] = theorem.learnt
    if "alignment" in record and PREDICTORS[case.method.predictor].has_features:
        assert choice.representation is not None
        arrays |= alignment(problem, choice.representation, device)

    status = "fixed" if solution is None else solution.status
    missed = problem.missed_signal if isinstance(problem, RandomFeatures) else 0.0
    scores = Scores(*shape, problem.whitened(device=device).rank, status, tuple(numbers), missed)
    return SolvedCase(case, choice, scores, arrays)


def _true_risk(curve: Curve, problem: Problem, choice: Choice, chosen: Chosen, device: str) -> Risk:
    case, method = curve.case, chosen.method
    if case.score == "task":
        return _risk(curve, scored_problem(case, problem), choice, device)
    if chosen.solution and method.optimisation and not method.upstream:
        scored_as_optimised = (
            method.problems == (case.problem,)
            and method.optimisation.n == curve.sizes
            and len(curve.sizes) == 1
            and method.optimisation.objective == case.score
            and chosen.solution.ridge == choice.ridge
        )
        if scored_as_optimised:
            return chosen.solution.risk
    return _risk(curve, problem, choice, device)


def _risk(curve: Curve, problem: Problem, choice: Choice, device: str) -> Risk:
    if choice.representation is None:
        assert curve.case.method.k is not None
        return projection_risk(problem, curve.sizes, curve.case.method.k, device)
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
