# The default study: three systems under both of the paper's learners. README.md here lists every key.
seed: 1
systems:
  ou: {catalogue: ornstein_uhlenbeck}
  well:
    catalogue: tanh_well
    # It relaxes 13 times more slowly, so its errors need that much more data to become linear in ε.
    samples: [10000, 31623, 100000, 316228, 1000000]
  langevin: {catalogue: langevin}
learners:
  spectral: {method: spectral}
  relu: {method: relu, features: 128}
samples: [1000, 3162, 10000, 31623, 100000]
replicates: 40
lags: [1.0]
