"""Pretraining on a data set, and measuring on held-out tasks and rows whether that helps."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from feature_transfer.data.arrays import read_arrays
from feature_transfer.data.dataset import Dataset
from feature_transfer.data.names import listed
from feature_transfer.data.reading import read_tasks
from feature_transfer.errors import InputError
from feature_transfer.few_shot.evaluation import evaluate
from feature_transfer.few_shot.learning import learn
from feature_transfer.few_shot.learnt import Learnt, what_was_learnt
from feature_transfer.few_shot.photographs import photographs
from feature_transfer.few_shot.prior import Prior
from feature_transfer.few_shot.sampling import log_reading, read_sample
from feature_transfer.few_shot.splits import Fold, folds_of, is_time_series
from feature_transfer.few_shot.tasks import Tasks
from feature_transfer.few_shot.verdict import verdict
from feature_transfer.files import write_archive

#: A number of labels is on the curve if this many tasks can supply it.
MIN_TASKS = 3


@dataclass(frozen=True)
class Assessment:
    prior: Prior  #: learnt from all tasks
    curves: pd.DataFrame  #: the mean error of each predictor at each n, with its standard error
    verdict: str
    learnt: Learnt

    def save(self, path: str | Path, environment: Mapping[str, str] | None = None) -> None:
        """Write one archive, which `export_assessment` takes apart without loading torch."""
        with write_archive(path) as archive:
            self.prior.add_to(archive)
            archive.add_json("assessment/curves", self.curves.to_dict("list"))
            archive.add_json("assessment/verdict", self.verdict)
            archive.add_json("assessment/environment", environment or {})
            for name, values in asdict(self.learnt).items():
                archive.add(f"assessment/learnt/{name}", values)


def assess(dataset: Dataset, seed: int, progress: Callable[[int], object]) -> Assessment:
    """Return a data set's prior, learning curves and verdict. `progress` counts the folds."""
    table = read_tasks(dataset.file, dataset) if dataset.file else read_arrays(*photographs())
    with warnings.catch_warnings(record=True) as mended_cells:
        warnings.simplefilter("always", UserWarning)
        tasks = read_sample(table)
    log_reading(table, tasks)
    errors, notes = learning_curves(tasks.usable(), dataset, seed, progress)
    if tasks.unusable:
        notes.append(f"Left out for too few or constant labels: {listed(tasks.unusable)}.")
    notes += [f"The {cell.message}" for cell in mended_cells if cell.category is UserWarning]
    prior = learn(tasks, table.encoding)
    text = " ".join([verdict(errors), *notes])
    return Assessment(prior, _tidy(errors), text, what_was_learnt(prior, tasks.usable()))


def learning_curves(
    tasks: Tasks,
    dataset: Dataset,
    seed: int,
    progress: Callable[[int], object] = lambda folds: None,
) -> tuple[pd.DataFrame, list[str]]:
    """Return all folds' errors, as `evaluate` gives them, and notes on how they were found."""
    notes, ordered = [], dataset.split == "order"
    if dataset.split == "auto" and is_time_series(tasks):
        ordered = True
        notes.append("Neighbouring rows are alike, as in a time series, so the last were held out.")
    elif not ordered and tasks.is_fixed_design:
        notes.append("The table has few distinct rows, so new tasks were taken to share them.")

    def folds() -> Iterator[Fold]:
        return folds_of(tasks, dataset.folds, dataset.held_out, ordered, seed)

    held_out = [task for fold in folds() for task in fold.new]
    able = {n: sum(task.supplies(n) for task in held_out) for n in sorted(dataset.n)}
    sizes = [n for n in able if able[n] >= MIN_TASKS]
    if not sizes:
        raise InputError(
            f"too few rows: fewer than {MIN_TASKS} tasks can supply n = {min(able)} held-out "
            "labels and rows to score. Lower n, or raise held_out."
        )
    if partly := [f"{able[n]} for {n} labels" for n in sizes if able[n] < len(tasks)]:
        notes.append(f"Of the {len(tasks)} tasks, only some have enough rows: {', '.join(partly)}.")
    errors = []
    for fold in folds():
        errors.append(evaluate(fold, sizes, dataset.draws, seed, dataset.ridgeless))
        progress(1)
    return pd.concat(errors, ignore_index=True), notes


def _tidy(errors: pd.DataFrame) -> pd.DataFrame:
    groups = errors.drop(columns="task").melt("n", var_name="method").groupby(["method", "n"])
    tidy = groups["value"].agg(value="mean", error="sem", tasks="count").fillna(0).reset_index()
    method = tidy.pop("method")
    tidy.insert(0, "predictor", method.str.removesuffix(" forecast"))
    tidy.insert(
        1, "source", method.str.endswith("forecast").map({True: "forecast", False: "realised"})
    )
    return tidy.assign(quantity="total")
