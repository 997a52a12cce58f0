"""Learning the parts from the old tasks, once for each fold of them."""

from collections.abc import Iterator

import torch
from torch import Tensor

from feature_transfer.few_shot.geometry import Geometry, evenly, root_of
from feature_transfer.few_shot.mixed_model import fit_mixed_model
from feature_transfer.few_shot.parts import LEARNT_KERNELS, MEANS, Parts
from feature_transfer.few_shot.shared_slopes import shared_slopes
from feature_transfer.few_shot.task_fits import ridge_fits
from feature_transfer.few_shot.tasks import Task, Tasks
from feature_transfer.few_shot.trees import Trees, boosting

#: The mixed model takes every feature up to this number, and otherwise the shared fit alone.
MIXED_MODEL_FEATURES = 64
MIXED_MODEL_TASKS = 600
MIXED_MODEL_STEPS = 20
#: The most rows and numbers that the nonlinear parts learn from, and the most features for trees.
NONLINEAR_ROWS = 20_000
NONLINEAR_ENTRIES = 5_000_000
TREE_FEATURES = 24
MIN_TREE_ROWS = 200
#: A learnt kernel keeps at most this many functions.
MAX_RANK = 256


class PartLearner:
    """Fits what each task can say by itself once, and then joins any choice of the tasks."""

    def __init__(self, tasks: Tasks, geometry: Geometry) -> None:
        """The tasks' rows are standardised, and their labels are in typical units."""
        self.tasks, self.geometry, self.z = tasks, geometry, tasks.features
        self.p = self.z.shape[1]
        self.size = 2 + self.p + len(geometry.landmarks)  # of the basis
        fits, self.errors = ridge_fits(self.z, tasks)
        self.linear_fits = self._on_basis(fits)
        most_rows = min(NONLINEAR_ROWS, NONLINEAR_ENTRIES // self.p)
        self.few_rows = tasks.thinned(most_rows // 5 if tasks.wide else most_rows)
        self.smooth_fits = self._smooth_fits()

    def learn(self, taught: Tensor) -> Iterator[Parts]:
        """Yield the parts for each column of `taught`, which says which tasks to learn from."""
        all_slopes = shared_slopes(self.tasks, taught)
        usable = self.tasks.spreads.isfinite()
        for chosen, slopes in zip(taught.T, all_slopes.T, strict=True):
            yield self._parts((chosen & usable).nonzero().flatten(), slopes)

    def _parts(self, chosen: Tensor, slopes: Tensor) -> Parts:
        z = self.z
        means = {name: z.new_zeros(self.size) for name in MEANS}
        factors = {name: z.new_zeros(self.size, 0) for name in LEARNT_KERNELS}
        means["constant"][0] = 1
        trees, relevance = Trees.none(), z.new_zeros(self.p)
        if len(chosen):
            means["shared_slopes"][1 : 1 + self.p] = slopes
            means["task_level"] = self._task_level(chosen, slopes)
            means["smooth_mean"] = self.smooth_fits[:, chosen].mean(1)
            factors["slopes"] = _second_moment(self.linear_fits[:, chosen])
            factors["smooth"] = _second_moment(self.smooth_fits[:, chosen])
            factors["covariance"] = self._covariance(self.linear_fits, chosen)
            factors["smooth_covariance"] = self._covariance(self.smooth_fits, chosen)
            relevance = self.linear_fits[1 : 1 + self.p, chosen].square().mean(1)
            trees = self._add_mixed_models(chosen, slopes, relevance, means, factors)
        ranks = torch.tensor([factor.shape[1] for factor in factors.values()])
        return Parts(
            trees=trees,
            means=torch.stack(list(means.values()), dim=1),
            factors=torch.cat(list(factors.values()), dim=1),
            kernel_of_factor=torch.arange(len(ranks)).repeat_interleave(ranks),
            relevance=relevance,
        )

    def _on_basis(self, linear: Tensor) -> Tensor:
        """Return columns of coefficients on [1, z] as coefficients on the whole basis."""
        return torch.cat([linear, linear.new_zeros(self.size - len(linear), linear.shape[1])])

    def _smooth_fits(self) -> Tensor:
        """Return each task's Gaussian kernel ridge regression, as coefficients on the basis."""
        geometry, few = self.geometry, self.few_rows
        nystrom = geometry.nystrom_map(geometry.landmarks)
        fits, _ = ridge_fits(geometry.similarity(few.features, geometry.landmarks) @ nystrom, few)
        smooth = self.z.new_zeros(self.size, len(few))
        smooth[0], smooth[1 + self.p : -1] = fits[0], nystrom @ fits[1:]
        return smooth

    def _covariance(self, fits: Tensor, chosen: Tensor) -> Tensor:
        """Return a factor of the fitted functions' covariance, in the labels' own units."""
        spreads, levels = self.tasks.spreads[chosen], self.tasks.levels[chosen]
        functions = fits[:, chosen] * spreads
        functions[0] += levels
        # A task in far larger units than the others counts as if it were only three times theirs.
        weights = (3 / spreads).clamp(max=1)
        mean = functions @ weights.square() / weights.square().sum()
        return _second_moment((functions - mean[:, None]) * weights)

    def _task_level(self, chosen: Tensor, slopes: Tensor) -> Tensor:
        """Return the regression of the tasks' levels on features that are constant within tasks."""
        coefficients = self.z.new_zeros(self.size)
        means = self.tasks.feature_means[chosen]
        between = (self.tasks.feature_means.var(0) > 0.5).nonzero().flatten()
        levels = Task(
            "levels", torch.arange(len(means)), self.tasks.levels[chosen] - means @ slopes
        )
        if len(between) and levels.usable:
            fit, _ = ridge_fits(means[:, between], Tasks(means, [levels], wide=True))
            coefficients[0] = levels.labels.mean() + levels.labels.std() * fit[0, 0]
            coefficients[1 + between] = levels.labels.std() * fit[1:, 0]
        return coefficients

    def _add_mixed_models(
        self,
        chosen: Tensor,
        slopes: Tensor,
        relevance: Tensor,
        means: dict[str, Tensor],
        factors: dict[str, Tensor],
    ) -> Trees:
        """Fit the mixed model, then trees to what it misses, and then the model again."""
        tasks = self.few_rows.only(evenly(chosen, MIXED_MODEL_TASKS).tolist()).usable()
        if not tasks.tasks:
            return Trees.none()
        # The columns of `reduce` are the model's features, as coefficients on z.
        varying, reduce = (self.geometry.scale > 0).nonzero().flatten(), slopes[:, None]
        if len(varying) <= MIXED_MODEL_FEATURES:
            reduce = torch.nn.functional.one_hot(varying, self.p).T.to(slopes)
        lift = self._on_basis(torch.block_diag(slopes.new_ones(1, 1), reduce))
        z = tasks.features
        design = torch.cat([z.new_ones(len(z), 1), z @ reduce], dim=1)
        designs = [design[task.rows] for task in tasks.tasks]
        labels = [task.labels for task in tasks.tasks]
        model = fit_mixed_model(designs, labels, MIXED_MODEL_STEPS)
        means["mixed_model"] = lift @ model.mean
        factors["mixed_model"] = lift @ root_of(model.covariance)

        misses = [
            y - rows @ own for y, rows, own in zip(labels, designs, model.coefficients, strict=True)
        ]
        counts = z.new_zeros(len(z)).index_add_(0, tasks.all_rows, z.new_ones(len(tasks.all_rows)))
        sums = z.new_zeros(len(z)).index_add_(0, tasks.all_rows, torch.cat(misses))
        used = counts > 0
        if used.sum() < MIN_TREE_ROWS:
            return Trees.none()
        strengths = (relevance + slopes.square())[varying]
        columns = varying[strengths.argsort(descending=True, stable=True)[:TREE_FEATURES]]
        rows = z[:, columns]
        fitted = boosting(stop_early=True).fit(
            rows[used].numpy(), (sums[used] / counts[used]).numpy()
        )
        trees = Trees.of(fitted, columns)
        shared = torch.from_numpy(fitted.predict(rows.numpy()))
        shared += trees(z[:1]) - shared[0]  # without the model's constant
        rest = [task.labels - shared[task.rows] for task in tasks.tasks]
        second = fit_mixed_model(designs, rest, MIXED_MODEL_STEPS // 4, start=model)
        means["trees"] = lift @ (second.mean - model.mean)
        means["trees"][-1] = 1
        factors["after_trees"] = lift @ root_of(second.covariance)
        return trees


def _second_moment(functions: Tensor) -> Tensor:
    """Return a factor of the mean of the columns' outer products, with at most MAX_RANK columns."""
    factor = functions / functions.shape[1] ** 0.5
    used = factor.any(1)  # linear functions leave most of the basis unused
    rank = min(MAX_RANK, int(used.sum()))
    if factor.shape[1] <= rank or not rank:
        return factor[:, :rank]
    shorter = factor.new_zeros(len(factor), rank)
    shorter[used] = root_of(factor[used] @ factor[used].T)[:, -rank:]
    return shorter
