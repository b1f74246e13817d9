"""The streaming core of every regression: normal equations, built from blocks of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from ergodrift.models.parts import Array

# Blocks this small stay in the processor's cache, and N × M features never exist at once.
_BLOCK_ENTRIES = 2**16
_MILD = 1e5


@dataclass(frozen=True)
class NormalEquations:
    """Means over the samples of wφφᵀ, wφyᵀ and wyyᵀ. Adding two pools their samples.

    If φ are instruments for the regressors ψ, `design` is the mean of wφψᵀ.
    """

    gram: Array
    cross: Array
    square: Array
    count: int
    design: Array | None = None

    @classmethod
    def of(
        cls, table: Array, labels: Array, weights: Array | None = None, regressors: Array | None = None
    ) -> "NormalEquations":
        """From one block, in which each array has a row for each sample."""
        count, roots = len(table), None if weights is None else np.sqrt(weights)[:, None]
        table, labels = (own if roots is None else own * roots for own in (table, labels))
        if regressors is not None:
            regressors = table.T @ (regressors if roots is None else regressors * roots) / count
        return cls(
            table.T @ table / count, table.T @ labels / count, labels.T @ labels / count, count, regressors
        )

    @classmethod
    def stream(
        cls, features: Callable[[Array], Array], states: Array, labels: Array, basis: Array | None = None
    ) -> "NormalEquations":
        """With `basis`, φ is `features(x) @ basis`. A nearly orthonormal φ keeps the Gram matrix accurate."""
        width = features(states[:1]).shape[1]
        if basis is not None and width > 32 and np.linalg.cond(basis) < _MILD:
            # Changing the basis at the end takes a third of the time, and here loses no digit that matters.
            plain = cls.stream(features, states, labels)
            return replace(plain, gram=basis.T @ plain.gram @ basis, cross=basis.T @ plain.cross)

        def block(rows: slice) -> "NormalEquations":
            table = features(states[rows])
            return cls.of(table if basis is None else table @ basis, labels[rows])

        size = max(1024, _BLOCK_ENTRIES // width)
        return reduce(add, (block(slice(first, first + size)) for first in range(0, len(states), size)))

    def __add__(self, other: "NormalEquations") -> "NormalEquations":
        count = self.count + other.count

        def pooled(name: str) -> Array:
            mean = getattr(other, name) - (own := getattr(self, name))
            mean *= other.count / count
            return np.add(mean, own, out=mean)

        design = None if self.design is None else pooled("design")
        return NormalEquations(pooled("gram"), pooled("cross"), pooled("square"), count, design)

    def solve(self, ridge: float = 0.0, cutoff: float = 1e-14) -> Array:
        """The weights that minimise the mean squared residual plus ridge·‖weights‖²."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = values + ridge > cutoff * values[-1]
        return vectors[:, kept] @ (vectors[:, kept].T @ self.cross / (values[kept, None] + ridge))

    def inverse_root(self, ridge: float = 0.0) -> Array:
        """A factor of (gram + ridge)⁻¹, without the directions that the ridge all but removes."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = np.flatnonzero(values >= np.clip(ridge / 20, 1e-14 * values[-1], values[-1]))[::-1]
        return vectors[:, kept] / np.sqrt(values[kept] + ridge)

    def residual_covariance(self, weights: Array) -> Array:
        explained = weights.T @ self.cross
        return self.square - explained - explained.T + weights.T @ self.gram @ weights
