from harness import job

from feature_transfer.data.dataset import Dataset
from feature_transfer.few_shot.assessment import assess
from feature_transfer.files import write_archive
from feature_transfer.study.running import Progress, environment

with job(snakemake):
    dataset = Dataset.model_validate_json(snakemake.params.dataset)
    assessment = assess(dataset, snakemake.params.seed, Progress(dataset.folds, "folds"))
    with write_archive(snakemake.output.assessment) as archive:
        assessment.prior.add_to(archive)
        archive.add_json("assessment/curves", assessment.curves.to_dict("list"))
        archive.add_json("assessment/verdict", assessment.verdict)
        archive.add_json("assessment/environment", environment())
