from harness import job

from feature_transfer.files import write_text
from feature_transfer.study.tables.overview import overview

with job(snakemake):
    records = [*snakemake.input.experiments, *snakemake.input.datasets]
    page = overview(snakemake.params.study, records, snakemake.params.leftovers)
    write_text(snakemake.output.page, page)
