"""How far a learned model is from the true one."""

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array


def epsilon(model: Dynamics, truth: Dynamics, states: Array) -> float:
    """ε = ‖σσᵀ − σ_εσ_εᵀ‖₂ (27). Where either depends on the state, its root mean square over `states`."""
    constant = all(isinstance(dynamics.noise, ConstantNoise) for dynamics in (model, truth))
    some = states[: 1 if constant else 1024]
    norms = np.abs(np.linalg.eigvalsh(model.diffusion(some) - truth.diffusion(some))).max(axis=1)
    return float(np.sqrt(np.mean(norms**2)))


def drift_error(model: Dynamics, truth: Dynamics, states: Array) -> float:
    """‖b_ε − b‖ in L²(π), for `states` drawn from π."""
    difference = model.drift.evaluate(states) - truth.drift.evaluate(states)
    return float(np.sqrt((difference**2).sum(axis=1).mean()))
