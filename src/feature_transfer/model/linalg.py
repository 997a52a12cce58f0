"""Decompositions of a factor, by the fastest route that keeps the small eigenvalues accurate."""

from itertools import pairwise

import torch
from torch import Tensor

EPSILON = torch.finfo(torch.float64).eps

#: Forming a Gram matrix costs its smallest eigenvalue a relative error of EPSILON times the spread
#: of the spectrum. Past this spread the factor is decomposed by the slower SVD.
MAX_GRAM_SPREAD = 1e7


def gram_eigh(factor: Tensor, diagonal: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Eigenvalues (descending) and eigenvectors of FFᵀ + diag(diagonal), for F of size h×k.

    A diagonal must be positive, and gives all h pairs. Without one, only the pairs whose
    eigenvalue is not zero to rounding are returned.
    """
    h, k = factor.shape
    if diagonal is not None and k == 0:
        values, order = diagonal.sort(descending=True, stable=True)
        return values, identity(h, diagonal)[:, order]
    if k == 0:
        return factor.new_zeros(0), factor
    tall = diagonal is None and k < h
    gram = factor.T @ factor if tall else factor @ factor.T
    if diagonal is not None:
        gram.diagonal().add_(diagonal)
    elif tall and _is_diagonal(gram):
        values, order = gram.diagonal().sort(descending=True, stable=True)
        values, order = values[values > 0], order[values > 0]
        return values, factor[:, order] / values.sqrt()
    values, vectors = torch.linalg.eigh(gram)
    if values[0] * MAX_GRAM_SPREAD > values[-1]:
        values, vectors = values.flip(0), vectors.flip(1)
        return values, factor @ vectors / values.sqrt() if tall else vectors
    del gram, vectors
    if diagonal is not None:
        factor = torch.cat([factor, diagonal.sqrt().diag()], dim=1)
    vectors, singular, _ = torch.linalg.svd(factor, full_matrices=False)
    rank = h if diagonal is not None else numerical_rank(singular, max(h, k))
    return singular[:rank] ** 2, vectors[:, :rank]


def numerical_rank(values: Tensor, size: int) -> int:
    """How many of a matrix's singular values stand above rounding error."""
    return int((values > size * EPSILON * values.max()).sum()) if len(values) else 0


def ties(values: Tensor) -> list[slice]:
    """The runs of two or more sorted eigenvalues that are equal to rounding."""
    tolerance = (256 * EPSILON * values.max()).minimum(1e-6 * values[1:])
    breaks = (values.diff().abs() > tolerance).nonzero().flatten() + 1
    edges = [0, *breaks.tolist(), len(values)]
    return [slice(a, b) for a, b in pairwise(edges) if b - a > 1]


def identity(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, dtype=like.dtype, device=like.device)


def counting(size: int, like: Tensor) -> Tensor:
    """1, 2, …, size."""
    return torch.arange(1, size + 1, dtype=like.dtype, device=like.device)


def _is_diagonal(gram: Tensor) -> bool:
    norms = gram.diagonal().sqrt()
    return bool((gram.triu(1).abs() <= 1e-12 * norms[:, None] * norms).all())
