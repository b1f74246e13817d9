"""Recognises angles that their file does not declare, by the way they wrap around."""

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.series.series import Series, joined

_RANGES = (-np.pi, np.pi), (0.0, 2 * np.pi), (-180.0, 180.0), (0.0, 360.0)
_ROUNDING = 1e-3  # A share of the period.
_FEWEST_WRAPS = 2
# The short way round, the median wrap is at most this many times the upper decile of the steps.
_ORDINARY = 3.0


def find_angles(series: Series) -> dict[str, tuple[float, float]]:
    """The range of each variable that leaves at one end of a turn and comes straight back at the other."""
    values = joined(series.segments)
    joins = np.cumsum([len(segment) for segment in series.segments[:-1]], dtype=int) - 1
    return {
        name: (low, high)
        for name, x in zip(series.variables, values.T, strict=True)
        for low, high in _RANGES
        if name not in series.periods
        and max(low - x.min(), x.max() - high) < _ROUNDING * (high - low)
        and np.ptp(x) > 0.9 * (high - low)
        and _wraps(np.delete(np.abs(np.diff(x)), joins) / (high - low))
    }


def _wraps(turns: Array) -> bool:
    """On a line, steps across the whole range are rarer than steps across half of it."""
    wraps = turns[turns > 0.75]
    if len(wraps) < _FEWEST_WRAPS + np.count_nonzero((turns > 0.4) & (turns < 0.6)):
        return False
    return bool(np.median(1 - wraps) < _ORDINARY * np.quantile(np.minimum(turns, 1 - turns), 0.9))
