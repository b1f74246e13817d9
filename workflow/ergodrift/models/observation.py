"""How a record comes from an SDE: y = (the first variables, averaged) + a cycle + a trend + an error."""

from collections.abc import Sequence

import numpy as np

from ergodrift.models.parts import Array, Part, axes

# (variable, level, side): the instrument shows `level` for all above it, or with side −1, all below it.
Saturation = tuple[tuple[int, float, int], ...]
_BLOCK = 2**16


class Trend(Part):
    """Each variable's `coefficients` multiply the time since `origin`."""

    origin: float
    coefficients: dict[str, tuple[float, ...]]
    variance_explained: dict[str, float]

    def features(self, times: Array) -> Array:
        return times[:, None] - self.origin


class Season(Trend):
    """The coefficients multiply cos 2πft and sin 2πft for each of the `frequencies` in turn."""

    frequencies: tuple[float, ...]
    # That of each cycle, and the number of frequencies in the first.
    periods: tuple[float, ...]
    harmonics: int

    def features(self, times: Array) -> Array:
        return waves(times - self.origin, self.frequencies)


class Observation(Part):
    """The model's first variables are measured, each with a Gaussian error of the size `noise`."""

    noise: Array = axes("measured")
    # The share of the step, before each sample's time, over which the sample is a mean.
    exposure: float = 0.0
    # The correlation time of each error, if the errors are not white.
    noise_time: tuple[float, ...] = ()
    saturation: Saturation = ()
    season: Season | None = None
    trend: Trend | None = None
    # Whole rows that are no measurements, counted through all segments.
    spikes: tuple[int, ...] = ()

    @property
    def has_deterministic_part(self) -> bool:
        return bool(self.season or self.trend)

    @property
    def limits(self) -> Array:
        """The least and the greatest value that the instrument shows of each variable."""
        limits = np.array([[-np.inf], [np.inf]]).repeat(len(self.noise), axis=1)
        for k, level, side in self.saturation:
            limits[int(side > 0), k] = level
        return limits

    def sides(self, values: Array) -> Array:
        """1 for a value that is clipped from above, −1 for one clipped from below, and otherwise 0."""
        low, high = self.limits
        return (values >= high) * 1.0 - (values <= low)

    def complexity(self, estimated_noise: bool) -> int:
        """How many of its numbers were fitted."""
        parts = filter(None, (self.season, self.trend))
        weights = sum(len(own) for part in parts for own in part.coefficients.values())
        return weights + estimated_noise * int(np.count_nonzero(self.noise))

    def deterministic(self, variables: Sequence[str], times: Array) -> Array:
        """The cycles and the trend, `(time, variable)`."""
        values = np.zeros((len(times), len(variables)))
        for part in filter(None, (self.season, self.trend)):
            columns = [variables.index(name) for name in part.coefficients]
            weights = np.array(list(part.coefficients.values())).T
            for first in range(0, len(times), _BLOCK):
                rows = slice(first, first + _BLOCK)
                values[rows, columns] += part.features(times[rows]) @ weights
        return values


def waves(times: Array, frequencies: Sequence[float]) -> Array:
    return np.exp(2j * np.pi * np.outer(times, frequencies)).view(float)
