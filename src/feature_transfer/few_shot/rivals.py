"""What a practitioner would use instead: a table of estimators, some taught by old tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import torch
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import RidgeCV
from torch import Tensor

from feature_transfer.few_shot.geometry import evenly, units_of
from feature_transfer.few_shot.mixed_model import fit_mixed_model
from feature_transfer.few_shot.tasks import Tasks
from feature_transfer.few_shot.trees import boosting
from feature_transfer.model.linalg import identity
from feature_transfer.solvers.lbfgs import by_autograd, descend

PENALTIES = np.logspace(-4, 6, 21)
#: The most labels, and the most numbers, that a pooled model is fitted to.
POOLED_ROWS, POOLED_ENTRIES = 20_000, 3_000_000
#: Up to this many features, the mixed model's random slopes have a full covariance.
FULL_COVARIANCE = 64


class Estimator(Protocol):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self: ...

    def predict(self, X: np.ndarray) -> np.ndarray: ...


class OldTasks:
    """The old tasks, with what several rivals need of them."""

    def __init__(self, tasks: Tasks) -> None:
        self.tasks = tasks
        centre, scale = units_of(tasks.features)
        self.centre, self.scale = centre.numpy(), np.where(scale > 0, scale, np.inf)
        most = min(POOLED_ROWS, POOLED_ENTRIES // len(centre))
        chosen = torch.from_numpy(np.random.default_rng(0).permutation(len(tasks.all_rows))[:most])
        #: A sample of all labels: their standardised rows, their values and their tasks.
        self.rows = self.standardised(tasks.features[tasks.all_rows[chosen]].numpy())
        self.labels = torch.cat([task.labels for task in tasks.tasks])[chosen].numpy()
        self.row_groups = tasks.row_groups[tasks.all_rows[chosen]].numpy()
        owners = torch.arange(len(tasks)).repeat_interleave(tasks.counts)[chosen]
        self.owners = np.unique(owners, return_inverse=True)[1]

    def standardised(self, X: np.ndarray) -> np.ndarray:
        return (X - self.centre) / self.scale

    def task_means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.owners, values) / np.bincount(self.owners)

    @cached_property
    def pooled_ridge(self) -> RidgeCV:
        """One ridge regression for all tasks, each of which has an offset of its own."""
        offsets = self.task_means(self.labels - self.labels.mean())
        # Labels of the same row are left out together, as they may share their noise.
        _, first, groups = np.unique(self.row_groups, return_index=True, return_inverse=True)
        counts = np.bincount(groups)
        for _ in range(2):
            means = np.bincount(groups, self.labels - offsets[self.owners]) / counts
            model = RidgeCV(PENALTIES).fit(self.rows[first], means, sample_weight=counts)
            offsets = self.task_means(self.labels - model.predict(self.rows))
        return model


@dataclass
class Ridge:
    """Leave-one-out ridge regression on the new task alone, after a map of the features."""

    prepare: Callable[[np.ndarray], np.ndarray]

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.model = RidgeCV(PENALTIES).fit(self.prepare(X), y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(self.prepare(X))


@dataclass
class RandomEffects:
    """A shared function, and Gaussian coefficients of the new task's own on [1, z]."""

    old: OldTasks
    shared: Callable[[np.ndarray], np.ndarray]  #: of standardised rows
    covariance: np.ndarray  #: of the coefficients, or a vector for its diagonal
    noise: float

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        z = self.old.standardised(X)
        design = _with_ones(z)
        diagonal = self.covariance.ndim == 1
        mapped = design * self.covariance if diagonal else design @ self.covariance
        gram = mapped @ design.T
        gram += (self.noise + 1e-12 * gram.trace() + 1e-300) * np.eye(len(y))
        self.coefficients = np.linalg.solve(gram, y - self.shared(z)) @ mapped
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        z = self.old.standardised(X)
        return self.shared(z) + _with_ones(z) @ self.coefficients


def ridge_on_raw_features(old: OldTasks) -> Ridge:
    """Return ridge in the features' own units, which is the better form where they share one."""
    size = np.sqrt(np.mean(old.scale[np.isfinite(old.scale)] ** 2))
    return Ridge(lambda X: (X - old.centre) / size)


