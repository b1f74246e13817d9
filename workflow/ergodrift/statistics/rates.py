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
        """A step δ biases a run of this length by about δ·pace/2."""
        return max(self.drift, self.spreading, self.pumping(time))

    def pumping(self, time: float) -> float:
        """Each step feeds an oscillation with energy at the rate δω², which only the damping takes away."""
        return self.frequency**2 / max(self.damping, 1 / time)


def rates(dynamics: Dynamics, states: Array, step: float = 0.0) -> Rates:
    """With `step`, slopes are also taken over one step's reach.

    Those show a jump or a bend of the drift, but can step over a ripple that the local slopes show.
    """
    states = states[:, : dynamics.dimension]
    spread = np.where((spread := states.std(axis=0)) > 1e-9 * np.abs(states).max(axis=0), spread, 0)
    count = int(np.clip(_JACOBIAN_ENTRIES // dynamics.dimension**2, 4, _MOST_STATES))
    some = states[:: max(1, len(states) // count)]
    with np.errstate(all="ignore"):
        scale = np.where(spread > 0, spread, np.where(some.any(axis=0), np.abs(some).max(axis=0), 1))
        drift, diffusion = _finite(dynamics.drift.evaluate(some)), _finite(dynamics.diffusion(some))
        spreading = float(_finite(np.diag(diffusion.mean(axis=0)) / (2 * spread**2)).max())
        size = np.where(spread > 0, (drift**2).mean(axis=0), 0)
        slopes = dynamics.jacobian(some, scale)
        local = _of_slopes(_finite(slopes), drift, diffusion, size, spreading)
        if not step:
            return local
        reach = np.abs(drift) * step + np.sqrt(np.einsum("nii->ni", diffusion) * step)
        # Half the way to a bound, beyond which the drift may not be defined.
        room = np.minimum(some - dynamics.limits[0], dynamics.limits[1] - some) / 2
        far = dynamics.jacobian(some, np.maximum(scale, 1e5 * np.minimum(reach, room)))
        wide = _of_slopes(_finite(np.where(np.isfinite(far), far, slopes)), drift, diffusion, size, spreading)
    return wide._replace(
        stiffness=max(local.stiffness, wide.stiffness), driving=max(local.driving, wide.driving)
    )


def _of_slopes(jacobian: Array, drift: Array, diffusion: Array, size: Array, spreading: float) -> Rates:
    """`size` is the mean square of each variable's drift, or zero if the variable is constant."""
    values = np.linalg.eigvals(jacobian)
    # No eigenvalue shows how fast one variable drives another. By Itô's formula, db = J b dt + J σ dW.
    turning = np.sqrt(((jacobian @ drift[..., None])[..., 0] ** 2).mean(axis=0) / size)
    shaking = ((jacobian @ diffusion) * jacobian).sum(axis=-1).mean(axis=0) / (2 * size)
    driving = _finite(np.maximum(turning, shaking)).max()
    rate, frequency = (np.sqrt((np.abs(part).max(axis=1) ** 2).mean()) for part in (values, values.imag))
    of_oscillations = _finite((np.abs(values.real) * values.imag**2).sum() / (values.imag**2).sum())
    damping = min(abs(values.real.mean()), float(of_oscillations))
    return Rates(*map(float, (rate, driving, spreading, frequency, damping)))


def rates_at_start(dynamics: Dynamics, starts: Array, step: float = 0.0) -> Rates:
    """Taken just beside the starts, which are often round numbers at which a formula has a jump."""
    beside = starts + 1e-3 * np.where(starts == 0, 1, starts)
    return rates(dynamics, np.clip(beside, *dynamics.limits), step)


def rates_along(dynamics: Dynamics, paths: Array, step: float) -> Rates:
    """At states from all over `(path, time, variable)`."""
    states = paths.reshape(-1, paths.shape[-1])
    return rates(
        dynamics, states[np.random.default_rng(0).integers(len(states), size=2 * _MOST_STATES)], step
    )


def round_down(step: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that round lags are whole numbers of steps."""
    decade = 10.0 ** np.floor(np.log10(step * 1.000001))
    return float(decade * max(m for m in (1, 2, 5) if m * decade <= step * 1.000001))


def _finite(values: Array) -> Array:
    return np.nan_to_num(values, posinf=0, neginf=0)
