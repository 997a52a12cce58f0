"""What the old rows say about features: their units, and how far apart rows lie."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.linalg import identity

LANDMARKS = 400
#: The directions of Σ that distances from the centre take account of, and the rows that find them.
PRINCIPAL_AXES = 24
ROWS_FOR_AXES = 1000


@dataclass(frozen=True)
class Geometry:
    centre: Tensor  #: each feature's mean
    scale: Tensor  #: each feature's standard deviation, or 0 if it is constant
    reach: Tensor  #: each standardised feature's largest absolute value
    #: A standardised row z has the squared distance (‖z‖² − ‖zᵀ·discount‖²)/typical_distance from
    #: the centre. This is Mahalanobis's distance, with an even spread outside Σ's principal axes.
    discount: Tensor
    typical_distance: float
    bandwidth: float  #: the median squared distance between two standardised rows
    landmarks: Tensor  #: standardised rows, on which the old tasks' smooth functions are built

    @classmethod
    def unknown(cls, p: int) -> "Geometry":
        """Return the geometry of no rows at all, to which every feature is new."""
        zeros = torch.zeros(p, dtype=torch.float64)
        return cls(zeros, zeros, zeros + 1, zeros.new_zeros(p, 0), 1.0, 1.0, zeros.new_zeros(0, p))

    def standardised(self, rows: Tensor) -> Tensor:
        """Return rows with unit variances. A constant feature becomes 0."""
        return (rows - self.centre).mul_(self.inverse_scale)

    @cached_property
    def inverse_scale(self) -> Tensor:
        return reciprocal(self.scale)

    @cached_property
    def varying(self) -> int:
        """How many features are not constant, but at least 1."""
        return max(int(self.scale.count_nonzero()), 1)

    def distances(self, z: Tensor) -> Tensor:
        """Return each standardised row's squared distance from the centre: 1 on average."""
        squares = z.square().sum(-1) - (z @ self.discount).square().sum(-1)
        return squares.clamp(min=0) / self.typical_distance + 0.01

    def similarity(self, z: Tensor, others: Tensor) -> Tensor:
        """Return the Gaussian kernel between two sets of standardised rows."""
        squares = z.square().sum(-1)[..., None] + others.square().sum(-1)[..., None, :]
        return ((2 * z @ others.mT - squares) / self.bandwidth).clamp(max=0).exp()

    def nystrom_map(self, landmarks: Tensor) -> Tensor:
        """Return M such that `similarity(z, landmarks) @ M` are features of the Gaussian kernel."""
        unit = identity(len(landmarks), landmarks)
        lower = torch.linalg.cholesky(self.similarity(landmarks, landmarks) + 1e-6 * unit)
        return torch.linalg.solve_triangular(lower.T, unit, upper=True)


def geometry_of(rows: Tensor) -> Geometry:
    """Return the geometry of the old tasks' rows."""
    centre, scale = units_of(rows)
    if not scale.any():
        raise InputError("every feature is constant, so nothing can be learnt")
    z = (evenly(rows, ROWS_FOR_AXES) - centre) * reciprocal(scale)
    axes = _discount(z[:, scale > 0])
    discount = z.new_zeros(len(scale), axes.shape[1])
    discount[scale > 0] = axes
    squares = z.square().sum(1) - (z @ discount).square().sum(1)
    landmarks = evenly(z, LANDMARKS).clone()
    apart = torch.pdist(landmarks).square()
    bandwidth = float(apart[apart > 0].median()) if apart.any() else 1.0
    extremes = torch.maximum(rows.amax(0) - centre, centre - rows.amin(0))
    reach = torch.where(scale > 0, extremes / scale, 1)
    typical_distance = float(squares.mean()) + 1e-12
    return Geometry(centre, scale, reach, discount, typical_distance, bandwidth, landmarks)


def units_of(rows: Tensor, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Return each column's mean and standard deviation, which is 0 if only rounding varies."""
    shares = rows.new_ones(len(rows)) if weights is None else weights
    shares = shares / shares.sum()
    # Blocks bound the memory, and the first row is taken off so that a constant stays exact.
    blocks = list(zip(shares.split(4096), rows.split(4096), strict=True))
    centre = rows[0] + torch.stack([share @ (block - rows[0]) for share, block in blocks]).sum(0)
    variances = [share @ (block - centre).square_() for share, block in blocks]
    scale = torch.stack(variances).sum(0).sqrt()
    constant = scale <= 1e-13 * centre.abs()
    # A constant that was computed in single precision takes a few neighbouring values.
    for column in (~constant & (scale <= 3e-7 * centre.abs())).nonzero().flatten():
        values = rows[:, column].unique()
        few_values = len(values) <= min(9, len(rows) // 4)
        constant[column] = few_values and bool(values.diff().min() > 1e-8 * centre[column].abs())
    return centre, torch.where(constant, 0, scale)


def reciprocal(scale: Tensor) -> Tensor:
    """Return 1/scale, with 0 for a feature that is constant."""
    return torch.where(scale > 0, 1 / scale, 0)


def root_of(covariance: Tensor) -> Tensor:
    """Return F with FFᵀ = covariance. Its columns are the eigenvectors, and the last is longest."""
    values, vectors = torch.linalg.eigh(covariance)
    return vectors * values.clamp(min=0).sqrt()


def evenly(values: Tensor, most: int) -> Tensor:
    """Return at most this many entries along the first axis, spread evenly over it."""
    if len(values) <= most:
        return values
    return values[torch.linspace(0, len(values) - 1, most, dtype=torch.float64).round().long()]


def _discount(z: Tensor) -> Tensor:
    count = min(PRINCIPAL_AXES, z.shape[1] - 1, len(z) // 10)
    axes = z[:count].T
    for _ in range(4):  # the power method
        axes = torch.linalg.qr(z.T @ (z @ axes)).Q
    variances, rotation = torch.linalg.eigh((z @ axes).T @ (z @ axes) / len(z))
    outside = (z.square().sum() / len(z) - variances.sum()) / (z.shape[1] - count)
    floor = outside.clamp(min=0.01)
    return axes @ rotation * (1 - floor / variances.clamp(min=floor)).sqrt()
