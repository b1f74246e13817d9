# Run this with `ergodrift run config.yaml`. Whatever is left out has a default derived from the system.
seed: 1

# Known SDEs, dX = drift dt + noise dW. They are simulated, learned, and compared with the truth.
systems:
  well:
    variables: [x]
    drift: ["-x + depth*tanh(x)"]
    noise: [[1.0]]            # sigma: a row for each variable, a column for each Brownian motion
    parameters: {depth: 2.0}
    step: 0.1                 # the Euler-Maruyama step

# Measured series. Paths are relative to this file.
# data:
#   mine: {files: [series.csv], columns: [temperature], dt: 0.5}

learners:                     # methods: linear, terms, spectral, relu, ball, auto, equation
  spectral: {method: spectral}
  relu: {method: relu}

samples: [10000, 31623, 100000]
replicates: 32
lags: [1.0]                   # in the system's or the series' time unit
