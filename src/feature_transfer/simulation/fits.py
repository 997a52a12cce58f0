"""The predictor's fit on a batch of whitened designs Z, for every leading number of rows.

A fit is Rᵀβ̂ = AZᵀ(ZAZᵀ + λ₀I)⁺y. The leading block of one triangular factor serves every n.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from feature_transfer.model.linalg import identity
from feature_transfer.model.representation import Kernel

#: Maps n and the labels of the first n rows, (batch, n, tasks), to Rᵀβ̂, (batch, h, tasks).
Fit = Callable[[int, Tensor], Tensor]
#: Each n, with the whitened error that the task leaves and the one that the noise adds.
Errors = Iterator[tuple[int, Tensor, Tensor]]

#: Past this spread of A's spectrum, ZAZᵀ loses too many digits, and QR is used on its factor.
MAX_CHOLESKY_SPREAD = 1e9
#: A Cholesky pivot below this share of a typical row's square shows linearly dependent rows.
LEAST_PIVOT = 1e-9
#: The fewest and most rows in a block of ZAZᵀ. Blocks above the diagonal are not computed.
BLOCK = {"cpu": (50, 160), "cuda": (2048, 2048)}
#: Up to this many columns, BLAS is twice as fast on the transpose of a product.
FEW_COLUMNS = 8


class KernelRegression:
    """One kernel and ridge. A kernel without a diagonal may have one factor for each design."""

    def __init__(self, kernel: Kernel, ridge: float, may_be_singular: bool = False) -> None:
        self.may_be_singular = may_be_singular and not ridge
        self.diagonal, self.factor, self.ridge = kernel.diagonal, kernel.factor, ridge
        self.h, self.k = self.factor.shape[-2:]
        self.rank = self.h if self.diagonal is not None else min(self.h, self.k)
        least = ridge / self.h  # rough bounds on A's spectrum
        largest = 0.0
        if self.diagonal is not None:
            least += float(self.diagonal.min())
            largest += float(self.diagonal.max())
        if self.k and least:
            largest += float((self.factor**2).sum(-2).max())
        self.by_cholesky = largest < MAX_CHOLESKY_SPREAD * least

    def errors(self, rows: Tensor, noise: Tensor, targets: Tensor, sizes: list[int]) -> Errors:
        """Yield the errors of the fits on the first n rows, for each n of the rising `sizes`."""
        fit, most, count = self._prepare(rows, sizes), sizes[-1], targets.shape[-1]
        labels = torch.cat([rows[:, :most] @ targets, noise[:, :most]], dim=2)
        for n in sizes:
            fitted = fit(n, labels[:, :n])
            yield n, fitted[..., :count] - targets, fitted[..., count:]

    def _prepare(self, rows: Tensor, sizes: list[int]) -> Fit:
        """Return the fit on the first n of `rows`, factorised once for all n in `sizes`."""
        if self.may_be_singular and not all(self._has_full_rank(rows[:, :n]) for n in sizes):
            return self._pseudoinverse(rows)
        interpolated = [n for n in sizes if n <= self.rank or self.ridge]
        route = self._cholesky if self.by_cholesky else self._qr
        interpolate = route(rows[:, : max(interpolated)]) if interpolated else None

        def fit(n: int, labels: Tensor) -> Tensor:
            if interpolate and n in interpolated:
                return interpolate(n, labels)
            # Least squares on the kernel's range, which with a diagonal is the whole space.
            span = self.factor if self.diagonal is None else identity(self.rank, rows)
            basis, triangle = torch.linalg.qr(rows[:, :n] @ span)
            return span @ solve_triangular(triangle, basis.mT @ labels, upper=True)

        return fit

    def _has_full_rank(self, rows: Tensor) -> bool:
        """Return whether every design has full rank on the kernel's range, beyond rounding."""
        if self.diagonal is None:
            rows = rows @ torch.nn.functional.normalize(self.factor, dim=-2)
        gram = rows @ rows.mT if rows.shape[1] <= rows.shape[2] else rows.mT @ rows
        lower, failed = torch.linalg.cholesky_ex(gram)
        pivots, lengths = lower.diagonal(dim1=1, dim2=2) ** 2, gram.diagonal(dim1=1, dim2=2)
        return not (failed.any() or (pivots < LEAST_PIVOT * lengths.mean(1, keepdim=True)).any())

    def _pseudoinverse(self, rows: Tensor) -> Fit:
        lifted = self._lifted(rows)
        return lambda n, labels: self._lowered(
            torch.linalg.pinv(lifted[:, :n], rtol=1e-12) @ labels
        )

    def _cholesky(self, rows: Tensor) -> Fit:
        along_factor = rows @ self.factor
        if self.diagonal is None:
            gram = along_factor @ along_factor.mT
        else:
            gram = weighted_gram(rows, self.diagonal)
            if self.k:
                gram.baddbmm_(along_factor, along_factor.mT)
        gram.diagonal(dim1=1, dim2=2).add_(self.ridge)
        lower, failed = torch.linalg.cholesky_ex(gram)
        if failed.any():  # a design with n near h can be close to singular by itself
            return self._qr(rows)

        def fit(n: int, labels: Tensor) -> Tensor:
            dual = solve_leading(lower, labels)
            if self.diagonal is None:
                return self.factor @ combination(along_factor, dual)
            fitted = combination(rows, dual).mul_(self.diagonal[:, None])
            if self.k:
                fitted += self.factor @ combination(along_factor, dual)
            return fitted

        return fit

    def _qr(self, rows: Tensor) -> Fit:
        lifted = self._lifted(rows)
        if self.ridge:
            penalty = self.ridge**0.5 * identity(rows.shape[1], rows).expand(len(rows), -1, -1)
            lifted = torch.cat([lifted, penalty], dim=2)
        basis, triangle = torch.linalg.qr(lifted.mT)
        return lambda n, labels: self._lowered(
            basis[:, :, :n] @ solve_triangular(triangle[:, :n, :n].mT, labels, upper=False)
        )

    def _lifted(self, rows: Tensor) -> Tensor:
        """Return ZΦ, where A = ΦΦᵀ and Φ = [L, √diagonal]. A fit is Φ times a least-norm one."""
        if self.diagonal is None:
            return rows @ self.factor
        return torch.cat([rows @ self.factor, rows * self.diagonal.sqrt()], dim=2)

    def _lowered(self, weights: Tensor) -> Tensor:
        """Return Φ times the weights. Any further rows of theirs belong to the ridge."""
        fitted = self.factor @ weights[:, : self.k]
        if self.diagonal is not None:
            fitted += self.diagonal.sqrt()[:, None] * weights[:, self.k : self.k + self.h]
        return fitted


def weighted_gram(rows: Tensor, weights: Tensor) -> Tensor:
    """Return Z·diag(weights)·Zᵀ for each design Z. Only its lower triangle is to be read."""
    count = rows.shape[1]
    gram = rows.new_empty(len(rows), count, count)
    fewest, most = BLOCK[rows.device.type]
    block = min(max(count // 4, fewest), most)
    for start in range(0, count, block):
        stop = start + block
        gram[:, start:stop, :stop] = rows[:, start:stop] * weights @ rows[:, :stop].mT
    return gram


def combination(rows: Tensor, weights: Tensor) -> Tensor:
    """Return Zᵀ·weights, for as many leading rows of each design Z as there are weights."""
    leading = rows[:, : weights.shape[1]]
    if weights.shape[2] <= FEW_COLUMNS:
        return (weights.mT @ leading).mT
    return leading.mT @ weights


def solve_leading(lower: Tensor, right: Tensor) -> Tensor:
    """Solve with the leading block of a Gram matrix, given the Cholesky factor of all of it."""
    n = right.shape[1]
    block = lower.mT[:, :n, :n].contiguous().mT  # LAPACK's order, so that neither solve copies it
    return solve_triangular(block.mT, solve_triangular(block, right, upper=False), upper=True)
