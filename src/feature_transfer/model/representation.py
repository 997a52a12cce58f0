"""A representation (B̂, λ) and the kernel K = Γ⁻¹ that it defines (Eq. 6)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.inputs import as_nonnegative, as_numpy, as_tensor, check_choice
from feature_transfer.model.limits import check_dense
from feature_transfer.model.linalg import gram_eigh
from feature_transfer.model.problem import Whitened
from feature_transfer.model.shift import Readout
from feature_transfer.model.structure import PermutedDiagonal

PENALTIES = ("printed", "exact")


@dataclass(frozen=True)
class Kernel:
    """The whitened kernel A = RᵀKR = diag(diagonal) + LLᵀ, with L = `factor` (h×k).

    The diagonal is None under strong featurization, where A has the rank of L.
    """

    diagonal: Tensor | None
    factor: Tensor


@dataclass(frozen=True, eq=False, repr=False)
class Representation:
    """Features B̂ (p×k) and the weights λ, λ_α, λ_β of loss (2).

    With d² an eigenvalue of B̂B̂ᵀ and u = d²λ/λ_α, the penalty Γ has the eigenvalue
    λ_β + λ(u + 4)/(u + 2)² as `printed` in Eq. 6, and λ_β + λ/(u + 1) in its `exact` form, which
    is the one that minimises loss (2). With `lam=math.inf`, the strong featurization of
    Remark 2.3, the two agree and β̂ lies in the span of B̂.

    A `diagonal` of p positive numbers is added to the kernel Γ⁻¹. It stands for up to p further
    columns of B̂, which `expanded` writes out.
    """

    features: np.ndarray
    lam: float = 1.0
    lam_alpha: float = 1.0
    lam_beta: float = 0.0
    penalty: str = "printed"
    diagonal: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "features", as_numpy(as_tensor(self.features, "features")))
        if self.lam != math.inf:
            object.__setattr__(self, "lam", as_nonnegative(self.lam, "lam"))
        object.__setattr__(self, "lam_alpha", as_nonnegative(self.lam_alpha, "lam_alpha"))
        object.__setattr__(self, "lam_beta", as_nonnegative(self.lam_beta, "lam_beta"))
        check_choice(self.penalty, "penalty", PENALTIES)
        if self.lam_alpha == 0 or self.lam + self.lam_beta == 0:
            raise InputError("lam_alpha must be positive, and so must lam or lam_beta")
        if self.diagonal is not None:
            diagonal, p = as_numpy(as_tensor(self.diagonal, "diagonal", (1,))), len(self.features)
            if len(diagonal) != p or not (diagonal > 0).all():
                raise InputError(f"diagonal must be {p} positive numbers, as features has {p} rows")
            object.__setattr__(self, "diagonal", diagonal)

    @property
    def floor(self) -> float:
        """K's eigenvalue outside the span of B̂, before any `diagonal` is added."""
        return 1 / (self.lam + self.lam_beta)

    def kernel_diagonal(self, device: torch.device) -> Tensor:
        """Return d (p) with K = diag(d) + EEᵀ."""
        added = np.zeros(len(self.features)) if self.diagonal is None else self.diagonal
        return torch.from_numpy(self.floor + added).to(device)

    def kernel_factor(self, p: int, device: torch.device) -> Tensor:
        """Return E (p×k at most) with K = diag(d) + EEᵀ."""
        if len(self.features) != p:
            raise InputError(
                f"the representation's features have {len(self.features)} rows, but p is {p}"
            )
        features = torch.tensor(self.features, device=device)
        if self.lam == math.inf and self.lam_beta == 0:
            return features / self.lam_alpha**0.5
        squares, vectors = gram_eigh(features)
        if self.lam == math.inf:
            return vectors * (squares / (self.lam_alpha + self.lam_beta * squares)).sqrt()
        excess = kernel_excess(squares, self.lam, self.lam_alpha, self.lam_beta, self.penalty)
        return vectors * excess.sqrt()

    def kernel(self, space: Whitened) -> Kernel:
        """Return the whitened kernel A = RᵀKR."""
        factor = self.kernel_factor(len(space.basis), space.eta.device)
        if self.diagonal is not None:
            if not isinstance(space.basis, PermutedDiagonal):
                return self.expanded().kernel(space)
            diagonal = self.kernel_diagonal(space.eta.device)[space.basis.rows]
            return Kernel(diagonal * space.eta, space.whiten(factor))
        if self.floor:
            return Kernel(self.floor * space.eta, space.whiten(factor))
        values, vectors = gram_eigh(space.whiten(factor))  # a singular Σ can lower the rank
        return Kernel(None, vectors * values.sqrt())

    def readout(self, space: Whitened) -> Readout | None:
        """Return how a whitened error becomes a test error, or None without a shift."""
        shift = space.shift
        if shift is None:
            return None
        if not shift.leaves_range:
            return Readout(shift, space.eta.new_zeros(0, space.rank))
        if self.diagonal is not None:
            return self.expanded().readout(space)
        # β̂ is KR times some vector, so Nᵀβ̂ = NᵀKR·A⁺·Rᵀβ̂. K's floor adds nothing to NᵀKR.
        factor = self.kernel_factor(len(space.basis), space.eta.device)
        whitened = space.whiten(factor)
        t, vectors = gram_eigh(whitened, self.floor * space.eta if self.floor else None)
        return Readout(shift, shift.unseen.T @ factor @ (whitened.T @ vectors / t) @ vectors.T)

    def times(self, scale: float) -> "Representation":
        """Return the same B̂ with the kernel scale·K. With scale·λ₀, it is the same predictor."""
        lam, lam_alpha, lam_beta = self.lam / scale, self.lam_alpha / scale, self.lam_beta / scale
        diagonal = None if self.diagonal is None else scale * self.diagonal
        return replace(self, lam=lam, lam_alpha=lam_alpha, lam_beta=lam_beta, diagonal=diagonal)

    def expanded(self) -> "Representation":
        """Return the same kernel without a `diagonal`, as the paper has it: B̂ is then p×(p − 1)."""
        if self.diagonal is None:
            return self
        p, device = len(self.features), torch.device("cpu")
        check_dense(p, "writing a representation's diagonal out as features", device)
        values, vectors = gram_eigh(self.kernel_factor(p, device), self.kernel_diagonal(device))
        return from_eigenpairs(values, vectors, self.penalty).times(float(values[-1]))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return everything as named arrays of numbers, which `from_arrays` takes."""
        arrays = {
            "features": self.features,
            "lambdas": np.array([self.lam, self.lam_alpha, self.lam_beta]),
            "penalty": np.array([PENALTIES.index(self.penalty)]),
        }
        return arrays if self.diagonal is None else arrays | {"diagonal": self.diagonal}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Representation":
        """Return the representation whose `to_arrays` these are."""
        lam, lam_alpha, lam_beta = arrays["lambdas"].tolist()
        penalty = PENALTIES[int(arrays["penalty"][0])]
        return cls(arrays["features"], lam, lam_alpha, lam_beta, penalty, arrays.get("diagonal"))

    def __repr__(self) -> str:
        added = "" if self.diagonal is None else ", with a diagonal"
        return (
            f"Representation(features of shape {self.features.shape}, lam={self.lam:g}, "
            f"lam_alpha={self.lam_alpha:g}, lam_beta={self.lam_beta:g}, penalty={self.penalty!r}"
            f"{added})"
        )


def kernel_excess(
    squares: Tensor,
    lam: float | Tensor,
    lam_alpha: float | Tensor,
    lam_beta: float | Tensor,
    penalty: str,
) -> Tensor:
    """Return 1/r(d²) − 1/r(0) for the eigenvalues d² of B̂B̂ᵀ, written without a subtraction."""
    u = squares * lam / lam_alpha
    if penalty == "printed":
        kept, removed = (u + 4) / (u + 2) ** 2, u * (u + 3) / (u + 2) ** 2
    else:
        kept, removed = 1 / (u + 1), u / (u + 1)
    return lam * removed / ((lam_beta + lam * kept) * (lam_beta + lam))


def from_excess(vectors: Tensor, excess: Tensor, penalty: str) -> Representation:
    """Return the representation with the kernel I + Q·diag(excess)·Qᵀ, for Q = `vectors`.

    It has λ = λ_α = 1 and λ_β = 0.
    """
    squares = excess
    if penalty == "printed":  # the positive root of d⁴ + (3 − e)d² − 4e = 0
        root = ((excess + 1) * (excess + 9)).sqrt()
        squares = excess / 2 * (1 + (excess + 10) / (root + 3))
    return Representation(as_numpy(vectors * squares.sqrt()), penalty=penalty)


def from_eigenpairs(values: Tensor, vectors: Tensor, penalty: str) -> Representation:
    """Return a multiple of the kernel with these descending eigenvalues. Its floor is 1.

    The least eigenvalue is the floor, and needs no column of B̂.
    """
    return from_excess(vectors[:, :-1], values[:-1] / values[-1] - 1, penalty)


def from_diagonal(
    space: Whitened, diagonal: Tensor, factor: Tensor, penalty: str
) -> Representation:
    """Return a multiple of the kernel diag(diagonal) + EEᵀ in the eigenbasis of a diagonal Σ.

    Its least diagonal entry is 1, and so are those outside the range of Σ.
    """
    least = diagonal.min()
    placed = (space.basis @ (diagonal / least)[:, None])[:, 0].clamp(min=1)
    features = as_numpy(space.basis @ (factor / least.sqrt()))
    return Representation(features, math.inf, penalty=penalty, diagonal=as_numpy(placed))


def from_factor(factor: Tensor, penalty: str) -> Representation:
    """Return the representation with the kernel EEᵀ, for E = `factor`: strong featurization."""
    return Representation(as_numpy(factor), math.inf, penalty=penalty)
