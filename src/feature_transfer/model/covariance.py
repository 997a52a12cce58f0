"""A checked covariance matrix and its eigenbasis, computed once for each device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.canonical import canonical
from feature_transfer.model.inputs import Array, as_tensor
from feature_transfer.model.limits import check_dense, check_memory
from feature_transfer.model.linalg import EPSILON, MAX_GRAM_SPREAD, Eigenpairs, ties
from feature_transfer.model.structure import Matrix, PermutedDiagonal

#: The widest ratio of Σ's positive eigenvalues. Its root leaves a factor of Σ four good digits.
MAX_SPREAD = 1e24
#: The eigenvalues that count towards the rank must exceed those that do not by this factor.
LEAST_GAP = 100


class Spectrum(NamedTuple):
    """A covariance's positive eigenvalues η, descending, and their eigenvectors U (p×h)."""

    values: Tensor
    vectors: Matrix


class Covariance:
    """A symmetric positive semidefinite matrix. A diagonal one is held as a vector, however given.

    Every check is made on the correlation matrix, so none depends on the features' units.
    """

    def __init__(self, value: Array, name: str) -> None:
        self.name = name
        #: The diagonal, or else the matrix.
        self.values = _diagonal_or_matrix(value, name)
        self.size, self.is_diagonal = len(self.values), self.values.ndim == 1
        single_precision = "float32" in str(getattr(value, "dtype", ""))
        #: The correlation matrix's eigenvalues below this share of the largest are rounding error.
        self.resolution = 2.0**-22 if single_precision else max(self.size, 16) * EPSILON
        slack = max(self.resolution, 1e-10)
        if self.is_diagonal:
            is_semidefinite = self.values.min() >= -slack * self.values.abs().max()
        else:
            matrix, self.values = self.values, (self.values + self.values.T).div_(2)
            deviations = _deviations(matrix)
            correlation = matrix.div_(deviations).div_(deviations[:, None])
            slack *= float(correlation.abs().sum(0).max())
            if (correlation - correlation.T).abs_().max() > slack:
                raise InputError(f"{name} must be symmetric")
            correlation.diagonal().add_(slack)
            is_semidefinite = torch.linalg.cholesky_ex(correlation).info == 0
        if not is_semidefinite:
            raise InputError(f"{name} must be positive semidefinite, but has a negative eigenvalue")
        self._eigenpairs: dict[torch.device, Spectrum] = {}
        self._rank_is_clear = True

    @property
    def matrix(self) -> Tensor:
        """The whole matrix. A diagonal one is built each time."""
        if not self.is_diagonal:
            return self.values
        needs = f"{self.name} is too large to write out as a {self.size:,}×{self.size:,} matrix"
        check_memory(self.size**2, needs, self.values.device)
        return self.values.diag()

    @property
    def trace(self) -> float:
        """The sum of the variances."""
        return float(self.values.sum() if self.is_diagonal else self.values.trace())

    def eigenpairs(self, device: torch.device) -> Spectrum:
        """Return the positive eigenvalues and their eigenvectors, on the device."""
        if device not in self._eigenpairs:
            self._eigenpairs[device] = self._decomposed(device)
        return self._eigenpairs[device]

    def _decomposed(self, device: torch.device) -> Spectrum:
        if self.is_diagonal:
            values, order = self.values.to(device).sort(descending=True, stable=True)
            rank = int((values > 0).sum())
            basis = PermutedDiagonal.in_rows(order[:rank], values.new_ones(rank), self.size)
            return Spectrum(values[:rank], basis)
        check_dense(self.size, self.name, device)
        matrix = self.values.to(device)
        values, vectors = torch.linalg.eigh(matrix)
        if values[0] > max(1 / MAX_GRAM_SPREAD, self.resolution) * values[-1]:
            values, vectors = values.flip(0), vectors.flip(1)
        else:
            del vectors
            values, vectors = self._eigenpairs_by_factor(matrix)
        return Spectrum(values, canonical(vectors, ties(values)))

    def resolved_eigenpairs(self, device: torch.device) -> Spectrum:
        """Return `eigenpairs`, or refuse if rounding leaves the rank or small values in doubt.

        The risk of a ridgeless fit depends on the rank of Σ, however small its last eigenvalue.
        """
        values, vectors = self.eigenpairs(device)
        if not self._rank_is_clear:
            raise InputError(
                f"the rank of {self.name} cannot be resolved: its eigenvalues fall into rounding "
                "error without a gap. Give it in float64, as a diagonal matrix in its own "
                "eigenbasis, or with a small multiple of its diagonal added."
            )
        if values[0] > MAX_SPREAD * values[-1]:
            raise InputError(
                f"the eigenvalues of {self.name} span a factor of {values[0] / values[-1]:.0e}, "
                f"and over {MAX_SPREAD:.0e} cannot be resolved. Rescale the features, or set "
                "the variances that stand for zero to zero."
            )
        return Spectrum(values, vectors)

    def _eigenpairs_by_factor(self, matrix: Tensor) -> Eigenpairs:
        """Take the rank from the correlation matrix, and the eigenpairs from the SVD of a factor.

        The factor's singular values span only the square root of the eigenvalues' spread.
        """
        deviations = _deviations(matrix)
        values, vectors = torch.linalg.eigh(matrix / deviations / deviations[:, None])
        kept = values > self.resolution * values[-1]
        if not kept.all():
            self._rank_is_clear = bool(values[kept][0] > LEAST_GAP * values[~kept][-1])
        factor = deviations[:, None] * vectors[:, kept] * values[kept].sqrt()
        # With its largest rows first, the SVD keeps more digits of the small values.
        order = deviations.argsort(descending=True, stable=True)
        left, singular, _ = torch.linalg.svd(factor[order], full_matrices=False)
        return Eigenpairs(singular**2, left[order.argsort()])

    def times_root(self, left: Tensor) -> Tensor:
        """Return `left` times this matrix's symmetric square root."""
        if self.is_diagonal:
            return left * self.values.to(left.device).clamp(min=0).sqrt()
        values, vectors = self.eigenpairs(left.device)
        return (left @ vectors * values.sqrt()) @ vectors.T


def _deviations(matrix: Tensor) -> Tensor:
    """Return each feature's standard deviation. A feature without one takes the largest."""
    variances = matrix.diagonal()
    largest = float(variances.abs().max()) or 1.0
    return torch.where(variances > 0, variances, largest).sqrt()


def _diagonal_or_matrix(value: Array, name: str) -> Tensor:
    """Return the diagonal if there is nothing else. A matrix is copied only if it can be used."""
    array = value if isinstance(value, np.ndarray | Tensor) else as_tensor(value, name, (1, 2))
    if array.ndim in (1, 2) and (not len(array) or len(array) != array.shape[-1]):
        raise InputError(f"{name} must be a square matrix, but has shape {(*array.shape,)}")
    if array.ndim == 2:
        diagonal: Array
        if isinstance(array, Tensor):
            diagonal, device = array.diagonal(), array.device
            is_diagonal = bool(array.count_nonzero() == diagonal.count_nonzero())
        else:
            diagonal, device = np.asarray(array).diagonal(), torch.device("cpu")
            is_diagonal = bool(np.count_nonzero(array) == np.count_nonzero(diagonal))
        if is_diagonal:
            return as_tensor(diagonal, name, (1,))
        check_dense(len(array), name, device)
    return as_tensor(array, name, (1, 2))
