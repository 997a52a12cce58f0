"""The end-to-end predictor (EEP): the best B̂ of a given width, with the best λ."""

from dataclasses import replace

import numpy as np

from feature_transfer.solvers import full_width, general_eep, limited_width
from feature_transfer.solvers.optimisation import Optimisation, SolverResult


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
        result = limited_width.solve(optimisation, width)
    if width is None:
        return result
    p, columns = result.representation.features.shape
    padded = np.pad(result.representation.features, ((0, 0), (0, min(width, p) - columns)))
    return replace(result, representation=replace(result.representation, features=padded))
