"""The oracle-featurization predictor (OFP): B̂ = B⋆ with the best λ.

Only λ_α/λ and λ_β/λ matter. They are searched as an amplitude a and a shape s in [0, 1], such that
the exact penalty gives K ∝ I + a·u/(1 − s + s·u), with u the eigenvalues of B⋆B⋆ᵀ over their mean.
So s = 0 weighs the features by their size, s = 1 weighs them alike, and a = 0 is RP.

A point of the search is (log a, θ) with s = sin²θ, which puts both ends of s at finite points.
"""

import math
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.representation import Representation, kernel_excess
from feature_transfer.solvers.lbfgs import by_autograd, descend
from feature_transfer.solvers.low_rank import LowRankObjective
from feature_transfer.solvers.objective import SCHATTEN_POWERS
from feature_transfer.solvers.optimisation import Optimisation, SolverResult

#: From the highest, beyond which the objective can be too flat to leave.
LOG_AMPLITUDES = (6.0, 4.0, 2.5, 1.0, -1.0)
ANGLES = (0.05, 0.9, 1.53)
MAX_LOG_AMPLITUDE = 30.0
#: A part of the grid is given up once it is worse than the best by this factor.
BEHIND = 1.05


@dataclass(frozen=True)
class Candidate:
    point: Tensor
    value: float
    converged: bool = False


def solve(optimisation: Optimisation) -> SolverResult:
    """Return B⋆ with the best λ that a grid and L-BFGS find. It is never worse than RP."""
    features, penalty = optimisation.problem.features, optimisation.penalty
    like_rp = Representation(features, lam=0.0, lam_beta=1.0, penalty=penalty)
    search = Search(optimisation)
    if not len(search.squares):
        return SolverResult(like_rp)
    best = _lowest([search.polish(start) for start in search.starts()])
    if best.value >= search.rp_value:
        return SolverResult.of_search(like_rp, best.converged)
    lam_alpha, lam_beta = search.ratios(best.point)
    representation = Representation(features, 1.0, float(lam_alpha), float(lam_beta), penalty)
    return SolverResult.of_search(representation, best.converged)


class Search:
    """The objective as a function of the point. The kernel is diag(η) + LLᵀ."""

    def __init__(self, optimisation: Optimisation) -> None:
        space = optimisation.space
        self.eta, self.worst, self.penalty = space.eta, space.worst, optimisation.penalty
        self.squares, vectors = gram_eigh(space.eta.new_tensor(optimisation.problem.features))
        self.directions = space.whiten(vectors)  # L is these, each with a length
        self.objective = LowRankObjective(optimisation)
        self.exact_power = math.inf if space.worst else 1
        no_features = self.eta.new_zeros(space.rank, 1)
        self.rp_value = self.objective(self.eta, no_features, self.exact_power).value

    def ratios(self, point: Tensor) -> tuple[Tensor, Tensor]:
        """Return λ_α/λ and λ_β/λ."""
        amplitude = point[0].clamp(-MAX_LOG_AMPLITUDE, MAX_LOG_AMPLITUDE).exp()
        shape = point[1].sin() ** 2
        size = (1 - shape) * self.squares.mean() + 1e-6 * self.squares[-1]  # λ_α stays positive
        return size / (amplitude + shape), shape / amplitude

    def lengths(self, point: Tensor) -> Tensor:
        """Return the factor on each direction in L."""
        lam_alpha, lam_beta = self.ratios(point)
        excess = kernel_excess(self.squares, 1.0, lam_alpha, lam_beta, self.penalty)
        return (excess * (1 + lam_beta)).sqrt()

    def starts(self) -> list[Candidate]:
        """Return the grid's best point for each shape, unless another shape's is far better.

        The two ends of the shape's range often have minima of their own.
        """
        by_angle: dict[float, list[Candidate]] = {angle: [] for angle in ANGLES}
        angles, lowest = list(ANGLES), math.inf
        for log_amplitude in LOG_AMPLITUDES:
            for angle in angles:
                by_angle[angle].append(self._roughly(self.eta.new_tensor([log_amplitude, angle])))
            angles.reverse()  # back and forth, so that each solve for b starts near its root
            lowest_in_row = min(column[-1].value for column in by_angle.values())
            lowest = min(lowest, lowest_in_row)
            if lowest_in_row > BEHIND * lowest:
                break
        first, middle, last = (_lowest(column) for column in by_angle.values())
        minima = [end for end in (first, last) if end.value < middle.value] or [middle]
        return [candidate for candidate in minima if candidate.value <= BEHIND * lowest]

    def polish(self, start: Candidate) -> Candidate:
        """Return the local minimum that L-BFGS reaches from a start."""
        point = start.point
        for power in SCHATTEN_POWERS[2::2] if self.worst else (1,):
            function = by_autograd(partial(self._log_value, power=power))
            for _ in range(5):
                descent = descend(function, point, steps=20, tolerance=1e-9)
                point = descent.point
                if descent.stalled:
                    break
        factor = self.directions * self.lengths(point)
        value = self.objective(self.eta, factor, self.exact_power).value
        return Candidate(point, value, converged=descent.stalled)

    def _roughly(self, point: Tensor) -> Candidate:
        factor = self.directions * self.lengths(point)
        return Candidate(point, self.objective.rough(self.eta, factor, self.exact_power))

    def _log_value(self, point: Tensor, power: float) -> Tensor:
        lengths = self.lengths(point)
        evaluation = self.objective(self.eta, self.directions * lengths.detach(), power)
        # This term is zero, but hands the known gradient in the lengths to autograd.
        by_lengths = (evaluation.by_factor * self.directions).sum(0)
        linear_term = by_lengths @ (lengths - lengths.detach())
        positive_floor = 1e-12 * self.rp_value + 1e-300
        return (evaluation.value + linear_term + positive_floor).log()


def _lowest(candidates: list[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.value)
