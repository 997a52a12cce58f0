"""A checked covariance matrix and its eigenbasis, computed once for each device."""

import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.draws import stream
from feature_transfer.model.inputs import Array, as_tensor
from feature_transfer.model.linalg import EPSILON, Eigenpairs, identity, ties


class Covariance:
    """A symmetric positive semidefinite matrix."""

    def __init__(self, value: Array, name: str) -> None:
        matrix = as_tensor(value, name)
        size = len(matrix)
        if size == 0 or matrix.shape != (size, size):
            raise InputError(f"{name} must be a square matrix, but has shape {(*matrix.shape,)}")
        single_precision = "float32" in str(getattr(value, "dtype", ""))
        #: Eigenvalues below this share of the largest are rounding error.
        self.resolution = 2.0**-22 if single_precision else max(size, 16) * EPSILON
        slack = max(self.resolution, 1e-10) * float(matrix.abs().sum(0).max())
        if (matrix - matrix.T).abs().max() > slack:
            raise InputError(f"{name} must be symmetric")
        self.matrix = (matrix + matrix.T) / 2
        self.is_diagonal = bool(matrix.count_nonzero() == matrix.diagonal().count_nonzero())
        matrix.diagonal().add_(slack)
        if matrix.diagonal().min() < 0 or (
            not self.is_diagonal and torch.linalg.cholesky_ex(matrix).info != 0
        ):
            raise InputError(f"{name} must be positive semidefinite, but has a negative eigenvalue")
        self._eigenpairs: dict[torch.device, Eigenpairs] = {}

    def eigenpairs(self, device: torch.device) -> Eigenpairs:
        """Return the positive eigenvalues η, descending, and their eigenvectors U (p×h)."""
        if device not in self._eigenpairs:
            matrix = self.matrix.to(device)
            if self.is_diagonal:
                values, order = matrix.diagonal().sort(descending=True, stable=True)
                rank = int((values > 16 * EPSILON * values[0]).sum())
                pairs = Eigenpairs(values[:rank], identity(len(matrix), matrix)[:, order[:rank]])
            else:
                values, vectors = torch.linalg.eigh(matrix)
                kept = values > self.resolution * values[-1]
                values = values[kept].flip(0)
                pairs = Eigenpairs(values, _canonical(values, vectors[:, kept].flip(1)))
            self._eigenpairs[device] = pairs
        return self._eigenpairs[device]

    def times_root(self, left: Tensor) -> Tensor:
        """Return `left` times this matrix's symmetric square root."""
        if self.is_diagonal:
            return left * self.matrix.diagonal().to(left.device).clamp(min=0).sqrt()
        values, vectors = self.eigenpairs(left.device)
        return (left @ vectors * values.sqrt()) @ vectors.T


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
