"""A series on one axis of sample numbers, so that lags reach across gaps and never between tracks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ergodrift.models.parts import Array
from ergodrift.series.series import Series
from ergodrift.validation.angles import Angle

Integers = NDArray[np.int64]
_APART = 2**32  # Between two tracks: further than any lag.


class Lattice(NamedTuple):
    values: Array  # (variable, 1, time), with NaN in the gaps
    # Where the steps are irregular: the time from the row before, over its mean.
    durations: Array | None


@dataclass(frozen=True, eq=False)
class Record:
    values: Array  # (n, d)
    ticks: Integers  # (n,), increasing
    angles: dict[int, Angle]
    # Where the steps are irregular: each sample's time, in mean steps, with the same breaks as `ticks`.
    clock: Array | None

    @classmethod
    def of(cls, series: Series, angles: dict[int, Angle]) -> "Record":
        lengths = np.array([len(segment) for segment in series.segments])
        first, last = (np.array([times[end] for times in series.times]) for end in (0, -1))
        gaps = np.rint((first[1:] - last[:-1]) / series.step)
        # A gap leaves out at least one sample. Any other break starts a new track.
        steps = np.ones(lengths.sum(), np.int64)
        steps[np.cumsum(lengths[:-1])] = np.where((gaps >= 2) & (gaps < _APART), gaps, _APART)
        steps[0] = 0
        values = series.segments[0] if len(lengths) == 1 and not angles else np.concatenate(series.segments)
        for k, angle in angles.items():
            values[:, k] = angle.wrapped(values[:, k])
        clock = None
        if not series.regular:
            durations = np.diff(np.concatenate(series.times), prepend=0) / series.step
            clock = np.cumsum(np.where(steps == 1, durations, steps))
        return cls(values, np.cumsum(steps, out=steps), angles, clock)

    def __len__(self) -> int:
        return len(self.ticks)

    @cached_property
    def moments(self) -> Array:
        """The mean, variance and skewness, of shape `(3, d)`. An angle's first two are circular."""
        mean = np.array([column.mean() for column in self.values.T])
        powers = np.zeros((2, len(mean)))
        for block in np.array_split(self.values, len(self) // 2**16 + 1):
            squares = (centred := block - mean) ** 2
            powers += squares.sum(axis=0), (squares * centred).sum(axis=0)
        second, third = powers / len(self)
        moments = np.array([mean, second, third / second**1.5])
        for k, angle in self.angles.items():
            moments[:2, k] = angle.moments(self._centre[k])
        return moments

    @cached_property
    def _centre(self) -> Array:
        blocks = np.array_split(self.values, len(self) // 2**16 + 1)
        return np.sum([self._points(block).sum(axis=0) for block in blocks], axis=0) / len(self)

    def _points(self, rows: Array) -> Array:
        """The values, with each angle as a unit vector in the complex plane."""
        points = rows.astype(complex) if self.angles else rows
        for k, angle in self.angles.items():
            points[:, k] = angle.vector(rows[:, k])
        return points

    @cached_property
    def extent(self) -> Array:
        """The least and the greatest values, of shape `(2, d)`."""
        return np.array([(column.min(), column.max()) for column in self.values.T]).T

    def autocorrelation(self, lag: float, pairs: int = 2**21) -> Array:
        """At `lag` samples, interpolated between whole lags. NaN if no two samples are that far apart."""
        if self.clock is None and abs(lag - round(lag)) > 1e-6 * lag:
            below, above = (self.autocorrelation(int(lag) + k, pairs) for k in (0, 1))
            return below + (lag % 1) * (above - below)
        stride = len(self) * self.values.shape[1] // pairs + 1
        # Irregular samples pair up if they are nearly the lag apart.
        clock, slack = (self.ticks, 0) if self.clock is None else (self.clock, min(lag, 1) / 8)
        wanted = clock[::stride] + min(round(lag) if self.clock is None else lag, _APART // 2)
        later = np.minimum(np.searchsorted(clock, wanted - slack), len(self) - 1)
        found = np.abs(clock[later] - wanted) <= slack
        if not found.any():
            return np.full(self.values.shape[1], np.nan)
        a, b = (
            self._points(rows) - self._centre
            for rows in (self.values[::stride][found], self.values[later[found]])
        )
        return np.vecdot(a.T, b.T).real / (np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=0) + 1e-300)

    @cached_property
    def longest(self) -> int:
        """The most samples that one track holds."""
        ends = np.flatnonzero(np.diff(self.ticks) >= _APART) + 1
        return int(np.diff(ends, prepend=0, append=len(self)).max())

    @cached_property
    def fading(self) -> int:
        """The lag at which the slowest autocorrelation has fallen e-fold, or half the longest track."""
        # Measured from lag 1, where white measurement noise has already gone.
        level = np.maximum(self.autocorrelation(1, 2**14) / np.e, 0.1)
        faded = np.zeros(len(level), bool)
        for lag in np.unique(np.rint(1.3 ** np.arange(70)).astype(int)):
            faded |= ~(self.autocorrelation(lag, 2**14) > level)
            if faded.all() or 2 * lag >= self.longest:
                break
        return int(lag)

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
