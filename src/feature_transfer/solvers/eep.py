"""The end-to-end predictor (EEP): the best B̂ of a given width, with the best λ."""

from dataclasses import replace

import numpy as np

from feature_transfer.solvers import full_width, general_eep, limited_width
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.theory.kernels import analysed

#: Where the full-width kernel has a larger eigenvalue than this, or Σ's spectrum spans its square,
#: rounding can stall or mislead the fast search, so the general one is run too.
STIFF = 1e6


def solve(optimisation: Optimisation) -> SolverResult:
    """Return the closed form if the width allows it, and otherwise the result of a search.

    Where a width k is given, B̂ is padded with zeros to min(k, p) columns.
    """
    width = optimisation.width
    if not optimisation.is_the_papers:
        result = general_eep.solve(optimisation)
    elif width is None or width >= optimisation.space.rank - 1:
        result = full_width.solve(optimisation)
    else:
        result = _limited(optimisation, width)
    if width is None or result.representation.diagonal is not None:
        return result
    p, columns = result.representation.features.shape
    padded = np.pad(result.representation.features, ((0, 0), (0, min(width, p) - columns)))
    return replace(result, representation=replace(result.representation, features=padded))


def _limited(optimisation: Optimisation, width: int) -> SolverResult:
    """Return the best local optimum. They are ranked by Theorem 3.3, not by their own searches."""
    optimisation.check_room_for_search(width)
    results = limited_width.local_optima(optimisation, width)
    optimum, eta = optimisation.optimum, optimisation.space.eta
    can_reach_zero = optimum.value == 0 and width >= len(optimisation.signal.values)
    is_stiff = optimum.t[0] > STIFF or eta[0] > STIFF**2 * eta[-1]
    if not results or (is_stiff and not can_reach_zero):
        results.append(general_eep.search(optimisation, width))
    if len(results) == 1:
        return results[0]

    def value(result: SolverResult) -> float:
        kernel = analysed(optimisation.space, result.representation)
        parts = kernel.parts(eta.new_tensor([optimisation.n]), ridge=0.0)
        return float(optimisation.objective.of_parts(parts))

    return min(results, key=value)
