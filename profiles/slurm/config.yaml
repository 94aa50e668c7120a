# Needs the cluster extra. docs/cluster.md says what to change for your site.
executor: slurm
jobs: 50
retries: 2 # each asks for twice the memory and time
latency-wait: 30

# These two work with and without Slurm's accounting database.
slurm-status-command: squeue
slurm-no-account: true
slurm-init-seconds-before-status-checks: 10

# default-resources:
#   slurm_partition: short
#   slurm_account: my-project # and remove slurm-no-account
