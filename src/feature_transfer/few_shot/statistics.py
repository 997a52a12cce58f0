"""All that pretraining needs of one design's rows, in memory that does not grow with them."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from feature_transfer.model.linalg import numerical_rank
from feature_transfer.upstream.posterior import Regressions

#: Rows of each design that are kept whole, to stand in for a new task's few labels.
SAMPLE = 64


@dataclass(frozen=True)
class Products:
    """Sums over rows [x, 1] and their labels y."""

    gram: Tensor
    cross: Tensor
    squares: Tensor

    @classmethod
    def of(cls, rows: Tensor, labels: Tensor) -> "Products":
        return cls(rows.T @ rows, rows.T @ labels, torch.linalg.vector_norm(labels, dim=0) ** 2)

    def plus(self, other: "Products", sign: int = 1) -> "Products":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Products(*(mine.add(theirs, alpha=sign) for mine, theirs in pairs))

    def of_tasks(self, columns: Tensor) -> "Products":
        return Products(self.gram, self.cross[:, columns], self.squares[columns])

    def centred(self) -> "Products":
        """About the means, without the column of ones."""
        count, sums, totals = self.gram[-1, -1], self.gram[:-1, -1], self.cross[-1]
        return Products(
            self.gram[:-1, :-1].addr(sums, -sums / count),
            self.cross[:-1].addr(sums, -totals / count),
            (self.squares - totals**2 / count).clamp(min=0),
        )


@dataclass(frozen=True)
class Statistics:
    """Rows [x, 1] with labels for one or more tasks, shifted so that no large mean costs digits.

    Few rows are all kept. Of many, their products are, and the SAMPLE rows of the lowest rank.
    """

    rows: Tensor
    labels: Tensor
    ranks: Tensor
    products: Products | None = None

    @classmethod
    def of(cls, rows: Tensor, labels: Tensor, ranks: Tensor) -> "Statistics":
        order = ranks.argsort()
        if len(rows) <= max(rows.shape[1], SAMPLE):
            return cls(rows[order], labels[order], ranks[order])
        order = order[:SAMPLE]
        return cls(rows[order], labels[order], ranks[order], Products.of(rows, labels))

    @classmethod
    def of_some(
        cls, rows: Tensor, labels: Tensor, ranks: Tensor, seen: Tensor, whole: Products | None
    ) -> "Statistics":
        """Of the `seen` rows. Where they are most, it is cheaper to take the rest from `whole`."""
        places = seen.nonzero().flatten()
        if not whole or len(places) <= max(len(rows) / 2, rows.shape[1], SAMPLE):
            return cls.of(rows[places], labels[places], ranks[places])
        order = places[ranks[places].argsort()[:SAMPLE]]
        products = whole.plus(Products.of(rows[~seen], labels[~seen]), -1)
        return cls(rows[order], labels[order], ranks[order], products)

    @property
    def count(self) -> int:
        return round(float(self.products.gram[-1, -1])) if self.products else len(self.rows)

    def joined(self, other: "Statistics") -> "Statistics":
        if not len(self.rows):
            return other
        rows, labels, ranks = (
            torch.cat([getattr(self, name), getattr(other, name)])
            for name in ("rows", "labels", "ranks")
        )
        if not (self.products or other.products):
            return Statistics.of(rows, labels, ranks)
        mine, theirs = (it.products or Products.of(it.rows, it.labels) for it in (self, other))
        order = ranks.argsort()[:SAMPLE]
        return Statistics(rows[order], labels[order], ranks[order], mine.plus(theirs))

    def of_tasks(self, columns: Tensor) -> "Statistics":
        products = self.products and self.products.of_tasks(columns)
        return replace(self, labels=self.labels[:, columns], products=products)

    def without_sample(self, size: int) -> "Statistics":
        taken = self.products and self.products.plus(
            Products.of(self.rows[:size], self.labels[:size]), -1
        )
        return Statistics(self.rows[size:], self.labels[size:], self.ranks[size:], taken)

    def label_variances(self) -> Tensor:
        if self.products:
            return self.products.centred().squares / (self.count - 1)
        return self.labels.var(0)

    def sums(self) -> Tensor:
        return (self.products.gram[-1] if self.products else self.rows.sum(0))[:-1]

    def scatter(self) -> Tensor:
        """XᵀX about the mean."""
        if self.products:
            return self.products.centred().gram
        centred = self.rows[:, :-1] - self.rows[:, :-1].mean(0)
        return centred.T @ centred

    def regressions(self, on_features: Tensor, on_labels: Tensor) -> Regressions:
        """Centred, with the columns multiplied by these factors, and turned to orthogonal rows."""
        if self.products:
            sums = self.products.centred()
            values, vectors = torch.linalg.eigh(on_features[:, None] * sums.gram * on_features)
            kept = slice(len(values) - max(numerical_rank(values, len(values)), 1), None)
            roots, vectors = values[kept, None].clamp(min=1e-300).sqrt(), vectors[:, kept].T
            rows, labels = roots * vectors, vectors * on_features @ sums.cross / roots * on_labels
            residual = (sums.squares * on_labels**2 - (labels**2).sum(0)).clamp(min=0)
        else:
            rows = (self.rows - self.rows.mean(0))[:, :-1] * on_features
            vectors = torch.linalg.eigh(rows @ rows.T).eigenvectors.T
            rows, labels = vectors @ rows, vectors @ (self.labels - self.labels.mean(0)) * on_labels
            residual = torch.zeros_like(on_labels)
        freedom = rows.new_tensor([max(self.count - 1, 0)])
        return Regressions(rows[None], labels[None], residual[None], freedom)


def lifted(features: Tensor, origin: Tensor) -> Tensor:
    """The rows [x − origin, 1]."""
    rows = features.new_ones(len(features), len(origin) + 1)
    torch.sub(features, origin, out=rows[:, :-1])
    return rows


def ranks_from(start: int, count: int) -> Tensor:
    """Numbers in [0, 1) for consecutive rows, such that the lowest are spread evenly over them."""
    return (
        torch.arange(start + 1, start + count + 1, dtype=torch.float64) * 0.6180339887498949
    ).frac()
