"""Learning curves of the public estimator and its rivals, on tasks and rows that none has seen."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.paper_estimate import RIDGELESS
from feature_transfer.few_shot.regressor import TransferRegressor
from feature_transfer.few_shot.rivals import RIVALS, Estimator, OldTasks, Rival
from feature_transfer.few_shot.splits import Fold, HeldOut
from feature_transfer.model.draws import stream

#: With more tasks than this in a fold, each gets fewer draws. Beyond the second, some are left out.
TASKS_WITH_ALL_DRAWS = 3
MAX_TASKS = 30


def evaluate(
    fold: Fold,
    sizes: Iterable[int],
    draws: int,
    seed: int,
    ridgeless: bool = False,
    rivals: Mapping[str, Rival] = RIVALS,
) -> pd.DataFrame:
    """Return the errors on one fold's new tasks, each over its labels' variance.

    There is a row for each `n` and `task`, and a column for each method. Ours is `transfer`. With
    `ridgeless` the paper's predictors follow, each with its forecast, such as `eep forecast`.
    """
    prior, old = learn(fold.old), OldTasks(fold.old)
    methods: dict[str, Estimator] = {"transfer": TransferRegressor(prior)}
    for name, rival in rivals.items():
        if (estimator := rival.prepare(old)) is not None:
            methods[name] = estimator
    if ridgeless:
        methods |= {name: TransferRegressor(prior, name) for name in RIDGELESS}
    rows = []
    for n in sizes:
        able = [held_out for held_out in fold.new if held_out.supplies(n)]
        generator = stream(seed, "labels", n)
        if len(able) > MAX_TASKS:
            able = [
                able[i] for i in stream(seed, "scored tasks").permutation(len(able))[:MAX_TASKS]
            ]
        for held_out in able:
            own_draws = math.ceil(draws * min(1, TASKS_WITH_ALL_DRAWS / len(able)))
            errors = [_errors(methods, fold, held_out, n, generator) for _ in range(own_draws)]
            row = dict(zip(methods, np.mean(errors, axis=0), strict=True))
            if ridgeless:
                row |= {f"{name} forecast": prior.estimate.forecast(name, n) for name in RIDGELESS}
            rows.append({"n": n, "task": held_out.task.name} | row)
    return pd.DataFrame(rows)


def _errors(
    methods: Mapping[str, Estimator],
    fold: Fold,
    held_out: HeldOut,
    n: int,
    generator: np.random.Generator,
) -> list[float]:
    labelled, scored = held_out.draw(n, generator)
    X, X_scored = fold.features[labelled.rows].numpy(), fold.features[scored.rows].numpy()
    errors = []
    for method in methods.values():
        misses = method.fit(X, labelled.labels.numpy()).predict(X_scored) - scored.labels.numpy()
        errors.append(np.mean(misses**2) / held_out.variance)
    return errors
