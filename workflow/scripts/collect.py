import json
from itertools import groupby
from pathlib import Path

from harness import job

from feature_transfer.files import write_archive, write_table
from feature_transfer.study.encoding import from_json
from feature_transfer.study.grid import Grid
from feature_transfer.study.running import write_record
from feature_transfer.study.tables.collecting import Collection, copy_matrices

with job(snakemake):
    collection = Collection()
    with write_archive(snakemake.output.arrays) as arrays:
        for path in snakemake.input.problems:
            copy_matrices(path, arrays)
        for path in snakemake.input.solutions:
            collection.add_solutions(path, arrays)
    for _, blocks_of_part in groupby(snakemake.input.tallies, lambda path: Path(path).parent):
        collection.add_tallies(blocks_of_part)
    write_table(snakemake.output.table, collection.table(from_json(Grid, snakemake.params.grid)))
    name, settings = snakemake.wildcards.experiment, json.loads(snakemake.params.settings)
    write_record(snakemake.output.record, name, settings, collection.environments)
