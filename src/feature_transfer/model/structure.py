"""Matrices that are held in less than their full size, and when that is worth it."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from feature_transfer.model.limits import check_dense

#: Up to this size a matrix is decomposed as it stands, whatever its structure. That takes a
#: fraction of a second, and then serves every n.
SMALL = 1000
#: A factor is thin if it has this many rows for each of its columns.
THIN = 10


def is_large_and_thin(rows: int, columns: int) -> bool:
    """Return whether diag(a) + LLᵀ, for an L of this shape, is better left in its two parts."""
    return rows > SMALL and rows >= THIN * columns


@dataclass(frozen=True)
class PermutedDiagonal:
    """A matrix with at most one entry in each row and column, such as a diagonal Σ's eigenvectors.

    It multiplies as a tensor does: by `@` with matrices, and by `*` and `/` with a vector that has
    one number for each column.
    """

    rows: Tensor  #: the row of each entry
    columns: Tensor
    entries: Tensor
    shape: tuple[int, int]

    @classmethod
    def in_rows(cls, rows: Tensor, entries: Tensor, height: int) -> "PermutedDiagonal":
        """Return the matrix whose column j has `entries[j]` in the row `rows[j]`."""
        columns = torch.arange(len(rows), device=rows.device)
        return cls(rows, columns, entries, (height, len(rows)))

    @property
    def T(self) -> "PermutedDiagonal":
        """The transpose."""
        return PermutedDiagonal(self.columns, self.rows, self.entries, self.shape[::-1])

    def __len__(self) -> int:
        return self.shape[0]

    def __matmul__(self, matrix: Tensor) -> Tensor:
        product = matrix.new_zeros(*matrix.shape[:-2], len(self), matrix.shape[-1])
        product[..., self.rows, :] = self.entries[:, None] * matrix[..., self.columns, :]
        return product

    def __rmatmul__(self, matrix: Tensor) -> Tensor:
        return (self.T @ matrix.mT).mT

    def __mul__(self, scales: Tensor) -> "PermutedDiagonal":
        return replace(self, entries=self.entries * scales[self.columns])

    def __truediv__(self, scales: Tensor) -> "PermutedDiagonal":
        return replace(self, entries=self.entries / scales[self.columns])


Matrix = Tensor | PermutedDiagonal


def dense(matrix: Matrix, purpose: str) -> Tensor:
    """Return the matrix as a tensor, or refuse the `purpose` if it is too large for that."""
    if isinstance(matrix, Tensor):
        return matrix
    check_dense(max(matrix.shape), purpose, matrix.entries.device)
    full = matrix.entries.new_zeros(matrix.shape)
    full[matrix.rows, matrix.columns] = matrix.entries
    return full


def squares_by_column(matrix: Matrix) -> Tensor:
    """Return the squared length of each column."""
    if isinstance(matrix, Tensor):
        return matrix.square().sum(0)
    squares = matrix.entries.new_zeros(matrix.shape[1])
    squares[matrix.columns] = matrix.entries**2
    return squares
