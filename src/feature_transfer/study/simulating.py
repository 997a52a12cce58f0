"""Simulating a part's cases on one block of their designs."""

from collections.abc import Iterator

import numpy as np

from feature_transfer.model.inputs import Array
from feature_transfer.model.problem import Problem
from feature_transfer.simulation.groups import design_groups
from feature_transfer.simulation.simulation import Simulation
from feature_transfer.simulation.tallying import tally
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.cases import Curve, SimulationSettings
from feature_transfer.study.problems import Problems, fixed_task, seed_of
from feature_transfer.study.running import Progress
from feature_transfer.study.solutions import Choice, choice_for
from feature_transfer.theory.asymptotics import worst_task

#: Simulations wait for others to share their designs until they hold this many numbers.
MAX_WAITING_NUMBERS = 2**25


class Block:
    """One of the jobs among which a simulation's designs are shared out."""

    def __init__(
        self, curves: list[Curve], settings: SimulationSettings, index: int, device: str
    ) -> None:
        self.curves, self.settings, self.index, self.device = curves, settings, index, device
        designs = 0
        for curve in curves:
            runs = len(curve.sizes) if curve.case.score == "worst" else 1
            designs += runs * sum(map(len, self._groups(curve)))
        self.progress = Progress(designs, "designs simulated")

    def simulate(
        self, problems: Problems, solutions: CacheFile
    ) -> Iterator[tuple[Curve, np.ndarray]]:
        """Yield each curve with the block's tallies, of the shape (groups, sample sizes, TALLIES).

        Curves that have the same designs are simulated together, as far as memory allows.
        """
        alike: dict[tuple[int, bool], list[Curve]] = {}
        for curve in self.curves:
            designs = seed_of(curve.case.problem), _has_fixed_tasks(curve)
            alike.setdefault(designs, []).append(curve)
        for curves in alike.values():
            waiting: dict[Curve, list[Simulation]] = {}
            held = 0
            for curve in curves:
                choice = choice_for(curve.case, solutions)
                waiting[curve] = list(self._simulations(curve, problems, choice))
                held += sum(each.numbers_held for each in waiting[curve])
                if held > MAX_WAITING_NUMBERS or curve is curves[-1]:
                    yield from self._together(waiting)
                    waiting, held = {}, 0

    def _together(
        self, waiting: dict[Curve, list[Simulation]]
    ) -> Iterator[tuple[Curve, np.ndarray]]:
        simulations = [each for own in waiting.values() for each in own]
        tallies = iter(tally(simulations, self._groups(next(iter(waiting))), self.progress))
        for curve, own in waiting.items():
            yield curve, np.concatenate([next(tallies) for _ in own], axis=1)

    def _simulations(
        self, curve: Curve, problems: Problems, choice: Choice
    ) -> Iterator[Simulation]:
        """Yield the simulations that cover the curve's sample sizes, in their order."""
        method = curve.case.method.k if choice.representation is None else choice.representation
        assert method is not None
        problem, seed = problems[curve.case.problem], seed_of(curve.case.problem)
        design = problems.design_of(curve.case), curve.case.student_freedom
        for sizes, tasks in self._tasks(curve, problem, choice):
            yield Simulation(
                problem, method, sizes, tasks, choice.ridge, seed, self.device, *design
            )

    def _groups(self, curve: Curve) -> list[range]:
        groups = design_groups(self.settings.designs, _has_fixed_tasks(curve))
        start = len(groups) * self.index // self.settings.blocks
        stop = len(groups) * (self.index + 1) // self.settings.blocks
        return groups[start:stop]

    def _tasks(
        self, curve: Curve, problem: Problem, choice: Choice
    ) -> Iterator[tuple[tuple[int, ...], int | Array]]:
        """Yield sample sizes with the number of tasks to draw at them, or with a fixed task."""
        if curve.case.score == "average":
            yield curve.sizes, self.settings.tasks
        elif curve.case.score == "task":
            yield curve.sizes, fixed_task(problem, curve.case.problem)
        else:
            assert choice.representation is not None
            for n in curve.sizes:
                yield (n,), worst_task(problem, choice.representation, n, choice.ridge, self.device)


def _has_fixed_tasks(curve: Curve) -> bool:
    return curve.case.score != "average"
