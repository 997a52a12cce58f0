"""Decompositions of a factor, by the fastest route that keeps the small eigenvalues accurate."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from feature_transfer.model.limits import check_dense

EPSILON = torch.finfo(torch.float64).eps

#: Forming a Gram matrix costs its smallest eigenvalue a relative error of EPSILON times the spread
#: of the spectrum. Past this spread the factor is decomposed by the slower SVD.
MAX_GRAM_SPREAD = 1e7
#: The most numbers in one intermediate array of `in_pieces`.
PIECE = 2**20


class Eigenpairs(NamedTuple):
    values: Tensor
    vectors: Tensor  #: one column for each value


def gram_eigh(factor: Tensor, diagonal: Tensor | None = None) -> Eigenpairs:
    """Return the eigenpairs, descending, of FFᵀ + diag(diagonal), for F of size h×k.

    A diagonal must be positive, and gives all h pairs. Without one, only the pairs whose
    eigenvalue is not zero to rounding are returned.
    """
    h, k = factor.shape
    check_dense(min(h, k) if diagonal is None else h, "this kernel", factor.device)
    if diagonal is not None and k == 0:
        values, order = diagonal.sort(descending=True, stable=True)
        return Eigenpairs(values, identity(h, diagonal)[:, order])
    if k == 0:
        return Eigenpairs(factor.new_zeros(0), factor)
    tall = diagonal is None and k < h
    gram = factor.T @ factor if tall else factor @ factor.T
    if diagonal is not None:
        gram.diagonal().add_(diagonal)
    elif tall and _is_diagonal(gram):
        values, order = gram.diagonal().sort(descending=True, stable=True)
        values, order = values[values > 0], order[values > 0]
        return Eigenpairs(values, factor[:, order] / values.sqrt())
    values, vectors = torch.linalg.eigh(gram)
    if values[0] * MAX_GRAM_SPREAD > values[-1]:
        values, vectors = values.flip(0), vectors.flip(1)
        if tall:
            vectors = factor @ vectors / values.sqrt()
        return Eigenpairs(values, vectors)
    del gram, vectors
    if diagonal is not None:
        factor = torch.cat([factor, diagonal.sqrt().diag()], dim=1)
    vectors, singular, _ = torch.linalg.svd(factor, full_matrices=False)
    rank = h if diagonal is not None else numerical_rank(singular, max(h, k))
    return Eigenpairs(singular[:rank] ** 2, vectors[:, :rank])


def numerical_rank(values: Tensor, size: int) -> int:
    """Return how many of a matrix's singular values stand above rounding error."""
    return int((values > size * EPSILON * values.max()).sum()) if len(values) else 0


def ties(values: Tensor, rounding: float = 256 * EPSILON) -> list[slice]:
    """Return the runs of sorted eigenvalues that are equal, to this share of the largest."""
    tolerance = (rounding * values.max()).minimum(1e-6 * values[1:])
    breaks = (values.diff().abs() > tolerance).nonzero().flatten() + 1
    edges = [0, *breaks.tolist(), len(values)]
    return [slice(start, stop) for start, stop in pairwise(edges) if stop - start > 1]


def identity(size: int, like: Tensor) -> Tensor:
    """Return the identity matrix, with the type and device of `like`."""
    return torch.eye(size, dtype=like.dtype, device=like.device)


def counting(size: int, like: Tensor) -> Tensor:
    """Return 1, 2, …, size, with the type and device of `like`."""
    return torch.arange(1, size + 1, dtype=like.dtype, device=like.device)


def in_pieces(function: Callable[[Tensor], Tensor], grid: Tensor, width: int) -> Tensor:
    """Return `function(grid)`, a few points at a time if each takes `width` numbers of memory."""
    return torch.cat([function(piece) for piece in grid.split(max(PIECE // width, 1))])


def _is_diagonal(gram: Tensor) -> bool:
    norms = gram.diagonal().sqrt()
    return bool((gram.triu(1).abs() <= 1e-12 * norms[:, None] * norms).all())
