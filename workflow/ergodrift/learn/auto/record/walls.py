"""Finds the edges of the data that paths reach at full noise, and are thrown back from."""

import numpy as np

from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.parts import Array

# The samples nearest to an edge are this share of all, and at least this many.
_SHARE, _FEWEST = 2e-3, 32
# They lie within this many of their own moves of a bound, and far closer to an edge that nobody stated.
_REACH, _SHARP = 1.0, 0.15
# Their moves are half-normal, with a spread of 0.76 of the mean. A smooth turn has none.
_SCATTER = 0.45
# Moves grow by less than these factors just inside, and overall. With σ ∝ √x, the first is 1.7 or more.
_GROWTH, _OVERALL = 1.4, 3.0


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
    nearest = np.argpartition(gaps, count)[:count]
    size = moves[nearest].mean()
    # Samples that rest on the edge were clipped or rounded to it, and were not reflected.
    if not 0 < np.median(gaps[nearest]) <= gaps[nearest].max() < reach * size:
        return False
    inside = moves[(gaps > 2.5 * size) & (gaps < 5 * size)]
    return bool(
        moves[nearest].std() > _SCATTER * size
        and len(inside) >= _FEWEST
        and inside.mean() < _GROWTH * size
        and moves.mean() < _OVERALL * size
    )
