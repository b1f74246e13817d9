"""Statistics of angles, which do not depend on where the circle is cut."""

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.results import LAYOUT, spectrum


class _WithCircle(Field):
    observables: Field | None
    angles: tuple[tuple[int, float], ...]

    def __call__(self, x: Array) -> Array:
        columns = [f(x[:, k : k + 1] * per_unit) for k, per_unit in self.angles for f in (np.cos, np.sin)]
        return np.hstack([self.observables(x), *columns] if self.observables else columns)


def with_circle(dynamics: Dynamics, observables: Field | None) -> Field | None:
    """The observables, followed by the cosine and sine of each angle."""
    angles = tuple((k, 2 * np.pi / (high - low)) for k, low, high in dynamics.angles)
    return _WithCircle(observables, angles) if angles else observables


def circular(dynamics: Dynamics, jackknife: dict[str, Array], delays: Array) -> dict[str, Array]:
    """Use up the channels that `with_circle` added.

    With m the mean of the unit vector, an angle's mean is the direction of m, and its variance is −2 ln |m|,
    as for a wrapped normal law. Its autocorrelation is that of the unit vector.
    """
    result = {name: values.copy() for name, values in jackknife.items()}
    kept = jackknife["mean"].shape[1] - 2 * len(dynamics.periods)
    for n, (k, low, high) in enumerate(dynamics.angles):
        pair, radius = slice(kept + 2 * n, kept + 2 * n + 2), (high - low) / (2 * np.pi)
        m = jackknife["mean"][:, pair] @ np.array([1, 1j])
        # Measured from the first estimate, so that the cut never runs between two of them.
        result["mean"][:, k] = (
            low + (radius * np.angle(m[0]) - low) % (high - low) + radius * np.angle(m / m[0])
        )
        result["variance"][:, k] = -2 * radius**2 * np.log(np.abs(m))
        weights = jackknife["variance"][:, pair, None]
        for name in "autocorrelation", "autocorrelation_curve":
            result[name][:, k] = (weights * jackknife[name][:, pair]).sum(axis=1) / weights.sum(axis=1)
        autocovariance = result["autocorrelation_curve"][:, k] * result["variance"][:, k, None]
        result["spectrum"][:, k] = spectrum(autocovariance, delays)
    return {
        name: v[:, :kept, :kept] if "other" in LAYOUT[name][0] else v[:, :kept] for name, v in result.items()
    }


def mean_difference(dynamics: Dynamics, first: Array, second: Array) -> Array:
    """first − second over a last axis of channels, the short way round for angles."""
    difference = first - second
    for k, low, high in dynamics.angles:
        difference[..., k] -= (high - low) * np.rint(difference[..., k] / (high - low))
    return difference
