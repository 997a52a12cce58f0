from harness import job

from feature_transfer.files import write_table, write_text
from feature_transfer.study.claims.claim import check
from feature_transfer.study.claims.table import CLAIMS, claims_page
from feature_transfer.study.tables.results import read_results

with job(snakemake):
    table = check(CLAIMS, read_results(snakemake.input.tables))
    write_table(snakemake.output.table, table.to_dict("list"))
    write_text(snakemake.output.page, claims_page(table, snakemake.params.reduced))
