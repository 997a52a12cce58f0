"""How the eigenvectors of B̂B̂ᵀ line up with those of B⋆B⋆ᵀ and of Σ (§5.2)."""

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.inputs import as_numpy
from feature_transfer.model.linalg import Eigenpairs, gram_eigh, ties
from feature_transfer.model.problem import Problem
from feature_transfer.model.representation import Representation
from feature_transfer.model.structure import dense


def alignment(
    problem: Problem, representation: Representation, device: str
) -> dict[str, np.ndarray]:
    """Return |q̂ᵢᵀq⋆ⱼ| and |q̂ᵢᵀuⱼ| (p×p) and the three spectra, all in falling order.

    Eigenvectors that share an eigenvalue are arbitrary, so the entries of such rows and columns
    are the root mean square over the tie, which is not.
    """
    space = problem.whitened(device=device)
    basis = dense(space.basis, "the alignment of eigenvectors")
    learnt = _completed(*gram_eigh(space.eta.new_tensor(representation.expanded().features)))
    truth = _completed(*gram_eigh(space.eta.new_tensor(problem.features)))
    covariates = _completed(space.eta, basis)
    arrays = {
        "eigenvalues": learnt.values,
        "feature_eigenvalues": truth.values,
        "covariance_eigenvalues": covariates.values,
        "with_features": _overlap(learnt, truth),
        "with_covariance": _overlap(learnt, covariates),
    }
    return {name: as_numpy(array) for name, array in arrays.items()}


def _completed(values: Tensor, vectors: Tensor) -> Eigenpairs:
    """Return the eigenpairs with the zero eigenvalues and a basis of their eigenspace added."""
    rest = torch.linalg.qr(vectors, mode="complete").Q[:, len(values) :]
    zeros = values.new_zeros(rest.shape[1])
    return Eigenpairs(torch.cat([values, zeros]), torch.cat([vectors, rest], dim=1))


def _overlap(rows: Eigenpairs, columns: Eigenpairs) -> Tensor:
    squares = (rows.vectors.T @ columns.vectors) ** 2
    for run in ties(rows.values):
        squares[run] = squares[run].mean(0)
    for run in ties(columns.values):
        squares[:, run] = squares[:, run].mean(1, keepdim=True)
    return squares.sqrt()
