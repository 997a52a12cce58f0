"""Simulating one case on one block of its designs."""

from collections.abc import Iterator

import numpy as np

from feature_transfer.model.inputs import Array
from feature_transfer.model.problem import Problem
from feature_transfer.simulation.groups import design_groups
from feature_transfer.simulation.monte_carlo import Simulation
from feature_transfer.study.cases import Curve, SimulationSettings
from feature_transfer.study.problems import fixed_task, seed_of
from feature_transfer.study.running import Progress
from feature_transfer.study.solutions import Choice
from feature_transfer.theory.asymptotics import worst_task


class Block:
    """One of the jobs among which a simulation's designs are shared out."""

    def __init__(
        self, curves: list[Curve], settings: SimulationSettings, index: int, device: str
    ) -> None:
        self.settings, self.index, self.device = settings, index, device
        designs = 0
        for curve in curves:
            runs = len(curve.sizes) if curve.case.score == "worst" else 1
            designs += runs * sum(map(len, self._groups(curve)))
        self.progress = Progress(designs, "designs simulated")

    def simulate(self, curve: Curve, problem: Problem, choice: Choice) -> np.ndarray:
        """Return the tallies of the block's groups of designs: (groups, sample sizes, TALLIES)."""
        method = curve.case.method.k if choice.representation is None else choice.representation
        assert method is not None
        seed, tallies = seed_of(curve.case.problem), []
        for sizes, tasks in self._tasks(curve, problem, choice):
            simulation = Simulation(problem, method, sizes, tasks, choice.ridge, seed, self.device)
            tallies.append(simulation.tally(self._groups(curve), self.progress))
        return np.concatenate(tallies, axis=1)

    def _groups(self, curve: Curve) -> list[range]:
        groups = design_groups(self.settings.designs, fixed_tasks=curve.case.score != "average")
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
