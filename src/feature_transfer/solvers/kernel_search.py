"""L-BFGS on a kernel κI + EEᵀ and its ridge, for any `MeanObjective`. It finds a local optimum.

Each round moves in variables that make ‖S^½·dA·S^½‖ the length of a step. That length is relative
for directions that are learnt and absolute for the others, whatever the units of Σ or the SNR.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.representation import from_excess, from_factor
from feature_transfer.solvers.lbfgs import by_autograd, descend
from feature_transfer.solvers.mean_objective import KernelAndRidge, MeanObjective
from feature_transfer.solvers.objective import SCHATTEN_POWERS
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.solvers.water_filling import LIMIT

STEPS_IN_A_ROUND = 30
MAX_ROUNDS = 60
#: A round that gains less than this share of the objective is the last.
TOLERANCE = 3e-6
#: The same for the first rounds, after which only the best start goes on.
SCOUTING_TOLERANCE = 1e-3
#: The worst case's smoothed stages get this many rounds each.
SMOOTHED_ROUNDS = 4
#: A learnt share below this counts as this in the metric, so that a zero can move.
DAMPING = 0.02


@dataclass(frozen=True)
class Found:
    kernel: KernelAndRidge
    value: float
    converged: bool = False


def search(optimisation: Optimisation, starts: Sequence[KernelAndRidge]) -> SolverResult:
    """Return the local optimum that the most promising of the starts lead to."""
    objective = MeanObjective(optimisation)
    stages = [(1, TOLERANCE, MAX_ROUNDS)]
    scouting = [(1, SCOUTING_TOLERANCE, MAX_ROUNDS)]
    if optimisation.space.worst:
        smoothed = [(power, 0.02 / power, SMOOTHED_ROUNDS) for power in SCHATTEN_POWERS[:-1]]
        scouting, stages = smoothed[:3], [*smoothed[3:], (SCHATTEN_POWERS[-1], 1e-5, MAX_ROUNDS)]

    def run(found: Found, stages: Sequence[tuple[int, float, int]]) -> Found:
        for power, tolerance, rounds in stages:
            for _ in range(rounds):
                if found.value <= objective.negligible:
                    return replace(found, converged=True)
                try:
                    found = Round(optimisation, objective, found.kernel).run(power, tolerance)
                except (ArithmeticError, torch.linalg.LinAlgError):  # it has left floating point
                    return replace(found, converged=False)
                if found.converged:
                    break
        return found

    usable = [Found(start, objective.exact(start)) for start in starts]
    usable = [start for start in usable if math.isfinite(start.value)]
    if not usable:
        raise ArithmeticError("no kernel has a finite risk in floating point")
    scouted = sorted((run(start, scouting) for start in usable), key=lambda found: found.value)
    best = run(scouted[0], stages)
    lowest = min([best, *scouted, *usable], key=lambda found: found.value)
    return _result(optimisation, objective, lowest.kernel, best.converged)


class Round:
    """One run of L-BFGS. The first two variables move √κ and √λ₀, and the others move E."""

    def __init__(
        self, optimisation: Optimisation, objective: MeanObjective, start: KernelAndRidge
    ) -> None:
        self.objective = objective
        roots, on_floor, on_ridge = [], [], []
        for term in objective.terms:
            space, S = term.space, term.resolvent(start)
            b = S.log_b.exp()
            # The columns of `root` span the setting's part of the metric, b·RSRᵀ.
            t, vectors = gram_eigh(term.root.T @ start.factor, start.floor * space.eta)
            root = term.root @ vectors * (b / (1 + b * t)).sqrt()
            roots.append(root)
            if space.shift and space.shift.leaves_range:
                roots.append(space.shift.unseen * root.norm(dim=0).median())
            by_floor = b * space.eta * S.diag_S.clamp(min=0)
            on_floor.append((by_floor * (start.floor * by_floor + DAMPING)).sum())
            divisor = term.divisor(S, start.ridge)
            learnt = S.diag_learnt_squared().sum() + DAMPING
            on_ridge.append(b * (b * start.ridge + DAMPING * divisor) * learnt / divisor**2)

        values, vectors = gram_eigh(torch.cat(roots, dim=1) / len(objective.terms) ** 0.5)
        self.left = vectors / values.sqrt()
        weighted = values.sqrt()[:, None] * (vectors.T @ start.factor)
        shares, axes = torch.linalg.eigh(weighted.T @ weighted)
        self.right = (axes / (shares.clamp(min=0) + DAMPING).sqrt()).T
        self.on_floor = torch.stack(on_floor).mean().rsqrt()
        self.on_ridge = torch.stack(on_ridge).mean().rsqrt() if optimisation.with_ridge else 0.0
        self.start = start
        #: In this metric, the curvature of the objective's logarithm is about 1/n.
        self.weight = min(optimisation.n, optimisation.space.rank) / 8

    def kernel(self, variables: Tensor) -> KernelAndRidge:
        """Return the kernel that the variables stand for. All are zero at the start."""
        floor = (self.start.floor.sqrt() + self.on_floor * variables[0]) ** 2
        ridge = (self.start.ridge.sqrt() + self.on_ridge * variables[1]) ** 2
        move = variables[2:].view(self.left.shape[1], -1)
        return KernelAndRidge(floor, self.start.factor + self.left @ move @ self.right, ridge)

    def run(self, power: float, tolerance: float) -> Found:
        """Return the lowest kernel that the round visits."""

        def loss(variables: Tensor) -> Tensor:
            return self.weight * self.objective.logarithm(self.kernel(variables), power)

        origin = self.left.new_zeros(2 + self.left.shape[1] * len(self.right))
        least_gain = self.weight * tolerance
        steps = STEPS_IN_A_ROUND
        descent = descend(by_autograd(loss), origin, steps, least_gain / steps / 10)
        kernel = self.kernel(descent.point)
        return Found(kernel, self.objective.exact(kernel), not descent.gain > least_gain)


def _result(
    optimisation: Optimisation, objective: MeanObjective, kernel: KernelAndRidge, converged: bool
) -> SolverResult:
    """Return the kernel as (B̂, λ). With a ridge, a floor that does nothing is dropped."""
    if optimisation.with_ridge:
        bare = KernelAndRidge(0 * kernel.floor, kernel.factor, kernel.ridge)
        if objective.exact(bare) <= objective.exact(kernel) * (1 + LIMIT):
            representation = from_factor(kernel.factor, optimisation.penalty)
            return SolverResult.of_search(representation, converged, float(kernel.ridge))
    kernel = kernel.times(1 / kernel.floor)
    excess, vectors = gram_eigh(kernel.factor)
    representation = from_excess(vectors, excess, optimisation.penalty)
    return SolverResult.of_search(representation, converged, float(kernel.ridge))
