"""Learning curves on tasks and rows that pretraining has not seen."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from feature_transfer.data.dataset import Dataset
from feature_transfer.errors import InputError
from feature_transfer.few_shot.few_shot import FewShot
from feature_transfer.few_shot.holdout import Pool
from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.summary import Summary
from feature_transfer.model.draws import stream

#: The names in tables and figures, and the `predictor` of TransferRegressor that each stands for.
TRANSFERS = {"rp": "rp", "ofp": "ofp", "eep": "eep", "transfer": "ridge"}
#: Rows that must remain to score a fit.
MIN_SCORED = 5
#: With more pools of rows than this, each gets fewer draws, but at least one.
POOLS = 20


def evaluate(
    upstream: Summary,
    pools: list[Pool],
    dataset: Dataset,
    seed: int,
    progress: Callable[[int], None] = lambda steps: None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each task's error, over its labels' variance, and each fold's forecast of that error.

    Both have one column for each predictor, and are indexed by n and then by task or fold.
    """
    tasks = upstream.tasks
    if len(tasks) < 3:
        raise InputError(
            "a learning curve needs three tasks: two to learn from and one to hold out"
        )
    typical = np.median([len(pool.labels) for pool in pools for _ in pool.tasks])
    sizes = sorted({n for n in dataset.n if _supplies(typical, n)})
    if not sizes:
        raise InputError(
            f"too few rows: a typical task has {typical:g} held out, which cannot supply n = "
            f"{min(dataset.n)} labels and rows to score. Lower n, or raise held_out."
        )
    pools = [pool for pool in pools if _supplies(len(pool.labels), sizes[-1])]
    draws = math.ceil(dataset.draws * min(1, POOLS / len(pools)))
    folds = min(dataset.folds, len(tasks))
    order = stream(seed, "held-out tasks").permutation(len(tasks))
    errors, forecasts = {}, {}
    for fold in range(folds):
        new = {tasks[i] for i in order[fold::folds]}
        prior = learn(upstream.without(new), ())
        for n in sizes:
            methods = {name: FewShot(prior, it, n) for name, it in TRANSFERS.items()}
            forecasts[n, fold] = {name: method.forecast() for name, method in methods.items()}
            methods["control"] = FewShot(prior.untrusting(), "ridge", n)
            for i, pool in enumerate(pools):
                chosen = np.array([it in new for it in pool.tasks]) & (
                    np.ptp(pool.labels, axis=0) > 0
                )
                if chosen.any():
                    rows = _splits(
                        len(pool.labels),
                        n,
                        draws,
                        dataset.split,
                        stream(seed, "labels", fold, i, n),
                    )
                    scores = _scores(prior, methods, pool.features, pool.labels[:, chosen], rows)
                    for j, place in enumerate(np.flatnonzero(chosen)):
                        errors[n, pool.tasks[place]] = {name: it[j] for name, it in scores.items()}
        progress(1)
    if len({task for _, task in errors}) < 2:
        raise InputError("fewer than two tasks have labels that vary in the held-out rows")
    realised = pd.DataFrame.from_dict(errors, orient="index")
    # Transfer has to beat the better form of ridge.
    means = realised.groupby(level=0).transform("mean")
    realised["ridge"] = realised["ridge"].where(means["ridge"] <= means["raw"], realised["raw"])
    return realised.drop(columns="raw"), pd.DataFrame.from_dict(forecasts, orient="index")


def _supplies(rows: float, n: int) -> bool:
    return rows >= n + max(MIN_SCORED, n // 4)


def _splits(
    rows: int, n: int, draws: int, split: str, generator: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Labelled rows and scored rows. By order, the scored ones all come later."""
    for _ in range(draws):
        if split == "order":
            cut = max(n, rows // 2)
            yield generator.permutation(cut)[:n], np.arange(cut, rows)
        else:
            order = generator.permutation(rows)
            yield order[:n], order[n:]


def _scores(
    prior: Prior,
    methods: dict[str, FewShot],
    X: np.ndarray,
    Y: np.ndarray,
    splits: Iterator[tuple[np.ndarray, np.ndarray]],
) -> dict[str, np.ndarray]:
    errors = defaultdict(list)
    varies = prior.scale > 0
    baselines = {"ridge": prior.inverse_scale, "raw": varies / np.sqrt(np.mean(prior.scale**2))}
    for labelled, scored in splits:
        x, y = X[labelled], Y[labelled]
        fits = {name: method.fit(x, y) for name, method in methods.items()}
        fits["mean"] = np.zeros((X.shape[1], Y.shape[1])), y.mean(0)
        for name, factors in baselines.items():
            ridge = RidgeCV(varies.sum() * np.logspace(-6, 4, 21), alpha_per_target=True)
            slopes = ridge.fit((x - x[0]) * factors, y).coef_.reshape(y.shape[1], -1) * factors
            fits[name] = slopes.T, y.mean(0) - slopes @ x.mean(0)
        for name, (coefficients, intercepts) in fits.items():
            misses = (X @ coefficients + intercepts - Y)[scored]
            errors[name].append((misses**2).mean(0) / Y.var(0, ddof=1))
    return {name: np.mean(values, axis=0) for name, values in errors.items()}
