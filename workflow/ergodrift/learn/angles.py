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
# So many wraps and values at each end show a range that is no usual one.
_EDGE = 8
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
    found = {own.variables[0]: _range(own.values[:, 0], own.stepped[1:]) for own in columns}
    return {name: ends for name, ends in found.items() if ends and name not in series.periods}


def _range(x: Array, stepped: Array) -> tuple[float, float] | None:
    """That of radians or degrees. Failing those, the data's own, as for a periodic box or a counter."""
    moves, width = np.abs(np.diff(x))[stepped], np.ptp(x)
    if not width or np.count_nonzero(moves > 0.65 * width) < _FEWEST_WRAPS:
        return None
    for low, high in _RANGES:
        fills = max(low - x.min(), x.max() - high) < _ROUNDING * (high - low) and width > 0.9 * (high - low)
        if fills and _wraps(moves / (high - low), _FEWEST_WRAPS, _ORDINARY):
            return low, high
    if len(levels := np.unique(x)) < 4 * _EDGE or np.mean(moves > width / 2) > 1 / 4:
        return None
    margin = (levels[_EDGE] - levels[0] + levels[-1] - levels[-1 - _EDGE]) / (4 * _EDGE)
    ends = float(levels[0] - margin), float(levels[-1] + margin)
    return ends if _wraps(moves / (width + 2 * margin), _EDGE, 1.0) else None


def _wraps(turns: Array, fewest: int, ordinary: float) -> bool:
    """On a line, steps across the whole range are rarer than steps across half of it."""
    wraps = turns[turns > 0.75]
    if len(wraps) < fewest + np.count_nonzero((turns > 0.4) & (turns < 0.6)):
        return False
    return bool(np.median(1 - wraps) < ordinary * np.quantile(np.minimum(turns, 1 - turns), 0.9))
