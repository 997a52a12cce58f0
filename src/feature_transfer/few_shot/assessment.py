"""Pretraining on a data set, and measuring on held-out tasks and rows whether that helps."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from feature_transfer.data.arrays import read_arrays
from feature_transfer.data.dataset import Dataset
from feature_transfer.data.files import read_tasks
from feature_transfer.data.table import listed
from feature_transfer.few_shot.evaluation import evaluate
from feature_transfer.few_shot.holdout import hold_out
from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.photographs import photographs
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.summary import summarise
from feature_transfer.few_shot.verdict import verdict

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assessment:
    prior: Prior  #: learnt from all tasks
    curves: pd.DataFrame  #: the mean error of each predictor at each n, with its standard error
    verdict: str


def assess(dataset: Dataset, seed: int, progress: Callable[[int], None]) -> Assessment:
    """Return a data set's prior, learning curves and verdict. `progress` counts the folds."""
    table = read_tasks(dataset.file, dataset) if dataset.file else read_arrays(*photographs())
    whole = summarise(table.task_names, table.chunks())
    log.info("read %d tasks and %d features", len(whole.tasks), table.width)
    upstream, pools = hold_out(table, whole, dataset, seed)
    errors, forecasts = evaluate(upstream, pools, dataset, seed, progress)
    del upstream, pools

    curves = pd.concat({"realised": errors, "forecast": forecasts}, names=["source", "n", "unit"])
    values = curves.rename_axis(columns="predictor").stack().dropna()
    groups = values.groupby(["predictor", "source", "n"])
    tidy = pd.DataFrame({"value": groups.mean(), "error": groups.sem().fillna(0)}).reset_index()
    sentence = verdict(errors)
    if whole.skipped:
        sentence += f" Left out for too few or constant labels: {listed(whole.skipped)}."
    return Assessment(learn(whole, table.feature_names), tidy.assign(quantity="total"), sentence)
