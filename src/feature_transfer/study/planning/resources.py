"""The operations and the memory that each rule's work takes, estimated from its sizes."""

import math
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from feature_transfer.data.dataset import files_of
from feature_transfer.model.kinds import COVARIANCES, FEATURES, MAX_DENSE
from feature_transfer.solvers.predictors import BEST, PREDICTORS
from feature_transfer.study.config.combinations import why_dense
from feature_transfer.study.config.experiment import Simulation
from feature_transfer.study.expanding import PROBLEM_SETTINGS
from feature_transfer.study.grid import (
    CHOSEN_FOR,
    FILE_SETTINGS,
    OTHER_COVARIANCES,
    SCORED_ON,
    Grid,
    Point,
    Points,
    Row,
    chosen_points,
    scored_point,
)
from feature_transfer.study.planning.cost import Cost, in_turn

#: From this p, and this multiple of the columns, work on a diagonal Σ is planned as linear in p.
LINEAR_FROM, LINEAR_RATIO = 3000, 20
#: The numbers that a simulation keeps so that its cases can share their designs.
KEPT_DRAWS = 7e7
#: Points that agree on these settings cost the same, but for their sample sizes.
COST_SETTINGS = {"p", "q", "m", "k", "covariance", "features", *FILE_SETTINGS}
COST_SETTINGS |= {"objective", "score", "solver", "prior", "ridge", "outside", "random_features"}
COST_SETTINGS |= {*OTHER_COVARIANCES, "diversity", "design", "upstream_tasks"}
COST_SETTINGS |= {CHOSEN_FOR + setting for setting in ("n", *PROBLEM_SETTINGS)}


def generate_cost(points: Points) -> Cost:
    """Return the cost of drawing Σ and B⋆ at these points."""
    costs = []
    for point, rows in _groups(points, COST_SETTINGS):
        p, q = _matrix_dimensions(point)
        m = (point["m"] or p) if "m" in COVARIANCES[point["covariance"]].arguments else 0
        cost = Cost(2 * p * p * m + 100 * p * (p + q + m), 5 * p * p + 3 * p * q + q * q, p)
        if _draws_only_diagonals(point):
            cost = Cost(300 * p * q, 5 * p * q + q * q)
        matrices = 1 + sum(point[role] is not None for role in OTHER_COVARIANCES)
        costs.append(cost.times(len(rows) * matrices))
    return in_turn(costs).times(len(points.repeats))


def _draws_only_diagonals(point: Point) -> bool:
    kinds = filter(None, (point[role] for role in ("covariance", *OTHER_COVARIANCES)))
    from_files = any(point[name] for name in FILE_SETTINGS if name != "features_file")
    return not from_files and (
        point["p"] > MAX_DENSE or all(COVARIANCES[kind].diagonal for kind in kinds)
    )


def upstream_cost(points: Points) -> Cost:
    """Return the cost of the estimates at these points. Those of one problem share their data."""
    costs = []
    for point, rows in _groups(points, COST_SETTINGS & PROBLEM_SETTINGS | {"upstream_tasks"}):
        p, q = _dimensions(point)
        alike = points.with_rows(rows)
        problems, sizes = len(set(alike.cut_to(PROBLEM_SETTINGS))), set(alike.values_of("n_pre"))
        learners = len(set(alike.cut_to(["n_pre", "sigma_pre", "prior"])))
        q = point["upstream_tasks"] or q
        for_each_task = (400 + 40 * len(sizes)) * p * p + learners * (3 * p**3 + 1e6)
        cost = Cost(q * for_each_task + 20 * p**3, 12 * (p + q) ** 2 + 2 * learners * p * q, p)
        costs.append(cost.times(problems * len(chosen_points(point))))
    return in_turn(costs).times(len(points.repeats))


def optimize_cost(selection: Mapping[str, Points], device: str) -> Cost:
    """Return the cost of solving each predictor at its points."""
    return in_turn(
        _solve_cost(alike).on(device).times(alike.cases) for alike in _alike_cases(selection)
    )


