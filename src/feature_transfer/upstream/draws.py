"""Example 2.1's upstream data: a design for each task, at a cost that does not grow with n_pre."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from feature_transfer.model.draws import stream
from feature_transfer.model.problem import Problem


@dataclass(frozen=True)
class TaskData:
    """n_pre whitened rows Z of one task, and noise of variance 1, in a form that is equal in law.

    For n_pre ≥ h, `rows` is the triangle T of Z = QT, which Bartlett's decomposition draws
    directly, and `noise` is Qᵀε. The rest of the noise is independent of all that is estimated.
    """

    n_pre: int
    rows: Tensor  #: min(n_pre, h) × h
    noise: Tensor


def upstream_tasks(problem: Problem, count: int | None, seed: int) -> Tensor:
    """Return the upstream tasks as columns: those of B⋆, or this many drawn like new ones."""
    if count is None:
        return torch.tensor(problem.features)
    factor = problem.task_factor()
    draws = stream(seed, "upstream tasks").standard_normal((count, factor.shape[1]))
    return factor @ torch.from_numpy(draws).T


def data_of_task(task: int, h: int, sizes: Sequence[int], seed: int) -> Iterator[TaskData]:
    """Yield a task's data at each n_pre. They share their normal draws, so a sweep is smooth."""
    normals = stream(seed, "upstream", task).standard_normal((min(max(sizes), h), h + 1))
    rows, noise = torch.from_numpy(normals[:, :h]), torch.from_numpy(normals[:, h])
    for n_pre in sizes:
        if n_pre < h:
            yield TaskData(n_pre, rows[:n_pre], noise[:n_pre])
        else:
            squares = stream(seed, "upstream bartlett", task, n_pre).chisquare(n_pre - np.arange(h))
            triangle = rows.triu()
            triangle.diagonal().copy_(torch.from_numpy(squares).sqrt())
            yield TaskData(n_pre, triangle, noise)
