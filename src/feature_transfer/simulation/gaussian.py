"""The errors on Gaussian designs, each from the fewest draws that are equal to them in law.

Equations (G1) and (G2) are those of "Simulation" in docs/derivations.md.
"""

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from feature_transfer.model.canonical import canonical
from feature_transfer.model.linalg import gram_eigh, ties
from feature_transfer.model.representation import Kernel
from feature_transfer.model.structure import is_large_and_thin
from feature_transfer.simulation.designs import Draws
from feature_transfer.simulation.fits import (
    Errors,
    KernelRegression,
    combination,
    solve_leading,
    weighted_gram,
)

#: A kernel's eigenvalues tie if they differ by less than this share of the largest. They carry the
#: rounding error of the solver that made the kernel.
TIE = 1e-11


def diagonalised(kernel: Kernel) -> tuple[Kernel, Tensor | None]:
    """Return the kernel in its own eigenbasis, and that basis; or itself and None, if it is cheap.

    A whitened Gaussian design has the same law in every orthonormal basis.
    """
    h, k = kernel.factor.shape
    if kernel.diagonal is None or k == 0 or is_large_and_thin(h, k):
        return kernel, None
    values, vectors = gram_eigh(kernel.factor, kernel.diagonal)
    return Kernel(values, values.new_zeros(h, 0)), canonical(vectors, ties(values, TIE))


def rows_drawn(regression: KernelRegression, n: int, tasks: int) -> int:
    """Return how many rows of h normals stand for a design with n rows."""
    if _by_null_space(regression, n, tasks):
        return max(regression.h - n, 0)
    return min(n, regression.h)


def gaussian_errors(
    regression: KernelRegression, draws: Draws, targets: Tensor, sigma: float, sizes: list[int]
) -> Errors:
    """Yield the errors at each of the rising `sizes`, for noise of the deviation `sigma`."""
    h, tasks = targets.shape[-2:]
    by_null_space = [n for n in sizes if _by_null_space(regression, n, tasks)]
    scarce = [n for n in sizes if n < h and n not in by_null_space]
    if scarce:
        rows = draws.normals("design", scarce[-1], h)
        noise = sigma * draws.normals("noise", scarce[-1], tasks)
        yield from regression.errors(rows, noise, targets, scarce)
    if by_null_space:
        yield from _null_space_errors(regression, draws, targets, sigma, by_null_space)
    for n in sizes:
        if n >= h and n not in by_null_space:  # the h rows of Bartlett's factor stand for all n
            rows, noise = draws.bartlett("design", h, n), sigma * draws.normals("noise", h, tasks)
            if _interpolates(regression):
                added = solve_triangular(rows, noise, upper=True)
                yield n, torch.zeros_like(added), added
            else:
                _, signal, added = next(regression.errors(rows, noise, targets, [h]))
                yield n, signal, added


def _interpolates(regression: KernelRegression) -> bool:
    """Return whether the fit has no ridge, and a kernel of full rank."""
    return regression.diagonal is not None and not regression.ridge


def _by_null_space(regression: KernelRegression, n: int, tasks: int) -> bool:
    """Return whether (G1) and (G2) hold at this n, and are cheaper than the design itself."""
    h = regression.h
    if not _interpolates(regression) or tasks > h:
        return False
    return n >= h or (2 * n > h and regression.k == 0 and regression.by_cholesky)


def _null_space_errors(
    regression: KernelRegression, draws: Draws, targets: Tensor, sigma: float, sizes: list[int]
) -> Errors:
    """Yield the errors by (G1), from the h − n directions that a design does not see."""
    assert regression.diagonal is not None
    h, tasks = targets.shape[-2:]
    unseen, penalties = draws.normals("design", max(h - sizes[0], 0), h), 1 / regression.diagonal
    # With at most h/2 normal rows and a bounded spread, this factorisation cannot fail.
    lower = torch.linalg.cholesky_ex(weighted_gram(unseen, penalties)).L
    for n in sizes:
        noise = sigma * _noise_of_least_squares(draws, h, n, tasks)
        if n >= h:
            yield n, torch.zeros_like(noise), noise
            continue
        both = torch.cat([targets, noise], dim=2).mul_(-penalties[:, None])
        change = combination(unseen, solve_leading(lower, unseen[:, : h - n] @ both))
        yield n, change[..., :tasks], noise + change[..., tasks:]


def _noise_of_least_squares(draws: Draws, h: int, n: int, tasks: int) -> Tensor:
    """Return Z⁺ε for noise of variance 1, up to a vector in the null space of Z, by (G2)."""

    def draw() -> Tensor:
        triangle = draws.bartlett("spread of noise", tasks, abs(n - h) + tasks)
        return solve_triangular(triangle, draws.normals("noise", h, tasks).mT, upper=True).mT

    return draws.kept(("least squares", h, n, tasks), draw)
