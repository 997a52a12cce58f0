from feature_transfer.stages.running import run
from feature_transfer.stages.upstream import upstream

run(upstream, snakemake.params.settings, snakemake.input, snakemake.output, snakemake.log[0])
