from harness import job

from feature_transfer.files import write_archive
from feature_transfer.study.encoding import from_json
from feature_transfer.study.estimating import estimate
from feature_transfer.study.expanding import pretrainings_of
from feature_transfer.study.grid import Points
from feature_transfer.study.problems import Problems

with job(snakemake):
    problems = Problems(snakemake.input.problems)
    with write_archive(snakemake.output.estimates) as archive:
        for pretraining in pretrainings_of(from_json(Points, snakemake.params.points)):
            for key, found in estimate(pretraining, problems):
                found.add_to(archive, key)
