"""What a model's intervals need to know of the record behind it."""

from dataclasses import replace

import numpy as np

from ergodrift.models.changes import changes, core, with_core
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fit import DataSummary
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import Uncertain, mode_count
from ergodrift.series.record import Record

_SPREAD_OUT, _MOST_TIED, _TIGHTEST = 128, 10, 0.97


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
    if model.chain_step is None and model.dimension <= _MOST_TIED and not model.periods:
        model = _tied(model, states[:: len(states) * max(model.dimension, 4) // 4097 + 1], series)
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


def _tied(model: Dynamics, states: Array, series: Record) -> Dynamics:
    """Correlate the errors of drift and diffusion, and keep the size of each.

    Under coarse sampling or measurement noise the two err together, so that the model keeps the record's
    covariances. By Itô's formula, the error of the mean of Lφ over the record is then only that of
    ∫∇φ·σ dW/T. Holding each product φ of two variables to that fixes the correlation.
    """
    drift = core(model)
    if not isinstance(drift, Uncertain) or drift.first or (own := len(drift.factors)) == mode_count(model):
        return model
    d, change, spread = model.dimension, changes(model, states), states.std(axis=0)
    z, (rows, columns) = (states - states.mean(axis=0)) / spread, np.tril_indices(d)
    unit = np.eye(d) / spread
    gradients = z[:, rows, None] * unit[columns] + z[:, columns, None] * unit[rows]
    diffusion, duration = model.diffusion(states), series.increments * series.step
    # Samples average less well than the whole path would, and noisy ones less still.
    pace = series.step * (np.diag(diffusion.mean(axis=0)) / spread**2).mean() / 2
    noise = np.tensordot(gradients @ diffusion, gradients, ((0, 2), (0, 2))) / (len(z) * duration)
    blur = np.mean((model.observation.noise / spread[: model.observed]) ** 2)
    allowed = noise * pace * (1 / np.tanh(pace) + 4 * blur)
    by_drift = np.tensordot(change.drift[:own], gradients, ((1, 2), (0, 2))) / len(z)
    by_noise = (change.diffusion[own:].mean(axis=1) / np.outer(spread, spread))[:, rows, columns]

    values, vectors = np.linalg.eigh(allowed)
    kept = values > 1e-9 * values[-1]
    by_drift, by_noise = (part @ vectors[:, kept] / np.sqrt(values[kept]) for part in (by_drift, by_noise))
    values, vectors = np.linalg.eigh(by_drift.T @ by_drift + by_noise.T @ by_noise)
    shared = (vectors * np.minimum(1 - values, 0)) @ vectors.T / 2
    correlation = np.linalg.pinv(by_drift.T, 0.05) @ shared @ np.linalg.pinv(by_noise, 0.05)
    left, sizes, right = np.linalg.svd(correlation, full_matrices=False)
    sizes = np.minimum(sizes, _TIGHTEST)
    mixing = np.vstack(
        [np.eye(own) - (left * (1 - np.sqrt(1 - sizes**2))) @ left.T, (right.T * sizes) @ left.T]
    )
    return with_core(model, replace(drift, factors=np.tensordot(mixing, drift.factors, 1)))
