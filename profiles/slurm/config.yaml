# Rules compute their own threads, memory and run time. Add your site's account and partition:
#
# default-resources:
#   slurm_account: my-project
#   slurm_partition: standard
executor: slurm
jobs: 200
cores: 100000  # of all running jobs together, so that the login node's cores cap nothing
local-cores: 2
retries: 2
keep-going: true
latency-wait: 60
# squeue works at every site. sacct waits for ever where accounting is off.
slurm-status-command: squeue
