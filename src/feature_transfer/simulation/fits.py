"""The predictor's fit on a batch of whitened designs Z, for every leading number of rows.

A fit is Rᵀβ̂ = AZᵀ(ZAZᵀ + λ₀I)⁺y. The leading block of one triangular factor serves every n.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.linalg import solve_triangular

from feature_transfer.model.linalg import identity
from feature_transfer.model.representation import Kernel

#: Maps n and the labels of the first n rows, (batch, n, tasks), to Rᵀβ̂, (batch, h, tasks).
Fit = Callable[[int, Tensor], Tensor]

#: Past this spread of A's spectrum, ZAZᵀ loses too many digits, and QR is used on its factor.
MAX_CHOLESKY_SPREAD = 1e9
#: A Cholesky pivot below this share of a typical row's square shows linearly dependent rows.
LEAST_PIVOT = 1e-9
#: Rows in a block of ZAZᵀ. Only the blocks on and below the diagonal are computed.
BLOCK = 256


class KernelRegression:
    """One kernel and ridge. A kernel without a diagonal may have one factor for each design."""

    def __init__(self, kernel: Kernel, ridge: float, may_be_singular: bool = False) -> None:
        self.may_be_singular = may_be_singular and not ridge
        self.diagonal, self.factor, self.ridge = kernel.diagonal, kernel.factor, ridge
        h, k = self.factor.shape[-2:]
        self.rank = h if self.diagonal is not None else min(h, k)
        self.dense = None
        least = ridge / h  # rough bounds on A's spectrum
        largest = float((self.factor**2).sum(-2).max()) if k else 0.0
        if self.diagonal is not None:
            least += float(self.diagonal.min())
            largest += float(self.diagonal.max())
            if 2 * k > h:
                self.dense = self.factor @ self.factor.T + self.diagonal.diag()
        self.by_cholesky = largest < MAX_CHOLESKY_SPREAD * least

    def prepare(self, rows: Tensor, sizes: list[int]) -> Fit:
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
        root = self.factor  # of A
        if self.diagonal is not None:
            root = torch.cat([root, self.diagonal.sqrt().diag()], dim=1)
        return lambda n, labels: root @ (torch.linalg.pinv(rows[:, :n] @ root, rtol=1e-12) @ labels)

    def _cholesky(self, rows: Tensor) -> Fit:
        if self.dense is not None:
            mapped = rows @ self.dense
        else:
            mapped = rows @ self.factor @ self.factor.mT
            if self.diagonal is not None:
                mapped.addcmul_(rows, self.diagonal)
        count = rows.shape[1]
        gram = rows.new_empty(len(rows), count, count)
        for start in range(0, count, BLOCK):
            stop = start + BLOCK
            gram[:, start:stop, :stop] = mapped[:, start:stop] @ rows[:, :stop].mT
        gram.diagonal(dim1=1, dim2=2).add_(self.ridge)
        lower, failed = torch.linalg.cholesky_ex(gram)
        if failed.any():  # a design with n near h can be close to singular by itself
            return self._qr(rows)

        def fit(n: int, labels: Tensor) -> Tensor:
            block = lower[:, :n, :n]
            dual = solve_triangular(
                block.mT, solve_triangular(block, labels, upper=False), upper=True
            )
            return (dual.mT @ mapped[:, :n]).mT

        return fit

    def _qr(self, rows: Tensor) -> Fit:
        # With A = ΦΦᵀ and Φ = [L, √diagonal], the fit is Φ times a minimum-norm solution.
        batch, count, h = rows.shape
        k = self.factor.shape[-1]
        lifted = [rows @ self.factor]
        if self.diagonal is not None:
            lifted.append(rows * self.diagonal.sqrt())
        if self.ridge:
            lifted.append(self.ridge**0.5 * identity(count, rows).expand(batch, -1, -1))
        basis, triangle = torch.linalg.qr(torch.cat(lifted, dim=2).mT)
        mapped = self.factor @ basis[:, :k]
        if self.diagonal is not None:
            mapped += self.diagonal.sqrt()[:, None] * basis[:, k : k + h]
        return lambda n, labels: (
            mapped[:, :, :n] @ solve_triangular(triangle[:, :n, :n].mT, labels, upper=False)
        )
