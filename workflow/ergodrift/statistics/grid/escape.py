"""Where the Euler–Maruyama chain overshoots so far that it never returns."""

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array


def doomed_states(dynamics: Dynamics, nodes: Array, step: float) -> np.ndarray:
    """Mark the nodes from which the steps x + δb(x) grow without limit."""
    centre, size = nodes.mean(axis=0), np.ptp(nodes, axis=0)

    def distance(x: Array) -> Array:
        return np.linalg.norm((x - centre) / size, axis=1)

    def advance(x: Array) -> Array:
        moved = x + step * dynamics.drift.evaluate(x)
        mirror = 2 * np.clip(moved, *dynamics.limits) - moved
        return np.clip(mirror, *dynamics.limits)

    with np.errstate(all="ignore"):
        # Most models contract far out, and are spared the iteration.
        far = np.clip(centre + 1e3 * (nodes[:: max(1, len(nodes) // 37)] - centre), *dynamics.limits)
        if (distance(advance(far)) <= distance(far)).all():
            return np.zeros(len(nodes), dtype=bool)
        x = nodes
        for _ in range(40):
            x = advance(x)
        return ~(distance(x) < 1e3)
