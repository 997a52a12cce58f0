"""Covariate shift: test rows with a covariance Σ′ = R′R′ᵀ of their own.

The risk of an error e = β̂ − β⋆ is then ‖R′ᵀe‖². Both theory and simulation find the whitened error
Rᵀe, so this module says how one follows from the other. That is exact at every size.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.model.covariance import Covariance, Spectrum
from feature_transfer.model.structure import Matrix, PermutedDiagonal, dense

#: An eigenvector of Σ′ that leaves Σ's range by a smaller angle than this lies in it, to rounding.
LEAST_ANGLE = 1e-7


@dataclass(frozen=True)
class Shift:
    """R′ᵀ = inside·Rᵀ + outside·Nᵀ, where N holds the r directions that only test rows have."""

    inside: Matrix  #: h′×h. The matrix M of the derivations is insideᵀ·inside.
    outside: Tensor  #: h′×r
    unseen: Tensor  #: N, p×r, with orthonormal columns
    unseen_tasks: Tensor  #: NᵀF, r×q

    @classmethod
    def between(cls, train: Spectrum, test: Covariance, task_factor: Tensor) -> "Shift":
        """Return the shift between two covariances, for tasks with the factor F."""
        eta, basis = train
        nowhere = eta.new_zeros(len(basis), 0)
        if isinstance(basis, PermutedDiagonal) and test.is_diagonal:
            variances = test.values.to(eta.device).clamp(min=0)
            if variances[basis.rows].count_nonzero() == variances.count_nonzero():
                ratios = (variances[basis.rows] / eta).sqrt()
                inside = PermutedDiagonal.in_rows(basis.columns, ratios, len(eta))
                return cls(inside, nowhere[: len(eta)], nowhere, task_factor[:0])
        purpose = "a test_covariance that is not diagonal, or that leaves the range of covariance,"
        basis = dense(basis, purpose)
        if len(eta) == len(basis):  # test rows cannot leave Σ's range, so any R′ will do
            lower, failed = torch.linalg.cholesky_ex(test.matrix.to(eta.device))
            if not failed:
                return cls(lower.T @ basis / eta.sqrt(), nowhere, nowhere, task_factor[:0])
        values, vectors = test.eigenpairs(eta.device)
        vectors = dense(vectors, purpose)
        roots, overlap = values.sqrt()[:, None], vectors.T @ basis
        left, angles, right = torch.linalg.svd(vectors.T - overlap @ basis.T, full_matrices=False)
        kept = angles > LEAST_ANGLE
        outside, unseen = roots * left[:, kept] * angles[kept], right[kept].T
        return cls(roots * overlap / eta.sqrt(), outside, unseen, unseen.T @ task_factor)

    @property
    def leaves_range(self) -> bool:
        """Whether test rows have directions that no training row has."""
        return self.unseen.shape[1] > 0


@dataclass(frozen=True)
class Readout:
    """One kernel's test error: R′ᵀe = matrix·Rᵀe + offset(Rᵀβ⋆, Nᵀβ⋆)."""

    shift: Shift
    extrapolation: Tensor  #: Z (r×h). The fit has Nᵀβ̂ = Z·Rᵀβ̂, whatever the data.

    @property
    def matrix(self) -> Matrix:
        """J = inside + outside·Z, of size h′×h."""
        if isinstance(self.shift.inside, PermutedDiagonal):  # then nothing is outside
            return self.shift.inside
        return self.shift.inside + self.shift.outside @ self.extrapolation

    def offset(self, tasks: Tensor, unseen_tasks: Tensor) -> Tensor:
        """Return the test error that remains when the whitened error is zero."""
        return self.shift.outside @ (self.extrapolation @ tasks - unseen_tasks)
