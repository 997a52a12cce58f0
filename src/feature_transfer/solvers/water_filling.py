"""The best unlearnt shares x for given signal strengths: the core of every closed form.

The objective rises with the bias and with Σxᵢ², under Σxᵢ = h − n and 0 ≤ xᵢ ≤ 1. Its optimality
conditions leave one scalar free; docs/derivations.md has the proof.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.model.linalg import counting
from feature_transfer.solvers.objective import Objective
from feature_transfer.theory.asymptotics import unlearnt_shares, variance_factor

#: An optimum on the boundary is a limit. It is approached to about this relative distance.
LIMIT = 1e-8
#: The free scalar is sought this far beyond the signal strengths, on a log scale.
LOG_MARGIN = 45


@dataclass(frozen=True)
class Optimum:
    """The best kernel for some signal strengths."""

    t: Tensor  #: the whitened kernel's h eigenvalues, positive and scaled to b = 1
    value: float  #: the infimum of the objective


def best_spectrum(signal: Tensor, h: int, n: int, objective: Objective, worst: bool) -> Optimum:
    """Return the best kernel that commutes with C, whose top eigenvalues `signal` holds."""
    rank = int(signal.count_nonzero())
    c = torch.cat([signal, signal.new_zeros(h - len(signal))])

    def value(x: Tensor) -> Tensor:
        bias = (x**2 * c).amax(-1) if worst else x**2 @ c
        return objective(bias, variance_factor(x))

    def shares(log_level: Tensor) -> Tensor:
        level = log_level.exp()[..., None]
        profile = (level / c).sqrt().clamp(max=1) if worst else level / (c + level)
        return _fill(profile, h - n)

    is_average_risk = (
        not (worst or objective.relaxed)
        and objective.on_bias == objective.on_product
        and objective.on_factor > 0
    )
    if rank == 0 or objective.on_bias == objective.on_product == 0:
        x = torch.full_like(c, 1 - n / h)  # only the variance counts
    elif rank <= n and objective.on_factor == 0 and not objective.relaxed:
        # The bias vanishes along K = P + εΣ⁺, and the objective with it.
        return Optimum(_scaled(c + LIMIT * c[rank - 1], n)[0], 0.0)
    elif is_average_risk:  # K = P + σ²/(h − n)·Σ⁺
        t, x = _scaled(c + objective.on_factor / objective.on_bias / (h - n), n)
        return Optimum(t, float(value(x)))
    else:
        low = c[min(rank, n + 1) - 1].log() - LOG_MARGIN
        high = c[0].log() if worst else c[0].log() + LOG_MARGIN
        x = shares(_scan(lambda points: value(shares(points)), low, high))
    # Raising t by this much moves the fixed point by a share LIMIT at most.
    floor = LIMIT * (x * (1 - x)).mean()
    return Optimum(((1 - x) / x).maximum(floor), float(value(x)))


def _scaled(t: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """Return descending eigenvalues rescaled to b = 1, and their x."""
    (x,), _ = unlearnt_shares(t, t.new_tensor([n]), 0.0)
    return t * ((1 - x[0]) / x[0] / t[0]), x


def _fill(profile: Tensor, total: int) -> Tensor:
    """Return x = min(1, ν·profile) with Σx = total, for profiles that rise along the last axis."""
    free = counting(profile.shape[-1], profile)
    # Fixing all but the first j entries at 1 overstates the sum, so the true ν is the largest.
    level = ((total - (len(free) - free)) / profile.cumsum(-1)).amax(-1, keepdim=True)
    return (level * profile).clamp(max=1)


def _scan(function: Callable[[Tensor], Tensor], low: Tensor, high: Tensor) -> Tensor:
    """Return the minimiser, by ever finer grids. The first is dense, as there can be two minima."""
    for points in (257, *[33] * 8):
        grid = low + (high - low) * torch.linspace(0, 1, points, dtype=low.dtype, device=low.device)
        best = function(grid).nan_to_num(torch.inf).argmin()
        low, high = grid[(best - 1).clamp(min=0)], grid[(best + 1).clamp(max=points - 1)]
    return grid[best]
