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
    """Yield the errors at each of the `sizes`, which rise, for noise of the deviation `sigma`."""
    h, tasks = targets.shape[-2:]
    by_null_space = [n for n in sizes if _by_null_space(regression, n, tasks)]
    scarce = [n for n in sizes if n < h and n not in by_null_space]
    rows = draws.normals("design", max(rows_drawn(regression, n, tasks) for n in sizes), h)
    if by_null_space:
        unseen = rows[:, : rows_drawn(regression, by_null_space[0], tasks)]
        yield from _null_space_errors(regression, unseen, draws, targets, sigma, by_null_space)
    if scarce:
        noise = sigma * draws.normals("noise", scarce[-1], tasks)
        yield from regression.errors(rows, noise, targets, scarce)
    for n in sizes:
        if n >= h and n not in by_null_space:  # the h rows of Bartlett's factor stand for all n
            triangle, noise = (
                draws.bartlett("design", h, n),
                sigma * draws.normals("noise", h, tasks),
            )
            if _interpolates(regression):
                added = solve_triangular(triangle, noise, upper=True)
                yield n, torch.zeros_like(added), added
            else:
                _, signal, added = next(regression.errors(triangle, noise, targets, [h]))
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
    regression: KernelRegression,
    unseen: Tensor,
    draws: Draws,
    targets: Tensor,
    sigma: float,
    sizes: list[int],
) -> Errors:
    """Yield the errors by (G1), where h − n of the `unseen` rows span a design's null space."""
    assert regression.diagonal is not None
    h, tasks = targets.shape[-2:]
    penalties = 1 / regression.diagonal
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
