# A study of a few seconds that goes through every rule for a known system.
seed: 1
systems:
  well: {catalogue: tanh_well}
learners:
  spectral: {method: spectral, modes: 8}
samples: [2000, 8000]
replicates: 4
lags: [1.0]
