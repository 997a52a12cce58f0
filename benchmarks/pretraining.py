"""`pretrain`, validation included, against RidgeCV on the same tasks. Both use the CPU."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV

import feature_transfer as ft
from benchmarks.timing import Rows, ratio, seconds, timed

COLUMNS = ["Table", "`pretrain`", "RidgeCV, task by task", "Ratio", "A fit to 10 labels"]


def rows(seed: int, device: str) -> Rows:
    ft.pretrain(*ft.photographs())  # loads the libraries
    for title, X, Y in _tables(np.random.default_rng(seed)):
        if isinstance(X, list):
            tasks = list(zip(X, Y, strict=True))
        else:
            tasks = [(X[~np.isnan(y)], y[~np.isnan(y)]) for y in Y.T]
        ours, prior = timed(partial(ft.pretrain, X, Y))
        theirs = sum(timed(partial(RidgeCV().fit, *task))[0] for task in tasks)
        fit = partial(ft.TransferRegressor(prior).fit, tasks[0][0][:10], tasks[0][1][:10])
        yield [
            title,
            seconds(ours),
            seconds(theirs),
            ratio(theirs, ours),
            seconds(timed(fit, 5)[0]),
        ]


def _tables(generator: np.random.Generator) -> Iterator[tuple[str, Any, Any]]:
    def labels(X: np.ndarray, span: np.ndarray, tasks: int) -> np.ndarray:
        signal = X @ span @ generator.standard_normal((span.shape[1], tasks))
        return signal + signal.std() / 2 * generator.standard_normal(signal.shape)

    for count, p, tasks, missing in ((500, 50, 20, 0), (1000, 400, 250, 0.2), (20_000, 200, 50, 0)):
        X = generator.standard_normal((count, p))
        Y = labels(X, generator.standard_normal((p, 5)), tasks)
        Y[generator.random(Y.shape) < missing] = np.nan
        gaps = f", {missing:.0%} missing" if missing else ""
        yield f"Wide: {count:,} rows × {p} features × {tasks} tasks{gaps}", X, Y
    for count, p in ((750, 500), (100, 500), (50, 3000)):
        span, Xs = (
            generator.standard_normal((p, 5)),
            list(generator.standard_normal((200, count, p))),
        )
        yield (
            f"Long: 200 tasks × {count} rows × {p:,} features",
            Xs,
            [labels(X, span, 1)[:, 0] for X in Xs],
        )
