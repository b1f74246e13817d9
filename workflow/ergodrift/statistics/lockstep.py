"""Models whose correlations never fade, although their time averages settle: those with a clock or a cycle.

Paths that share a start stay in lockstep there, and evenly spaced records can keep time with the cycle. So
the records are taken at random times, and a long run starts its paths at different phases.
"""

import numpy as np

from ergodrift.engine.ensemble import Ensemble, Seed
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array

RECORDS = 256
# The share of a channel's variance that may be left in its averages over the records.
_AVERAGED = 0.03


def in_lockstep(dynamics: Dynamics, window: Array, step: float) -> bool:
    """Whether some variable of `(path, record, channel)` still moves, and does so alike on all paths."""
    last = window[:, -1, : dynamics.dimension]
    size = np.maximum(np.abs(window[..., : dynamics.dimension]).max(axis=(0, 1)), np.abs(dynamics.start))
    moving = np.abs(dynamics.drift(last[:1])[0]) * step > 1e-12 * size
    return bool((moving & (np.ptp(last, axis=0) == 0)).any())


def averages_agree(window: Array) -> bool:
    """Whether each channel and its square have about the same time average on all paths, early and late."""
    scores = (window - window.mean(axis=(0, 1)))[..., varies(window)]
    scores /= scores.std(axis=(0, 1))
    blocks = np.concatenate([scores, scores**2], axis=-1).reshape(window[..., 0].size // RECORDS, RECORDS, -1)
    return bool((blocks.mean(axis=1).var(axis=0) <= _AVERAGED * np.maximum(blocks.var(axis=(0, 1)), 1)).all())


def varies(window: Array) -> Array:
    return np.ptp(window, axis=(0, 1)) > 1e-12 * np.abs(window).max(axis=(0, 1)) + 1e-150


def ergodic_states(ensemble: Ensemble, spacing: int, seed: Seed) -> Array | None:
    """`(path, record, channel)` at random times, if the same averages come back after a disturbance.

    An oscillator that is undamped, or has yet to settle, also has steady averages, but keeps a disturbance.
    """
    rng = np.random.default_rng(seed)

    def sample() -> Array:
        gaps = rng.integers(1, 2 * spacing, 2 * RECORDS).tolist()
        return np.hstack([ensemble.record(1, (gap, gap)) for gap in gaps])

    if not averages_agree(before := sample()):
        return None
    shares = rng.uniform(0, 0.5, ensemble.paths)
    states = before.reshape(-1, ensemble.channels)
    ensemble.restart(drawn_in(ensemble.models[0], rng.choice(states, ensemble.paths), states, shares))
    ensemble.skip(RECORDS * spacing)
    return after if averages_agree(np.hstack([before, after := sample()])) else None


def drawn_in(dynamics: Dynamics, some: Array, states: Array, shares: Array) -> Array:
    """Each of `some`, moved by its share of the way to the mean of `states`. Angles keep their phase."""
    d, free = dynamics.dimension, [name not in dynamics.periods for name in dynamics.variables]
    return some[:, :d] + np.outer(shares, free) * (states.mean(axis=0) - some)[:, :d]
