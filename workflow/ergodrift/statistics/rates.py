"""How fast a model moves at given states, which is what an Euler-Maruyama step has to resolve."""

from typing import NamedTuple

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array

_MOST_STATES, _JACOBIAN_ENTRIES = 128, 2**16


class Rates(NamedTuple):
    """Root mean squares over the states, per unit of time."""

    stiffness: float  # the largest eigenvalue of the drift's Jacobian
    driving: float  # at which one variable changes the drift of another
    spreading: float  # at which the noise crosses the spread of the states
    frequency: float
    damping: float  # of the oscillation; zero in a conservative system

    @property
    def drift(self) -> float:
        """At which the drift changes. `driving` is rougher, and counts only where it is far the greater."""
        return max(self.stiffness, self.driving / 2)

    def pace(self, time: float) -> float:
        """A step δ biases a run of this length by about δ·pace/2.

        Each step feeds an oscillation with energy at the rate δω², which only the damping takes away.
        """
        return max(self.drift, self.spreading, self.frequency**2 / max(self.damping, 1 / time))


def rates(dynamics: Dynamics, states: Array) -> Rates:
    states = states[:, : dynamics.dimension]
    spread = np.where((spread := states.std(axis=0)) > 1e-9 * np.abs(states).max(axis=0), spread, 0)
    count = int(np.clip(_JACOBIAN_ENTRIES // dynamics.dimension**2, 4, _MOST_STATES))
    some = states[:: max(1, len(states) // count)]
    with np.errstate(all="ignore"):
        scale = np.where(spread > 0, spread, np.where(some.any(axis=0), np.abs(some).max(axis=0), 1))
        jacobian, drift, diffusion = map(
            _finite, (dynamics.jacobian(some, scale), dynamics.drift.evaluate(some), dynamics.diffusion(some))
        )
        values = np.linalg.eigvals(jacobian)
        # No eigenvalue shows how fast one variable drives another. By Itô's formula, db = J b dt + J σ dW.
        size = np.where(spread > 0, (drift**2).mean(axis=0), 0)
        turning = np.sqrt(((jacobian @ drift[..., None])[..., 0] ** 2).mean(axis=0) / size)
        shaking = ((jacobian @ diffusion) * jacobian).sum(axis=-1).mean(axis=0) / (2 * size)
        driving = _finite(np.maximum(turning, shaking)).max()
        spreading = _finite(np.diag(diffusion.mean(axis=0)) / (2 * spread**2)).max()
        rate, frequency = (np.sqrt((np.abs(part).max(axis=1) ** 2).mean()) for part in (values, values.imag))
        of_oscillations = _finite((np.abs(values.real) * values.imag**2).sum() / (values.imag**2).sum())
    damping = min(abs(values.real.mean()), float(of_oscillations))
    return Rates(*map(float, (rate, driving, spreading, frequency, damping)))


def rate_at_start(dynamics: Dynamics, starts: Array) -> float:
    """Taken just beside the starts, which are often round numbers at which a formula has a jump."""
    beside = starts + 1e-3 * np.where(starts == 0, 1, starts)
    return rates(dynamics, np.clip(beside, *dynamics.limits)).stiffness


def round_down(step: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that round lags are whole numbers of steps."""
    decade = 10.0 ** np.floor(np.log10(step * 1.000001))
    return float(decade * max(m for m in (1, 2, 5) if m * decade <= step * 1.000001))


def _finite(values: Array) -> Array:
    return np.nan_to_num(values, posinf=0, neginf=0)
