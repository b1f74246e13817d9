"""Glitches: single samples that no path could have reached and left again within two steps."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ergodrift.series.series import Series

# A spike lies outside the central 99% by this many times their range. Its neighbours lie inside.
_REACH = 1.5
_SHORTEST = 400


def find_spikes(series: Series) -> list[int]:
    """Their rows, counted through all segments."""
    values = series.segments[0] if len(series.segments) == 1 else np.concatenate(series.segments)
    found: set[int] = set()
    for name, x in zip(series.variables, values.T, strict=True):
        low, high = np.quantile(x[:: len(x) // 2**16 + 1], [0.005, 0.995])
        if len(x) >= _SHORTEST and high > low and name not in series.periods:
            rows = np.flatnonzero((x < low - _REACH * (high - low)) | (x > high + _REACH * (high - low)))
            near = [
                (low <= x[own]) & (x[own] <= high)
                for own in (np.abs(rows - 1), rows + 1 - 2 * (rows == len(x) - 1))
            ]
            found.update(rows[near[0] & near[1]].tolist())
    return sorted(found)


def without_spikes(series: Series, spikes: list[int]) -> Series:
    if not spikes:
        return series
    edges = np.cumsum([0, *map(len, series.segments)])
    cuts, dropped = np.union1d(edges, [*spikes, *np.add(spikes, 1)]), set(spikes)
    kept = [slice(a, b) for a, b in pairwise(cuts) if a not in dropped]
    values, times = np.concatenate(series.segments), np.concatenate(series.times)
    return replace(series, segments=[values[rows] for rows in kept], times=[times[rows] for rows in kept])
