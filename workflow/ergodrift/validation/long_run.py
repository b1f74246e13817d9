"""Checks of the invariant law and of the correlations over long times."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ergodrift.models.parts import Array
from ergodrift.statistics.angles import Angle
from ergodrift.statistics.averages import TimeAverages
from ergodrift.validation.beside import Beside
from ergodrift.validation.comparison import Comparison, Tally, bin_numbers, binned, compare, quantile_edges
from ergodrift.validation.replicas import Observer
from ergodrift.validation.tracks import Tracks

_DATA_VALUES = 2**21
_SETS, _WINDOW, _STRETCHES = 3, 4, 8


class Paths:
    """Records with the same gaps, each centred on its own mean as the data are."""

    def __init__(self, tracks: Tracks, reach: int, angles: dict[int, Angle]) -> None:
        values = tracks.values
        self.tracks, self.values, self.reach, self.angles = tracks, values, reach, angles
        self.present = np.isfinite(values[:, :1])
        self.count = self.present.sum(axis=-1, keepdims=True, dtype=float)
        self.size = fft.next_fast_len(values.shape[-1] + reach, real=True)
        self.mean, self.variance, scores = self._standardised(values, slice(None))
        self.scores = scores.astype(np.float32)
        signs = self._signs()
        self.power = self._power(signs * self.scores)
        for k, angle in angles.items():
            mean, _, vectors = self._standardised(angle.vector(values[k]), k)
            self.mean[k], self.variance[k] = angle.moments(mean)
            self.power[k] = self._power(signs * vectors.real) + self._power(signs * vectors.imag)

    def _standardised(self, values: Array, which: int | slice) -> tuple[Array, Array, Array]:
        present, count = self.present[which], np.maximum(self.count[which], 1)
        mean = np.where(present, values, 0).sum(axis=-1, keepdims=True) / count
        centred = np.where(present, values - mean, 0)
        variance = np.vecdot(centred, centred).real[..., None] / count + 1e-300
        return mean, variance, centred / np.sqrt(variance)

    def _signs(self) -> Array:
        """A random sign for each track. Tracks that resemble each other would put lines in the spectrum."""
        rows, breaks = np.flatnonzero(self.present.any(axis=0)), np.zeros(self.values.shape[-1], int)
        breaks[rows[1:][np.diff(rows) > self.reach]] = 1
        signs = np.random.default_rng(0).choice(
            np.array([-1, 1], np.float32), (self.values.shape[1], breaks.sum() + 1)
        )
        return signs[:, np.cumsum(breaks)] if breaks.any() else signs

    def _power(self, values: NDArray[Any]) -> Array:
        return np.abs(fft.rfft(values, self.size)) ** 2

    @cached_property
    def pairs(self) -> Array:
        """How many pairs of samples each lag has."""
        return np.rint(fft.irfft(self._power(self.present), self.size)[..., : self.reach + 1])

    def moments(self, around: Array) -> Tally:
        """The mean, the logarithm of the variance, and the skewness. An angle's mean lies near `around`."""
        mean = self.mean.copy()
        for k, angle in self.angles.items():
            mean[k] = angle.wrapped(mean[k], around[k])
        skewness = (self.scores * self.scores * self.scores).sum(axis=-1, keepdims=True) / self.count
        return Tally.of(np.concatenate([mean, np.log(self.variance), skewness], axis=-1), self.count)

    def histogram(self, edges: Array) -> Tally:
        """The density between evenly spaced edges."""
        size, width = edges.shape[1] - 1, (edges[:, 1] - edges[:, 0])[:, None, None]
        places = np.floor((self.values - edges[:, :1, None]) / width)
        bins = np.where((places >= 0) & (places < size), places, size).astype(int)
        return Tally.of(binned(bins, size) / (width * self.count), self.count)

    def distribution(self, levels: Array) -> Tally:
        """The share of the time spent below each level, and then between levels, which shows peaks better."""
        below = np.stack([_trues(self.values < level[:, None, None]) for level in levels.T], axis=-1)
        between = below[..., _WINDOW:] - below[..., :-_WINDOW]
        return Tally.of(np.concatenate([below, between], axis=-1) / self.count, self.count)

    def autocorrelation(self) -> Tally:
        products = fft.irfft(self.power, self.size)[..., : self.reach + 1]
        return Tally.of(products / np.maximum(self.pairs, 1), self.pairs)

    def cross_correlation(self, lags: Array) -> Tally:
        """Of each variable at t + lag with each other one at t. Points run over (other, lag)."""

        def products(values: Array) -> Array:
            own = np.moveaxis(values, 0, 1)
            lagged = [own[..., lag:] @ own[..., : own.shape[-1] - lag].swapaxes(1, 2) for lag in lags]
            return np.moveaxis(np.stack(lagged, axis=-1), 1, 0)

        pairs = products(self.present.astype(np.float32))
        values = products(self.scores) / np.maximum(pairs, 1)
        counts = (1 - np.eye(len(values)))[:, None, :, None] * pairs
        return Tally(*(part.reshape(*part.shape[:2], -1) for part in Tally.of(values, counts)))

    def spectrum(self, edges: Array, interval: float) -> Tally:
        """The logarithm of the periodogram's mean in bands, whose edges are in cycles per row."""
        places = np.ceil(edges * self.size).astype(int)
        power = np.add.reduceat(self.power[..., : places[-1]], places[:-1], axis=-1) / np.diff(places)
        return Tally.of(np.log(2 * interval * self.variance * power / self.count + 1e-300), self.count)

    def persistence(self, edges: Array, lags: Array) -> Tally:
        """The chance to be in the same set again after each lag. Points run over (set, lag)."""
        sets = bin_numbers(self.values, edges)
        stays, starts = np.zeros((2, *sets.shape[:2], _SETS, len(lags)))
        for k in range(_SETS):
            within = sets == k
            for j, lag in enumerate(lags):
                stays[..., k, j] = _trues(within[..., :-lag] & within[..., lag:])
                starts[..., k, j] = _trues(within[..., :-lag] & self.present[..., lag:])
        return Tally(*(part.reshape(*sets.shape[:2], -1) for part in (stays, starts)))

    def rises(self, lags: Array) -> Tally:
        """The share of the changes over each lag that are upward. A tie counts half."""
        x = self.scores if self.present.all() else np.where(self.present, self.scores, np.nan)
        excess = [
            _trues(x[..., lag:] > x[..., :-lag]).astype(float) - _trues(x[..., lag:] < x[..., :-lag])
            for lag in lags
        ]
        pairs = self.pairs[..., lags]
        return Tally.of(0.5 + np.stack(excess, axis=-1) / np.maximum(2 * pairs, 1), pairs)

    def differences(self, levels: Array, length: int) -> Tally:
        """How much the time spent below each level differs between stretches of this length.

        It is the share of that indicator's variance that lies between them. Its cube root is near Gaussian.
        """
        rows = self.tracks.stretches(length)[:, None] + np.arange(length)
        values, sizes = self.values.take(rows, axis=-1), _trues(self.present.take(rows, axis=-1))[..., None]
        below = np.stack([_trues(values < level[:, None, None, None]) for level in levels.T], axis=-1)
        total, freedom = sizes.sum(axis=2), np.count_nonzero(sizes, axis=2) - 1
        with np.errstate(invalid="ignore", divide="ignore"):
            share = below.sum(axis=2) / total
            between = np.nansum((below - sizes * share[:, :, None]) ** 2 / sizes, axis=2) / total
            ratio = np.nan_to_num(between * (1 + 1 / freedom) / (share * (1 - share)))
        return Tally.of(np.cbrt(ratio), np.maximum(freedom, 0).astype(float))


