"""Periodic variables, with the circular statistics that `statistics.circular` defines for a model."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ergodrift.models.parts import Array


class Angle(NamedTuple):
    low: float
    high: float

    @property
    def radius(self) -> float:
        return (self.high - self.low) / (2 * np.pi)

    def wrapped(self, values: Array, around: float | None = None) -> Array:
        """Into the angle's range, or into the turn that is centred on `around`."""
        width = self.high - self.low
        low = self.low if around is None else around - width / 2
        return low + (values - low) % width

    def vector(self, values: Array) -> NDArray[np.complex128]:
        return np.exp(1j / self.radius * values)

    def moments(self, mean_vector: NDArray[np.complex128]) -> tuple[Array, Array]:
        """The mean and the variance."""
        direction = self.wrapped(self.radius * np.angle(mean_vector))
        return direction, -2 * self.radius**2 * np.log(np.abs(mean_vector))


def angles(variables: Sequence[str], periods: Mapping[str, tuple[float, float]]) -> dict[int, Angle]:
    """By the position of the variable."""
    return {k: Angle(*periods[name]) for k, name in enumerate(variables) if name in periods}
