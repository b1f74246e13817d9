"""Tracks that were released far from equilibrium say nothing of the invariant law until they have relaxed."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ergodrift.series.series import Series

_FAR, _FEWEST_ROWS = 4.0, 32


def settled(series: Series, statistics: xr.Dataset) -> Series:
    """Each segment that begins far from the model's mean, from where it first crosses that mean.

    The series is returned as it is if nothing, or nearly everything, would be dropped.
    """
    mean, variance = (statistics[name].values[: len(series.variables)] for name in ("mean", "variance"))
    far = np.abs(np.array([segment[0] for segment in series.segments]) - mean) > _FAR * np.sqrt(variance)
    if not far.any():
        return series
    segments, times = list(series.segments), list(series.times)
    for k in np.flatnonzero(far.any(axis=1)):
        crossed = ((segments[k] - mean) * (segments[k][0] - mean) <= 0)[:, far[k]]
        first = np.where(crossed.any(axis=0), crossed.argmax(axis=0), len(crossed)).max()
        segments[k], times[k] = segments[k][first:], times[k][first:]
    kept = [k for k, segment in enumerate(segments) if len(segment)]
    if max(map(len, segments)) < _FEWEST_ROWS:
        return series
    return replace(series, segments=[segments[k] for k in kept], times=[times[k] for k in kept])
