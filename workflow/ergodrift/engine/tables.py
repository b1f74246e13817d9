"""In one and two variables, a spline table makes any smooth learned drift cost the same."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from ergodrift.engine.tracing import Trace, Traced
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field, axes
from ergodrift.models.tails import Guarded, Region

# The largest error, as a share of the drift's root mean square: far below any Monte Carlo error.
TOLERANCE = 1e-6
# By dimension: the operations above which a table is quicker, and its first and largest cells per side.
_WORTHWHILE, _FIRST, _MOST = {1: 60, 2: 400}, {1: 128, 2: 32}, {1: 4096, 2: 384}


@singledispatch
def four_in_a_row(index: Any, table: Array, offset: int) -> Array:
    return table[index.astype(int) + offset + np.arange(4)]


@four_in_a_row.register(Traced)
def _traced(index: Any, table: Array, offset: int) -> Any:
    return Traced(index.trace, index.trace.gather(table, offset, index.columns[0]))


class Table(Field):
    """A cubic B-spline on a box. `weights` is (output, cells + 3, …), flattened."""

    weights: Array = axes("weight")
    lower: Array = axes("input")
    upper: Array = axes("input")
    cells: int

    def __call__(self, x: Array) -> Array:
        dimension, side = len(self.lower), self.cells + 3
        place = (x - self.lower) * (self.cells / (self.upper - self.lower))
        # In this order a NaN gives the first cell, and never an address outside the table.
        cell = np.rint(np.minimum(np.where(place > 1, place, 0.5), self.cells - 0.25) - 0.5)
        basis = [_basis((place - cell)[:, k : k + 1]) for k in range(dimension)]
        index = cell @ side ** np.arange(dimension - 1, -1, -1.0)[:, None]

        def along_last(offset: int) -> Array:
            return (four_in_a_row(index, self.weights, offset) * basis[-1]).sum(axis=1, keepdims=True)

        if dimension == 1:
            return along_last(0)
        rows = (np.hstack([along_last(side * (side * output + k)) for k in range(4)]) for output in range(2))
        return np.hstack([(row * basis[0]).sum(axis=1, keepdims=True) for row in rows])


def tabulated(dynamics: Dynamics) -> Dynamics:
    """The model with its guarded drift in a table, if that is quicker and its checked error small enough."""
    drift, dimension = dynamics.drift, dynamics.dimension
    if dimension > 2 or type(drift) is not Guarded or type(drift.region) is not Region:
        return dynamics
    trace, sides = Trace(), drift.region.upper - drift.region.lower
    drift.inner(trace.inputs(f"x{k}" for k in range(dimension)))
    cells = _FIRST[dimension]
    while (
        trace.work > _WORTHWHILE[dimension]
        and cells <= _MOST[dimension]
        and ((sides > 0) & (sides < np.inf)).all()
    ):
        table = _fit(drift.inner, drift.region, cells)
        # The error peaks in the middle of a cell. Only states within the region are ever looked up.
        middles = _nodes(
            drift.region,
            cells,
            np.arange(0.5, cells, max(1, cells**dimension // 2**12) ** (1 / dimension) // 1),
        )
        exact = drift.inner.evaluate(points := drift.region(middles))
        allowed = TOLERANCE * np.sqrt((exact**2).mean(axis=0)) + 1e-300
        if (excess := (np.abs(table(points) - exact) / allowed).max()) <= 1:
            return replace(dynamics, drift=replace(drift, inner=table))
        cells = int(np.nan_to_num(min(1.2 * cells * excess**0.25, 1e6), nan=1e6))
    return dynamics


def _basis(t: Array) -> Array:
    s = 1 - t
    t2, s2 = t * t, s * s
    return np.hstack([s2 * (s / 6), t2 * (0.5 * t - 1) + 2 / 3, s2 * (0.5 * s - 1) + 2 / 3, t2 * (t / 6)])


def _nodes(region: Region, cells: int, places: Array) -> Array:
    shares = np.stack(np.meshgrid(*[places / cells] * len(region.lower), indexing="ij"), axis=-1)
    return region.lower + shares.reshape(-1, len(region.lower)) * (region.upper - region.lower)


def _fit(field: Field, region: Region, cells: int) -> Table:
    """The weights are f − δ²f/6 + δ⁴f/36, which is local, and as accurate as solving for them."""
    dimension = len(region.lower)
    values = field.evaluate(_nodes(region, cells, np.arange(-3.0, cells + 4))).T
    weights = values.reshape(dimension, *[cells + 7] * dimension)
    for axis in range(1, dimension + 1):
        windows = np.lib.stride_tricks.sliding_window_view(weights, 5, axis=axis)
        weights = windows @ (np.array([1, -10, 54, -10, 1]) / 36)
    return Table(weights.ravel(), region.lower, region.upper, cells)
