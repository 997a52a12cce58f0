"""Theorem 3.3: the asymptotic risk of a representation, for every n from one eigendecomposition."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from feature_transfer.model.inputs import SampleSizes, as_nonnegative, as_sample_sizes
from feature_transfer.model.linalg import counting, gram_eigh
from feature_transfer.model.problem import Problem, Whitened
from feature_transfer.model.representation import Representation
from feature_transfer.model.risk import Risk, risk_from_parts
from feature_transfer.theory.fixed_point import fixed_point


def asymptotic_risk(
    problem: Problem,
    representation: Representation,
    n: SampleSizes,
    objective: str = "average",
    ridge: float = 0.0,
    device: str = "cpu",
) -> Risk:
    """Compute ℜ = 𝔅 + 𝒱𝔅 + σ²𝒱, on `average` over tasks (Eq. 15) or at `worst` (Eq. 55).

    With A = RᵀKR = W·diag(t)·Wᵀ, xᵢ = 1/(1 + btᵢ) is the share of direction i left unlearnt.
    Then 𝔅 = ‖diag(x)·WᵀG‖² and 𝒱 = df₂/(n − df₂), with df₂ = Σ(1 − xᵢ)². Without a ridge λ₀
    this is σ²h/(n − h) for n > h = rank Σ, and infinite at n = h.

    Args:
        n: a sample size, or an array of them.

    Returns:
        ℜ and its components: floats for one n, and arrays for an array of n.
    """
    as_sample_sizes(n)
    ridge = as_nonnegative(ridge, "ridge")
    return whitened_risk(problem.whitened(objective, device), representation, n, ridge)


def whitened_risk(
    space: Whitened, representation: Representation, n: SampleSizes, ridge: float = 0.0
) -> Risk:
    """Return `asymptotic_risk` for a problem that is whitened already."""
    kernel = representation.kernel(space)
    t, vectors = gram_eigh(kernel.factor, kernel.diagonal)
    x, factor = unlearnt_shares(t, t.new_tensor(as_sample_sizes(n)), ridge)
    tasks = vectors.T @ space.tasks
    if len(t) < space.rank:  # what lies outside the kernel's range is never learnt
        tasks = torch.cat([tasks, space.tasks - vectors @ tasks])
        x = torch.cat([x, x.new_ones(len(x), space.rank)], dim=1)
    if space.worst:
        bias = torch.stack([smooth_bias(row[:, None] * tasks, math.inf).value for row in x])
    else:
        bias = x**2 @ (tasks**2).sum(1)
    # An infinite 𝒱 has nothing to amplify where the bias or the noise is zero.
    data = torch.where(bias > 0, factor * bias, 0)
    noise = factor * space.noise_variance if space.noise_variance else torch.zeros_like(factor)
    return risk_from_parts(n, bias.tolist(), data.tolist(), noise.tolist())


def worst_task(
    problem: Problem, representation: Representation, n: int, ridge: float, device: str
) -> Tensor:
    """Return a task β⋆ = B⋆α⋆ that attains the worst-case bias, whatever the design."""
    space = problem.whitened("worst", device)
    kernel = representation.kernel(space)
    t, vectors = gram_eigh(kernel.factor, kernel.diagonal)
    x, _ = unlearnt_shares(t, t.new_tensor([n]), ridge)
    unlearnt = space.tasks - vectors @ ((1 - x.T) * (vectors.T @ space.tasks))
    values, directions = torch.linalg.eigh(unlearnt.T @ unlearnt)
    # A minimax optimum ties the top eigenvalue. Projecting a fixed vector picks one task from the
    # tie, whichever basis LAPACK returns.
    rounding = 1e-24 * (space.tasks**2).sum()
    top = directions[:, values >= values[-1] * (1 - 1e-4) - rounding]
    choice = top @ (top.T @ counting(len(top), top).sqrt())
    choice = choice / choice.norm() if choice.any() else top[:, -1]
    return problem.task_factor("worst", device) @ choice


def unlearnt_shares(t: Tensor, n: Tensor, ridge: float) -> tuple[Tensor, Tensor]:
    """Return x (one row for each n) and the variance factor 𝒱, from A's positive eigenvalues."""
    # With enough samples and no ridge, the fit is least squares and leaves nothing unlearnt.
    x = t.new_zeros(len(n), len(t))
    factor = len(t) / (n - len(t)).clamp(min=0)
    scarce = (n < len(t)) | (ridge > 0)
    if scarce.any():
        b = fixed_point(t, n[scarce], ridge)
        x[scarce] = 1 / (1 + b[:, None] * t)
        factor[scarce] = variance_factor(x[scarce], ridge * b)
    return x, factor


def variance_factor(x: Tensor, ridge_times_b: Tensor | float = 0.0) -> Tensor:
    """Return 𝒱 = Σ(1 − xᵢ)²/(Σxᵢ(1 − xᵢ) + λ₀b) over the last axis. The divisor is n − df₂."""
    return ((1 - x) ** 2).sum(-1) / ((x * (1 - x)).sum(-1) + ridge_times_b)


class SmoothBias(NamedTuple):
    value: Tensor
    half_gradient: Tensor


def smooth_bias(unlearnt: Tensor, power: float) -> SmoothBias:
    """Return the Schatten `power`-norm of (SG)ᵀSG, and half its gradient in SG = `unlearnt`.

    Power 1 is the average bias, and power ∞ the worst-case bias.
    """
    if power == 1:
        return SmoothBias((unlearnt**2).sum(), unlearnt)
    wide = unlearnt.shape[1] > unlearnt.shape[0]
    tall = unlearnt.T if wide else unlearnt
    values, vectors = torch.linalg.eigh(tall.T @ tall)
    top = values[-1].clamp(min=1e-300)
    shares = (values / top).clamp(min=0)
    norm = (shares**power).sum().clamp(min=1) ** (1 / power)
    slope = (tall @ vectors * (shares / norm) ** (power - 1)) @ vectors.T
    return SmoothBias(values[-1].clamp(min=0) * norm, slope.T if wide else slope)
