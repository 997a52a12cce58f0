# Snakemake reads this profile unasked. Leave `cores` out: on Slurm it would cap every job's threads.
rerun-incomplete: true
scheduler: greedy
# Each job's digest covers the content of its code. The `code` trigger would add scripts' file times.
rerun-triggers: [mtime, params, input, software-env]
max-checksum-file-size: 1000000000
