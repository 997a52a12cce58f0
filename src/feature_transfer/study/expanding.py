"""From points to the typed cases that they stand for. Jobs do this, and the Snakefile does not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

from feature_transfer.model.kinds import COVARIANCES, FEATURES, Generator
from feature_transfer.solvers.predictors import PREDICTORS
from feature_transfer.study.cases import (
    Argument,
    Case,
    Curve,
    MatrixSettings,
    MatrixSource,
    Pretraining,
    ProblemSettings,
    Seed,
    SolverSettings,
    UpstreamSettings,
)
from feature_transfer.study.grid import FILE_SETTINGS, Point, Points

_GENERATORS = (*COVARIANCES.values(), *FEATURES.values())
#: The names of the settings that reach the matrices, a problem, its estimate and a whole case.
MATRIX_SETTINGS = {
    *MatrixSettings.__annotations__,
    *FILE_SETTINGS,
    *(setting for generator in _GENERATORS for setting in generator.arguments.values()),
}
PROBLEM_SETTINGS = {*MATRIX_SETTINGS, *ProblemSettings.__annotations__}
UPSTREAM_SETTINGS = {*PROBLEM_SETTINGS, *UpstreamSettings.__annotations__}
CASE_SETTINGS = {*UPSTREAM_SETTINGS, *SolverSettings.__annotations__, *Case.__annotations__}


def matrices_of(points: Points) -> list[MatrixSettings]:
    """Return the distinct pairs of Σ and B⋆ at these points."""
    return list(dict.fromkeys(_matrices_at(point, seed) for point, seed in _runs(points)))


def pretrainings_of(points: Points) -> list[Pretraining]:
    """Return each problem at these points whose B⋆ is estimated, with its distinct estimates."""
    wanted: dict[ProblemSettings, list[UpstreamSettings]] = defaultdict(list)
    for point, seed in _runs(points):
        if upstream := _upstream_at(point):
            wanted[_problem_at(point, seed)].append(upstream)
    return [Pretraining(problem, tuple(dict.fromkeys(wanted[problem]))) for problem in wanted]


def curves_of(points_by_predictor: Mapping[str, Points]) -> list[Curve]:
    """Return the distinct cases with their sample sizes. Cases that share Σ are neighbours."""
    sizes: dict[Case, set[int]] = defaultdict(set)
    for predictor, points in points_by_predictor.items():
        for point, seed in _runs(points):
            sizes[case_at(point, seed, predictor)].add(point["n"])
    curves = [Curve(case, tuple(sorted(sizes[case] - {None}))) for case in sizes]
    return sorted(curves, key=lambda curve: _place(curve.case.problem))


def case_at(point: Point, seed: Seed, name: str) -> Case:
    """Return the case of one predictor at one point."""
    predictor, optimisation = PREDICTORS[name], None
    if predictor.optimised:
        solver = point["solver"] if predictor.by_adam else "auto"
        optimisation = _filled(SolverSettings, point, solver=solver)
    return _filled(
        Case,
        point,
        problem=_problem_at(point, seed),
        predictor=name,
        score=point["score"] or point["objective"],
        k=point["k"] if predictor.takes_width else None,
        optimisation=optimisation,
        upstream=_upstream_at(point),
    )


def _runs(points: Points) -> Iterator[tuple[Point, Seed]]:
    for repeat in points.repeats:
        for point in points:
            yield point, Seed(points.seed, repeat)


def _place(problem: ProblemSettings) -> tuple[str, str]:
    return problem.matrices.covariance_key, repr(problem)


def _upstream_at(point: Point) -> UpstreamSettings | None:
    return None if point["prior"] == "known" else _filled(UpstreamSettings, point)


def _problem_at(point: Point, seed: Seed) -> ProblemSettings:
    return _filled(ProblemSettings, point, matrices=_matrices_at(point, seed), seed=seed)


def _matrices_at(point: Point, seed: Seed) -> MatrixSettings:
    covariance = _source_at(point, seed, "covariance", COVARIANCES)
    features = _source_at(point, seed, "features", FEATURES)
    return _filled(MatrixSettings, point, covariance=covariance, features=features)


def _source_at(point: Point, seed: Seed, name: str, kinds: dict[str, Generator]) -> MatrixSource:
    if point[f"{name}_file"]:
        return MatrixSource(file=point[f"{name}_file"])
    generator = kinds[point[name]]
    arguments = [Argument(key, point[setting]) for key, setting in generator.arguments.items()]
    return MatrixSource(None, point[name], tuple(arguments), seed if generator.random else None)


Holder = TypeVar("Holder")


def _filled(holder: type[Holder], point: Point, **given: object) -> Holder:
    """Return a dataclass whose fields are as given, or else the point's settings of their names."""
    others = {name: point[name] for name in holder.__annotations__ if name not in given}
    return holder(**given, **others)
