"""Checks of the steps from one sample to the next. They need no invariant law."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from ergodrift.models.parts import Array
from ergodrift.statistics.averages import TimeAverages
from ergodrift.validation.beside import Beside
from ergodrift.validation.comparison import Comparison, Tally, bin_numbers, binned, compare, quantile_edges
from ergodrift.validation.replicas import Observer
from ergodrift.validation.tracks import Tracks

_DATA_VALUES, _RESIDUAL_VALUES = 2**21, 2**17
_LAGS = 10
_RESIDUAL_EDGES = np.linspace(-8, 8, 65)


def single_step_comparisons(
    observer: Observer, averages: TimeAverages, stationary: bool
) -> tuple[dict[str, Comparison], Beside]:
    stride, dimension = observer.shortest_stride, observer.dimension
    interval, rows = stride * observer.series.step, len(averages) // stride
    reach = max(1, min(_LAGS, averages.longest // (4 * stride)))
    data = Tracks.of(observer.series, averages, stride, reach, _DATA_VALUES // dimension)
    # Without an invariant law, only short paths from the data's own states stay like the data.
    length = max(4 * _LAGS, min(rows if stationary else rows // 16, observer.longest_replica // 4))
    beside = observer.replicas(data, length, stride, least=256)
    replicas = beside.replicas

    # Bins of even width on a bell curve, out to where the last one still holds enough steps.
    tail = ndtri(np.clip(50 / rows, 0.003, 1 / 3))
    edges = quantile_edges(
        data.values, ndtr(np.linspace(tail, -tail, int(np.clip(rows ** (1 / 3) / 2, 2, 15))))
    )
    places, first, second = _step_moments(observer, data.values, edges, interval)
    _, *expected = _step_moments(observer, replicas.values, edges, interval)

    steps = {"step": compare(places, first, expected[0]), "square": compare(places, second, expected[1])}
    if observer.series.is_sparse:  # A residual needs two whole rows.
        return steps, beside

    # Residuals evaluate the model at every sample, so they get fewer.
    few = _RESIDUAL_VALUES // dimension
    own = _residuals(observer, *averages.lattice(stride, reach, few), interval)
    theirs = _residuals(observer, *_staggered(replicas, few // 2), interval)

    lags = np.arange(1, reach + 1)
    shape = compare(np.array([3.0, 4.0]), _shape(own), _shape(theirs))
    # Heavy tails make mean squares noisier than the model's own. That is the fault of normality alone.
    heavier = np.sqrt(np.fmax((shape.data[:, 1:] + 2) / (shape.model[:, 1:] + 2), 1))
    centres = (_RESIDUAL_EDGES[1:] + _RESIDUAL_EDGES[:-1]) / 2
    return steps | {
        "square": replace(steps["square"], spread=heavier * steps["square"].spread),
        "memory": compare(interval * lags, _products(own, lags), _products(theirs, lags)),
        "clustering": compare(interval * lags, _clustering(own, lags), _clustering(theirs, lags)),
        "shape": shape,
        "residual": compare(centres, _histogram(own), _histogram(theirs)),
    }, beside


def _staggered(replicas: Tracks, total: int) -> tuple[Array, Array | None]:
    """A piece of each record, and its durations. They lie all along, since the records may share a start."""
    count = replicas.values.shape[1]
    size = min(len(replicas), max(4 * _LAGS, total // count))
    rows = np.linspace(0, len(replicas) - size, count).astype(int)[:, None] + np.arange(size)
    durations = None if replicas.durations is None else replicas.durations[rows]
    return replicas.values[:, np.arange(count)[:, None], rows], durations


def _step_moments(
    observer: Observer, records: Array, edges: Array, interval: float
) -> tuple[Array, Tally, Tally]:
    """Where each bin's samples lie, and their means of Δx/Δt and of Δx²/Δt."""
    size, steps = edges.shape[1] - 1, observer.steps(records)
    bins = np.where(np.isnan(steps), size, bin_numbers(records[..., :-1], edges))
    counts = binned(bins, size)
    with np.errstate(invalid="ignore"):
        places = binned(bins, size, records[..., :-1]).sum(axis=1) / counts.sum(axis=1)
    first, second = (Tally(binned(bins, size, power) / interval, counts) for power in (steps, steps * steps))
    return places, first, second


