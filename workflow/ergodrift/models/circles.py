"""Makes fields periodic in their angles."""

import numpy as np

from ergodrift.models.parts import Array, Field
from ergodrift.models.tails import Guarded

# (variable, low, high) for each angle.
Ranges = tuple[tuple[int, float, float], ...]


def wrapped(x: Array, ranges: Ranges) -> Array:
    """The states, with each angle turned into its range."""
    columns = [x[:, k : k + 1] for k in range(x.shape[1])]
    for k, low, high in ranges:
        columns[k] = columns[k] - np.rint((columns[k] - (low + high) / 2) * (1 / (high - low))) * (high - low)
    return np.hstack(columns)


def embedded(x: Array, ranges: Ranges) -> Array:
    """Each angle as a point on a circle of its length: the sine in its place, and the cosine at the end."""
    columns = [x[:, k : k + 1] for k in range(x.shape[1])]
    for k, low, high in ranges:
        radius = (high - low) / (2 * np.pi)
        phase = (columns[k] - (low + high) / 2) * (1 / radius)
        columns[k] = radius * np.sin(phase)
        columns.append(radius * np.cos(phase))
    return np.hstack(columns)


class OnCircles(Field):
    """A field of the `embedded` states."""

    inner: Field
    ranges: Ranges

    def __call__(self, x: Array) -> Array:
        return self.inner(embedded(x, self.ranges))


class GuardedArcs(Guarded):
    """For angles whose data fill only an arc. From the cut opposite, the drift pulls back either way."""

    ranges: Ranges

    def __call__(self, x: Array) -> Array:
        return super().__call__(wrapped(x, self.ranges))
