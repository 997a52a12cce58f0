"""A checked covariance matrix and its eigenbasis, computed once for each device."""

import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.draws import stream
from feature_transfer.model.inputs import Array, as_tensor
from feature_transfer.model.linalg import EPSILON, MAX_GRAM_SPREAD, Eigenpairs, identity, ties

#: The widest ratio of Σ's positive eigenvalues. Its root leaves a factor of Σ four good digits.
MAX_SPREAD = 1e24
#: The eigenvalues that count towards the rank must exceed those that do not by this factor.
LEAST_GAP = 100


class Covariance:
    """A symmetric positive semidefinite matrix. A vector stands for a diagonal one.

    Every check is made on the correlation matrix, so none depends on the features' units.
    """

    def __init__(self, value: Array, name: str) -> None:
        matrix = as_tensor(value, name, (1, 2))
        if matrix.ndim == 1:
            matrix = matrix.diag()
        size = len(matrix)
        if size == 0 or matrix.shape != (size, size):
            raise InputError(f"{name} must be a square matrix, but has shape {(*matrix.shape,)}")
        self.name = name
        single_precision = "float32" in str(getattr(value, "dtype", ""))
        #: The correlation matrix's eigenvalues below this share of the largest are rounding error.
        self.resolution = 2.0**-22 if single_precision else max(size, 16) * EPSILON
        self.matrix = (matrix + matrix.T) / 2
        self.is_diagonal = bool(matrix.count_nonzero() == matrix.diagonal().count_nonzero())
        deviations = _deviations(matrix)
        correlation = matrix.div_(deviations).div_(deviations[:, None])
        slack = max(self.resolution, 1e-10) * float(correlation.abs().sum(0).max())
        if (correlation - correlation.T).abs().max() > slack:
            raise InputError(f"{name} must be symmetric")
        correlation.diagonal().add_(slack)
        if correlation.diagonal().min() < 0 or (
            not self.is_diagonal and torch.linalg.cholesky_ex(correlation).info != 0
        ):
            raise InputError(f"{name} must be positive semidefinite, but has a negative eigenvalue")
        self._eigenpairs: dict[torch.device, Eigenpairs] = {}
        self._rank_is_clear = True

    def eigenpairs(self, device: torch.device) -> Eigenpairs:
        """Return the positive eigenvalues η, descending, and their eigenvectors U (p×h)."""
        if device not in self._eigenpairs:
            matrix = self.matrix.to(device)
            if self.is_diagonal:
                values, order = matrix.diagonal().sort(descending=True, stable=True)
                rank = int((values > 0).sum())
                pairs = Eigenpairs(values[:rank], identity(len(matrix), matrix)[:, order[:rank]])
            else:
                values, vectors = torch.linalg.eigh(matrix)
                if values[0] > max(1 / MAX_GRAM_SPREAD, self.resolution) * values[-1]:
                    values, vectors = values.flip(0), vectors.flip(1)
                else:
                    del vectors
                    values, vectors = self._eigenpairs_by_factor(matrix)
                pairs = Eigenpairs(values, _canonical(values, vectors))
            self._eigenpairs[device] = pairs
        return self._eigenpairs[device]

    def resolved_eigenpairs(self, device: torch.device) -> Eigenpairs:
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
        return Eigenpairs(values, vectors)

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
            return left * self.matrix.diagonal().to(left.device).clamp(min=0).sqrt()
        values, vectors = self.eigenpairs(left.device)
        return (left @ vectors * values.sqrt()) @ vectors.T


def _deviations(matrix: Tensor) -> Tensor:
    """Return each feature's standard deviation. A feature without one takes the largest."""
    variances = matrix.diagonal()
    largest = float(variances.abs().max()) or 1.0
    return torch.where(variances > 0, variances, largest).sqrt()


def _canonical(values: Tensor, vectors: Tensor) -> Tensor:
    """Fix each sign, and the basis within each tie, against fixed reference directions.

    Simulation draws its designs in this basis, so it must not depend on the LAPACK build.
    """
    runs = ties(values)
    count = max((run.stop - run.start for run in runs), default=1)
    reference = stream(0, "reference").standard_normal((count, len(vectors)))
    directions = torch.from_numpy(reference).to(vectors.device).T
    vectors = torch.where(directions[:, 0] @ vectors < 0, -vectors, vectors)
    for run in runs:
        block = vectors[:, run]
        rotation, triangle = torch.linalg.qr(block.T @ directions[:, : block.shape[1]])
        vectors[:, run] = block @ (rotation * triangle.diagonal().sign())
    return vectors
