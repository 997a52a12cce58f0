"""The best λ₀ for a given representation, and the passage to a λ₀ that was asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from feature_transfer.model.representation import Representation
from feature_transfer.solvers.optimisation import Optimisation, SolverResult
from feature_transfer.solvers.scanning import scan
from feature_transfer.solvers.water_filling import LIMIT
from feature_transfer.theory.kernels import analysed

#: λ₀/n is sought this far beyond A's eigenvalues, on a log scale.
LOG_MARGIN = 21
#: The scans of `tune`, which end within 10⁻⁴ of log λ₀, and those that only rank kernels.
THOROUGH = (129, *[9] * 7)
ROUGH = (33, 9)


@dataclass(frozen=True)
class Tuned:
    ridge: float
    value: float


def tune(
    optimisation: Optimisation, representation: Representation, grids: Sequence[int] = THOROUGH
) -> Tuned:
    """Return the λ₀ > 0 with the least mean objective. A best λ₀ of 0 or ∞ is approached."""
    settings = optimisation.settings
    kernels = [analysed(setting.space, representation) for setting in settings]

    def values(log_ridges: Tensor) -> Tensor:
        total = torch.zeros_like(log_ridges)
        for setting, kernel in zip(settings, kernels, strict=True):
            parts = kernel.parts(torch.full_like(log_ridges, setting.n), log_ridges.exp())
            total += setting.objective.of_parts(parts)
        return total / len(settings)

    scales = (optimisation.n * torch.cat([kernel.t for kernel in kernels])).log()
    if not len(scales):  # the kernel is zero, and no λ₀ changes that
        scales = scales.new_zeros(1)
    best = scan(values, scales.min() - LOG_MARGIN, scales.max() + LOG_MARGIN, grids)
    return Tuned(float(best.exp()), float(values(best[None])))


def rescaled(optimisation: Optimisation, result: SolverResult, ridge: float) -> SolverResult:
    """Return the same predictor with this λ₀ > 0, by scaling its kernel.

    A best λ₀ of 0 is then a limit, which a large kernel approaches.
    """
    found = result.ridge
    if not found:
        t = analysed(optimisation.space, result.representation).t
        found = LIMIT * float(t.topk(min(optimisation.n + 1, len(t))).values[-1]) if len(t) else 1.0
    return replace(result, representation=result.representation.times(ridge / found), ridge=ridge)
