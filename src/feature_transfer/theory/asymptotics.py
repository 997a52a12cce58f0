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
    parts = DecomposedKernel(space, representation).parts(sizes, ridge)
    noise = times(parts.factor, parts.factor.new_tensor(space.noise_variance))
    return risk_from_parts(n, parts.bias.tolist(), parts.data_variance.tolist(), noise.tolist())


def worst_task(
    problem: Problem, representation: Representation, n: int, ridge: float, device: str
) -> Tensor:
    """Return a task β⋆ = B⋆α⋆ that attains the worst-case risk, whatever the design."""
    kernel = DecomposedKernel(problem.whitened("worst", device), representation)
    (x,), (factor,) = kernel.shares(kernel.t.new_tensor([n]), ridge)
    return problem.task_factor("worst", device) @ kernel.worst_case(x, factor).task


class Parts(NamedTuple):
    """B, V_X and the factor on σ², each with one value for each n."""

    bias: Tensor
    data_variance: Tensor
    factor: Tensor


class WorstCase(NamedTuple):
    task: Tensor  #: ξ, of length 1
    bias: Tensor  #: on test rows
    training_bias: Tensor


class DecomposedKernel:
    """A representation's A = W·diag(t)·Wᵀ on one problem. It serves every n and every λ₀."""

    def __init__(self, space: Whitened, representation: Representation) -> None:
        kernel = representation.kernel(space)
        self.space = space
        self.t, vectors = gram_eigh(kernel.factor, kernel.diagonal)
        self.tasks = vectors.T @ space.tasks
        has_null_space = len(self.t) < space.rank
        if has_null_space:  # what lies outside the kernel's range is never learnt
            self.tasks = torch.cat([self.tasks, space.tasks - vectors @ self.tasks])
        if readout := representation.readout(space):
            matrix = readout.matrix
            #: The test error that a unit error in each row of `tasks` causes.
            self.images = matrix @ vectors
            if has_null_space:
                self.images = torch.cat([self.images, matrix], dim=1)
            self.offset = readout.offset(space.tasks, readout.shift.unseen_tasks)

    def shares(self, n: Tensor, ridge: Tensor | float) -> tuple[Tensor, Tensor]:
        """Return x for each n and each row of `tasks`, and the variance factor 𝒱 or 𝒱′."""
        x, factor = unlearnt_shares(self.t, n, ridge)
        x = torch.cat([x, x.new_ones(len(x), len(self.tasks) - len(self.t))], dim=1)
        if self.space.shift:
            learnt = (1 - x) ** 2
            on_test_rows = learnt @ (self.images**2).sum(0)
            factor = times(factor, on_test_rows / learnt.sum(1).clamp(min=1e-300))
        return x, factor

    def parts(self, n: Tensor, ridge: Tensor | float) -> Parts:
        """Return the risk's parts. `ridge` is one λ₀, or one for each n."""
        x, factor = self.shares(n, ridge)
        if self.space.worst and self.space.shift:
            cases = [self.worst_case(*pair) for pair in zip(x, factor, strict=True)]
            bias = torch.stack([case.bias for case in cases])
            training_bias = torch.stack([case.training_bias for case in cases])
        elif self.space.worst:
            norms = [smooth_bias(row[:, None] * self.tasks, math.inf).value for row in x]
            bias = training_bias = torch.stack(norms)
        else:
            bias = training_bias = x**2 @ (self.tasks**2).sum(1)
            if self.space.shift:
                bias = torch.stack([self._test_error(row).square().sum() for row in x])
        return Parts(bias, times(factor, training_bias), factor)

    def worst_case(self, x: Tensor, factor: Tensor) -> WorstCase:
        """Return the task with the largest B + V_X, at one row of `shares`."""
        test_error = training_error = x[:, None] * self.tasks
        form = training_error.T @ training_error
        if self.space.shift:
            test_error = self._test_error(x)
            if factor.isfinite():
                form = test_error.T @ test_error + factor * form
            elif not form.any():  # otherwise V_X is infinite, and decides alone
                form = test_error.T @ test_error
        values, directions = torch.linalg.eigh(form)
        # A minimax optimum ties the top eigenvalue. Projecting a fixed vector picks one task from
        # the tie, whichever basis LAPACK returns.
        rounding = 1e-24 * (self.tasks**2).sum()
        top = directions[:, values >= values[-1] * (1 - 1e-4) - rounding]
        task = top @ (top.T @ counting(len(top), top).sqrt())
        task = task / task.norm() if task.any() else top[:, -1]
        # The tie is not exact, and this makes the two biases add up to the top eigenvalue.
        stretch = values[-1].clamp(min=0) / (task @ form @ task).clamp(min=1e-300)
        biases = [stretch * (error @ task).square().sum() for error in (test_error, training_error)]
        return WorstCase(task, *biases)

    def _test_error(self, x: Tensor) -> Tensor:
        """Return the mean of R′ᵀ(β̂ − β⋆), for each column of F as β⋆."""
        return self.offset - self.images @ (x[:, None] * self.tasks)


def times(factor: Tensor, amount: Tensor) -> Tensor:
    """Multiply, with zero for infinity times zero: an infinite 𝒱 then has nothing to amplify."""
    return torch.where(amount > 0, factor * amount, 0)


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


def differentiable_bias(unlearnt: Tensor, power: float) -> Tensor:
    """Return the value of `smooth_bias`, with a gradient for autograd that is right at ties."""
    bias, half_slope = smooth_bias(unlearnt.detach(), power)
    # This term is zero, but hands the known gradient to autograd.
    return bias + 2 * (half_slope * (unlearnt - unlearnt.detach())).sum()
