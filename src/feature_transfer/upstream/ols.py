"""Example 2.1's upstream data, one design for each task, and its OLS estimate of B⋆."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from feature_transfer.errors import InputError
from feature_transfer.model.draws import stream
from feature_transfer.model.problem import Problem, Whitened

#: Rows drawn at a time. Only their cross products are kept, so memory does not grow with n_pre.
CHUNK = 2048


@dataclass(frozen=True)
class LeastSquares:
    """OLS on n_pre rows for each task. It is linear in the noise, so one fit serves every σ_pre."""

    n_pre: int
    space: Whitened  #: of the upstream rows' covariance Σ
    noiseless: Tensor  #: B⋆ within the range of Σ
    unit_error: Tensor  #: what noise of σ_pre = 1 adds to it
    unit_residual: float  #: the mean residual sum of squares at σ_pre = 1

    def features(self, sigma_pre: float) -> Tensor:
        """Return the estimate B̃ (p×q) at this level of upstream noise."""
        return self.noiseless + sigma_pre * self.unit_error


def least_squares(
    problem: Problem,
    sizes: Sequence[int],
    seed: int,
    progress: Callable[[int], None] = lambda tasks: None,
) -> dict[int, LeastSquares]:
    """Return a fit for each n_pre in `sizes`. The larger data sets extend the smaller ones."""
    space, sizes = problem.whitened(), sorted(set(sizes))
    (p, q), h = problem.features.shape, space.rank
    if sizes[0] <= p:
        raise InputError(
            f"OLS needs more upstream rows than features, but n_pre is {sizes[0]} and p is {p}"
        )
    errors, residuals = space.eta.new_zeros(len(sizes), h, q), space.eta.new_zeros(len(sizes))
    for task in range(q):
        generator, drawn = stream(seed, "upstream", task), 0
        products = space.eta.new_zeros(h + 1, h + 1)  # of the whitened design and the noise
        for i, size in enumerate(sizes):
            while drawn < size:
                rows = torch.from_numpy(
                    generator.standard_normal((min(CHUNK, size - drawn), h + 1))
                )
                products.addmm_(rows.T, rows)
                drawn += len(rows)
            lower = torch.linalg.cholesky(products[:h, :h])
            errors[i, :, task] = torch.cholesky_solve(products[:h, h:], lower)[:, 0]
            residuals[i] += (products[h, h] - products[h, :h] @ errors[i, :, task]) / q
        progress(1)
    noiseless = space.basis @ (space.basis.T @ torch.tensor(problem.features))
    unwhiten = space.basis / space.eta.sqrt()
    return {
        size: LeastSquares(size, space, noiseless, unwhiten @ error, float(residual))
        for size, error, residual in zip(sizes, errors, residuals, strict=True)
    }
