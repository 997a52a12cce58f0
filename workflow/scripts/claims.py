from feature_transfer.stages.running import run

run("claims", snakemake.params.settings, snakemake.input, snakemake.output, snakemake.log[0])
