"""The default predictor's error over leave-one-out ridge's, on synthetic tasks."""

import numpy as np
from sklearn.linear_model import RidgeCV

import feature_transfer as ft
from benchmarks.timing import Rows

SIZES = (10, 30, 100)
COLUMNS = ["Old tasks", "New tasks", *(f"n = {n}" for n in SIZES)]


def rows(seed: int, device: str) -> Rows:
    """There are 50 features, 24 old tasks of 600 rows, 24 new tasks, and an SNR of 2."""
    generator = np.random.default_rng(seed)
    X, shared = generator.standard_normal((1200, 50)), generator.standard_normal((50, 3))
    spans = {"in one 3-dimensional span": shared, "unrelated": np.eye(50)}
    related, unrelated = spans

    def labels(kind: str) -> np.ndarray:
        signal = X @ spans[kind] @ generator.standard_normal((spans[kind].shape[1], 24))
        return 2 * signal / signal.std(0) + generator.standard_normal(signal.shape)

    ridge = RidgeCV(np.logspace(-4, 8, 37), alpha_per_target=True)
    for old, new in ((related, related), (unrelated, unrelated), (related, unrelated)):
        model, Y = ft.TransferRegressor(ft.pretrain(X[:600], labels(old)[:600])), labels(new)
        row = [old, new]
        for n in SIZES:
            errors = np.zeros(2)
            for _ in range(30):
                few, rest = np.split(600 + generator.permutation(600), [n])
                fits = [it.fit(X[few], Y[few]).predict(X[rest]) for it in (model, ridge)]
                errors += [np.mean((fit - Y[rest]) ** 2) for fit in fits]
            row.append(f"{errors[0] / errors[1]:.2f}")
        yield row
