"""The Euler-Maruyama step (7), in NumPy notation. The engine compiles it by tracing."""

import numpy as np

from ergodrift.models.circles import wrapped
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array


def visible(dynamics: Dynamics, x: Array) -> Array:
    """The state that the coefficients and the user see, which is always within the bounds."""
    return np.clip(x, *dynamics.limits) if dynamics.bounds else x


def euler_step(dynamics: Dynamics, x: Array, draws: Array, step: float) -> Array:
    inside = visible(dynamics, x)
    noise = dynamics.noise(inside, draws[:, : dynamics.noise.sources] * np.sqrt(step))
    # The noise is added first because it does not wait for the drift.
    moved = (x + noise) + dynamics.drift(inside) * step
    if dynamics.periods:
        moved = wrapped(moved, dynamics.angles)
    if not dynamics.bounds:
        return moved
    lower, upper = dynamics.mirrors
    moved = np.maximum(moved, 2 * lower - moved)
    return np.minimum(moved, 2 * upper - moved)
