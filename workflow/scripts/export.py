import json
from pathlib import Path

from harness import job

from feature_transfer.study.cache import CacheFile
from feature_transfer.study.running import Environment, log, write_record
from feature_transfer.study.tables.assessments import export_assessment

with job(snakemake), CacheFile(snakemake.input.assessment) as file:
    verdict = export_assessment(file, Path(snakemake.output.prior).parent)
    environments = [file.value(Environment, "assessment/environment")]
    settings = json.loads(snakemake.params.settings)
    write_record(snakemake.output.record, snakemake.wildcards.dataset, settings, environments)
    log.info("%s", verdict)
