# Every claim of both papers as a figure and a row of claims.csv. docs/theory.md describes each experiment.
seed: 1

# The learned sweep. Both learners' sizes grow with N.
systems:
  well: {catalogue: tanh_well}
  thomas:
    variables: [x, y, z]
    drift: ["sin(y) - x", "sin(z) - y", "sin(x) - z"]
    noise: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    step: 0.1
learners:
  spectral: {method: spectral}
  relu: {method: relu}
samples: [10000, 31623, 100000, 316228, 1000000]
replicates: 100
lags: [1.0]

experiments:
  sweep: {low: 0.8, high: 1.25}
  perturbation: {}
  counterexample: {}
  lost_law: {}
  one_step: {}
  step_size: {}
  response: {}
  generalisation: {}
  eigenvalues: {}
  diffusion_error: {}
  lipschitz: {}
  norm_ball: {}
  settling: {}
  coverage: {}
