"""A function of a symmetric matrix, with a gradient that stays right where eigenvalues repeat."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def matrix_function(
    matrix: Tensor, values: Tensor, vectors: Tensor, function: Callable[[Tensor], Tensor]
) -> Tensor:
    """Return V·f(Λ)·Vᵀ for a matrix whose eigenpairs (Λ, V) are given.

    Autograd's own rule for eigenvectors divides by the gaps between eigenvalues. The
    Daleckii-Krein rule needs only divided differences of f, which tend to f′ as a gap closes.
    """
    values = values.detach()
    with torch.enable_grad():
        probe = values.clone().requires_grad_()
        slopes = torch.autograd.grad(function(probe).sum(), probe)[0]
    return _MatrixFunction.apply(matrix, function(values), values, vectors.detach(), slopes)


class _MatrixFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, matrix: Tensor, images: Tensor, values: Tensor, vectors: Tensor, slopes: Tensor
    ) -> Tensor:
        ctx.save_for_backward(images, values, vectors, slopes)
        return (vectors * images) @ vectors.T

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        images, values, vectors, slopes = ctx.saved_tensors
        inner = vectors.T @ gradients[0] @ vectors
        gaps, rises = values[:, None] - values, images[:, None] - images
        apart = rises.abs() > 1e-6 * images.abs()
        ratios = torch.where(apart, rises / gaps, (slopes[:, None] + slopes) / 2)
        return vectors @ (ratios * inner) @ vectors.T, inner.diagonal(), None, None, None
