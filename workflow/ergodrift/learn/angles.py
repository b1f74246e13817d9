"""Which variables are angles, and how samples of them can be regressed on."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ergodrift.learn.samples import Samples
from ergodrift.models.circles import Ranges, wrapped
from ergodrift.models.dynamics import checked_periods
from ergodrift.models.parts import Array
from ergodrift.series.record import Record

Periods = Mapping[str, tuple[float, float]]

_RANGES = (-np.pi, np.pi), (0.0, 2 * np.pi), (-180.0, 180.0), (0.0, 360.0)
_ROUNDING = 1e-3  # A share of the period.
_NARROWEST_GAP = 0.02  # Likewise.
_FEWEST_WRAPS = 2
# The short way round, the median wrap is at most this many times the upper decile of the steps.
_ORDINARY = 3.0


def periods_of(
    samples: Samples, stated: Periods | None, bounded: Collection[str] = ()
) -> dict[str, tuple[float, float]]:
    """Those that the user states, or else those that the file declares and those at which the data wrap."""
    if stated is None and (series := samples.series) is not None:
        stated = series.periods | {
            name: own for name, own in find_angles(series).items() if name not in bounded
        }
    return checked_periods(stated, samples.variables)


def unwrapped(samples: Samples, periods: Periods) -> tuple[Samples, Ranges, Ranges]:
    """Samples whose steps go the short way, the angles that go all round, and those that keep to an arc.

    An arc's range is cut in the middle of the widest gap in its data, so that it is an ordinary variable.
    """
    if not periods:
        return samples, (), ()
    ranges = tuple((samples.variables.index(name), *ends) for name, ends in periods.items())
    turns = tuple((k, (low - high) / 2, (high - low) / 2) for k, low, high in ranges)
    moves, states = wrapped(samples.labels * samples.step, turns), wrapped(samples.states, ranges)
    circles, arcs = [], []
    for k, low, high in ranges:
        ordered = np.sort(states[:, k])
        gaps = np.diff(ordered, append=ordered[0] + (high - low))
        if gaps.max() <= max(np.abs(moves[:, k]).max(), _NARROWEST_GAP * (high - low)):
            circles.append((k, low, high))
        else:
            # Of the two ranges that end at the cut, the one that shares most with the declared range.
            cut = ordered[gaps.argmax()] + gaps.max() / 2
            cut -= (high - low) * np.rint((cut - low) / (high - low))
            arcs.append((k, float(cut), float(cut + (high - low))))
    labels = np.where([name in periods for name in samples.variables], moves / samples.step, samples.labels)
    return replace(samples, states=wrapped(states, tuple(arcs)), labels=labels), tuple(circles), tuple(arcs)


def find_angles(series: Record) -> dict[str, tuple[float, float]]:
    """The range of each variable that leaves at one end of a turn and comes straight back at the other."""
    columns = map(series.column, range(len(series.variables)))
    samples = ((own.variables[0], own.values[:, 0], own.stepped[1:]) for own in columns)
    return {
        name: (low, high)
        for name, x, stepped in samples
        for low, high in _RANGES
        if name not in series.periods
        and max(low - x.min(), x.max() - high) < _ROUNDING * (high - low)
        and np.ptp(x) > 0.9 * (high - low)
        and _wraps(np.abs(np.diff(x))[stepped] / (high - low))
    }


def _wraps(turns: Array) -> bool:
    """On a line, steps across the whole range are rarer than steps across half of it."""
    wraps = turns[turns > 0.75]
    if len(wraps) < _FEWEST_WRAPS + np.count_nonzero((turns > 0.4) & (turns < 0.6)):
        return False
    return bool(np.median(1 - wraps) < _ORDINARY * np.quantile(np.minimum(turns, 1 - turns), 0.9))
