"""What the old tasks show: which columns matter, and which tasks resemble each other."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.cluster import hierarchy
from torch import Tensor

from feature_transfer.few_shot.geometry import evenly
from feature_transfer.few_shot.prediction import fitted
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.progress import progress_bar
from feature_transfer.few_shot.tasks import Tasks

#: The summary rests on at most this many tasks, evenly spread, and this many rows of all tasks.
MAX_TASKS = 200
MAX_ROWS = 20_000
#: Fitted functions are compared on this many rows.
COMPARED_ROWS = 2000


@dataclass(frozen=True)
class Learnt:
    """A summary of each task's linear fit under the prior.

    A column's effect is the standard deviation, over the rows, of what it adds to a prediction. It
    is in standard deviations of the task's labels.
    """

    columns: list[str]  #: the most important first
    shared: np.ndarray  #: each column's effect in the tasks' mean fit
    varying: np.ndarray  #: the root mean square, over the tasks, of its effect in what is left
    tasks: list[str]  #: with similar ones side by side
    resemblance: np.ndarray  #: the correlation between each two tasks' fits, over the rows


def what_was_learnt(prior: Prior, tasks: Tasks) -> Learnt:
    """Return the summary of these tasks, which must all be usable."""
    rows = evenly(tasks.features, COMPARED_ROWS)
    rows = rows - rows.mean(0)
    some = tasks.only(evenly(torch.arange(len(tasks)), MAX_TASKS).tolist()).compact()
    some = some.thinned(MAX_ROWS).usable()
    slopes = _slopes(prior, some) / some.spreads

    columns, widths = prior.encoding.features, [1] * rows.shape[1]
    if len(prior.encoding.columns) > 1:  # a lone list of numbers is shown entry by entry
        columns = [column.name for column in prior.encoding.columns]
        widths = [len(column.features) for column in prior.encoding.columns]
    effects = []
    for own_rows, own_slopes in zip(rows.split(widths, 1), slopes.split(widths), strict=True):
        parts = own_rows @ own_slopes
        mean = parts.mean(1, keepdim=True)
        effects.append([mean.square().mean().sqrt(), (parts - mean).square().mean().sqrt()])
    shared, varying = np.array(effects).T
    by_effect = np.argsort(-np.hypot(shared, varying), kind="stable")

    directions = torch.nn.functional.normalize(rows @ slopes, dim=0)
    resemblance = (directions.T @ directions).clamp(-1, 1).numpy()
    distances = np.sqrt(1 - resemblance[np.triu_indices(len(resemblance), 1)])
    order = hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True))
    return Learnt(
        columns=[columns[place] for place in by_effect],
        shared=shared[by_effect],
        varying=varying[by_effect],
        tasks=[some.tasks[place].name for place in order],
        resemblance=resemblance[np.ix_(order, order)],
    )


def _slopes(prior: Prior, tasks: Tasks) -> Tensor:
    """Return each task's slopes, as p × tasks."""
    slopes = tasks.features.new_zeros(tasks.features.shape[1], len(tasks))
    with progress_bar("summarising", "tasks", len(tasks)) as bar:
        for places in tasks.with_the_same_rows():
            group = [tasks.tasks[place] for place in places]
            slopes[:, places] = fitted(prior, tasks, group, only_linear=True).line()[0]
            bar.update(len(places))
    return slopes
