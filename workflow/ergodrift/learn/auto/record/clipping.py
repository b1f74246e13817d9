"""Samples that pile up at the end of an instrument's range."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.ndimage import distance_transform_cdt

from ergodrift.models.observation import Saturation
from ergodrift.series.record import Record

# A pile has at least so many samples and this share of all. Fewer move a variance by under half a per cent.
_FEWEST, _RAREST = 16, 2e-3
# The next value lies within this many standard deviations. A return after so many samples is a new visit.
_NEAR, _AWAY = 0.5, 5


def find_saturation(series: Record, skipped: Collection[str]) -> Saturation:
    """A pile at zero below the data is the state's own, as when a population or a flow has ceased."""
    found = []
    for (k, name), side in product(enumerate(series.variables), (-1, 1)):
        x = side * series.values[:: len(series) // 2**20 + 1, k]
        piled = np.count_nonzero(x == (edge := x.max()))
        if name in skipped or piled < max(_FEWEST, _RAREST * len(x)) or (side < 0 and not edge):
            continue
        levels, counts = (
            np.pad(own[-4:], (max(4 - len(own), 0), 0), "edge") for own in np.unique(x, return_counts=True)
        )
        # Rounded values thin out towards the edge, or keep their density up to a wall.
        expected = counts[2] * np.clip(np.sqrt(counts[2] / counts[0]), 0.4, 1.2)
        visits = 1 + np.count_nonzero(np.diff(np.flatnonzero(x == edge)) > _AWAY)
        if piled > expected * (1.1 + 2 / np.sqrt(visits)) and 0 < edge - levels[2] < _NEAR * x.std():
            # A rounded value stands for all that is nearer to it than to the next.
            found.append((k, float(side * (edge + levels[2]) / 2), side))
    return tuple(found)


def with_rough_tails(series: Record, saturation: Saturation) -> Record:
    """Clipped samples on a smooth tail, the farthest out those deepest within their stretch.

    The likelihood sees only that they are clipped. They give bases and starts the range that paths reach.
    """
    if not saturation:
        return series
    values = series.values.copy()
    for k, level, side in saturation:
        x = side * values[:, k]
        rows = np.flatnonzero(clipped := x >= side * level)
        length = (side * level - np.quantile(x, max(1 - 2 * clipped.mean(), 0.05))) / np.log(2)
        rows = rows[np.argsort(-distance_transform_cdt(clipped)[rows], kind="stable")]
        shares = (np.arange(len(rows)) + 0.5) / len(rows)
        # Most tails fall faster than an exponential one.
        values[rows, k] = level + side * length * 2 * np.log1p(-np.log(shares) / 2)
    return replace(series, values=values)