def _residuals(observer: Observer, records: Array, durations: Array | None, interval: float) -> Array:
    """Steps less the drift, over the noise's size there, then scaled to mean 0 and variance 1.

    Hidden variables are held at their start. That, measurement noise and coarse sampling colour the
    residuals of a right model, but they colour those of its replicas alike.
    """
    model, dimension, steps = observer.model, observer.dimension, observer.steps(records)
    present = np.isfinite(steps).all(axis=0)
    steps[:, ~present] = np.nan
    # A step far below the mean is timed too roughly to divide by.
    relative = 1 if durations is None else np.maximum(durations[..., 1:], 0.02)
    times = np.broadcast_to(interval * relative, present.shape)[present][:, None]
    states = np.tile(model.start, (present.sum(), 1))
    states[:, :dimension] = records[..., :-1][:, present].T
    np.clip(states, *model.limits, out=states)
    blocks = np.array_split(states, len(states) // 4096 + 1)
    sizes = np.concatenate([(model.noise.sigma(block)[:, :dimension] ** 2).sum(axis=2) for block in blocks])
    # The floor keeps steps finite where the noise vanishes, as it does at a bound or for a position.
    typical = np.diag(model.diffusion(model.start[None])[0])[:dimension]
    variance = times * np.maximum(sizes, 0.02 * typical) + 2 * observer.noise**2
    surprise = steps[:, present].T - times * model.drift.evaluate(states)[:, :dimension]
    steps[:, present] = (surprise / np.sqrt(np.where(typical > 0, variance, 1))).T
    return _standardised(steps)


def _standardised(values: Array) -> Array:
    values = values - np.nanmean(values, axis=(1, 2), keepdims=True)
    return values / (np.nanstd(values, axis=(1, 2), keepdims=True) + 1e-300)


def _tally(values: list[Array]) -> Tally:
    sums = np.stack([np.nansum(value, axis=-1) for value in values], axis=-1)
    return Tally(sums, np.stack([np.isfinite(value).sum(axis=-1, dtype=float) for value in values], axis=-1))


def _products(residuals: Array, lags: Array) -> Tally:
    def lagged(values: Array) -> Array:
        return np.stack([np.vecdot(values[..., lag:], values[..., :-lag]) for lag in lags], axis=-1)

    present = np.isfinite(residuals)
    return Tally(lagged(np.where(present, residuals, 0)), lagged(present.astype(float)))


def _clustering(residuals: Array, lags: Array) -> Tally:
    """The autocorrelation of their sizes, on average up to each lag. The cap leaves outliers to normality."""
    sizes = _standardised(np.minimum(np.abs(residuals), 3))
    return Tally(*(part.cumsum(axis=-1) for part in _products(sizes, lags)))


def _shape(residuals: Array) -> Tally:
    """The skewness and the excess kurtosis, as Hermite polynomials so that a record's variance drops out."""
    squares = residuals * residuals
    return _tally([residuals * (squares - 3), squares * (squares - 6) + 3])


def _histogram(residuals: Array) -> Tally:
    size, width = len(_RESIDUAL_EDGES) - 1, _RESIDUAL_EDGES[1] - _RESIDUAL_EDGES[0]
    places = np.floor((residuals - _RESIDUAL_EDGES[0]) / width)
    totals = binned(np.where((places >= 0) & (places < size), places, size).astype(int), size)
    counts = np.isfinite(residuals).sum(axis=-1, keepdims=True, dtype=float)
    return Tally(totals / width, np.broadcast_to(counts, totals.shape))
