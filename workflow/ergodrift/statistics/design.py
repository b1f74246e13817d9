"""What a long run measures, and how its sums become statistics with standard errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ergodrift.engine.ensemble import Meter, Sums, require_reach
from ergodrift.models.parts import Array
from ergodrift.statistics.results import derive
from ergodrift.statistics.survey import Survey

Statistics = dict[str, Array]


@dataclass(frozen=True)
class Design:
    """Lags, curve delays and density bins for c channels. Times are in the model's unit."""

    step: float
    lags: Array
    delays: Array
    centres: Array
    edges: Array  # (c, bins + 1)
    interval: float  # the longest time between two states that are summed

    @classmethod
    def from_survey(
        cls, survey: Survey, step: float, lags: ArrayLike, delays: int = 100, bins: int = 100
    ) -> "Design":
        span = 6 * survey.correlation_time / step
        gap = _commensurate(max(1, round(span / delays)), int(np.gcd.reduce(_bracket(lags, step)[0].ravel())))
        count = int(np.clip(span / gap, 16, delays))
        low, high = np.quantile(survey.states, [0.0005, 0.9995], axis=0)
        margin = np.where(high - low > 1e-9 * np.abs(high), 0.15 * (high - low), 0.5)
        # A bin that straddled a bound would show half the density there. One on it must hold its states.
        lower, upper = survey.limits + 1e-9 * np.outer([-1, 1], margin)
        edges = np.linspace(
            np.maximum(low - margin, lower), np.minimum(high + margin, upper), bins + 1, axis=1
        )
        interval = survey.correlation_times.min() / 2
        curve = np.arange(count + 1) * gap * step
        return cls(step, np.array(lags, dtype=float), curve, survey.states.mean(axis=0), edges, interval)

    @property
    def positions(self) -> Array:
        return (self.edges[:, 1:] + self.edges[:, :-1]) / 2

    @cached_property
    def _triples(self) -> NDArray[np.int64]:
        """(a, b, lag in steps) on both sides of each time: every pair's lags, then each channel's curve."""
        channels = np.arange(len(self.centres))
        around = _bracket([0, *self.lags], self.step)[0].ravel()
        pairs = np.stack(np.meshgrid(channels, channels, around, indexing="ij"), axis=-1)
        own, delays = np.meshgrid(channels, _bracket(self.delays, self.step)[0].ravel(), indexing="ij")
        return np.concatenate([pairs.reshape(-1, 3), np.stack([own, own, delays], axis=-1).reshape(-1, 3)])

    @cached_property
    def _distinct(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        distinct, places = np.unique(self._triples, axis=0, return_inverse=True)
        return distinct, places.ravel()

    def meter(self, models: int, cost: int) -> Meter:
        """The same measurements on each of several coupled models, whose joint step takes `cost`."""
        triples, channels = self._distinct[0], len(self.centres)
        spacing = int(np.gcd.reduce(triples[:, 2]))
        # Sum as often as keeps the sums a small part of the work, and never less often than `interval`.
        interval = max(1, min(int(self.interval / self.step), models * len(triples) // (2 * cost)))
        # Lags are counted in records, so the records' spacing has to divide every one of them.
        spacing = _largest_divisor(spacing, interval)
        shifts = [[k * channels, k * channels, 0] for k in range(models)]
        products = np.concatenate([triples // [1, 1, spacing] + shift for shift in shifts])
        centres, edges = np.tile(self.centres, models), np.tile(self.edges, (models, 1))
        return Meter(centres, spacing, max(1, interval // spacing), products.astype(np.int64), edges)

    def jackknife(self, sums: Sums, model: int = 0) -> Statistics:
        """Each statistic from all groups, then with each group left out in turn, along the first axis."""
        c, (distinct, places) = len(self.centres), self._distinct
        count = leave_one_out(sums.count)
        own, own_products = (slice(model * n, (model + 1) * n) for n in (c, len(distinct)))
        m1, m2, m3, m4 = np.moveaxis(leave_one_out(sums.powers[:, own]) / count[:, None, None], -1, 0)
        central = m2 - m1**2, m3 - 3 * m1 * m2 + 2 * m1**3, m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
        products = leave_one_out(sums.products[:, own_products]) / count[:, None]
        covariances = (products - m1[:, distinct[:, 0]] * m1[:, distinct[:, 1]])[:, places]
        pairs, curve = np.split(covariances, [covariances.shape[1] - 2 * c * len(self.delays)], axis=1)
        lagged = self._interpolated(pairs.reshape(len(count), c, c, -1, 2), [0, *self.lags])
        curve = self._interpolated(curve.reshape(len(count), c, -1, 2), self.delays)
        density = leave_one_out(sums.histogram[:, own]) / (count[:, None, None] * np.diff(self.edges))
        return derive(m1 + self.centres, np.stack(central, axis=1), lagged, curve, self.delays) | {
            "density": density
        }

    def _interpolated(self, sides: Array, times: ArrayLike) -> Array:
        return (sides * _bracket(times, self.step)[1]).sum(axis=-1)


def value_and_error(jackknife: Statistics) -> tuple[Statistics, Statistics]:
    """Split a jackknife, or any function of jackknives, into estimates and standard errors."""
    values = {name: samples[0] for name, samples in jackknife.items()}
    errors = {
        name: samples[1:].std(axis=0) * np.sqrt(len(samples) - 2) for name, samples in jackknife.items()
    }
    return values, errors


def leave_one_out(groups: Array) -> Array:
    total = groups.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - groups])


def in_steps(times: ArrayLike, step: float) -> Array:
    """Whole numbers wherever they are so to rounding."""
    steps = np.array(times, dtype=float) / step
    return np.where(np.isclose(steps, np.rint(steps), rtol=1e-6, atol=0), np.rint(steps), steps)


def _bracket(lags: ArrayLike, step: float) -> tuple[NDArray[np.int64], Array]:
    """The whole numbers of steps on either side of each lag, and the weights that interpolate them."""
    steps = in_steps(lags, step)
    require_reach("lags", steps.max(initial=0), step)
    sides = np.stack([np.floor(steps), np.ceil(steps)], axis=-1).astype(np.int64)
    return sides, np.stack([1 - steps % 1, steps % 1], axis=-1)


def _commensurate(wanted: int, unit: int) -> int:
    """A multiple or divisor of `unit` near `wanted` if there is one, so that few records serve all lags."""
    if not unit or wanted >= unit:
        return round(wanted / unit) * unit if unit else wanted
    return divisor if (divisor := _largest_divisor(unit, wanted)) > wanted // 2 else wanted


def _largest_divisor(number: int, most: int) -> int:
    candidates = np.arange(1, int(number**0.5) + 1)
    small = candidates[number % candidates == 0]
    return int(max(divisor for divisor in (*small, *(number // small)) if divisor <= most))
