"""The streaming core of every learner: normal equations, built from blocks of rows."""

from dataclasses import dataclass, replace

import numpy as np

from ergodrift.models.parts import Array, Field

# Blocks this small stay in the processor's cache, and N × M features never exist at once.
_BLOCK_ENTRIES = 2**16
_MILD = 1e5


@dataclass(frozen=True)
class NormalEquations:
    """Means over the samples of φφᵀ, φyᵀ and yyᵀ."""

    gram: Array
    cross: Array
    square: Array
    count: int

    @classmethod
    def stream(
        cls, features: Field, states: Array, labels: Array, basis: Array | None = None
    ) -> "NormalEquations":
        """With `basis`, φ is `features(x) @ basis`. A nearly orthonormal φ keeps the Gram matrix accurate."""
        width = features(states[:1]).shape[1]
        if basis is not None and width > 32 and np.linalg.cond(basis) < _MILD:
            # Changing the basis at the end takes a third of the time, and here loses no digit that matters.
            plain = cls.stream(features, states, labels)
            return replace(plain, gram=basis.T @ plain.gram @ basis, cross=basis.T @ plain.cross)
        size, rows = width if basis is None else basis.shape[1], max(1024, _BLOCK_ENTRIES // width)
        gram, cross = np.zeros((size, size)), np.zeros((size, labels.shape[1]))
        for first in range(0, len(states), rows):
            block = features(states[first : first + rows])
            block = block if basis is None else block @ basis
            gram += block.T @ block
            cross += block.T @ labels[first : first + rows]
        count = len(states)
        return cls(gram / count, cross / count, labels.T @ labels / count, count)

    def solve(self, ridge: float = 0.0) -> Array:
        """The weights that minimise the mean squared residual plus ridge·‖weights‖²."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = values + ridge > 1e-14 * values[-1]
        return vectors[:, kept] @ (vectors[:, kept].T @ self.cross / (values[kept, None] + ridge))

    def inverse_root(self, ridge: float = 0.0) -> Array:
        """A factor of (gram + ridge)⁻¹, without the directions that the ridge all but removes."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = np.flatnonzero(values >= np.clip(ridge / 20, 1e-14 * values[-1], values[-1]))[::-1]
        return vectors[:, kept] / np.sqrt(values[kept] + ridge)

    def residual_covariance(self, weights: Array) -> Array:
        explained = weights.T @ self.cross
        return self.square - explained - explained.T + weights.T @ self.gram @ weights
