from pathlib import Path

from harness import job

from feature_transfer.data.dataset import Dataset
from feature_transfer.few_shot.loading import load
from feature_transfer.few_shot.prediction import open_for, write_predictions
from feature_transfer.study.cache import CacheFile

with job(snakemake), CacheFile(snakemake.input.assessment) as file:
    file.check()
    dataset, prior = Dataset.model_validate_json(snakemake.params.dataset), load(file.path)
    table = open_for(prior, dataset.file_to_predict, dataset.layout_to_predict)
    write_predictions(prior, table, dataset.level, Path(snakemake.output.predictions))
