"""Theorem 3.3's risk as a function of the kernel, for autograd."""

import math

import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import Array, as_count, as_nonnegative, as_tensor
from feature_transfer.model.linalg import identity, numerical_rank
from feature_transfer.model.problem import Problem
from feature_transfer.model.structure import dense
from feature_transfer.theory.bias import differentiable_bias
from feature_transfer.theory.fixed_point import fixed_point

#: A kernel may have a negative eigenvalue of this share of its largest, as finite differences give.
ROUNDING = 1e-5


def kernel_risk(
    problem: Problem, kernel: Array, n: int, ridge: float | Tensor = 0.0, objective: str = "average"
) -> Tensor:
    """Return the asymptotic risk of β̂ = KXᵀ(XKXᵀ + λ₀I)⁺y, as a scalar that autograd can follow.

    With A = RᵀKR, S = (I + bA)⁻¹ and n − tr(I − S) = λ₀b, it is 𝔅 + 𝒱(𝔅 + σ²), where 𝔅 = ‖SG‖²
    and 𝒱 = tr(I − S)²/(n − tr(I − S)²). No eigenvector enters, so first and second derivatives are
    right where eigenvalues tie, as at K = Σ⁻¹. A test covariance counts as in `asymptotic_risk`.

    Args:
        kernel: K = Γ⁻¹, p×p and positive semidefinite. Its symmetric part counts, and the work is
            done on its device.
        ridge: λ₀. As a positive tensor, it gets a gradient too.
        objective: `average`, or `worst`, which has first derivatives only.

    Without a ridge and for n ≥ rank A, the fit is least squares on A's range. The gradient then
    holds for changes that keep the rank, as for K = BBᵀ, and at n = rank A the risk is infinite.
    """
    n, K = as_count(n, "n"), _checked_kernel(kernel, problem.p)
    as_nonnegative(ridge.item() if isinstance(ridge, Tensor) else ridge, "ridge")
    space = problem.whitened(objective, K.device)
    basis = dense(space.basis, "kernel_risk")
    root = basis * space.eta.sqrt()
    A, unit = root.T @ K @ root, identity(space.rank, K)
    rank = _rank(K.detach(), basis, getattr(kernel, "dtype", None))

    # The mean of β̂ is KR·gain·Rᵀβ⋆.
    if ridge > 0 or n < rank:
        t = torch.linalg.eigvalsh(A.detach()).flip(0)[:rank].clamp(min=1e-300)
        b = fixed_point(t, t.new_tensor(n), float(torch.as_tensor(ridge, dtype=K.dtype).detach()))
        for _ in range(2):  # each of Newton's steps at the root carries one more derivative of b
            S = torch.linalg.inv(unit + b * A)
            excess = space.rank - n - S.trace() + ridge * b
            b = b * (1 - excess / (S.trace() - S.square().sum() + ridge * b))
        S = torch.linalg.inv(unit + b * A)
        gain, divisor = b * S, S.trace() - S.square().sum() + ridge * b
    else:
        gain = _inverse_on_range(A, rank)
        S, divisor = (unit - A @ gain) * (rank < space.rank), K.new_tensor(n - rank)

    unlearnt = S @ space.tasks
    learnt, error = unit - S, unlearnt
    if shift := space.shift:
        extrapolated = shift.unseen.T @ K @ root @ gain
        learnt = shift.inside @ learnt + shift.outside @ extrapolated
        missed = shift.unseen_tasks - extrapolated @ space.tasks
        error = shift.inside @ unlearnt + shift.outside @ missed
    if divisor == 0:
        amplifies = space.noise_variance > 0 or bool(unlearnt.any())
        factor = learnt.sum() * 0 + (math.inf if amplifies else 0.0)
        return factor + (0 if amplifies else error.square().sum())
    factor = learnt.square().sum() / divisor
    if space.worst:
        both = torch.cat([error, factor.clamp(min=1e-300).sqrt() * unlearnt])
        return differentiable_bias(both, math.inf) + factor * space.noise_variance
    return error.square().sum() + factor * (unlearnt.square().sum() + space.noise_variance)


def _checked_kernel(kernel: Array, p: int) -> Tensor:
    """Return the symmetric part in float64, still joined to the caller's graph."""
    plain = as_tensor(kernel.detach() if isinstance(kernel, Tensor) else kernel, "kernel")
    if plain.shape != (p, p):
        raise InputError(f"kernel must be {p}×{p}, as covariance is, but is {(*plain.shape,)}")
    K = kernel.double() if isinstance(kernel, Tensor) else plain
    return (K + K.T) / 2


def _rank(K: Tensor, basis: Tensor, given_type: object) -> int:
    """Return the rank of A. It is that of K on Σ's range, which Σ's own spread does not blur."""
    values = torch.linalg.eigvalsh(basis.T @ K @ basis)
    if values[0] < -ROUNDING * values.abs().max():
        raise InputError("kernel must be positive semidefinite, but has a negative eigenvalue")
    rounding = 2**29 if "float32" in str(given_type) else max(len(K), 16)
    return numerical_rank(values, rounding)


def _inverse_on_range(A: Tensor, rank: int) -> Tensor:
    if rank == len(A):
        return torch.linalg.inv(A)
    values = torch.linalg.eigvalsh(A.detach()).flip(0)
    cut = values[rank - 1] / 2 if rank else values[0].abs() + 1
    return torch.linalg.pinv(A, atol=float(cut), rtol=0.0, hermitian=True)
