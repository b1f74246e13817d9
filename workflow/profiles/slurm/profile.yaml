executor: slurm
jobs: 200
# Memory and time double with each retry, which also covers pre-emption.
retries: 3
latency-wait: 60
# The default asks the accounting database, and waits for ever on a cluster that has none.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
