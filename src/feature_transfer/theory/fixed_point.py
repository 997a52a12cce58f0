"""The self-consistent equation (Eq. 13, with an optional ridge)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor


def newton(
    residual: Callable[[Tensor], tuple[Tensor, Tensor]], start: Tensor, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Find roots of increasing functions, elementwise, by Newton's method within a bracket.

    `residual` gives the functions' values and slopes. Returns the last point at which it was
    called, and the step that remains from there.
    """
    point = start
    low, high = torch.full_like(start, -math.inf), torch.full_like(start, math.inf)
    for _ in range(300):
        value, slope = residual(point)
        step = (-value / slope.clamp(min=1e-300)).clamp(-4, 4)
        done = (step.abs() <= tolerance) | (high - low <= tolerance)
        if done.all():
            return point, step.clamp(-tolerance, tolerance)
        low, high = torch.where(value < 0, point, low), torch.where(value > 0, point, high)
        proposal = point + step
        proposal = torch.where((low < proposal) & (proposal < high), proposal, (low + high) / 2)
        point = torch.where(done, point, proposal)
    raise ArithmeticError("the self-consistent equation has no root in floating point")


def fixed_point(
    t: Tensor, n: Tensor, ridge: Tensor | float = 0.0, guess: Tensor | None = None
) -> Tensor:
    """Return the b that solves n − Σᵢ btᵢ/(1 + btᵢ) = λ₀b, for each n.

    `t` holds positive eigenvalues. Without a ridge each n must be less than their number.
    """

    def residual(log_b: Tensor) -> tuple[Tensor, Tensor]:
        b = log_b.exp()
        scaled = b[..., None] * t
        x = 1 / (1 + scaled)
        learnt, large = scaled * x, scaled > 1
        # Terms near 1 are counted apart, so that their distance from 1 survives the sum.
        value = torch.where(large, -x, learnt).sum(-1) + (large.sum(-1) - n)
        return value + ridge * b, (x * learnt).sum(-1) + ridge * b

    if guess is None:
        typical = t.median() if len(t) else t.new_ones(())
        guess = n / ((len(t) - n).clamp(min=1) * typical + ridge)
    log_b, step = newton(residual, guess.log(), tolerance=1e-8)  # the last step squares the error
    return (log_b + step).exp()


def differentiable_fixed_point(t: Tensor, n: int, guess: Tensor | None = None) -> Tensor:
    """Return the ridgeless b₀, with the implicit derivative of Eq. 83 for autograd."""
    b = fixed_point(t.detach(), t.new_tensor(n), guess=guess)
    x = 1 / (1 + b * t.detach())
    return b - (b * x**2 / (t.detach() * x**2).sum()) @ (t - t.detach())


def unlearnt_shares(t: Tensor, n: Tensor, ridge: Tensor | float) -> tuple[Tensor, Tensor]:
    """Return x (one row for each n) and the variance factor 𝒱, from A's positive eigenvalues."""
    # With enough samples and no ridge, the fit is least squares and leaves nothing unlearnt.
    x = t.new_zeros(len(n), len(t))
    factor = len(t) / (n - len(t)).clamp(min=0)
    ridges = ridge + torch.zeros_like(n)
    scarce = (n < len(t)) | (ridges > 0)
    if scarce.any():
        b = fixed_point(t, n[scarce], ridges[scarce])
        x[scarce] = 1 / (1 + b[:, None] * t)
        factor[scarce] = variance_factor(x[scarce], ridges[scarce] * b)
    return x, factor


def variance_factor(x: Tensor, ridge_times_b: Tensor | float = 0.0) -> Tensor:
    """Return 𝒱 = Σ(1 − xᵢ)²/(Σxᵢ(1 − xᵢ) + λ₀b) over the last axis. The divisor is n − df₂."""
    return ((1 - x) ** 2).sum(-1) / ((x * (1 - x)).sum(-1) + ridge_times_b)
