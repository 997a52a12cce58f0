from harness import job

from feature_transfer.files import write_archive
from feature_transfer.model.inputs import as_device
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.encoding import from_json
from feature_transfer.study.expanding import curves_of
from feature_transfer.study.grid import Points
from feature_transfer.study.problems import Problems
from feature_transfer.study.running import Progress, environment
from feature_transfer.study.solving import solve

with job(snakemake):
    device, record = snakemake.params.device, snakemake.params.record
    as_device(device)  # without a working card, fail before any work
    curves = curves_of(from_json(dict[str, Points], snakemake.params.cases))
    problems = Problems(snakemake.input.problems)
    estimates = CacheFile(snakemake.input.estimates) if snakemake.input.estimates else None
    progress = Progress(len(curves), "cases solved")
    with write_archive(snakemake.output.solutions) as archive:
        for solved in solve(curves, problems, estimates, record, device):
            solved.add_to(archive)
            progress()
        archive.add_json("environment", environment(device))
