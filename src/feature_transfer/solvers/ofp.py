"""The oracle-featurization predictor (OFP): B̂ = B⋆ with the best λ of `ofp_family.py`."""

import math

from torch import Tensor

from feature_transfer.solvers import general_ofp
from feature_transfer.solvers.low_rank import LowRankObjective
from feature_transfer.solvers.ofp_family import ANGLES, Candidate, Family, lowest, polish
from feature_transfer.solvers.optimisation import Optimisation, SolverResult

#: From the highest, beyond which the objective can be too flat to leave.
LOG_AMPLITUDES = (6.0, 4.0, 2.5, 1.0, -1.0)
#: A part of the grid is given up once it is worse than the best by this factor.
BEHIND = 1.05


def solve(optimisation: Optimisation) -> SolverResult:
    """Return B⋆ with the best λ that a grid and L-BFGS find. It is never worse than RP."""
    if not optimisation.is_the_papers:
        return general_ofp.solve(optimisation)
    family = Family(optimisation)
    if not len(family.squares):
        return SolverResult(family.like_rp)
    search = Search(optimisation, family)
    best = lowest([search.polished(start) for start in search.starts()])
    if best.value >= search.rp_value:
        return SolverResult.of_search(family.like_rp, best.converged)
    return SolverResult.of_search(family.representation(best.point), best.converged)


class Search:
    """The objective as a function of the point. The kernel is diag(η) + LLᵀ."""

    def __init__(self, optimisation: Optimisation, family: Family) -> None:
        space = optimisation.space
        self.eta, self.worst, self.lengths = space.eta, space.worst, family.lengths
        self.extra_angles = family.extra_angles
        self.directions = space.whiten(family.vectors)  # L is these, each with a length
        self.objective = LowRankObjective(optimisation)
        self.exact_power = math.inf if space.worst else 1
        no_features = self.eta.new_zeros(space.rank, 1)
        self.rp_value = self.objective(self.eta, no_features, self.exact_power).value

    def starts(self) -> list[Candidate]:
        """Return the grid's best point for each shape, unless another shape's is far better.

        The two ends of the shape's range often have minima of their own.
        """
        by_angle: dict[float, list[Candidate]] = {angle: [] for angle in ANGLES}
        angles, least = list(ANGLES), math.inf
        for log_amplitude in LOG_AMPLITUDES:
            for angle in angles:
                by_angle[angle].append(self._roughly(self.eta.new_tensor([log_amplitude, angle])))
            angles.reverse()  # back and forth, so that each solve for b starts near its root
            lowest_in_row = min(column[-1].value for column in by_angle.values())
            least = min(least, lowest_in_row)
            if lowest_in_row > BEHIND * least:
                break
        first, middle, last = (lowest(column) for column in by_angle.values())
        minima = [end for end in (first, last) if end.value < middle.value] or [middle]
        for angle in self.extra_angles:
            points = [self.eta.new_tensor([amplitude, angle]) for amplitude in LOG_AMPLITUDES]
            minima.append(lowest([self._roughly(point) for point in points]))
        return [candidate for candidate in minima if candidate.value <= BEHIND * least]

    def polished(self, start: Candidate) -> Candidate:
        """Return the local minimum that L-BFGS reaches from a start."""
        point, converged = polish(self._log_value, start.point, self.worst)
        factor = self.directions * self.lengths(point)
        value = self.objective(self.eta, factor, self.exact_power).value
        return Candidate(point, value, converged)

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
