# Snakemake reads this by itself. The link `profiles` at the top serves the Snakefile there.

# A key in each file's name decides what reruns, so recorded inputs and parameters need not.
rerun-triggers: mtime
# Outputs appear whole or not at all, whatever a killed Snakemake noted about them.
ignore-incomplete: true
# Snakemake's lock goes stale after a kill. The workflow takes an OS lock instead.
nolock: true
