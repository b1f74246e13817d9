"""Measurement errors that are an Ornstein-Uhlenbeck process, as further hidden variables.

The state becomes (y, hidden, e), where y = x + e is what was measured.
"""

import numpy as np

from ergodrift.models.equation import Parametric
from ergodrift.models.noise import Noise
from ergodrift.models.parts import Array, Field, Part


class _Columns(Part):
    """Of the inputs: the state, the errors, the parameters, and the errors' log times and log sizes."""

    dimension: int
    observed: int

    def split(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """The inputs of the signal's own fields, the errors, their rates and their sizes."""
        d, k, last = self.dimension, self.observed, x.shape[1] - 2 * self.observed
        errors = x[:, d : d + k]
        inputs = np.hstack([x[:, :k] - errors, x[:, k:d], x[:, d + k : last]])
        return inputs, errors, np.exp(-x[:, last : last + k]), np.exp(x[:, last + k :])

    def joined(self, signal: Array, errors: Array) -> Array:
        return np.hstack([signal[:, : self.observed] + errors, signal[:, self.observed :], errors])


class _Drift(Field):
    signal: Field
    columns: _Columns

    def __call__(self, x: Array) -> Array:
        inputs, errors, rates, _ = self.columns.split(x)
        return self.columns.joined(self.signal(inputs), -rates * errors)


class _Noise(Noise):
    signal: Noise
    columns: _Columns

    @property
    def sources(self) -> int:
        return self.signal.sources + self.columns.observed

    def __call__(self, x: Array, draws: Array) -> Array:
        (inputs, _, rates, sizes), own = self.columns.split(x), self.signal.sources
        return self.columns.joined(
            self.signal(inputs, draws[:, :own]), sizes * np.sqrt(2 * rates) * draws[:, own:]
        )


def with_correlated_errors(family: Parametric, observed: int) -> Parametric:
    """The parameters gain the logarithm of each error's correlation time, and then of each one's size."""
    columns, free = _Columns(family.dimension, observed), np.full(family.dimension + observed, np.inf)
    names = tuple(f"{name}[{k}]" for name in ("error_time", "error_size") for k in range(observed))
    drift, noise = _Drift(family.drift, columns), _Noise(family.noise, columns)
    return Parametric(family.names + names, drift, noise, (-free, free), family.angles, family.is_linear)
