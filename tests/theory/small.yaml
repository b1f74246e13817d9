# Every experiment at a size that takes about a second.
experiments:
  perturbation: {epsilons: [1.0e-5, 1.0e-3, 1.0e-1]}
  counterexample: {offsets: [1, 2, 5]}
  lost_law: {samples: [1000, 10000], replicates: 6}
  one_step: {epsilons: [1.0e-5, 1.0e-3, 1.0e-1]}
  step_size: {systems: [ornstein_uhlenbeck, tanh_well], epsilons: [1.0e-5, 1.0e-3, 1.0e-1], halvings: 3, paths: 256}
  response: {epsilons: [1.0e-5, 1.0e-3, 1.0e-1]}
  generalisation: {modes: [4, 8], features: [8, 32], samples: [1000, 30000], step_fractions: [0.1, 1], replicates: 6}
  eigenvalues: {}
  diffusion_error: {samples: [1000, 10000], replicates: 24}
  lipschitz: {modes: [4, 8], features: [8, 32], ridges: [1.0e-8, 1.0e-4, 1], samples: 2000, replicates: 3}
  norm_ball: {settling: [0.25, 1], samples: [1000, 10000, 100000], replicates: 8}
  settling: {settling: [0.25], samples: [3000, 30000], replicates: 12}
  coverage: {systems: [ornstein_uhlenbeck], replicates: 20}
