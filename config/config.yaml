# The default study: three systems under both of the paper's learners. README.md here lists every key.
seed: 1
systems:
  ou: {catalogue: ornstein_uhlenbeck}
  well: {catalogue: tanh_well}
  langevin: {catalogue: langevin}
learners:
  spectral: {method: spectral}
  relu: {method: relu}
samples: [3162, 10000, 31623, 100000]
replicates: 64
lags: [1.0]
