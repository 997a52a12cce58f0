import json

from harness import job

from feature_transfer.files import write_archive, write_table, write_text
from feature_transfer.study.cache import CacheFile
from feature_transfer.study.running import Environment, log, write_record

with job(snakemake), CacheFile(snakemake.input.assessment) as file:
    with write_archive(snakemake.output.prior) as prior:
        for name in file.names():
            if not name.startswith("assessment/"):
                prior.add(name, file.array(name))
    write_table(snakemake.output.curves, file.value(dict[str, list[float]], "assessment/curves"))
    verdict = file.value(str, "assessment/verdict")
    write_text(snakemake.output.verdict, verdict + "\n")
    environments = [file.value(Environment, "assessment/environment")]
    settings = json.loads(snakemake.params.settings)
    write_record(snakemake.output.record, snakemake.wildcards.dataset, settings, environments)
    log.info("%s", verdict)
