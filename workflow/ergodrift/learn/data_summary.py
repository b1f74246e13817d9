"""What a model's intervals need to know of the record behind it."""

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fit import DataSummary
from ergodrift.models.parts import Array
from ergodrift.series.record import Record

_SPREAD_OUT = 128


def with_data_summary(model: Dynamics, series: Record, states: Array) -> Dynamics:
    """`model` with the record's length and reach. `states` are spread over the record."""
    names = dict(zip(series.variables, model.variables, strict=False))
    # A likelihood also learns from the steps that cross a gap, which matters where they are most.
    crossed = (
        model.fit is not None and model.fit.score is not None and series.transitions > 2 * series.increments
    )
    data = DataSummary(
        series.step,
        series.transitions if crossed else series.increments,
        series.time_unit,
        {names[name]: unit for name, unit in series.units.items()},
        tuple(series.warnings),
        _outline(model, series, states),
        float(series.measured.times[0]),
    )
    return model.with_fit(data=data, observation=model.observation)


def _outline(model: Dynamics, series: Record, states: Array) -> Array:
    """A few of the states, and the extremes along each variable and along some mixtures of them."""
    if model.dimension == len(series.variables) and not model.observation.has_deterministic_part:
        extremes = series.values[[pick(x) for x in series.values.T for pick in (np.nanargmin, np.nanargmax)]]
        states = np.vstack([states, np.where(np.isnan(extremes), model.start, extremes)])
    d = model.dimension
    mixtures = np.hstack([np.eye(d), np.random.default_rng(0).standard_normal((d, 16))])
    heights = states / (states.std(axis=0) + 1e-300) @ mixtures
    rows = {
        *heights.argmin(axis=0),
        *heights.argmax(axis=0),
        *range(0, len(states), len(states) // _SPREAD_OUT + 1),
    }
    return states[sorted(rows)]
