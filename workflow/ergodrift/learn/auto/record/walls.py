"""Finds the edges of the data that paths reach at full noise, and are thrown back from."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, log_softmax

from ergodrift.learn.auto.record.steps import Steps
from ergodrift.models.dynamics import limits_of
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
# Beneath errors: an edge's width against theirs, what that leaves of its square against a step's variance,
# and the noise there against its median.
_WIDER, _UNRESOLVED, _FADED, _BINS = 1.25, 0.15, 0.6, 64


def find_walls(steps: Steps, limits: tuple[Array, Array], unstated: bool) -> Array:
    """(side, variable): the `limits` that reflect and, if `unstated`, the extremes that do. Else infinite."""
    walls = np.array(limits_of({}, steps.record.variables))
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


def blurred_walls(steps: Steps, errors: Array, variances_at: Callable[[Array], Array], taken: Array) -> Array:
    """(side, variable): edges that, beneath these errors, are too sharp for a step. Else infinite."""
    walls, sample = np.array(limits_of({}, steps.record.variables)), steps.sample(2**16)
    for side, k in np.argwhere(~taken & (errors > 0) & (steps.periods == 0)):
        x = (inward := 1 - 2 * side) * sample[:, k]
        (place, width), variances = _edge(x, errors[k]), variances_at(sample[::16])[:, k]
        near = min(variances[x[::16] <= np.quantile(x[::16], 0.1)].mean(), np.median(variances))
        # The edge may be about as much wider as the errors are uncertain.
        sharp = (
            width < _WIDER * errors[k] and (_WIDER**2 - 1) * errors[k] ** 2 < _UNRESOLVED * near * steps.step
        )
        if sharp and near > _FADED * np.median(variances) and errors[k] < x.std() / 2:
            walls[side, k] = inward * place
    return walls


def _edge(x: Array, error: float) -> tuple[float, float]:
    """Where an exponential density begins, and the Gaussian blur, that fit the lower half of the samples."""
    ends = np.quantile(x, [1e-3, 0.5])
    counts, edges = np.histogram(x, _BINS, tuple(ends))
    places = np.linspace(0, 1, 2 * _BINS + 1)[1::2]

    def deviance(values: Array) -> float:
        gaps, width, slope = places - values[0], np.exp(values[1]), values[2]
        logs = log_ndtr(gaps / width - slope * width) - slope * gaps
        return float(-counts @ log_softmax(logs) / len(x))

    guess = min(error / np.ptp(edges), 0.3)
    start = [2 * guess, np.log(guess), 0.5]
    place, log_width, slope = minimize(deviance, start, method="Nelder-Mead", tol=1e-4).x
    # A density that only rises from nothing has no edge, and the first bin cannot show one.
    is_edge = max(np.exp(log_width), 1 / _BINS) < place < 1 and slope > -1
    return ends[0] + place * np.ptp(edges), np.exp(log_width) * np.ptp(edges) if is_edge else np.inf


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
