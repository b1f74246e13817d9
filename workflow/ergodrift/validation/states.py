"""States at which to look at a model, and from which to start it."""

import numpy as np

from ergodrift.engine.ensemble import Ensemble
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.record import Record

_PATHS, _SETTLING_STEPS = 64, 4096


def starts(model: Dynamics, series: Record, count: int) -> Array:
    """Rows from all along the series, within the bounds. What was not measured is at its usual start."""
    values, states = (
        (series.measured if series.is_sparse else series.whole).values,
        np.tile(model.start, (count, 1)),
    )
    rows = values[((np.arange(count) + 0.5) * (len(values) / count)).astype(int)]
    np.copyto(states[:, : rows.shape[1]], rows, where=np.isfinite(rows))
    return np.clip(states, *model.limits)


def visited_states(model: Dynamics, series: Record, count: int) -> Array:
    """The data where they hold the whole state, and otherwise the model's own paths from the data."""
    series = series.without(model.observation)
    if model.dimension == len(series.variables) and not series.is_sparse:
        return starts(model, series, min(count, series.increments))
    return own_states(model, series, count)


def own_states(model: Dynamics, series: Record, count: int) -> Array:
    """States of the model's paths, long after they left the data."""
    ensemble = Ensemble(
        [model], model.step or series.step, _PATHS, start=starts(model, series, _PATHS), threads=1
    )
    ensemble.skip(_SETTLING_STEPS)
    return ensemble.record(count // _PATHS, (64, 64)).reshape(-1, model.dimension)
