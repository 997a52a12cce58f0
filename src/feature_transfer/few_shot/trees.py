"""Boosted trees, fitted by scikit-learn and kept as arrays, so that a prior needs no pickle."""

from dataclasses import dataclass

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingRegressor
from torch import Tensor

DEPTH = 6
ROWS_AT_A_TIME = 2048


@dataclass(frozen=True)
class Trees:
    """All nodes of all trees. A leaf is its own left and right child."""

    roots: Tensor
    feature: Tensor
    threshold: Tensor
    left: Tensor
    right: Tensor
    value: Tensor

    @classmethod
    def none(cls) -> "Trees":
        """Return the function that is zero everywhere."""
        places, numbers = torch.zeros(0, dtype=torch.int64), torch.zeros(0, dtype=torch.float64)
        return cls(places, places, numbers, places, places, numbers)

    @classmethod
    def of(cls, model: HistGradientBoostingRegressor, columns: Tensor) -> "Trees":
        """Return a model's trees without its constant. It was fitted on these columns."""
        trees = [predictor.nodes for (predictor,) in model._predictors]
        sizes = [len(tree) for tree in trees]
        roots, nodes = np.cumsum([0, *sizes[:-1]]), np.concatenate(trees)
        offsets, own_place = np.repeat(roots, sizes), np.arange(len(nodes))
        return cls(
            roots=torch.tensor(roots),
            feature=columns[nodes["feature_idx"].astype(int)],
            threshold=torch.tensor(nodes["num_threshold"].copy()),
            left=torch.tensor(np.where(nodes["is_leaf"], own_place, nodes["left"] + offsets)),
            right=torch.tensor(np.where(nodes["is_leaf"], own_place, nodes["right"] + offsets)),
            value=torch.tensor(nodes["value"].copy()),
        )

    def __call__(self, rows: Tensor) -> Tensor:
        """Return the sum of the trees at each row."""
        sums = []
        for block in rows.split(ROWS_AT_A_TIME):
            nodes = self.roots.expand(len(block), -1)
            for _ in range(DEPTH):
                goes_left = block.gather(1, self.feature[nodes]) <= self.threshold[nodes]
                nodes = torch.where(goes_left, self.left[nodes], self.right[nodes])
            sums.append(self.value[nodes].sum(1))
        return torch.cat(sums)


def boosting(stop_early: bool = False) -> HistGradientBoostingRegressor:
    """Return the unfitted model that both the prior and its rival use."""
    return HistGradientBoostingRegressor(
        max_iter=100,
        learning_rate=0.1,
        max_leaf_nodes=15,
        max_depth=DEPTH,
        l2_regularization=10,
        max_features=0.5,
        early_stopping=stop_early,
        n_iter_no_change=6,
        validation_fraction=0.15,
        random_state=0,
    )
