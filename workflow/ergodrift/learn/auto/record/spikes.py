"""Glitches: samples that the series leaps to and back from, sticks at, or passes in a straight line."""

import numpy as np
from numpy.typing import NDArray

from ergodrift.errors import InputError
from ergodrift.models.parts import Array
from ergodrift.series.record import Record

# A leap is this many times the upper decile of the steps. For Gaussian steps that is 8 standard deviations.
_LEAP = 5.0
# The most samples in a glitch, unless they are all the same, and in a burst of several in quick succession.
_LONGEST, _LONGEST_BURST = 5, 25
# Where the series also leaps without coming back, a glitch must exceed all but a few of those by this factor.
_FEW, _MARGIN = 3, 2.0
# A glitch at a segment's end has no way back. It must lie this many upper deciles from the median instead.
_REMOTE = 3.0
_SHORTEST = 40
# So many repeats in a row are a stuck sensor or a filled gap, if under this share of the other steps repeat.
_STUCK, _RARE = 10, 0.02
# So many samples in a row were filled in, if each bends the path by under this share of what is usual.
_LINE, _STRAIGHT = 4, 0.01


def find_spikes(series: Record) -> tuple[int, ...]:
    """Their rows, counted through all segments."""
    values, edges = series.whole.values, series.edges
    found: set[int] = set()
    for name, x in zip(series.variables, values.T, strict=True):
        _require_own_samples(name, x)
        spans = [
            *_stuck(x),
            *_filled(x, series.whole),
            *([] if name in series.periods else _spikes(x, edges)),
        ]
        found.update(row for first, stop in spans for row in range(first, stop))
    return tuple(sorted(found))


def _require_own_samples(name: str, x: Array) -> None:
    """A series that was interpolated throughout is smooth, and would get false inertia."""
    bends = np.abs(np.diff(x[: 2**16], 2))
    gaps = np.diff(np.flatnonzero(bends > _STRAIGHT * np.quantile(np.append(bends, 0), 0.99)))
    spacing = int(np.median(gaps)) if len(gaps) >= _SHORTEST else 1
    if spacing > 1 and np.mean(gaps == spacing) > 0.9 and gaps.sum() > len(bends) / 2:
        raise InputError(
            f"{name} runs in straight lines of {spacing} steps each, so it seems interpolated. Give the "
            "original samples, or the setting glitches=none."
        )


def _runs(marked: Array) -> NDArray[np.integer]:
    """The first of each run of marks, and the place after its last."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def _stuck(x: Array) -> NDArray[np.integer]:
    """The first repeat of each run, and the row after its last. A series may rest at its extremes."""
    repeats = x[1:] == x[:-1]
    runs = 1 + _runs(repeats)
    lengths, levels = np.diff(runs)[:, 0], x[runs[:, 0]]
    long, moving = lengths >= _STUCK, len(repeats) - lengths.sum()
    unusual = moving > len(repeats) / 2 and lengths[~long].sum() < _RARE * moving
    return runs[unusual & long & (x.min() < levels) & (levels < x.max())]


def _filled(x: Array, series: Record) -> NDArray[np.integer]:
    """The first row and the row after the last of each stretch that a straight line has filled."""
    with np.errstate(all="ignore"):
        slopes = np.where(
            series.stepped[1:], np.diff(x) / (1 if series.regular else np.diff(series.times)), np.nan
        )
    bends = np.abs(np.diff(slopes))
    some = bends[:: len(bends) // 2**16 + 1]
    usual = np.quantile(np.append(some[np.isfinite(some)], 0), 0.75)
    straight = (bends < _STRAIGHT * usual) & (np.abs(slopes[1:]) > 0)
    runs = _runs(straight)
    # A smooth path also straightens, but it has no kink where that ends. Rounded samples often line up.
    kinks, lengths = np.pad(bends, 1)[runs + np.array([0, 1])], np.diff(runs)[:, 0]
    found = (lengths >= _LINE) & (np.fmax(*kinks.T) > 10 * _STRAIGHT * usual)
    rare = lengths[~found].sum() < 2 * _RARE * len(x) and lengths.sum() < len(x) / 2
    return 1 + runs[found & rare]


def _spikes(x: Array, edges: NDArray[np.integer]) -> NDArray[np.integer]:
    """The first row of each, and the row after its last."""
    moves = np.abs(np.diff(x, prepend=x[0], append=x[-1]))  # The step into each row.
    moves[edges] = 0
    some, none = slice(None, None, len(x) // 2**16 + 1), np.empty((0, 2), int)
    if np.count_nonzero(moves[some]) < _SHORTEST:
        return none
    leaps = np.flatnonzero(moves > _LEAP * np.quantile(moves[some][moves[some] > 0], 0.9))
    if not len(leaps):
        return none

    # A burst is a chain of leaps in one segment. It reaches to the segment's end if that is as near.
    segment = np.searchsorted(edges, leaps, "right")
    lengths = np.where(np.add.reduceat(moves > 0, leaps) > 1, np.diff(leaps, append=len(x)), 1)[:-1]
    apart = (lengths > _LONGEST) | (np.diff(segment) > 0)
    heads, inside = np.flatnonzero(np.r_[True, apart]), np.append(lengths * ~apart, 0)
    first, stop = leaps[heads], np.maximum.reduceat(leaps, heads)
    begin, end = edges[segment[heads] - 1], edges[segment[heads]]
    heights = np.minimum(moves[first], moves[stop])
    returns = np.abs(x[stop] - x[first - 1]) < heights / 2

    centre = np.median(x[some])
    remote = _REMOTE * np.quantile(np.abs(x[some] - centre), 0.9)
    before, after = np.abs(x[first - 1] - centre), np.abs(x[stop] - centre)
    opens = ~returns & (first - begin <= _LONGEST) & (before > remote + 2 * after)
    closes = ~returns & (end - stop <= _LONGEST) & (after > remote + 2 * before)
    bursts = np.column_stack([np.where(opens, begin, first), np.where(closes, end, stop)])
    found = (returns | opens | closes) & (np.add.reduceat(inside, heads) <= _LONGEST_BURST)

    # Jumps, switches between wells and clusters of high volatility also come back now and then, by chance.
    others = np.sort(moves[leaps][~np.repeat(found, np.diff(heads, append=len(leaps)))])[::-1]
    rank = _FEW + found.sum() // 50
    return bursts[found & (heights > (_MARGIN * others[rank] if len(others) > rank else 0))]
