"""`pretrain`, validation included, against RidgeCV on the same shared rows. Both use the CPU."""

from functools import partial

import numpy as np
from sklearn.linear_model import RidgeCV

import feature_transfer as ft
from benchmarks.timing import Rows, ratio, seconds, timed

COLUMNS = [
    "Rows × features × tasks",
    "`pretrain`",
    "RidgeCV, 3 penalties",
    "Ratio",
    "13 penalties",
    "Ratio",
]


def rows(seed: int, device: str) -> Rows:
    generator = np.random.default_rng(seed)
    for count, p, tasks in ((500, 50, 20), (2000, 240, 200), (20_000, 200, 50), (50_000, 500, 200)):
        X = generator.standard_normal((count, p))
        Y = X @ ft.ar_features(p, 10, seed=seed) @ generator.standard_normal((10, tasks))
        Y += Y.std() / 3 * generator.standard_normal(Y.shape)
        fast = timed(partial(ft.pretrain, X, Y), repeats=5)[0]
        row = [f"{count:,} × {p} × {tasks}", seconds(fast)]
        for ridge in (RidgeCV(), RidgeCV(np.logspace(-2, 4, 13), alpha_per_target=True)):
            slow = timed(partial(ridge.fit, X, Y), repeats=3)[0]
            row += [seconds(slow), ratio(slow, fast)]
        yield row
