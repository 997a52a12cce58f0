"""Theorem 3.3: the asymptotic risk of a representation."""

import torch
from torch import Tensor

from feature_transfer.model.inputs import SampleSizes, as_nonnegative, as_sample_sizes
from feature_transfer.model.problem import Problem, Whitened
from feature_transfer.model.representation import Representation
from feature_transfer.model.risk import Risk, risk_from_parts
from feature_transfer.theory.kernels import analysed, times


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

    With a test covariance, M = R⁻¹Σ′R⁻ᵀ and S = W·diag(x)·Wᵀ, the bias is ‖M^½SG‖², and
    𝒱′ = tr M(I − S)²/(n − df₂) multiplies 𝔅 and σ². docs/derivations.md treats a singular Σ.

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
    sizes = space.eta.new_tensor(as_sample_sizes(n))
    parts = analysed(space, representation).parts(sizes, ridge)
    noise = times(parts.factor, torch.full_like(parts.factor, space.noise_variance))
    return risk_from_parts(n, *torch.stack([parts.bias, parts.data_variance, noise]).tolist())


def worst_task(
    problem: Problem, representation: Representation, n: int, ridge: float, device: str
) -> Tensor:
    """Return a task β⋆ = B⋆α⋆ that attains the worst-case risk, whatever the design."""
    kernel = analysed(problem.whitened("worst", device), representation)
    return problem.task_factor("worst", device) @ kernel.worst_case(n, ridge).task
