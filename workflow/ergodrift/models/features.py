"""Large feature maps: a ReLU layer and kernel sections."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce, singledispatch
from typing import Any, NamedTuple

import numpy as np

from ergodrift.models.expressions import integer_power
from ergodrift.models.parts import Array, Field, axes


@singledispatch
def project(x: Any, matrix: Array, offsets: Array | None = None) -> Array:
    """`x @ matrix + offsets`, a column per feature. The engine loops over these and unrolls all others.

    The result supports elementwise work, and must end in `@ weights`.
    """
    if offsets is not None:  # One product is quicker than a product and a broadcast sum.
        x, matrix = np.hstack([x, np.ones((len(x), 1))]), np.vstack([matrix, offsets])
    # BLAS is slow at outer products, and quicker at a Gram matrix if each feature is contiguous.
    return x * matrix if len(matrix) == 1 else (matrix.T @ x.T).T


class ReLU(Field):
    """max(0, ⟨Aᵢ, x⟩ + ζᵢ), the hidden layer of (58)."""

    directions: Array = axes("feature", "input")
    offsets: Array = axes("feature")

    def __call__(self, x: Array) -> Array:
        return np.maximum(project(x, self.directions.T, self.offsets), 0.0)


class Radial(NamedTuple):
    """A kernel as `profile(factor · ‖x − y‖²/bandwidth²)`. Callers can fold the factor into their own."""

    factor: float
    profile: Callable[[Array], Array]

    def __call__(self, squared: Array) -> Array:
        return self.profile(self.factor * squared)


def _matern32(squared: Array) -> Array:
    r = np.sqrt(np.maximum(squared, 0.0))
    return (1 + r) * np.exp(-r)


def _matern52(squared: Array) -> Array:
    r = np.sqrt(np.maximum(squared, 0.0))
    return (1 + r + r * r * (1 / 3)) * np.exp(-r)


# All have a bounded gradient, as (56) asks.
RADIAL_KERNELS = {
    "gaussian": Radial(-0.5 / math.log(2), np.exp2),
    "matern32": Radial(3, _matern32),
    "matern52": Radial(5, _matern52),
}
KERNELS = ("linear", "polynomial", *RADIAL_KERNELS)


class KernelSections(Field):
    """K(x, landmark) for each landmark, where K is the sum of the named kernels.

    `linear` is 1 + x·y (44), and `polynomial` is (1 + x·y)^degree.
    """

    landmarks: Array = axes("feature", "input")
    kernels: tuple[str, ...]
    bandwidth: float = 1.0
    degree: int = 3

    def __call__(self, x: Array) -> Array:
        # Each argument is a single product, which spares passes over all the features.
        points = self.landmarks.T
        lifted, ones = np.hstack([x, (x * x) @ np.ones((len(points), 1))]), np.ones(points.shape[1])
        return self._sum(
            lambda: project(x, points, ones),
            lambda scale: project(
                lifted, scale * np.vstack([-2 * points, ones]), scale * (points**2).sum(axis=0)
            ),
        )

    def weighted(self, x: Array, weights: Array) -> Array:
        """The linear kernel's sections add up to one affine function."""
        if "linear" not in self.kernels or len(self.kernels) == 1:
            return self(x) @ weights
        rest = replace(self, kernels=tuple(np.delete(self.kernels, self.kernels.index("linear"))))
        return rest(x) @ weights + (x @ (self.landmarks.T @ weights) + weights.sum(axis=0))

    def kernel(self, inner: Array, squared: Array) -> Array:
        """K(x, y) from x·y and ‖x − y‖²."""
        return self._sum(lambda: 1 + inner, lambda scale: scale * squared)

    def _sum(self, affine: Callable[[], Array], squared: Callable[[float], Array]) -> Array:
        terms = (
            radial.profile(squared(radial.factor / self.bandwidth**2))
            if (radial := RADIAL_KERNELS.get(name))
            else integer_power(affine(), {"linear": 1, "polynomial": self.degree}[name])
            for name in self.kernels
        )
        return reduce(np.add, terms)
