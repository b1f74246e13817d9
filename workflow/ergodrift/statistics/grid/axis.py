"""One axis of a grid: cells that are even in a smooth coordinate, stretched to suit the law."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse
from scipy.special import expit

from ergodrift.models.parts import Array

Pair = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """`cells` cells from `lower` to `upper`, with a node in each. Both ends reflect.

    Cells are even within `width` of `centre`, and grow in proportion beyond, which follows heavy tails.
    They also shrink in proportion towards each finite one of `edges`, where the noise vanishes.
    """

    lower: float
    upper: float
    cells: int
    centre: float | None = None
    width: float | None = None  # None gives even cells throughout.
    edges: Pair = (-np.inf, np.inf)
    walls: tuple[bool, bool] = (False, False)  # Ends that are the model's bounds, not truncations.
    # Where the noise vanishes at a bound, the chain overshoots out of sight, and shows the bound meanwhile.
    visible: Pair = (-np.inf, np.inf)

    def at(self, index: Array) -> Array:
        """The state at `index`, which runs from 0 at `lower` to `cells` at `upper`."""
        first, last, centre, width = self._map
        return self._fold(centre + width * np.sinh(first + (last - first) / self.cells * index))

    def index(self, x: Array) -> Array:
        first, last, centre, width = self._map
        unfolded = self.unfold(np.clip(x, self.lower, self.upper))
        return (np.arcsinh((unfolded - centre) / width) - first) * (self.cells / (last - first))

    @cached_property
    def nodes(self) -> Array:
        return self.at(np.arange(self.cells) + 0.5)

    def resized(self, cells: int) -> "Axis":
        return replace(self, cells=cells)

    def extended(self, below: int, above: int) -> "Axis":
        """With cells of the same coordinate added at each end that is no wall, or removed if negative."""
        below, above = below * (not self.walls[0]), above * (not self.walls[1])
        lower, upper = self.at(np.array([-below, self.cells + above]))
        lower, upper = lower if below else self.lower, upper if above else self.upper
        return replace(self, lower=lower, upper=upper, cells=self.cells + below + above)

    def unfold(self, x: Array) -> Array:
        """The coordinate in which the edges lie at infinity. `width` is measured in it."""
        low, high = self.edges
        if np.isinf(low) and np.isinf(high):
            return x
        return (np.log(x - low) if low > -np.inf else 0 * x) - (np.log(high - x) if high < np.inf else 0)

    def _fold(self, y: Array) -> Array:
        low, high = self.edges
        if np.isinf(low):
            return y if np.isinf(high) else high - np.exp(-y)
        return low + (np.exp(y) if np.isinf(high) else (high - low) * expit(y))

    @cached_property
    def _map(self) -> tuple[float, float, float, float]:
        ends = self.unfold(np.array([self.lower, self.upper]))
        centre = ends.mean() if self.centre is None else float(self.unfold(np.array(self.centre)))
        width = self.width or 1e8 * (ends[1] - ends[0])
        first, last = np.arcsinh((ends - centre) / width)
        return first, last, centre, width


@lru_cache(maxsize=32)
def _interpolation(cells: int, factor: int) -> sparse.csr_array:
    """Eight-point interpolation from nodes to those of cells `factor` times finer, mirrored at the ends.

    Its transpose over `factor` takes a function back to the nodes without aliasing its kinks and jumps.
    """
    place = (np.arange(cells * factor) + 0.5) / factor - 0.5
    offsets = np.arange(-3, 5)
    weights = np.vander(place % 1, 8) @ np.linalg.inv(np.vander(offsets))
    columns = mirrored(np.floor(place).astype(int)[:, None] + offsets, cells)
    return sparse.csr_array((weights.ravel(), columns.ravel(), np.arange(0, weights.size + 1, 8)))


def resampled(values: Array, factors: Sequence[int], finer: bool) -> Array:
    """Spread weights over cells `factors` times `finer`, or else filter a function on those back."""
    for k, factor in enumerate(factors):
        moved = np.moveaxis(values, k, 0)
        matrix = (
            _interpolation(len(moved), factor) if finer else _interpolation(len(moved) // factor, factor).T
        )
        product = matrix @ moved.reshape(len(moved), -1) / factor
        values = np.moveaxis(product.reshape(-1, *moved.shape[1:]), 0, k)
    return values


def mirrored(indices: np.ndarray, cells: int | np.ndarray) -> np.ndarray:
    """The nodes of which `indices` beyond the ends are the mirror images."""
    folded = indices % (2 * cells)
    return np.minimum(folded, 2 * cells - 1 - folded)


def scaled(axes: tuple[Axis, ...], factor: float) -> tuple[Axis, ...]:
    """With `factor` times as many cells."""
    return tuple(axis.resized(round(axis.cells * factor)) for axis in axes)


def states_at(axes: tuple[Axis, ...], places: Array) -> Array:
    """`Axis.at` for each column of `places`, of shape `(n, d)`."""
    return np.column_stack([axis.at(own) for axis, own in zip(axes, places.T, strict=True)])


def tensor_nodes(axes: tuple[Axis, ...], visible: bool = True) -> Array:
    """All nodes, of shape `(n, d)`. The last axis runs fastest."""
    lines = (np.clip(axis.nodes, *axis.visible) if visible else axis.nodes for axis in axes)
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(axes))
