"""The slopes that tasks share: one regression of all their standardised labels."""

import torch
from torch import Tensor

from feature_transfer.few_shot.task_fits import ridge_fits
from feature_transfer.few_shot.tasks import Task, Tasks

MAX_STEPS = 25


def shared_slopes(tasks: Tasks, taught: Tensor) -> Tensor:
    """Return the slopes (p × folds). `taught` (tasks × folds) says which tasks each fold has."""
    return _on_shared_rows(tasks, taught) if tasks.wide else _on_own_rows(tasks, taught)


def _by_row(tasks: Tasks, chosen: Tensor) -> tuple[Tensor, Tensor]:
    """Return each row's number of standardised labels and their sum, for each column of tasks."""
    counts, sums = tasks.features.new_zeros(2, len(tasks.features), chosen.shape[1])
    for i, task in enumerate(tasks.tasks):
        labels = (task.labels - tasks.levels[i]) / tasks.spreads[i]
        counts[task.rows] += chosen[i]
        sums[task.rows] += labels[:, None] * chosen[i]
    return counts, sums


def _on_shared_rows(tasks: Tasks, taught: Tensor) -> Tensor:
    """Fit each row's mean label by ridge regression, with a penalty that left-out rows choose."""
    z, averages = tasks.features, []
    counts, sums = _by_row(tasks, taught)
    for count, total in zip(counts.T, sums.T, strict=True):
        averages.append(Task("mean", torch.arange(len(z)), total / count).keeping(count > 0))
    folds = Tasks(z, averages, wide=True)
    return ridge_fits(z, folds)[0][1:] * folds.spreads.nan_to_num(posinf=0)


def _on_own_rows(tasks: Tasks, taught: Tensor) -> Tensor:
    """Run conjugate gradients within tasks, and stop at the step that suits the left-out tasks."""
    z, counts, means = tasks.features, tasks.counts, tasks.feature_means
    # The columns of `chosen` are each fold's own tasks, and then the tasks that it leaves out.
    chosen, folds = torch.cat([taught, ~taught], dim=1).to(z), taught.shape[1]
    row_weights, row_targets = _by_row(tasks, chosen)
    task_weights = counts[:, None] * chosen

    residual = z.T @ row_targets[:, :folds]
    slopes, direction = torch.zeros_like(residual), residual.clone()
    fitted = z.new_zeros(len(z), folds)
    best, least_error, since_best = slopes, 0.0, 0
    for _ in range(MAX_STEPS):
        along = z @ direction
        curved = z.T @ (row_weights[:, :folds] * along)
        curved -= means.T @ (task_weights[:, :folds] * (means @ direction))
        size = residual.square().sum(0)
        step = size / (direction * curved).sum(0).clamp(
            min=1e-9 * len(z) * direction.square().sum(0) + 1e-100
        )
        slopes, fitted = slopes + step * direction, fitted + step * along
        residual = residual - step * curved
        direction = residual + residual.square().sum(0) / size.clamp(min=1e-100) * direction
        # The left-out tasks' squared error, less that of predicting zero.
        error = (fitted * (row_weights[:, folds:] * fitted - 2 * row_targets[:, folds:])).sum()
        error -= (task_weights[:, folds:] * (means @ slopes).square()).sum()
        since_best += 1
        if error < least_error * 1.001:
            best, least_error, since_best = slopes, float(error), 0
        if since_best == 2:
            break
    return best
