"""Pretrain on a user's tasks, and measure on held-out tasks and rows whether that helps."""

import pandas as pd

from feature_transfer.config.dataset import Dataset
from feature_transfer.files import write_archive
from feature_transfer.readers.arrays import read_arrays
from feature_transfer.readers.files import read_tasks
from feature_transfer.readers.table import listed
from feature_transfer.stages.running import Inputs, Json, Outputs, Progress, environment, log
from feature_transfer.transfer.evaluation import evaluate
from feature_transfer.transfer.holdout import hold_out
from feature_transfer.transfer.learning import learn
from feature_transfer.transfer.photographs import photographs
from feature_transfer.transfer.summary import summarise
from feature_transfer.transfer.verdict import verdict


def transfer(settings: Json, inputs: Inputs, outputs: Outputs) -> None:
    dataset, seed = Dataset.model_validate(settings["dataset"]), settings["seed"]
    table = read_tasks(dataset.file, dataset) if dataset.file else read_arrays(*photographs())
    whole = summarise(table.task_names, table.chunks())
    log.info("read %d tasks and %d features", len(whole.tasks), table.width)
    upstream, pools = hold_out(table, whole, dataset, seed)
    errors, forecasts = evaluate(upstream, pools, dataset, seed, Progress(dataset.folds, "folds"))
    del upstream, pools

    curves = pd.concat({"realised": errors, "forecast": forecasts}, names=["source", "n", "unit"])
    values = curves.rename_axis(columns="predictor").stack().dropna()
    groups = values.groupby(["predictor", "source", "n"])
    tidy = pd.DataFrame({"value": groups.mean(), "error": groups.sem().fillna(0)}).reset_index()
    sentence = verdict(errors)
    if whole.skipped:
        sentence += f" Left out for too few or constant labels: {listed(whole.skipped)}."
    evaluation = {
        "curves": tidy.assign(quantity="total").to_dict("list"),
        "verdict": sentence,
        "environment": environment(),
    }
    with write_archive(outputs["archive"]) as archive:
        learn(whole, table.feature_names).add_to(archive)
        archive.add_json("evaluation", evaluation)
