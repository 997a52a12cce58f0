"""OFP's family of kernels, B̂ = B⋆ with any λ, and what its two searches share.

Only λ_α/λ and λ_β/λ matter. They are searched as an amplitude a and a shape s in [0, 1], such that
the exact penalty gives K ∝ I + a·u/(1 − s + s·u), with u the eigenvalues of B⋆B⋆ᵀ over a typical
one. So s = 0 weighs the features by their size, s = 1 weighs them alike, and a = 0 is RP.

A point of the search is (log a, θ) with s = sin²θ, which puts both ends of s at finite points.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from torch import Tensor

from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.representation import Representation, kernel_excess
from feature_transfer.solvers.lbfgs import by_autograd, descend
from feature_transfer.solvers.objective import SCHATTEN_POWERS
from feature_transfer.solvers.optimisation import Optimisation

ANGLES = (0.05, 0.9, 1.53)
MAX_LOG_AMPLITUDE = 30.0
#: An eigenvalue above this multiple of the median stands out, as that of a feature in other units.
OUTLIER = 1e3


@dataclass(frozen=True)
class Candidate:
    point: Tensor
    value: float
    converged: bool = False


class Family:
    """The kernels I + V·diag(lengths)²·Vᵀ, where V holds the eigenvectors of B⋆B⋆ᵀ."""

    def __init__(self, optimisation: Optimisation) -> None:
        self.features, self.penalty = optimisation.problem.features, optimisation.penalty
        self.squares, self.vectors = gram_eigh(optimisation.space.eta.new_tensor(self.features))
        self.max_log_amplitude = MAX_LOG_AMPLITUDE * (2 if optimisation.with_ridge else 1)
        self.like_rp = Representation(self.features, lam=0.0, lam_beta=1.0, penalty=self.penalty)

    @cached_property
    def typical_square(self) -> Tensor:
        """The mean eigenvalue of B⋆B⋆ᵀ, or the median if an outlier makes up the mean."""
        return self.squares.median() if has_outlier(self.squares) else self.squares.mean()

    @property
    def extra_angles(self) -> list[float]:
        """θ = 0, if B⋆B⋆ᵀ has an outlier. Any s > 0 caps that, on a plateau that hides s = 0."""
        return [0.0] if has_outlier(self.squares) else []

    def ratios(self, point: Tensor) -> tuple[Tensor, Tensor]:
        """Return λ_α/λ and λ_β/λ."""
        amplitude = point[0].clamp(-MAX_LOG_AMPLITUDE, self.max_log_amplitude).exp()
        shape = point[1].sin() ** 2
        size = (1 - shape) * self.typical_square + 1e-6 * self.squares[-1]  # λ_α stays positive
        return size / (amplitude + shape), shape / amplitude

    def lengths(self, point: Tensor) -> Tensor:
        """Return the factor on each column of V."""
        lam_alpha, lam_beta = self.ratios(point)
        excess = kernel_excess(self.squares, 1.0, lam_alpha, lam_beta, self.penalty)
        return (excess * (1 + lam_beta)).sqrt()

    def representation(self, point: Tensor) -> Representation:
        """Return B⋆ with λ = 1, and the point's λ_α and λ_β."""
        lam_alpha, lam_beta = self.ratios(point)
        return Representation(self.features, 1.0, float(lam_alpha), float(lam_beta), self.penalty)


def has_outlier(values: Tensor) -> bool:
    """Return whether the first of some descending eigenvalues stands far above the rest."""
    return bool(values[0] > OUTLIER * values.median())


def polish(log_value: Callable[..., Tensor], point: Tensor, worst: bool) -> tuple[Tensor, bool]:
    """Return the point that L-BFGS reaches, and whether it converged.

    `log_value` takes a point, and the `power` of the bias's Schatten norm.
    """
    for power in SCHATTEN_POWERS[2::2] if worst else (1,):
        function = by_autograd(partial(log_value, power=power))
        for _ in range(5):
            descent = descend(function, point, steps=20, tolerance=1e-9)
            point = descent.point
            if descent.stalled:
                break
    return point, descent.stalled


def lowest(candidates: list[Candidate]) -> Candidate:
    """Return the candidate with the lowest value."""
    return min(candidates, key=lambda candidate: candidate.value)
