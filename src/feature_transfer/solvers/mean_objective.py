"""The mean objective over any settings, for autograd, at a kernel K = κI + EEᵀ and a ridge λ₀.

It covers shift, ridge and the worst case. Each setting costs O(hk(k + q)) by Woodbury's identity,
and O(h′h(k + q)) more under a shift.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.model.structure import PermutedDiagonal, squares_by_column
from feature_transfer.solvers.optimisation import Optimisation
from feature_transfer.theory.bias import differentiable_bias
from feature_transfer.theory.resolvent import Resolvent, solved_resolvent

#: Least squares is the limit b → ∞, and btᵢ of at least this stands for it.
LEAST_SQUARES = 1e10
#: The share of the signal at which an objective counts as zero.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class KernelAndRidge:
    """K = floor·I + factor·factorᵀ, in the covariates' own coordinates, and λ₀."""

    floor: Tensor
    factor: Tensor
    ridge: Tensor

    def times(self, scale: Tensor) -> "KernelAndRidge":
        """Return the same predictor at another scale."""
        return KernelAndRidge(scale * self.floor, scale.sqrt() * self.factor, scale * self.ridge)


class MeanObjective:
    """Evaluates one optimisation at many kernels. Settings that no kernel affects are left out."""

    def __init__(self, optimisation: Optimisation) -> None:
        self.terms = [Term(setting) for setting in optimisation.settings if setting.kernel_matters]
        self.exact_power = math.inf if optimisation.space.worst else 1
        signal = sum(float(term.space.tasks.square().sum()) for term in self.terms)
        #: An objective that can reach zero is not chased below this.
        self.negligible = NEGLIGIBLE * signal * optimisation.objective.on_bias + 1e-300

    def __call__(self, kernel: KernelAndRidge, power: float) -> Tensor:
        """Return the objective, with the Schatten `power`-norm for the bias."""
        return torch.stack([term(kernel, power) for term in self.terms]).mean()

    def logarithm(self, kernel: KernelAndRidge, power: float) -> Tensor:
        """Return the objective's logarithm, which searches minimise, as it has no unit."""
        return (self(kernel, power) + self.negligible).log()

    def exact(self, kernel: KernelAndRidge) -> float:
        """Return the objective itself, or infinity where rounding prevents that."""
        try:
            with torch.no_grad():
                value = float(self(kernel, self.exact_power))
        except (ArithmeticError, torch.linalg.LinAlgError):
            return math.inf
        return value if value >= 0 else math.inf


class Term:
    """One setting's objective. Each solve for b starts from the one before."""

    def __init__(self, setting: Optimisation) -> None:
        self.setting, self.space = setting, setting.space
        self.root = self.space.basis * self.space.eta.sqrt()
        self.log_b = self.space.eta.new_zeros(())

    @torch.no_grad()
    def resolvent(self, kernel: KernelAndRidge) -> Resolvent:
        """Return S where b is within 10⁻⁵ of the root of n − tr(I − S) = λ₀b."""
        diagonal, factor = kernel.floor * self.space.eta, self.root.T @ kernel.factor
        if self.setting.is_least_squares:
            return Resolvent(diagonal, factor, (LEAST_SQUARES / diagonal[-1]).log())
        # The root is at least n/(tr A + λ₀), which mends a start from a far larger kernel.
        least = (self.setting.n / (diagonal.sum() + factor.square().sum() + kernel.ridge)).log()
        start = self.log_b.maximum(least)
        S, _ = solved_resolvent(diagonal, factor, self.setting.n, kernel.ridge, start, 1e-5)
        self.log_b = S.log_b
        return S

    def divisor(self, S: Resolvent, ridge: Tensor) -> Tensor:
        """Return n − df₂, which is also the slope of the self-consistent equation in log b."""
        if self.setting.is_least_squares:
            return ridge.new_tensor(self.setting.n - self.space.rank)
        return S.divisor(ridge)

    def __call__(self, kernel: KernelAndRidge, power: float) -> Tensor:
        space, objective = self.space, self.setting.objective
        diagonal, factor = kernel.floor * space.eta, self.root.T @ kernel.factor
        S = Resolvent(diagonal, factor, self.resolvent(kernel).log_b)
        if not self.setting.is_least_squares:
            # One more Newton step squares b's error, and carries its implicit derivative.
            step = S.excess(self.setting.n, kernel.ridge) / S.divisor(kernel.ridge).detach()
            S = Resolvent(diagonal, factor, S.log_b - step)
        divisor, unlearnt = self.divisor(S, kernel.ridge), S.times(space.tasks)
        if not divisor > 0:
            raise ArithmeticError("the kernel is too close to singular")
        if space.shift is None:
            variance = S.diag_learnt_squared().sum().clamp(min=0) / divisor
            return objective(differentiable_bias(unlearnt, power), variance)

        # The mean of Nᵀβ̂ is `extrapolated` times Rᵀβ⋆, since bSL = NM⁻¹ in the notation of (L1).
        inside, outside = space.shift.inside, space.shift.outside
        extrapolated = space.shift.unseen.T @ kernel.factor @ S.over_M(S.N).T
        if isinstance(inside, PermutedDiagonal):
            variance = (squares_by_column(inside) @ S.diag_learnt_squared()).clamp(min=0) / divisor
        else:
            learnt = inside * (1 - S.d) + inside @ S.N @ S.N.T + outside @ extrapolated
            variance = learnt.square().sum() / divisor
        error = (
            outside @ (extrapolated @ space.tasks - space.shift.unseen_tasks) - inside @ unlearnt
        )
        amplified = objective.on_product**0.5 * variance.sqrt() * unlearnt
        both = torch.cat([objective.on_bias**0.5 * error, amplified])
        return differentiable_bias(both, power) + objective.on_factor * variance
