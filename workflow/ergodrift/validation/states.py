"""States at which to look at a model, and from which to start it."""

import numpy as np

from ergodrift.engine.ensemble import Ensemble
from ergodrift.learn.auto.prepare import as_modelled
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.series import Series

_PATHS, _SETTLING_STEPS = 64, 4096


def spread_evenly(series: Series, count: int) -> Array:
    """`count` rows from all along the record. A short record repeats its rows."""
    ends = np.cumsum([len(segment) for segment in series.segments])
    rows = ((np.arange(count) + 0.5) * (ends[-1] / count)).astype(int)
    owners = np.searchsorted(ends, rows, side="right")
    return np.array([series.segments[k][row - ends[k]] for k, row in zip(owners, rows, strict=True)])


def starts(model: Dynamics, series: Series, count: int) -> Array:
    """Rows of the series, within the model's bounds, with any hidden variable at its usual start."""
    states = np.tile(model.start, (count, 1))
    states[:, : len(series.variables)] = spread_evenly(series, count)
    return np.clip(states, *model.limits)


def visited_states(model: Dynamics, series: Series, count: int) -> Array:
    """The data where they hold the whole state, and otherwise the model's own paths from the data."""
    series = as_modelled(series, model)
    if model.dimension == len(series.variables):
        return starts(model, series, min(count, series.increments))
    ensemble = Ensemble(
        [model], model.step or series.step, _PATHS, start=starts(model, series, _PATHS), threads=1
    )
    ensemble.skip(_SETTLING_STEPS)
    return ensemble.record(count // _PATHS, (64, 64)).reshape(-1, model.dimension)
