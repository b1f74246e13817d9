"""Tracks that were released far from equilibrium say nothing of the invariant law until they have relaxed."""

import numpy as np
import xarray as xr

from ergodrift.series.record import Record

_FAR, _FEWEST_ROWS = 4.0, 32


def settled(series: Record, statistics: xr.Dataset) -> Record:
    """Each segment that begins far from the model's mean, from where it first crosses that mean.

    The series is returned as it is if nothing, or nearly everything, would be dropped.
    """
    mean, variance = (statistics[name].values[: len(series.variables)] for name in ("mean", "variance"))
    offsets, edges = series.whole.values - mean, series.edges
    far = np.abs(offsets[edges[:-1]]) > _FAR * np.sqrt(variance)
    if not far.any():
        return series
    kept = np.ones(len(offsets), bool)
    for k in np.flatnonzero(far.any(axis=1)):
        rows = slice(edges[k], edges[k + 1])
        crossed = (offsets[rows] * offsets[edges[k]] <= 0)[:, far[k]]
        kept[rows] = np.logical_or.accumulate(crossed).all(axis=1)
    late = series.whole.kept(kept)
    return series if series.is_sparse or np.diff(late.edges).max(initial=0) < _FEWEST_ROWS else late
