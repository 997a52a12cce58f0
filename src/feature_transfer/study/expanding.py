"""From points to the typed cases that they stand for. Jobs do this, and the Snakefile does not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TypeVar

from feature_transfer.model.kinds import COVARIANCES, FEATURES, Generator, is_own
from feature_transfer.solvers.predictors import BEST, PREDICTORS
from feature_transfer.study.cases import (
    Argument,
    Case,
    Curve,
    MatrixSettings,
    MatrixSource,
    Method,
    Pretraining,
    ProblemSettings,
    RandomFeatureSettings,
    Seed,
    SolverSettings,
    TaskEnvironment,
    UpstreamSettings,
)
from feature_transfer.study.grid import (
    FILE_SETTINGS,
    PARAMETERS,
    SCORED_ON,
    Point,
    Points,
    chosen_points,
    scored_point,
)

_GENERATORS = (*COVARIANCES.values(), *FEATURES.values())
_ARGUMENTS = {setting for generator in _GENERATORS for setting in generator.arguments.values()}
#: The names of the settings that reach the matrices, a problem, its estimate and a whole case.
MATRIX_SETTINGS = {
    *MatrixSettings.__annotations__,
    *FILE_SETTINGS,
    "parameters",
    *(prefix + setting for prefix in ("", "test_", "upstream_") for setting in _ARGUMENTS),
}
PROBLEM_SETTINGS = {
    *MATRIX_SETTINGS,
    *ProblemSettings.__annotations__,
    *TaskEnvironment.__annotations__,
    *RandomFeatureSettings.__annotations__,
}
UPSTREAM_SETTINGS = {*PROBLEM_SETTINGS, *UpstreamSettings.__annotations__}
CASE_SETTINGS = {
    *UPSTREAM_SETTINGS,
    *SolverSettings.__annotations__,
    *Method.__annotations__,
    *Case.__annotations__,
}


def matrices_of(points: Points) -> list[MatrixSettings]:
    """Return the distinct pairs of Σ and B⋆ at these points."""
    wanted = (
        _matrices_at(variant, seed)
        for point, seed in _runs(points)
        for variant in (*chosen_points(point), scored_point(point))
    )
    return list(dict.fromkeys(wanted))


def pretrainings_of(points: Points) -> list[Pretraining]:
    """Return each problem at these points whose B⋆ is estimated, with its distinct estimates."""
    wanted: dict[ProblemSettings, list[UpstreamSettings]] = defaultdict(list)
    for point, seed in _runs(points):
        if upstream := _upstream_at(point):
            for chosen in chosen_points(point):
                wanted[_problem_at(chosen, seed)].append(upstream)
    return [Pretraining(problem, tuple(dict.fromkeys(wanted[problem]))) for problem in wanted]


def curves_of(points_by_predictor: Mapping[str, Points]) -> list[Curve]:
    """Return the distinct cases with their sample sizes. Cases that share Σ are neighbours."""
    sizes: dict[Case, set[int]] = defaultdict(set)
    for predictor, points in points_by_predictor.items():
        for point, seed in _runs(points):
            sizes[case_at(point, seed, predictor)].add(scored_point(point)["n"])
    curves = [Curve(case, tuple(sorted(sizes[case] - {None}))) for case in sizes]
    return sorted(curves, key=lambda curve: _place(curve.case.method))


def case_at(point: Point, seed: Seed, name: str) -> Case:
    """Return the case of one predictor at one point."""
    predictor, scored = PREDICTORS[name], scored_point(point)
    chosen, upstream = chosen_points(point), _upstream_at(point)
    if predictor.floor and upstream is None:  # a floor is one for the problem that is scored
        chosen = [scored]
    ridge = 0.0 if predictor.floor else point["ridge"]
    optimisation = None
    if predictor.optimised or ridge == BEST:
        solver = point["solver"] if predictor.by_adam else "auto"
        sizes = tuple(dict.fromkeys(each["n"] for each in chosen))
        optimisation = _filled(SolverSettings, point, solver=solver, n=sizes)
    else:
        chosen = chosen[:1]  # the config is refused unless they agree in all that it takes
    method = _filled(
        Method,
        point,
        problems=tuple(dict.fromkeys(_problem_at(each, seed) for each in chosen)),
        predictor=name,
        ridge=ridge,
        k=point["k"] if predictor.takes_width and not is_own(name) else None,
        arguments=_own_arguments(point, name) if is_own(name) else (),
        optimisation=optimisation,
        upstream=upstream,
    )
    scored_ridge = None if predictor.floor else point.get(SCORED_ON + "ridge")
    score = point["score"] or point["objective"]
    problem = _problem_at(scored, seed)
    return _filled(
        Case, point, method=method, problem=problem, score=score, scored_ridge=scored_ridge
    )


def _runs(points: Points) -> Iterator[tuple[Point, Seed]]:
    for repeat in points.repeats:
        for point in points:
            yield point, Seed(points.seed, repeat)


def _place(method: Method) -> tuple[str, str]:
    return method.problems[0].matrices.covariance_key, repr(method)


def _upstream_at(point: Point) -> UpstreamSettings | None:
    return None if point["prior"] == "known" else _filled(UpstreamSettings, point)


def _problem_at(point: Point, seed: Seed) -> ProblemSettings:
    matrices = _matrices_at(point, seed)
    return _filled(
        ProblemSettings,
        point,
        matrices=matrices,
        seed=seed,
        shift=point["shift"] if matrices.test_covariance else 0.0,
        environment=_filled(TaskEnvironment, point) if point["diversity"] else None,
        random_features=_filled(RandomFeatureSettings, point) if point["random_features"] else None,
    )


def _matrices_at(point: Point, seed: Seed) -> MatrixSettings:
    return _filled(
        MatrixSettings,
        point,
        covariance=_source_at(point, seed, "covariance", COVARIANCES),
        features=_source_at(point, seed, "features", FEATURES),
        test_covariance=_source_at(point, seed, "covariance", COVARIANCES, "test_"),
        upstream_covariance=_source_at(point, seed, "covariance", COVARIANCES, "upstream_"),
    )


def _source_at(
    point: Point, seed: Seed, name: str, kinds: dict[str, Generator], prefix: str = ""
) -> MatrixSource | None:
    """Return a matrix's source. With a prefix, an argument that is not set is that of Σ."""
    kind, file = point[prefix + name], point[f"{prefix}{name}_file"]
    if file:
        return MatrixSource(file=file)
    if prefix + name == "covariance" and point["rows_file"]:
        return MatrixSource(file=point["rows_file"], of_rows=True)
    if kind is None:
        return None
    if is_own(kind):
        asked = [key for key in point[kind] if PARAMETERS + key not in point]
        own_seed = seed if "seed" in asked else None
        given = _own_arguments(point, kind, left_out=("seed", "covariance"))
        return MatrixSource(None, kind, given, own_seed, "covariance" in asked)
    arguments = []
    for key, setting in kinds[kind].arguments.items():
        own = point.get(prefix + setting)
        arguments.append(Argument(key, point[setting] if own is None else own))
    own_seed = seed if kinds[kind].random else None
    return MatrixSource(None, kind, tuple(arguments), own_seed, kinds[kind].takes_covariance)


def _own_arguments(
    point: Point, function: str, left_out: tuple[str, ...] = ()
) -> tuple[Argument, ...]:
    """Return what a function of the user's gets by name: its parameters, and some settings."""
    arguments = []
    for name in point[function]:
        if PARAMETERS + name in point:
            arguments.append(Argument(name, point[PARAMETERS + name]))
        elif name not in left_out:
            arguments.append(Argument(name, point.get(name)))
    return tuple(arguments)


Holder = TypeVar("Holder")


def _filled(holder: type[Holder], point: Point, **given: object) -> Holder:
    """Return a dataclass whose fields are as given, or else the point's settings of their names."""
    others = {name: point[name] for name in holder.__annotations__ if name not in given}
    return holder(**given, **others)
