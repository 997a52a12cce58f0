"""The metric of the general search: the mean over settings of b·RSRᵀ, a p×p matrix.

`whiten` takes columns to variables in which the metric is I, and `unwhiten` takes them back.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from feature_transfer.model.linalg import EPSILON, gram_eigh
from feature_transfer.solvers.mean_objective import KernelAndRidge, Term
from feature_transfer.theory.resolvent import Resolvent

#: Each setting's term, with its S at the kernel.
Resolved = Sequence[tuple[Term, Resolvent]]


class DenseMetric:
    """The metric of any settings, by its eigenpairs."""

    def __init__(self, resolved: Resolved, kernel: KernelAndRidge) -> None:
        roots = []
        for term, S in resolved:
            space = term.space
            t, vectors = gram_eigh(term.root.T @ kernel.factor, kernel.floor * space.eta)
            root = term.root @ vectors * (S.b / (1 + S.b * t)).sqrt()
            roots.append(root)
            if space.shift and space.shift.leaves_range:
                roots.append(space.shift.unseen * root.norm(dim=0).median())
        values, self.vectors = gram_eigh(torch.cat(roots, dim=1) / len(resolved) ** 0.5)
        self.roots = values.sqrt()[:, None]

    def whiten(self, columns: Tensor) -> Tensor:
        return self.roots * (self.vectors.T @ columns)

    def unwhiten(self, variables: Tensor) -> Tensor:
        return self.vectors @ (variables / self.roots)


class ThinMetric:
    """The metric for diagonal covariances. By (L1) it is diag(δ)^½(I − V·diag(s)·Vᵀ)diag(δ)^½."""

    def __init__(self, resolved: Resolved) -> None:
        diagonals, removed = [], []
        for term, S in resolved:
            weight = S.b / len(resolved)
            diagonals.append(term.space.basis @ (weight * term.space.eta * S.d)[:, None])
            removed.append(term.root @ (weight.sqrt() * S.N))
        self.roots = torch.stack(diagonals).sum(0).sqrt()
        self.inverse_roots = torch.where(self.roots > 0, 1 / self.roots, 0)
        s, self.V = gram_eigh(self.inverse_roots * torch.cat(removed, dim=1))
        self.remaining = (1 - s).clamp(min=EPSILON).sqrt()[:, None]

    def whiten(self, columns: Tensor) -> Tensor:
        return self._stretched(self.roots * columns, self.remaining)

    def unwhiten(self, variables: Tensor) -> Tensor:
        return self.inverse_roots * self._stretched(variables, 1 / self.remaining)

    def _stretched(self, columns: Tensor, factors: Tensor) -> Tensor:
        """Return the columns, with their parts along V multiplied by these factors."""
        return columns + self.V @ ((factors - 1) * (self.V.T @ columns))
