"""Direct solvers for a banded generator."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import sparse
from scipy.linalg.lapack import dgbtrf, dgbtrs, dgesv, dgttrf, dgttrs

from ergodrift.errors import ComputationError
from ergodrift.models.parts import Array

MAX_ENTRIES = 24_000_000


class Band:
    """A square sparse matrix, with its rows and columns taken in the one of `orders` that is narrowest."""

    def __init__(self, matrix: sparse.csr_array, orders: list[np.ndarray]) -> None:
        self.size, self.values = matrix.shape[0], matrix.data
        rows = np.repeat(np.arange(self.size), np.diff(matrix.indptr))
        ranks = [np.argsort(order) for order in orders]
        widths = [int(np.abs(rank[rows] - rank[matrix.indices]).max(initial=1)) for rank in ranks]
        best = int(np.argmin(widths))
        self.width, self.order, self.rank = widths[best], orders[best], ranks[best]
        self.rows, self.columns = self.rank[rows], self.rank[matrix.indices]
        if 3 * self.width * self.size > MAX_ENTRIES:
            raise ComputationError('grid: this model needs too large a grid. Use method="simulation".')

    def stored(self, first: np.ndarray, second: np.ndarray, offset: int, length: int) -> Array:
        """Each entry at [first, offset + second − first], in an array with `length` columns."""
        places = first * (length - 1) + second + offset
        return (
            np.bincount(places, self.values, self.size * length).astype(float, copy=False).reshape(-1, length)
        )

    def resolvent(self, rate: float) -> Callable[[Array], Array]:
        """f ↦ (rate − matrix)⁻¹ f."""
        width = self.width
        band = self.stored(self.columns, self.rows, 2 * width, 3 * width + 1).T
        band[2 * width] -= rate
        if width == 1:
            factors = dgttrf(band[3, :-1], band[2], band[1, 1:])[:5]
            return lambda f: -dgttrs(*factors, f)[0]
        lu, pivots, _ = dgbtrf(band, width, width, overwrite_ab=True)
        return lambda f: -dgbtrs(lu, width, width, f[self.order], pivots)[0][self.rank]


def invariant_weights(band: Band, block: int) -> Array:
    """π with πᵀG = 0, by block elimination after Grassmann, Taksar and Heyman.

    Every pivot is rebuilt from the rates that leave it, and never left to a subtraction. The weights of
    wells then stay accurate, however rarely paths pass between them.
    """
    n, reach = band.size, band.width + block
    stored = band.stored(band.rows, band.columns, reach, 2 * reach + 1).ravel()
    matrix = as_strided(stored[reach:], (n, n), (16 * reach, 8))  # Valid within `reach` of the diagonal.
    # A vanishing rate to the next node keeps nodes that no path reaches from ending the elimination.
    stored[reach + 1 :: 2 * reach + 1] += 1e-120 * np.abs(band.values).max()
    stages, first, careful = [], 0, 0
    while first < n - 1:
        last = first + (block if careful <= first < n - block else 1)
        own, rest = slice(first, last), slice(last, min(n, last + band.width))
        pivot, leaving = -matrix[own, own], matrix[own, rest]
        exits = leaving.sum(axis=1)
        pivot.flat[:: len(pivot) + 1] = 0
        pivot.flat[:: len(pivot) + 1] = exits - pivot.sum(axis=1)
        inverse = dgesv(pivot, np.eye(len(pivot)))[2]
        # Paths must leave a block with probability 1. If rounding says otherwise, go node by node.
        if len(pivot) > 1 and not np.abs(inverse @ exits - 1).max() < 1e-11:
            careful = last
            continue
        matrix[rest, own] = entering = matrix[rest, own] @ inverse
        matrix[rest, rest] += entering @ leaving
        stages.append((own, rest))
        first = last
    weights, log_scale = np.zeros(n), np.zeros(n)
    weights[-1] = 1
    for own, rest in reversed(stages):
        weights[own] = weights[rest] @ matrix[rest, own]
        if not 1e-50 < (largest := np.abs(weights[own.start : rest.stop]).max()) < 1e50:
            weights[own.start : rest.stop] /= largest
            log_scale[: rest.stop] += np.log(largest)
    weights = np.sign(weights) * np.exp((logs := np.log(np.abs(weights) + 1e-320) + log_scale) - logs.max())
    return weights[band.rank] / weights.sum()
