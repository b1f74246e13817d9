"""Learned noise that depends on the state. σ itself is built, so σσᵀ is positive semidefinite everywhere."""

from functools import reduce

import numpy as np

from ergodrift.models.noise import Noise
from ergodrift.models.parts import Array, Field, axes

# The least share of a variable's noise that is its own, which keeps the Cholesky factor Lipschitz.
_OWN_SHARE = 1e-4


class VaryingNoise(Noise):
    """σ = diag(√variances) · mixing, where `mixing` has rows of length one."""

    variances: Field
    floor: Array = axes("output")
    mixing: Noise
    # (variable, bound, slope): the variance is at most slope·(x − bound), so that it vanishes at the bound.
    vanishing: tuple[tuple[int, float, float], ...] = ()
    # This many leading variables have no noise, and the other attributes describe the rest.
    degenerate: int = 0
    # (variable, bound, exponent, reach): the variance has the factor (x − bound)^exponent. Beyond `reach` of
    # the bound that grows at most like a square, or paths could explode.
    powers: tuple[tuple[int, float, float, float], ...] = ()

    @property
    def sources(self) -> int:
        return self.mixing.sources

    def __call__(self, x: Array, draws: Array) -> Array:
        variances = np.maximum(self.variances(x), self.floor)
        columns = [variances[:, k : k + 1] for k in range(len(self.floor))]
        for k, bound, exponent, reach in self.powers:
            gap = np.maximum(x[:, k : k + 1] - bound, 0.0)
            columns[k] = columns[k] * gap ** min(exponent, 2)
            if exponent > 2:
                columns[k] = columns[k] * np.minimum(gap, reach) ** (exponent - 2)
        for k, bound, slope in self.vanishing:
            columns[k] = np.minimum(columns[k], np.maximum((x[:, k : k + 1] - bound) * slope, 0.0))
        noise = np.sqrt(np.hstack(columns)) * self.mixing(x, draws)
        return np.hstack([np.zeros_like(x[:, : self.degenerate]), noise]) if self.degenerate else noise


class VaryingCorrelation(Noise):
    """Unit noises whose correlations are the columns of `pairs`: (1, 0), (2, 0), (2, 1), and so on.

    Where these form no correlation matrix, the Cholesky factor is clamped and its rows are scaled to one.
    """

    pairs: Field
    size: int

    @property
    def sources(self) -> int:
        return self.size

    def __call__(self, x: Array, draws: Array) -> Array:
        pairs, zero = self.pairs(x), np.zeros_like(x[:, :1])

        def dot(left: list[Array], right: list[Array]) -> Array:
            return reduce(np.add, (a * b for a, b in zip(left, right, strict=False)), zero)

        factor: list[list[Array]] = []
        for i in range(self.size):
            row: list[Array] = []
            for j, above in enumerate(factor):
                k = i * (i - 1) // 2 + j
                row.append((pairs[:, k : k + 1] - dot(row, above)) / above[j])
            row.append(np.sqrt(np.maximum(1.0 - dot(row, row), _OWN_SHARE)))
            length = np.sqrt(dot(row, row))
            factor.append([entry / length for entry in row])
        sources = [draws[:, k : k + 1] for k in range(self.size)]
        return np.hstack([dot(row, sources) for row in factor])
