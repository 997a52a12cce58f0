from feature_transfer.stages.running import run
from feature_transfer.stages.simulate import simulate

run(simulate, snakemake.params.settings, snakemake.input, snakemake.output, snakemake.log[0])
