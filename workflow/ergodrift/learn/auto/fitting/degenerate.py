"""Finds the variables that have no noise of their own."""

import numpy as np

from ergodrift.learn.auto.fitting.coefficients import Coefficients
from ergodrift.learn.auto.forms.evidence import Mask
from ergodrift.learn.auto.record.steps import Steps

# If the drift moves like a Brownian path, the four-point rule's error has this variance against that of
# the drift's third difference, times δ².
_ROUGHNESS = (1 / 12 + 2 / 24**2) / 6
# Residuals may exceed that by this factor, and by the misfit of this share of the drift.
_MARGIN, _MISFIT = 1.5, 3e-3
_FEWEST = 100


def degenerate(now: Coefficients, steps: Steps) -> Mask:
    """Whose steps are the integral of the drift, as closely as the samples can give it.

    What the trapezoid rule leaves of such a step is noise of other variables, which came through the drift.
    """
    some = steps.pilot(2**15)
    segments = np.searchsorted(some.edges, some.rows, "right")
    first, last = some.rows - some.stride, some.rows + 2 * some.stride
    rows = some.rows[(first >= some.edges[segments - 1]) & (last < some.edges[segments])]
    if steps.dimension == 1 or steps.lag or steps.times is not None or len(rows) < _FEWEST:
        return np.zeros(len(now.error), bool)
    states = [some.values[rows + k * some.stride] for k in range(-1, 3)]
    a, b, c, d = (now.drift_at(x) * some.step * some.stride for x in states)
    left = states[2] - states[1] - (13 * (b + c) - a - d) / 24
    allowed = _MARGIN * _ROUGHNESS * (d - 3 * c + 3 * b - a) ** 2 + (_MISFIT * b) ** 2
    return (left**2).mean(axis=0) < allowed.mean(axis=0)
