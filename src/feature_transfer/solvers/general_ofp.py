"""OFP under a shift, with a ridge, or for several settings: a grid of λ, and then L-BFGS.

A point of the search is (log a, θ) as in `ofp_family.py`, and then log λ₀ if there is a ridge.
"""

import math
from dataclasses import replace

from torch import Tensor

from feature_transfer.solvers import ridge
from feature_transfer.solvers.mean_objective import KernelAndRidge, MeanObjective
from feature_transfer.solvers.ofp_family import (
    ANGLES,
    Candidate,
    Family,
    has_outlier,
    lowest,
    polish,
)
from feature_transfer.solvers.optimisation import Optimisation, SolverResult

LOG_AMPLITUDES = (10.0, 7.0, 5.0, 3.5, 2.0, 0.5, -1.5)
#: A shape's best point on the grid is polished unless it is worse than the best by this factor.
BEHIND = 1.2
#: Beyond this, the logarithm of λ₀ in its unit stands for a limit.
MAX_LOG_RIDGE = 60.0
#: A smaller λ₀ lies on a plateau, which a search could not leave after a change of λ.
LEAST_LOG_START = -7.0


def solve(optimisation: Optimisation) -> SolverResult:
    """Return B⋆ with the best λ and λ₀ that are found. It is never worse than RP or tuned ridge."""
    search = Search(optimisation)
    family = search.family
    without_features = SolverResult.of_search(family.like_rp, True, 0.0)
    if optimisation.with_ridge:
        tuned = ridge.tune(optimisation, family.like_rp)
        without_features, rp_value = replace(without_features, ridge=tuned.ridge), tuned.value
    else:
        one = optimisation.space.eta.new_ones(())
        rp_value = search.objective.exact(KernelAndRidge(one, family.vectors[:, :1] * 0, 0 * one))
    if not len(family.squares):
        return without_features

    angles = (*ANGLES, *family.extra_angles)
    starts = [lowest([search.start(a, angle) for a in LOG_AMPLITUDES]) for angle in angles]
    if optimisation.with_ridge and has_outlier(optimisation.space.eta):
        # Any floor on the grid learns that direction, so the limit without one is a start too.
        starts.append(search.start(family.max_log_amplitude, 0.0))
    cutoff = BEHIND * lowest(starts).value
    best = lowest([search.polished(start) for start in starts if start.value <= cutoff])
    if best.value >= rp_value:
        return without_features
    kernel = search.kernel(best.point)
    return SolverResult.of_search(
        family.representation(best.point), best.converged, float(kernel.ridge)
    )


class Search:
    """The objective as a function of the point."""

    def __init__(self, optimisation: Optimisation) -> None:
        self.optimisation, self.family = optimisation, Family(optimisation)
        self.objective = MeanObjective(optimisation)

    def kernel(self, point: Tensor) -> KernelAndRidge:
        """Return the kernel of the point's representation, at that representation's own scale."""
        floor = 1 / (1 + self.family.ratios(point)[1])
        factor = self.family.vectors * self.family.lengths(point) * floor.sqrt()
        if not self.optimisation.with_ridge:
            return KernelAndRidge(floor, factor, point.new_zeros(()))
        return KernelAndRidge(
            floor,
            factor,
            point[2].clamp(-MAX_LOG_RIDGE, MAX_LOG_RIDGE).exp() * self._size(floor, factor),
        )

    def start(self, log_amplitude: float, angle: float) -> Candidate:
        """Return a point of the grid, with roughly its best λ₀."""
        point = self.optimisation.space.eta.new_tensor([log_amplitude, angle, 0.0])
        if self.optimisation.with_ridge:
            tuned = ridge.tune(self.optimisation, self.family.representation(point), ridge.ROUGH)
            point[2] = max(math.log(tuned.ridge / float(self.kernel(point).ridge)), LEAST_LOG_START)
        return Candidate(point, self.objective.exact(self.kernel(point)))

    def polished(self, start: Candidate) -> Candidate:
        """Return the local minimum that L-BFGS reaches from a start."""
        point, converged = polish(self._log_value, start.point, self.optimisation.space.worst)
        return Candidate(point, self.objective.exact(self.kernel(point)), converged)

    def _size(self, floor: Tensor, factor: Tensor) -> Tensor:
        """Return the unit of λ₀: about tr A, but from medians, which no outlier sways."""
        space = self.optimisation.space
        columns = space.whiten(factor).square().sum(0)
        return floor * space.rank * space.eta.median() + len(columns) * columns.median()

    def _log_value(self, point: Tensor, power: float) -> Tensor:
        return self.objective.logarithm(self.kernel(point), power)
