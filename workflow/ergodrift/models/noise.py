"""The noise term σ(x) dW."""

from functools import reduce

import numpy as np

from ergodrift.models.parts import Array, Field, Part, axes


class Noise(Part):
    """A function from states `(n, d)` and draws ξ `(n, m)` to σ(x)ξ `(n, d)`. It is traced like a `Field`."""

    @property
    def sources(self) -> int:
        """m, the number of Brownian motions."""
        raise NotImplementedError

    def __call__(self, x: Array, draws: Array) -> Array:
        raise NotImplementedError

    def sigma(self, x: Array) -> Array:
        """σ(x), of shape `(n, d, m)`."""
        units = np.eye(self.sources)
        return np.stack([self(x, np.tile(unit, (len(x), 1))) for unit in units], axis=-1)


class ConstantNoise(Noise):
    matrix: Array = axes("output", "source")

    @classmethod
    def from_diffusion(cls, diffusion: Array) -> "ConstantNoise":
        """The symmetric root of σσᵀ, clipped at zero: unlike Cholesky, it suits degenerate noise."""
        # Taking the root of the correlation matrix keeps variables of very different size accurate.
        scale = np.sqrt(np.maximum(np.diag(diffusion), 0))
        divisor = np.where(scale > 0, scale, 1)
        values, vectors = np.linalg.eigh(diffusion / np.outer(divisor, divisor))
        return cls(scale[:, None] * (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T)

    @property
    def sources(self) -> int:
        return self.matrix.shape[1]

    def sigma(self, x: Array) -> Array:
        return np.tile(self.matrix, (len(x), 1, 1))

    def __call__(self, x: Array, draws: Array) -> Array:
        return draws @ self.matrix.T


class StateNoise(Noise):
    """A sparse σ(x): column k of `entries` is the element at `positions[k]`, a (row, source) pair."""

    entries: Field
    positions: tuple[tuple[int, int], ...]
    shape: tuple[int, int]

    @property
    def sources(self) -> int:
        return self.shape[1]

    def sigma(self, x: Array) -> Array:
        sigma, (rows, sources) = np.zeros((len(x), *self.shape)), zip(*self.positions, strict=True)
        sigma[:, rows, sources] = self.entries(x)
        return sigma

    def __call__(self, x: Array, draws: Array) -> Array:
        values = self.entries(x)
        rows: list[list[Array]] = [[] for _ in range(self.shape[0])]
        for k, (row, source) in enumerate(self.positions):
            rows[row].append(values[:, k : k + 1] * draws[:, source : source + 1])
        return np.hstack([reduce(np.add, row) if row else np.zeros_like(x[:, :1]) for row in rows])
