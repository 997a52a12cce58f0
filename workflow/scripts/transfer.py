from harness import job

from feature_transfer.data.dataset import Dataset
from feature_transfer.few_shot.assessment import assess
from feature_transfer.study.running import Progress, environment

with job(snakemake):
    dataset = Dataset.model_validate_json(snakemake.params.dataset)
    assessment = assess(dataset, snakemake.params.seed, Progress(dataset.folds, "folds"))
    assessment.save(snakemake.output.assessment, environment())
