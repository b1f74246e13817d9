"""A record's time averages. Lags reach across gaps, and never between tracks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.statistics.angles import Angle, angles
from ergodrift.statistics.correlation import fading_lags

Integers = NDArray[np.int64]
_APART = 2**32  # Between two tracks: further than any lag.
_LAGS = np.unique(np.rint(1.3 ** np.arange(70)).astype(int))


class Lattice(NamedTuple):
    values: Array  # (variable, 1, time), with NaN in the gaps
    # Where the steps are irregular: the time from the row before, over its mean.
    durations: Array | None


@dataclass(frozen=True, eq=False)
class TimeAverages:
    values: Array  # (n, d), with NaN where a variable was not measured
    ticks: Integers  # (n,): increasing sample numbers
    angles: dict[int, Angle]
    # Where the steps are irregular: each sample's time, in mean steps. Tracks follow each other at once.
    clock: Array | None

    @classmethod
    def of(cls, record: Record) -> "TimeAverages":
        record, turning = record.measured, angles(record.variables, record.periods)
        breaks = np.flatnonzero(~record.stepped)
        gaps = np.rint((record.times[breaks] - record.times[breaks - 1]) / record.step)
        # A gap leaves out at least one sample. Any other break starts a new track.
        steps = np.ones(len(record), np.int64)
        steps[breaks] = np.where(record.continued[breaks] & (gaps >= 2) & (gaps < _APART), gaps, _APART)
        steps[0] = 0
        values = record.values.copy() if turning else record.values
        for k, angle in turning.items():
            values[:, k] = angle.wrapped(values[:, k])
        clock = None
        if not record.regular:
            waits = np.where(steps == _APART, 1, steps)
            clock = np.cumsum(np.where(steps == 1, np.diff(record.times, prepend=0) / record.step, waits))
        return cls(values, np.cumsum(steps, out=steps), turning, clock)

    def __len__(self) -> int:
        return len(self.ticks)

    @cached_property
    def moments(self) -> Array:
        """The mean, variance and skewness, of shape `(3, d)`. An angle's first two are circular."""
        mean = self._mean(np.asarray)
        second, third = self._mean(lambda x: (x - mean) ** 2), self._mean(lambda x: (y := x - mean) * y * y)
        moments = np.array([mean, second, third / second**1.5])
        for k, angle in self.angles.items():
            moments[:2, k] = angle.moments(self._centre[k])
        return moments

    def _mean(self, function: Callable[[Array], Array]) -> Array:
        blocks = np.array_split(self.values, len(self) // 2**16 + 1)
        return np.sum([np.nansum(function(block), axis=0) for block in blocks], axis=0) / self._counts

    @cached_property
    def _counts(self) -> Array:
        return np.array([np.count_nonzero(np.isfinite(column)) for column in self.values.T])

    @cached_property
    def _centre(self) -> Array:
        return self._mean(self._points)

    def _points(self, rows: Array) -> Array:
        """The values, with each angle as a unit vector in the complex plane."""
        points = rows.astype(complex) if self.angles else rows
        for k, angle in self.angles.items():
            points[:, k] = angle.vector(rows[:, k])
        return points

    @cached_property
    def extent(self) -> Array:
        """The least and the greatest values, of shape `(2, d)`."""
        return np.array([(np.fmin.reduce(column), np.fmax.reduce(column)) for column in self.values.T]).T

    def autocorrelation(self, lag: float, pairs: int = 2**21) -> Array:
        """At `lag` samples, interpolated between whole lags. NaN if no two samples are that far apart."""
        if self.clock is None and abs(lag - round(lag)) > 1e-6 * lag:
            below, above = (self.autocorrelation(int(lag) + k, pairs) for k in (0, 1))
            return below + (lag % 1) * (above - below)
        stride = self.stride_near(len(self) * self.values.shape[1] // pairs + 1)
        # Irregular samples pair up if they are nearly the lag apart.
        clock, slack = (self.ticks, 0) if self.clock is None else (self.clock, min(lag, 1) / 8)
        wanted = clock[::stride] + min(round(lag) if self.clock is None else lag, _APART // 2)
        later = np.minimum(np.searchsorted(clock, wanted - slack), len(self) - 1)
        found = (np.abs(clock[later] - wanted) <= slack) & (self.ticks[later] - self.ticks[::stride] < _APART)
        a, b = (
            self._points(rows) - self._centre
            for rows in (self.values[::stride][found], self.values[later[found]])
        )
        blank = np.isnan(a + b)
        a[blank] = b[blank] = 0
        with np.errstate(invalid="ignore"):
            return np.vecdot(a.T, b.T).real / (np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0))

    def stride_near(self, stride: int) -> int:
        """The first from this one on that does not skip a variable which was measured every few rows."""
        if self._counts.min() == len(self):
            return stride
        for own in range(stride, stride + 8):
            if (2 * own * np.isfinite(self.values[self.ticks % own == 0]).sum(axis=0) >= self._counts).all():
                return own
        return stride

    @cached_property
    def longest(self) -> int:
        """The most samples that one track holds."""
        ends = np.flatnonzero(np.diff(self.ticks) >= _APART) + 1
        return int(np.diff(ends, prepend=0, append=len(self)).max())

    @cached_property
    def correlation_lag(self) -> int:
        """The samples in which the slowest autocorrelation falls e-fold, or half the longest track."""
        lags = _LAGS[: np.searchsorted(2 * _LAGS, self.longest) + 1]
        curves = pd.DataFrame([self.autocorrelation(lag, 2**14) for lag in lags]).bfill().to_numpy()
        # Measured from lag 1, where white measurement noise has already gone.
        faded = fading_lags(lags, curves, np.maximum(curves[0] / np.e, 0.1)).max()
        return int(lags[np.searchsorted(lags, faded)])

    def lattice(self, stride: int, reach: int, size: int) -> Lattice:
        """Every `stride`-th sample, with gaps cut to `reach` rows.

        More than `size` rows are reduced to long blocks from all along the record.
        """
        rows = np.arange(len(self)) if stride == 1 else np.flatnonzero(self.ticks % stride == 0)
        steps = np.minimum(np.diff(self.ticks[rows] // stride, prepend=0), reach + 1)
        if (total := steps.sum()) > size:
            block = max(size // 16, 8 * reach)
            rows = rows[np.cumsum(steps) // block % -(-total // size) == 0]
            steps = np.minimum(np.diff(self.ticks[rows] // stride, prepend=0), reach + 1)
        places = np.cumsum(steps) - steps[0]
        lattice = np.full((self.values.shape[1], 1, places[-1] + 1), np.nan)
        lattice[:, 0, places] = self.values[rows].T
        if self.clock is None:
            return Lattice(lattice, None)
        durations = np.ones(lattice.shape[-1])
        durations[places[1:]] = np.where(steps[1:] == 1, np.diff(self.clock[rows]) / stride, 1)
        return Lattice(lattice, durations)
