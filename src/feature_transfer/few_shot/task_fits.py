"""A ridge regression for each old task, on labels of unit variance."""

import math

import torch
from torch import Tensor

from feature_transfer.few_shot.tasks import Tasks

#: The candidate penalties, as multiples of a row's mean squared norm.
PENALTIES = torch.logspace(-5, 3, 17, dtype=torch.float64)
#: How many tasks with rows of their own choose the penalty of all.
PROBES = 12
#: Rounds in which missing labels are filled in from the fit.
FILLS = 12


def ridge_fits(features: Tensor, tasks: Tasks) -> tuple[Tensor, Tensor]:
    """Return each task's intercept and slopes as a column, and its leave-one-out error.

    The labels are standardised by the task's own mean and spread. An unusable task gets zeros.
    """
    usable = [i for i, task in enumerate(tasks.tasks) if task.usable]
    fits, errors = features.new_zeros(1 + features.shape[1], len(tasks)), torch.ones(len(tasks))
    errors = errors.to(features)
    if usable:
        tasks = tasks.only(usable)
        dense = tasks.counts.sum() > 0.4 * tasks.used_rows.sum() * len(tasks)
        route = _on_shared_rows if tasks.wide and dense else _on_own_rows
        fits[:, usable], errors[usable] = route(features, tasks)
    return fits, errors


class _Design:
    """Centred rows, decomposed once for all labels and penalties."""

    def __init__(self, rows: Tensor) -> None:
        """The rows are centred in place."""
        self.mean = rows.mean(0)
        self.rows = rows.sub_(self.mean)
        count, width = rows.shape
        gram = self.rows @ self.rows.T if count <= width else self.rows.T @ self.rows
        values, vectors = torch.linalg.eigh(gram)
        kept = values > 1e-11 * values[-1].clamp(min=1e-200)
        self.values, vectors = values[kept], vectors[:, kept]
        self.left = vectors if count <= width else self.rows @ (vectors / self.values.sqrt())

    def errors(self, labels: Tensor, seen: Tensor, penalties: Tensor) -> Tensor:
        """Return the mean squared leave-one-out error of the seen labels: penalties × tasks."""
        labels = labels - labels.mean(0)
        projected = self.left.T @ labels
        step = max(1, len(labels) // 2000)  # these rows are enough to tell the penalties apart
        left, labels, seen = self.left[::step], labels[::step], seen[::step]
        learnt = self.values / (self.values + penalties[:, None])
        leverages = 1 / len(self.left) + learnt @ left.square().T
        errors = []
        for shares, leverage in zip(learnt, leverages, strict=True):
            residuals = (labels - left @ (shares[:, None] * projected)) / (1 - leverage[:, None])
            errors.append((residuals.square() * seen).sum(0) / seen.sum(0).clamp(min=1))
        return torch.stack(errors).clamp(min=1e-12)

    def fit(self, labels: Tensor, penalties: Tensor) -> Tensor:
        """Return the intercept and the slopes for each column of labels, at its own penalty."""
        dual = self.left @ (self.left.T @ labels / (self.values[:, None] + penalties))
        slopes = self.rows.T @ dual
        return torch.cat([(labels.mean(0) - self.mean @ slopes)[None], slopes])


def _on_shared_rows(features: Tensor, tasks: Tasks) -> tuple[Tensor, Tensor]:
    """One decomposition serves all tasks, because missing labels are filled in from the fit."""
    labels = features.new_full((len(tasks), len(features)), torch.nan)
    for row, task, level, spread in zip(
        labels, tasks.tasks, tasks.levels, tasks.spreads, strict=True
    ):
        row[task.rows] = (task.labels - level) / spread
    design, labels = _Design(features[tasks.used_rows]), labels.T[tasks.used_rows]
    seen, labels = ~labels.isnan(), labels.nan_to_num_()
    penalties = PENALTIES * design.values.sum().clamp(min=1e-100) / len(labels)
    for fill in range(1 if seen.all() else FILLS):
        if fill % (FILLS // 2) == 0:
            errors = design.errors(labels, seen, penalties)
            # A task with few labels leans on the penalty that suits the others.
            scores = seen.sum(0) * errors.log() + 20 * errors.log().mean(1, keepdim=True)
            best = scores.argmin(0)
        fits = design.fit(labels, penalties[best])
        if not seen.all():
            labels = torch.where(
                seen, labels, fits[0] + design.mean @ fits[1:] + design.rows @ fits[1:]
            )
    return fits, errors.gather(0, best[None])[0]


def _on_own_rows(features: Tensor, tasks: Tasks) -> tuple[Tensor, Tensor]:
    """A few tasks choose one penalty, and then each needs only a Cholesky factor."""
    labels = [(task.labels - task.labels.mean()) / task.labels.std() for task in tasks.tasks]
    probes = range(0, len(tasks), math.ceil(len(tasks) / PROBES))
    designs = [_Design(features[tasks.tasks[i].rows]) for i in probes]
    size = sum(design.values.sum() / len(design.rows) for design in designs) / len(designs)
    penalties = PENALTIES * max(float(size), 1e-100)
    errors = [
        design.errors(labels[i][:, None], torch.ones(len(labels[i]), 1), penalties)
        for i, design in zip(probes, designs, strict=True)
    ]
    least, best = torch.cat(errors, dim=1).log().mean(1).min(0)
    fits = []
    for task, y in zip(tasks.tasks, labels, strict=True):
        rows = features[task.rows]
        mean = rows.mean(0)
        rows -= mean
        few_rows = len(rows) < len(mean)
        gram = rows @ rows.T if few_rows else rows.T @ rows
        gram.diagonal().add_(penalties[best] + 1e-12 * gram.trace())
        target = y if few_rows else y @ rows
        solved = torch.cholesky_solve(target[:, None], torch.linalg.cholesky(gram))[:, 0]
        slopes = solved @ rows if few_rows else solved
        fits.append(torch.cat([-(mean @ slopes)[None], slopes]))
    return torch.stack(fits, dim=1), least.exp().expand(len(tasks))
