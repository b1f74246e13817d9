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


def states_behind(samples: Array, model: Dynamics, visited: Array, rng: np.random.Generator) -> Array:
    """A state for each row of measurements, which may have blanks.

    What was not measured is drawn from `visited`, and moved along its regression on the rest.
    """
    observed, states = samples.shape[1], rng.choice(visited, len(samples))
    known = np.isfinite(samples)
    count = np.maximum(known.sum(axis=0), 1)
    centre = np.nansum(samples, axis=0) / count
    # The states scatter less than their measurements, and not at all if they were released from one point.
    scatter, errors = np.nansum((samples - centre) ** 2, axis=0) / count, model.observation.noise[:observed]
    signal = centre + (samples - centre) * np.sqrt(1 - errors**2 / np.maximum(scatter, errors**2 + 1e-300))
    shifts, centred = np.where(known, signal - states[:, :observed], 0), visited - visited.mean(axis=0)
    slopes = np.linalg.lstsq(centred[:, :observed], centred[:, observed:])[0]
    return np.clip(states + np.hstack([shifts, shifts @ slopes]), *model.limits)