def _trues(mask: Array) -> Array:
    return np.bitwise_count(np.packbits(mask, axis=-1)).sum(axis=-1)


def long_run_comparisons(observer: Observer, averages: TimeAverages) -> tuple[dict[str, Comparison], Beside]:
    # A long record is thinned, so that a replica of affordable size spans many correlation times.
    thinning = min(-(-len(averages) // observer.longest_replica), averages.correlation_lag // 16)
    stride = averages.stride_near(max(observer.shortest_stride, thinning, averages.correlation_lag // 128))
    reach = max(1, min(max(6 * averages.correlation_lag // stride, 12), averages.longest // (4 * stride)))
    interval = stride * observer.series.step
    tracks = Tracks.of(observer.series, averages, stride, reach, _DATA_VALUES // observer.dimension)
    beside = observer.replicas(tracks, observer.longest_replica, stride, least=16 * reach)
    data, replicas = (Paths(own, reach, averages.angles) for own in (tracks, beside.replicas))

    def both(at: Array, measure: Callable[..., Tally], *arguments: Array | float) -> Comparison:
        return compare(at, measure(data, *arguments), measure(replicas, *arguments))

    edges = _histogram_edges(data.values, int(np.clip(1.5 * data.count.min() ** (1 / 3), 8, 48)))
    levels = quantile_edges(data.values, np.arange(1, 20) / 20)[:, 1:-1]
    sets = quantile_edges(data.values, np.arange(1, _SETS) / _SETS)
    sets[:, [0, -1]] = -np.inf, np.inf
    lags = np.unique(np.rint(np.geomspace(1, max(1, reach / 2), 9)).astype(int))
    bands, (_, sizes) = _bands(len(beside.replicas)), beside.replicas.pieces()
    # Stretches are whole tracks where those are short.
    stretch = max(1, min(sizes.sum() // _STRETCHES, int(np.median(sizes.repeat(sizes)))))
    cuts = levels[:, 1::4]
    comparisons = {
        "moments": both(np.arange(3.0), Paths.moments, averages.moments[0]),
        "histogram": both((edges[:, 1:] + edges[:, :-1]) / 2, Paths.histogram, edges),
        "distribution": both(
            np.hstack([levels, levels[:, _WINDOW // 2 : -_WINDOW // 2]]), Paths.distribution, levels
        ),
        "correlation": both(interval * np.arange(reach + 1), Paths.autocorrelation),
        "power": both(np.sqrt(bands[1:] * bands[:-1]) / interval, Paths.spectrum, bands, interval),
        "persistence": both(np.tile(interval * lags, _SETS), Paths.persistence, sets, lags),
        "rises": both(interval * lags, Paths.rises, lags),
        "differences": both(cuts, Paths.differences, cuts, stretch),
    }
    if observer.dimension > 1:
        lags = np.unique(np.rint(np.linspace(0, 1, 10) ** 2 * reach / 2).astype(int))
        comparisons["coupling"] = both(
            np.tile(interval * lags, observer.dimension), Paths.cross_correlation, lags
        )
    return comparisons, beside


def _histogram_edges(data: Array, bins: int) -> Array:
    """Rounded data get a whole number of their levels in every bin, or the histogram would be a comb."""
    edges = []
    for own in data[:, 0]:
        levels = np.unique(own[np.isfinite(own)])
        unit = np.median(np.diff(levels)) if len(levels) > 1 else 1.0
        width = unit * np.ceil((np.ptp(levels) / unit + 1) / bins)
        edges.append(levels[0] - unit / 2 + width * np.arange(bins + 1))
    return np.array(edges)


def _bands(length: int) -> Array:
    """Edges in cycles per row, evenly spaced in the logarithm, with at least four frequencies to a band."""
    edges = [1.0]
    while (following := max(edges[-1] + 4, 1.4 * edges[-1])) < min(length / 2 - 4, length / 2.4):
        edges.append(following)
    return np.array([*edges, max(length / 2, 2)]) / max(length, 4)
