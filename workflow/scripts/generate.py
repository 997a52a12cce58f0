from harness import job

from feature_transfer.files import write_archive
from feature_transfer.study.encoding import from_json
from feature_transfer.study.expanding import matrices_of
from feature_transfer.study.generating import distinct_matrices
from feature_transfer.study.grid import Points

with job(snakemake):
    wanted = matrices_of(from_json(Points, snakemake.params.points))
    with write_archive(snakemake.output.problems) as archive:
        for key, matrix in distinct_matrices(wanted):
            archive.add(key, matrix)
