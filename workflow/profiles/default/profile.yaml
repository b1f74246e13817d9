# Snakemake reads this by itself. The link `profiles` at the top serves the Snakefile there.

# Snakemake's lock goes stale after a kill. The workflow takes an OS lock instead.
nolock: true
