"""An experiment's points, shared out among parts. Each rule runs one job for each part.

Cases share a part, because loading torch takes longer than most solves. Only long work is split.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from feature_transfer.errors import InputError
from feature_transfer.model.kinds import is_own
from feature_transfer.solvers.predictors import BEST, PREDICTORS
from feature_transfer.study.cases import SimulationSettings
from feature_transfer.study.config.experiment import Simulation
from feature_transfer.study.config.study import Study
from feature_transfer.study.expanding import MATRIX_SETTINGS, PROBLEM_SETTINGS, UPSTREAM_SETTINGS
from feature_transfer.study.fingerprints import digest
from feature_transfer.study.grid import FILE_SETTINGS, KIND_SETTINGS, Grid, Points, Row
from feature_transfer.study.own_code import files_of_function
from feature_transfer.study.planning import resources
from feature_transfer.study.planning.cost import Cost

#: Above this many operations, work is split: by repeat, by problem, then by blocks of designs.
JOB_OPERATIONS = 1e13
#: Repeats or problems that take less than this share their job with the next ones.
SHORT_JOB_OPERATIONS = 1e12
MAX_JOBS = 50_000

#: The points at which each predictor is run.
Selection = dict[str, Points]
#: Gives a label to each row of one predictor's points.
Labels = Callable[[str, Points], list[str]]


@dataclass(frozen=True)
class Part:
    """What one job solves, and which of that is then simulated."""

    solved: Selection
    simulated: Selection
    simulation: Simulation | None
    device: str

    @cached_property
    def points(self) -> Points:
        """The points of all predictors together."""
        first, *_ = self.solved.values()
        return first.with_rows(row for points in self.solved.values() for row in points.rows)

    @cached_property
    def matrix_points(self) -> Points:
        """The points, with only the settings that make Σ and B⋆."""
        return self.points.only(MATRIX_SETTINGS)

    @cached_property
    def upstream_points(self) -> Points:
        """The points that estimate B⋆, with only the settings that make the estimate."""
        rows = zip(self.points.rows, self.points.values_of("prior"), strict=True)
        estimated = self.points.with_rows(row for row, prior in rows if prior != "known")
        return estimated.only(UPSTREAM_SETTINGS)

    @cached_property
    def files(self) -> list[str]:
        """The user's files that hold a covariance or a B⋆, or the code that makes one."""
        paths = {path for name in FILE_SETTINGS for path in self.matrix_points.all_values_of(name)}
        return sorted({*filter(None, paths), *self.generator_files})

    @cached_property
    def generator_files(self) -> list[str]:
        """The user's own code that makes a covariance or a B⋆."""
        return _files_of(self.matrix_points.own_functions(KIND_SETTINGS))

    @cached_property
    def predictor_files(self) -> list[str]:
        """The user's own code that chooses representations."""
        return _files_of(filter(is_own, self.solved))

    @cached_property
    def blocks(self) -> int:
        """How many jobs simulate the part. Each has at least ten designs."""
        if not (self.simulation and self.simulated):
            return 0
        whole = resources.simulate_cost(self.simulated, self.simulation, self.device)
        return max(1, min(round(whole.operations / JOB_OPERATIONS), self.simulation.designs // 10))

    @property
    def simulation_settings(self) -> SimulationSettings:
        assert self.simulation
        return SimulationSettings(self.simulation.designs, self.simulation.tasks, self.blocks)

    @cached_property
    def generate_cost(self) -> Cost:
        return resources.generate_cost(self.matrix_points)

    @cached_property
    def upstream_cost(self) -> Cost:
        return resources.upstream_cost(self.upstream_points)

    @cached_property
    def optimize_cost(self) -> Cost:
        return resources.optimize_cost(self.solved, self.device)

    @cached_property
    def simulate_cost(self) -> Cost:
        """The cost of one block."""
        if not (self.simulation and self.simulated):
            return Cost()
        return resources.simulate_cost(self.simulated, self.simulation, self.device, self.blocks)

    def grouped(self, labels: Labels) -> dict[str, "Part"]:
        """Return a part for each label that the function gives to some predictor's rows."""
        solved, simulated = _grouped(self.solved, labels), _grouped(self.simulated, labels)
        return {key: replace(self, solved=solved[key], simulated=simulated[key]) for key in solved}

    def in_repeats(self, repeats: tuple[int, ...]) -> "Part":
        """Return the part for these repeats alone."""
        solved, simulated = (
            {name: replace(points, repeats=repeats) for name, points in selection.items()}
            for selection in (self.solved, self.simulated)
        )
        return replace(self, solved=solved, simulated=simulated)


def parts_of_study(study: Study) -> dict[str, dict[str, Part]]:
    """Return each experiment's parts, by names such as `all` or `theory-repeat-3`."""
    parts: dict[str, dict[str, Part]] = {}
    solving_jobs = simulating_jobs = 0
    for name, experiment in study.experiments.items():
        try:
            parts[name] = {}
            for label, whole in _wholes(
                study.grids[name], experiment.simulation, study.device
            ).items():
                parts[name] |= _split(label, whole)
            if study.device == "cuda":
                _check_card(parts[name].values(), study.cluster.gpu_memory)
            solving_jobs += len(parts[name])
            simulating_jobs += sum(part.blocks for part in parts[name].values())
            _check_count(max(solving_jobs, simulating_jobs))
        except InputError as error:
            raise InputError(f"experiments.{name}: {error}") from None
    return parts


def _wholes(grid: Grid, simulation: Simulation | None, device: str) -> dict[str, Part]:
    """Return an experiment's work before it is split for its length."""
    everything, simulated = {}, {}
    for name in grid.predictors:
        everything[name] = _as_seen_by(name, grid.points)
        if simulation and not PREDICTORS[name].floor:
            simulated[name] = _as_seen_by(name, grid.simulated)
    if not (simulation and simulation.sweep and simulated):
        return {"all": Part(everything, simulated, simulation, device)}

    # A simulation with a grid of its own gets a part of its own, so that the theory's grid can
    # change without it.
    for_simulation, theory = dict(simulated), dict(everything)
    for name, points in simulated.items():
        depends_on_n = PREDICTORS[name].optimised or BEST in points.values_of("ridge")
        if "n" in points.swept and not depends_on_n:
            # One factorisation scores every n, so theory takes them all.
            for_simulation[name] = points.blank("n")
        else:
            done = set(points.rows)
            theory[name] = points.with_rows(row for row in theory[name].rows if row not in done)
    wholes = {"simulated": Part(for_simulation, simulated, simulation, device)}
    if _nonempty(theory):
        wholes["theory"] = Part(_nonempty(theory), {}, None, device)
    return wholes


def _files_of(functions: Iterable[str]) -> list[str]:
    return sorted({file for function in functions for file in files_of_function(function)})


def _grouped(selection: Selection, labels: Labels) -> dict[str, Selection]:
    groups: dict[str, Selection] = defaultdict(dict)
    for name, points in selection.items():
        rows: dict[str, list[Row]] = defaultdict(list)
        for row, label in zip(points.rows, labels(name, points), strict=True):
            rows[label].append(row)
        for label in rows:
            groups[label][name] = points.with_rows(rows[label])
    return groups


def _as_seen_by(predictor: str, points: Points) -> Points:
    return points if PREDICTORS[predictor].takes_width else points.blank("k")


def _nonempty(selection: Selection) -> Selection:
    return {name: points for name, points in selection.items() if points.rows}


def _split(label: str, whole: Part) -> dict[str, Part]:
    """Return a part for each run of Algorithm 1, and as few as their length allows for the rest."""
    repeats = whole.points.repeats
    runs = sum(sum(_by_adam(name, points)) for name, points in whole.solved.items())
    _check_count(runs * len(repeats))

    def labels(name: str, points: Points) -> list[str]:
        rows = zip(points.rows, _by_adam(name, points), strict=True)
        return [f"adam-{name}-{digest(row)}" if slow else "" for row, slow in rows]

    groups = whole.grouped(labels) if runs else {"": whole}
    parts = _split_by_repeat(label, groups.pop("")) if "" in groups else {}
    for run, group in groups.items():
        for repeat in repeats:
            parts[f"{label}-repeat-{repeat}-{run}"] = group.in_repeats((repeat,))
    return parts


def _by_adam(predictor: str, points: Points) -> list[bool]:
    covered = PREDICTORS[predictor].by_adam
    return [covered and solver == "adam" for solver in points.values_of("solver")]


def _split_by_repeat(label: str, part: Part) -> dict[str, Part]:
    """Return parts that are named after the first repeat, and the first problem, in each."""
    operations, repeats = part.optimize_cost.operations, part.points.repeats
    if operations <= JOB_OPERATIONS:
        return {label: part}
    for_each_repeat = operations / len(repeats)
    groups = {"": part}
    if for_each_repeat > 10 * JOB_OPERATIONS:
        groups = _split_by_problem(part, for_each_repeat)
    step = math.ceil(SHORT_JOB_OPERATIONS / for_each_repeat)
    _check_count(len(groups) * len(repeats) // step)
    return {
        f"{label}-repeat-{first}{suffix}": group.in_repeats(repeats[first : first + step])
        for first in range(0, len(repeats), step)
        for suffix, group in groups.items()
    }


def _split_by_problem(part: Part, operations: float) -> dict[str, Part]:
    problems = part.points.only(PROBLEM_SETTINGS).rows
    step = math.ceil(SHORT_JOB_OPERATIONS / operations * len(problems))
    _check_count(len(problems) // step)
    suffixes = {row: f"-problem-{place - place % step}" for place, row in enumerate(problems)}
    return part.grouped(
        lambda _, points: [suffixes[row] for row in points.cut_to(PROBLEM_SETTINGS)]
    )


def _check_card(parts: Iterable[Part], gigabytes: float) -> None:
    needed = max(
        cost.card_mb for part in parts for cost in (part.optimize_cost, part.simulate_cost)
    )
    if needed > 1000 * gigabytes:
        raise InputError(
            f"a job may need {needed / 1000:,.0f} GB on the card, but cluster.gpu_memory is "
            f"{gigabytes:g}. Lower p, or set that to your cards' memory."
        )


def _check_count(jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise InputError(f"one rule would need {jobs:,} jobs; the limit is {MAX_JOBS:,}")
