"""The papers' bounds, and experiments that check their claims."""

# The class of each block under `experiments`, which lives in the module of the block's name.
# Named, not imported, so that an experiment's cache key covers its own code and no other's.
EXPERIMENTS: dict[str, str] = {
    "perturbation": "Perturbation",
    "counterexample": "Counterexample",
    "lost_law": "LostLaw",
    "one_step": "OneStep",
    "step_size": "StepSize",
    "response": "Response",
    "generalisation": "Generalisation",
    "eigenvalues": "Eigenvalues",
    "diffusion_error": "DiffusionError",
    "lipschitz": "Lipschitz",
    "norm_ball": "NormBallRates",
    "settling": "Settling",
    "coverage": "Coverage",
}
