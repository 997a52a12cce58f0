from feature_transfer.stages.running import run

run("export", snakemake.params.settings, snakemake.input, snakemake.output, snakemake.log[0])
