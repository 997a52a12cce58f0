from feature_transfer.stages.running import run
from feature_transfer.stages.transfer import transfer

run(transfer, snakemake.params.settings, snakemake.input, snakemake.output, snakemake.log[0])
