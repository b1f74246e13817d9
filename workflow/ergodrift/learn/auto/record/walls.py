"""Finds the edges of the data that paths reach at full noise, and are thrown back from."""

import numpy as np

from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.parts import Array

# The samples nearest to an edge are this share of all, and at least this many.
_SHARE, _FEWEST = 2e-3, 32
# They lie within this many of their own moves of a bound, and far closer to an edge that nobody stated.
_REACH, _SHARP = 1.0, 0.15
# The density has no dip or peak at a wall: that within a quarter of a move, against that within one.
_THINNEST, _DENSEST = 0.7, 1.6
# Their moves are half-normal, with a spread of 0.76 of the mean. A smooth turn has none.
_SCATTER = 0.45
# Moves grow by less than these factors: from the edge to just inside, from there to twice as far, and
# overall. With σ ∝ √x the first two would be at least 1.7 and √2.
_GROWTH, _LEVEL, _OVERALL = 1.4, 1.2, 3.0


def find_walls(steps: Steps, limits: tuple[Array, Array], unstated: bool) -> Array:
    """(side, variable): the `limits` that reflect and, if `unstated`, the extremes that do. Else infinite."""
    walls = np.array([[-np.inf], [np.inf]]).repeat(steps.dimension, axis=1)
    if steps.chain or len(steps) < 4 * _FEWEST:
        return walls
    some = steps.pilot()
    starts, moves = some.at(0), np.abs(some.at(1) - some.at(0))
    moves *= np.sqrt(np.median(some.durations()) / some.durations())
    for k in np.flatnonzero(steps.periods == 0):
        for side, inward in enumerate((1, -1)):
            stated = np.isfinite(limits[side][k])
            edge = limits[side][k] if stated else (np.min, np.max)[side](steps.values[:, k])
            gaps = inward * (starts[:, k] - edge)
            if (stated or unstated) and _reflects(gaps, moves[:, k], _REACH if stated else _SHARP):
                walls[side, k] = edge
    return walls


def _reflects(gaps: Array, moves: Array, reach: float) -> bool:
    count = max(_FEWEST, int(_SHARE * len(gaps)))
    nearest = np.argpartition(np.abs(gaps), count)[:count]  # Measurement noise puts some beyond a bound.
    size = moves[nearest].mean()
    # Rounding puts some samples on the edge, but no more than on the next value. Clipping piles them up.
    least = gaps.min(where=gaps > 0, initial=np.inf)
    piled = (gaps == 0).sum() > 2 * (gaps == least).sum() + _FEWEST / 2
    if piled or max(gaps[nearest].max(), 2 * least) >= reach * size:
        return False
    close, near, strays = (gaps < size / 4).sum(), (gaps < size).sum(), (gaps < 0).sum()
    if 4 * close < _THINNEST * near or 4 * (close - strays) > _DENSEST * near:
        return False
    size = moves[np.abs(gaps) <= max(size / 4, gaps[nearest].max())].mean()
    inside, beyond = (moves[(gaps > n * size) & (gaps < 2 * n * size)] for n in (2.5, 5))
    if len(inside) < _FEWEST or moves[nearest].std() < _SCATTER * size or moves.mean() > _OVERALL * size:
        return False
    levels_off = len(beyond) >= _FEWEST and beyond.mean() < _LEVEL * inside.mean()
    return bool(inside.mean() < _GROWTH * size or levels_off)
