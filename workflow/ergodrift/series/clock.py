"""Find the sampling step in time stamps, and the places where consecutive rows are not one step apart."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ergodrift.models.parts import Array

Mask = NDArray[np.bool_]

JITTER = 0.12  # The largest standard deviation of even steps, relative to their mean.


@dataclass(frozen=True)
class Clock:
    step: float
    joined: Mask  # For each pair of consecutive rows: are they one step apart?
    spacing: str  # even, jittered, rounded or irregular


def find_clock(times: Array, values: Array, same_track: Mask) -> Clock | None:
    """The first reading that explains the stamps, or None if they never advance."""
    steps = np.diff(times)
    forward = same_track & (steps > 0)
    if not forward.any():
        return None
    low, usual, high = np.quantile(_thinned(steps, forward), [0.1, 0.5, 0.9], method="lower")
    onward = same_track & (steps >= 0)
    repeats = np.count_nonzero(onward) - np.count_nonzero(forward)

    # Rounding to more than half a step makes stamps repeat or skip in a regular pattern.
    if repeats > 0.02 * np.count_nonzero(onward):
        joined = onward & ~_gaps_among_repeats(steps)
    else:
        joined = forward & (steps < (2.5 if _skips_regularly(steps, usual) else 1.6) * usual)
    if joined.sum() > 0.9 * onward.sum() and _is_rounded(steps, values, joined):
        return _clock(steps, joined, "rounded")

    # Otherwise every step but the shortest common one is a gap.
    step = np.quantile(_thinned(steps, forward & (steps < 1.55 * low)), 0.5, method="lower")
    joined = forward & (steps > 0.6 * step) & (steps < 1.45 * step)
    sample = _thinned(steps, forward) / step
    spread = _thinned(steps, joined).std() / step
    on_grid = np.mean((np.abs(sample - np.rint(sample)) < 0.15 * np.minimum(sample, 2)) & (sample < 10))
    share = joined.sum() / forward.sum()
    even = share > 0.9 or on_grid > 0.95 or (spread < 0.01 and share > 0.4)
    even = even and (spread < 0.01 or (spread < JITTER and _is_steady(steps[joined])))
    if even and (repeats < 0.2 * len(steps) or _are_copies(steps, values)):
        return _clock(steps, joined, "even" if spread < 0.01 else "jittered")
    joined = onward & (steps < 5 * high)
    return Clock(float(steps.mean(where=joined)), joined, "irregular")


def _thinned(steps: Array, where: Mask) -> Array:
    """Enough of the steps for a quantile. They are drawn at random, because a stride could alias."""
    chosen = steps[where]
    return chosen if len(chosen) < 200_000 else np.random.default_rng(0).choice(chosen, 100_000)


def _clock(steps: Array, joined: Mask, spacing: str) -> Clock:
    """The mean step, as the shortest decimal that the stamps' precision allows: 0.01, not 0.0099999998."""
    kept = steps[joined]
    mean, runs = float(kept.mean()), 1 + np.count_nonzero(joined[1:] & ~joined[:-1])
    if not kept.all():
        mean = _rate_between_ticks(steps, joined) or mean
    error = min(np.ptp(kept), mean) * np.sqrt(runs) / len(kept)
    error = min(error, 0.005 * mean) + 1e-13 * mean
    short = (float(f"{mean:.{digits}g}") for digits in range(1, 18))
    return Clock(next(step for step in short if abs(step - mean) <= error), joined, spacing)


def _rate_between_ticks(steps: Array, joined: Mask) -> float:
    """The mean step from one change of a repeating stamp to the next, which cut-off ends do not bias."""
    ticks = np.flatnonzero((steps != 0) | ~joined)
    whole = joined[ticks[:-1]] & joined[ticks[1:]]
    elapsed = (steps[ticks[:-1]] + steps[ticks[1:]]) / 2  # A stamp changes halfway to the next.
    return float(elapsed.sum(where=whole) / max(np.diff(ticks).sum(where=whole), 1))


def _is_steady(steps: Array) -> bool:
    """Jitter averages out along the record. A change of the sampling rate does not."""
    means = [block.mean() for block in np.array_split(steps, np.clip(len(steps) // 25, 1, 20))]
    return bool(np.ptp(means) <= max(1.5 * steps.std(), 0.02 * steps.mean()))


def _gaps_among_repeats(steps: Array) -> Mask:
    """Advances that the rows under the stamps on either side cannot fill, at any local precision."""
    moves = np.flatnonzero(steps)
    rows = np.diff(moves, prepend=-1, append=len(steps))
    rows[[0, -1]] = rows[:3].max(), rows[-3:].max()  # The record cuts the outer stamps short.
    each = np.abs(steps[moves]) / np.maximum(rows[:-1], rows[1:])
    gaps = np.zeros(len(steps), bool)
    gaps[moves] = (each > 1.6 * np.quantile(each, 0.9)) | (
        (steps[moves] > 1.6 * np.median(steps[moves])) & (each > 1.6 * np.median(each))
    )
    return gaps


def _skips_regularly(steps: Array, usual: float) -> bool:
    spacing = np.diff(np.flatnonzero((steps > 1.6 * usual) & (steps < 2.5 * usual)))
    return len(spacing) >= 4 and np.ptp(np.quantile(spacing, [0.1, 0.9])) <= 2


def _is_rounded(steps: Array, values: Array, joined: Mask) -> bool:
    """Whether the stamps are a straight line, rounded to a few values of the step."""
    kept = steps[joined]
    mean, precision = kept.mean(), np.ptp(kept)
    if precision < 0.01 * mean or len(np.unique(np.round(_thinned(steps, joined) / precision, 2))) > 8:
        return False
    del kept
    offset = np.where(joined, steps - mean, 0)
    np.cumsum(offset, out=offset)
    starts = np.append(0, np.flatnonzero(~joined))
    if (np.maximum.reduceat(offset, starts) - np.minimum.reduceat(offset, starts)).max() > 2 * precision:
        return False
    # Tracks that take turns share stamps too, but each row is then closest to one a whole turn later.
    if (turn := round(precision / mean)) > 1:
        near, far = (_moves(values, joined[: len(joined) - turn], lag) for lag in (1, turn))
        if 2 * far.sum() * len(near) < near.sum() * len(far):
            return False
    # A regular pattern of missing or copied rows looks the same, but there the data move with the stamps.
    long, short = (_moves(values, joined & side) for side in (steps > mean, steps <= mean))
    count = min(len(long), len(short))
    if count < 4:
        return precision < 0.4 * mean
    return bool(long.mean() <= short.mean() * (1 + max(0.6, 4 * np.sqrt(2 / count))))


def _moves(values: Array, where: Mask, lag: int = 1) -> Array:
    """Squared changes of the first variable."""
    rows = np.flatnonzero(where)
    rows = rows[:: 1 + len(rows) // 100_000]
    moves = (values[rows + lag, 0] - values[rows, 0]) ** 2
    return moves[np.isfinite(moves)]


def _are_copies(steps: Array, values: Array) -> bool:
    """Whether rows with the same stamp are the same sample, written twice."""
    moves = _moves(values, steps == 0)
    return bool(np.count_nonzero(moves) <= 0.1 * len(moves))