def simulate_cost(
    selection: Mapping[str, Points], simulation: Simulation, device: str, blocks: int = 1
) -> Cost:
    """Return the cost of simulating each predictor at its points, on one block of the designs."""
    return in_turn(
        _block_cost(alike, simulation.designs // blocks, simulation.tasks)
        .on(device)
        .times(alike.cases)
        for alike in _alike_cases(selection)
    )


def table_cost(grid: Grid) -> Cost:
    """Return the cost of collecting an experiment's table."""
    return Cost(
        numbers=1e4 * len(grid.points.rows) * len(grid.points.repeats) * len(grid.predictors)
    )


def dataset_cost(path: str | None, folds: int) -> Cost:
    """Return the cost of a data set. Its width is unknown before reading, so its size stands in."""
    entries = _entries(path) or 1e6
    fits = (folds + 1) * 1e5 * min(entries, 5e7)  # dearest where each task has rows of its own
    return Cost(2e4 * entries + fits, 1e8 + min(8 * entries, 5e8), 500)


@dataclass(frozen=True)
class AlikeCases:
    """Cases of one predictor that cost about the same."""

    predictor: str
    point: Point  #: one of theirs
    cases: int
    sizes: int  #: how many n each of them has
    largest_n: int


def _alike_cases(selection: Mapping[str, Points]) -> Iterator[AlikeCases]:
    for name, points in selection.items():
        n = SCORED_ON + "n" if SCORED_ON + "n" in (*points.fixed, *points.swept) else "n"
        all_n = dict(zip(points.rows, points.values_of(n), strict=True))
        for point, rows in _groups(points, COST_SETTINGS):
            distinct_n = {all_n[row] or 0 for row in rows}
            sizes = 1 if PREDICTORS[name].optimised else len(distinct_n)
            cases = math.ceil(len(rows) / sizes) * len(points.repeats)
            yield AlikeCases(name, point, cases, sizes, max(distinct_n))


def _groups(points: Points, settings: Collection[str]) -> Iterator[tuple[Point, list[Row]]]:
    """Yield the rows that agree on these settings, with the point of the first."""
    groups: dict[Row, list[Row]] = defaultdict(list)
    for row, values in zip(points.rows, points.cut_to(settings), strict=True):
        groups[values].append(row)
    for rows in groups.values():
        yield points.at(rows[0]), rows


def _solve_cost(alike: AlikeCases) -> Cost:
    point, predictor = alike.point, PREDICTORS[alike.predictor]
    p, q = _dimensions(point)
    if _is_linear(point, alike.predictor):
        return _linear_solve_cost(alike)
    q = point["upstream_tasks"] or q
    if point["prior"] == "noise_aware":
        q += p  # the posterior covariance adds p features
    rank = min(p, q)
    operations, numbers = 30 * p**3 + 4 * p * p * q, 14 * p * p + 6 * p * q + 4 * q * q
    settings = len(chosen_points(point))
    shifted = any(
        variant["test_covariance"] or variant["test_covariance_file"]
        for variant in (point, scored_point(point))
    )
    if shifted or point["diversity"]:
        operations, numbers = 2 * operations, numbers + 8 * p * p
    if point["ridge"] == BEST:
        operations += settings * 300 * (2 * p * p * q if shifted else 1000 * p)
    if predictor.optimised and (shifted or point["ridge"] or settings > 1):
        rounds = 8 if point["objective"] == "worst" else 1
        k = min(point["k"] or p, p) if predictor.takes_width else rank
        evaluation = 60 * p * (k + rank) * (p if shifted else k)
        operations += settings * rounds * (300 * evaluation + 20 * 30 * p**3)
        numbers += settings * (12 * p * p + 30 * p * k) + 70 * p * k
    elif predictor.optimised:
        rounds = 8 if point["objective"] == "worst" else 1
        if predictor.by_adam and point["solver"] == "adam":
            operations = 20_000 * (50 * p**3 + 20_000_000)
            numbers += 20 * p * p
        elif predictor.takes_width and point["k"]:
            k = min(point["k"], p)
            operations += rounds * 200 * 20 * p * k * (k + rank)
            numbers += 70 * p * k
        elif alike.predictor == "ofp":
            operations += rounds * 40 * 30 * p * rank * rank
            numbers += 12 * p * rank
        else:  # a closed form, or a solver that costs about as much
            operations += rounds * 30 * p**3
    worst = (point["score"] or point["objective"]) == "worst"
    for_each_size = 10 * p * rank * rank if worst else 1000 * p
    return Cost(operations + alike.sizes * for_each_size, numbers + 16 * alike.sizes * p, p)


def _is_linear(point: Point, predictor: str) -> bool:
    """Return whether the work needs no p×p matrix, and p is large enough for that to matter."""
    p, q = _dimensions(point)
    is_large = p >= max(LINEAR_FROM, LINEAR_RATIO * max(q, point["k"] or 0))
    return (is_large or p > MAX_DENSE) and why_dense(point, predictor) is None


def _linear_solve_cost(alike: AlikeCases) -> Cost:
    point, predictor = alike.point, PREDICTORS[alike.predictor]
    p, q = _dimensions(point)
    k = (point["k"] or 0) if predictor.takes_width else 0
    is_search = k or alike.predictor in ("ofp", "spectrum", "relaxation") or point["ridge"] == BEST
    evaluations = (300 if is_search else 10) * (8 if point["objective"] == "worst" else 1)
    evaluations = len(chosen_points(point)) * evaluations + 5 * alike.sizes
    return Cost(
        evaluations * 20 * p * (q + k + 10) ** 2, p * (30 * q + 70 * k + 16 * alike.sizes), q + k
    )


def _block_cost(alike: AlikeCases, designs: int, tasks: int) -> Cost:
    point, sizes = alike.point, alike.sizes
    p, q = _dimensions(point)
    score = point["score"] or point["objective"]
    if score != "average":
        tasks = 1
    draws_every_row = point["random_features"] or point["design"] != "gaussian"
    rows = alike.largest_n if draws_every_row else min(alike.largest_n, p)
    if _is_linear(point, alike.predictor):
        columns = q + (point["k"] or 0) + (sizes + 2) * tasks
        for_each_design = rows * p * (2 * rows + 6 * columns + 300)
        return Cost(designs * for_each_design, p * (6 * rows + 8 * columns) + KEPT_DRAWS, rows)
    width = max(p, point["k"] or 0)
    fits = sizes * (12 * tasks + 30) * rows * p + 2 * tasks * p * q
    for_each_design = 3 * rows * width * p + rows * rows * p + 300 * rows * width + fits
    decompositions = 1 + sizes if score == "worst" else 1  # each n has a worst task to find
    numbers = 14 * p * width + 4 * (p + q) * q + (sizes + 12) * p * tasks + KEPT_DRAWS
    if draws_every_row:  # otherwise p rows stand for any more
        numbers += 6 * rows * (rows + p)
    return Cost(decompositions * 30 * p**3 + designs * for_each_design, numbers, p)


def _dimensions(point: Point) -> tuple[int, int]:
    """Return the most rows and columns of B⋆ that choosing and scoring at this point meet."""
    scored = scored_point(point)
    p, q = map(max, _matrix_dimensions(point), _matrix_dimensions(scored))
    if point["outside"] or scored["outside"]:
        q += p
    return max(p, point["random_features"] or 0), q


def _matrix_dimensions(point: Point) -> tuple[int, int]:
    """Return p and q. For a matrix in a file, they are estimated from the file's size."""
    p = point["p"]
    if entries := _entries(point["covariance_file"]):
        p = math.isqrt(entries) + 1
    if entries := _entries(point["features_file"]):
        return p, entries // p + 1
    return p, point["q"] if "q" in FEATURES[point["features"]].arguments else p


@cache
def _entries(path: str | None) -> int:
    """Return about how many numbers a file holds, or 0 if it has not been made yet."""
    if path and Path(path).is_dir():
        return sum(_entries(str(file)) for file in files_of(Path(path)))
    if not path or not Path(path).is_file():
        return 0
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist()) // 8
    except (zipfile.BadZipFile, OSError):
        return Path(path).stat().st_size // 8
