"""The default predictor on a folder of data sets, beside its rivals, LightGBM and GPBoost.

Each NPZ file is a wide table with the arrays X and Y, or a long one with X, y and task.
"""

import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Rows
from feature_transfer.data.dataset import Layout
from feature_transfer.data.reading import read_tasks
from feature_transfer.few_shot.evaluation import evaluate
from feature_transfer.few_shot.rivals import RIVALS, OldTasks, RandomEffects, Rival, pooled_boosting
from feature_transfer.few_shot.sampling import read_sample
from feature_transfer.few_shot.splits import folds_of

try:
    import gpboost
    import lightgbm
except ImportError as error:
    raise SystemExit(
        f"This needs its rivals: .venv/bin/pip install gpboost lightgbm ({error})"
    ) from None

SIZES = (2, 5, 10, 30)
COLUMNS = ["Data", "Against", *(f"n = {n}" for n in SIZES)]
#: Of four folds of the tasks, this many take their turn as the new ones.
FOLDS = 2


def lightgbm_with_offset(old: OldTasks) -> RandomEffects:
    model = lightgbm.LGBMRegressor(
        n_estimators=200, learning_rate=0.05, num_leaves=15, colsample_bytree=0.4, verbose=-1
    )
    return pooled_boosting(old, model)


def gpboost_with_intercept(old: OldTasks) -> RandomEffects:
    """Trees and a random intercept, trained together by the GPBoost algorithm."""
    effects = gpboost.GPModel(group_data=old.owners)
    options = {"learning_rate": 0.05, "num_leaves": 15, "feature_fraction": 0.4, "verbose": -1}
    options["line_search_step_length"] = True  # or else its steps depend on the labels' units
    trees = gpboost.train(options, gpboost.Dataset(old.rows, old.labels), 200, gp_model=effects)
    noise, variance = np.ravel(effects.get_cov_pars())
    variances = np.r_[variance, np.zeros(old.rows.shape[1])]
    return RandomEffects(old, lambda z: trees.predict(z, ignore_gp_model=True), variances, noise)


OTHERS = {
    "lightgbm": Rival("LightGBM", lightgbm_with_offset),
    "gpboost": Rival("GPBoost", gpboost_with_intercept),
}


def rows(folder: Path, seed: int) -> Rows:
    """Each number is our error over the rival's. The best is chosen afterwards, for each n."""
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    over_best = []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            layout = Layout(features=["X"], task="task" if "task" in arrays else None)
        tasks = read_sample(read_tasks(path, layout)).usable()
        folds = islice(folds_of(tasks, 4, 0.4, False, seed), FOLDS)
        errors = pd.concat(
            evaluate(fold, SIZES, 12, seed, rivals=RIVALS | OTHERS) for fold in folds
        )
        means = errors.drop(columns="task").groupby("n").mean().reindex(SIZES)
        ours = means.pop("transfer")
        over_best += list((ours / means.min(axis=1)).dropna())
        yield [path.stem, "the best rival", *_ratios(ours, means.min(axis=1))]
        for name, rival in OTHERS.items():
            yield ["", rival.label, *_ratios(ours, means[name])]
    mean = np.exp(np.mean(np.log(over_best)))
    yield ["All", f"the best rival: geometric mean {mean:.2f}, worst {max(over_best):.2f}"]


def _ratios(ours: pd.Series, theirs: pd.Series) -> list[str]:
    return ["" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in ours / theirs]
