"""The best unlearnt shares x for given signal strengths: the core of every closed form.

The objective rises with the bias and with Σxᵢ², under Σxᵢ = h − n and 0 ≤ xᵢ ≤ 1. A ridge
relaxes the first to Σxᵢ ≥ h − n. The optimality conditions leave one scalar free;
docs/derivations.md has the proof.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.model.linalg import counting, in_pieces
from feature_transfer.solvers.objective import Objective
from feature_transfer.solvers.scanning import scan
from feature_transfer.theory.fixed_point import unlearnt_shares, variance_factor

#: An optimum on the boundary is a limit. It is approached to about this relative distance.
LIMIT = 1e-8
#: The free scalar is sought this far beyond the signal strengths, on a log scale.
LOG_MARGIN = 45


@dataclass(frozen=True)
class Optimum:
    """The best kernel for some signal strengths."""

    t: Tensor  #: the whitened kernel's h eigenvalues at b = 1; without a ridge, all are positive
    value: float  #: the infimum of the objective
    ridge: float = 0.0


def best_spectrum(signal: Tensor, h: int, n: int, objective: Objective, worst: bool) -> Optimum:
    """Return the best kernel that commutes with C, whose top eigenvalues `signal` holds."""
    rank = int(signal.count_nonzero())
    c = torch.cat([signal, signal.new_zeros(h - len(signal))])

    is_average_risk = not worst and objective.is_risk and objective.on_factor > 0
    if rank == 0 or objective.on_bias == objective.on_product == 0:
        x = torch.full_like(c, 1 - n / h)  # only the variance counts
    elif rank <= n and objective.on_factor == 0 and not objective.relaxed:
        # The bias vanishes along K = P + εΣ⁺, and the objective with it.
        return Optimum(_scaled(c + LIMIT * c[rank - 1], n)[0], 0.0)
    elif is_average_risk:  # K = P + σ²/(h − n)·Σ⁺
        t, x = _scaled(c + objective.on_factor / objective.on_bias / (h - n), n)
        return Optimum(t, float(_value(x, c, 0.0, objective, worst)))
    else:
        x = _scanned_shares(c, n, objective, worst, with_ridge=False)
    # Raising t by this much moves the fixed point by a share LIMIT at most.
    floor = LIMIT * (x * (1 - x)).mean()
    return Optimum(((1 - x) / x).maximum(floor), float(_value(x, c, 0.0, objective, worst)))


def best_spectrum_with_ridge(
    signal: Tensor, h: int, n: int, objective: Objective, worst: bool
) -> Optimum:
    """Return `best_spectrum` with λ₀ optimised too. At b = 1, λ₀ is n − Σ(1 − xᵢ)."""
    rank = len(signal)
    c = torch.cat([signal, signal.new_zeros(h - rank)])
    if rank == 0 or objective.on_bias == objective.on_product == 0:
        return Optimum(torch.zeros_like(c), 0.0, float(n))  # it is best to learn nothing
    if rank <= n and objective.on_factor == 0:  # the objective vanishes with the ridge
        t = c / (LIMIT * c[rank - 1])
        return Optimum(t, 0.0, n - rank + float((1 / (1 + t[:rank])).sum()))
    x = _scanned_shares(c, n, objective, worst, with_ridge=True)
    ridge = (n - (1 - x).sum()).clamp(min=0)
    return Optimum((1 - x) / x, float(_value(x, c, ridge, objective, worst)), float(ridge))


def _value(
    x: Tensor, c: Tensor, ridge: Tensor | float, objective: Objective, worst: bool
) -> Tensor:
    """Return the objective for each row of shares x, at b = 1."""
    bias = (x**2 * c).amax(-1) if worst else x**2 @ c
    return objective(bias, variance_factor(x, ridge))


def _scanned_shares(
    c: Tensor, n: int, objective: Objective, worst: bool, with_ridge: bool
) -> Tensor:
    """Return the best x = min(1, ν·profile), over the level on which the profile depends."""
    rank, total = int(c.count_nonzero()), len(c) - n

    def profile(log_level: Tensor) -> Tensor:
        level = log_level.exp()[..., None]
        return (level / c).sqrt().clamp(max=1) if worst else level / (c + level)

    def shares(log_level: Tensor) -> Tensor:
        rising = profile(log_level)
        # With a ridge, Σx may exceed h − n, so no share is pressed below its profile.
        return (_multiplier(rising, total).clamp(min=int(with_ridge)) * rising).clamp(max=1)

    def values(log_levels: Tensor) -> Tensor:
        x = shares(log_levels)
        ridge = (n - (1 - x).sum(-1)).clamp(min=0) if with_ridge else 0.0
        return _value(x, c, ridge, objective, worst)

    low = c[min(rank, n + 1) - 1].log() - LOG_MARGIN
    high = c[0].log() if worst else c[0].log() + LOG_MARGIN
    if worst and rank > n:
        # The level is the worst-case bias s, which has a least feasible value. All levels below
        # it give the same x, and on that plateau a scan cannot tell on which side the minimum is.
        low = low + 2 * _multiplier(profile(low), total)[0].log()
    return shares(scan(lambda grid: in_pieces(values, grid, len(c)), low, high))


def _scaled(t: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """Return descending eigenvalues rescaled to b = 1, and their x."""
    (x,), _ = unlearnt_shares(t, t.new_tensor([n]), 0.0)
    return t * ((1 - x[0]) / x[0] / t[0]), x


def _multiplier(profile: Tensor, total: int) -> Tensor:
    """Return the ν with Σ min(1, ν·profile) = total, for profiles that rise along the last axis."""
    free = counting(profile.shape[-1], profile)
    # Fixing all but the first j entries at 1 overstates the sum, so the true ν is the largest.
    return ((total - (len(free) - free)) / profile.cumsum(-1)).amax(-1, keepdim=True)