def with_offset(old: OldTasks, pooled: Any) -> RandomEffects:
    """Return a fitted pooled model with a shrunken offset for the new task."""
    residuals = old.labels - pooled.predict(old.rows)
    offsets, counts = old.task_means(residuals), np.bincount(old.owners)
    noise = np.sum((residuals - offsets[old.owners]) ** 2) / max(len(residuals) - len(counts), 1)
    variances = np.zeros(1 + old.rows.shape[1])
    variances[0] = max(np.mean(offsets**2 - noise / counts), 0)
    return RandomEffects(old, pooled.predict, variances, float(noise))


def pooled_boosting(old: OldTasks, model: Any = None) -> RandomEffects:
    """Return boosted trees for all tasks, with an offset. The default is scikit-learn's."""
    offsets = old.task_means(old.labels - old.pooled_ridge.predict(old.rows))
    pooled = (model or boosting()).fit(old.rows, old.labels - offsets[old.owners])
    return with_offset(old, pooled)


def correlated_mixed_model(old: OldTasks) -> RandomEffects | None:
    """Return a mixed model whose random effects have any covariance, if the features are few."""
    tasks, level = old.tasks, old.labels.mean()
    if old.rows.shape[1] > FULL_COVARIANCE:
        return None
    chosen = [tasks.tasks[i] for i in evenly(torch.arange(len(tasks)), 500)]
    design = torch.from_numpy(_with_ones(old.standardised(tasks.features.numpy())))
    designs, labels = (
        [design[task.rows] for task in chosen],
        [task.labels - level for task in chosen],
    )
    model = fit_mixed_model(designs, labels, steps=100)
    mean = model.mean.numpy()
    return RandomEffects(
        old, lambda z: level + _with_ones(z) @ mean, model.covariance.numpy(), model.noise
    )


def mixed_model(old: OldTasks) -> RandomEffects:
    """Return pooled ridge with a random intercept, and independent slopes of one variance."""
    samples, p = [], old.rows.shape[1]
    for i in evenly(torch.arange(len(old.tasks)), 60):
        task = old.tasks.tasks[i]
        task = task.keeping(evenly(torch.arange(len(task.rows)), 64))
        z = old.standardised(old.tasks.features[task.rows].numpy())
        residuals = task.labels - torch.from_numpy(old.pooled_ridge.predict(z))
        samples.append((torch.from_numpy(z @ z.T / p), residuals))

    def loss(logs: Tensor) -> Tensor:
        (level, slopes, noise), losses = logs.exp(), []
        for gram, residuals in samples:
            lower = torch.linalg.cholesky(level + slopes * gram + noise * identity(len(gram), gram))
            whitened = torch.linalg.solve_triangular(lower, residuals[:, None], upper=False)
            losses.append(whitened.square().mean() + 2 * lower.diagonal().log().mean())
        return torch.stack(losses).mean()

    start = torch.full((3,), np.log(old.labels.var() / 3), dtype=torch.float64)
    level, slopes, noise = descend(by_autograd(loss), start, 30, 1e-6).point.exp().tolist()
    return RandomEffects(old, old.pooled_ridge.predict, np.r_[level, [slopes / p] * p], noise)


def _with_ones(z: np.ndarray) -> np.ndarray:
    return np.c_[np.ones(len(z)), z]


@dataclass(frozen=True)
class Rival:
    label: str  #: as a verdict names it
    prepare: Callable[[OldTasks], Estimator | None]  #: None where it does not apply


RIVALS = {
    "mean": Rival("the mean of the labels", lambda old: DummyRegressor()),
    "ridge": Rival("ridge on standardised features", lambda old: Ridge(old.standardised)),
    "raw_ridge": Rival("ridge on raw features", ridge_on_raw_features),
    "pooled_ridge": Rival(
        "pooled ridge with an offset", lambda old: with_offset(old, old.pooled_ridge)
    ),
    "pooled_boosting": Rival("pooled boosting with an offset", pooled_boosting),
    "mixed_model": Rival("a mixed model with independent slopes", mixed_model),
    "correlated_mixed_model": Rival("a mixed model with correlated slopes", correlated_mixed_model),
}
