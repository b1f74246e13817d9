"""The steps of a record, as the estimator reads them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ergodrift.learn.samples import Samples
from ergodrift.models.parts import Array
from ergodrift.series.series import Series, joined

Indices = NDArray[np.integer]
# Every choice is made on at most this many numbers. Only the last round reads a longer record in full.
_PILOT, _RUN = 2**18, 2**10


@dataclass(frozen=True)
class Steps:
    """Steps of `stride` samples that begin at `rows` of `values`, and never leave a segment.

    Each also has `lag` whole steps before and after it. Errors that neighbouring steps share, such as
    measurement noise, are then independent of the state that many steps earlier.
    """

    values: Array  # All segments end to end, with angles unwrapped.
    times: Array | None  # None if the samples are evenly spaced.
    edges: Indices  # Where each segment begins, and where the last one ends.
    step: float
    periods: Array  # Zero for a variable that is no angle.
    rows: Indices
    stride: int = 1
    lag: int = 0
    # Pairs from an Euler-Maruyama chain, which takes its coefficients at the start of each step.
    chain: bool = False
    # This many leading variables are positions. They have no noise, and the others are their velocities.
    positions: int = 0
    # Errors are independent from this many samples apart. It is set only where that is less than a stride.
    reach: int = 0

    @classmethod
    def of_series(cls, series: Series, periods: Mapping[str, tuple[float, float]]) -> "Steps":
        values = joined(series.segments)
        lengths = _lengths(series.variables, periods)
        if lengths.any():
            values = values.copy()
            for k in np.flatnonzero(lengths):
                values[1:, k] -= lengths[k] * np.rint(np.diff(values[:, k]) / lengths[k]).cumsum()
        edges = np.cumsum([0, *map(len, series.segments)])
        times = None if series.regular else np.concatenate(series.times)
        return cls(values, times, edges, series.step, lengths, edges[:0]).arranged(1, 0)

    @classmethod
    def of_pairs(cls, samples: Samples, periods: Mapping[str, tuple[float, float]]) -> "Steps":
        lengths, moves = _lengths(samples.variables, periods), samples.step * samples.labels
        moves -= lengths * np.rint(moves / np.where(lengths, lengths, np.inf))
        values = np.repeat(samples.states, 2, axis=0)
        values[1::2] += moves
        edges = np.arange(0, len(values) + 1, 2)
        return cls(values, None, edges, samples.step, lengths, edges[:-1], chain=True)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def dimension(self) -> int:
        return self.values.shape[1]

    @property
    def driven(self) -> slice:
        """The variables that have a drift and a noise to learn."""
        return slice(self.positions, None)

    @property
    def noisy(self) -> bool:
        """Whether the lag is there to see past measurement noise."""
        return bool(self.lag and not self.positions)

    def at(self, offset: int) -> Array:
        """The states `offset` steps after the start of each step."""
        return self.values[self.rows + offset * self.stride]

    def before(self) -> Array:
        """The best guess at each step's start from samples that share no noise with the step."""
        if not self.reach:
            return self.at(-self.lag)
        back = np.arange(self.reach, self.stride + 1)
        weights = np.exp(-1.5 * back / self.stride)
        return reduce(
            np.add,
            (w * self.values[self.rows - k] for k, w in zip(back, weights / weights.sum(), strict=True)),
        )

    def durations(self) -> Array:
        """A column of each step's length in time."""
        if self.times is None:
            return np.full((len(self), 1), self.stride * self.step)
        return (self.times[self.rows + self.stride] - self.times[self.rows])[:, None]

    @property
    def pieces(self) -> int:
        """The number of trapezoids in `integral`. Where errors are averaged, it uses every sample."""
        return self.stride if self.reach else 1

    def integral(self, function: Callable[[Array], Array]) -> Array:
        """∫ function(x) dt over each step."""
        if self.chain:
            return function(self.at(0)) * self.durations()
        # Each sample that some step uses is evaluated once.
        low, spacing = self.rows[0], self.stride // self.pieces
        used = np.zeros(self.rows[-1] - low + self.stride + 1, bool)
        for offset in range(0, self.stride + 1, spacing):
            used[self.rows - low + offset] = True
        rows = low + np.flatnonzero(used)
        values, first = function(self.values[rows]), np.searchsorted(rows, self.rows)
        if self.pieces == 1:
            return (
                (values[first] + values[np.searchsorted(rows, self.rows + self.stride)])
                / 2
                * self.durations()
            )
        widths = self.step if self.times is None else np.diff(self.times[rows])[:, None]
        totals = np.cumsum(np.vstack([0 * values[:1], (values[1:] + values[:-1]) / 2 * widths]), axis=0)
        return totals[first + self.stride] - totals[first]

    def later(self, offset: int) -> "Steps":
        return replace(self, rows=self.rows + offset * self.stride)

    def arranged(self, stride: int, lag: int) -> "Steps":
        """All the steps that the record has of this kind. Those of several samples overlap."""
        first, stop = self.edges[:-1] + lag * stride, self.edges[1:] - (1 + lag) * stride
        marks, long = np.zeros(len(self.values) + 1, np.int8), first < stop
        marks[first[long]], marks[stop[long]] = 1, -1
        rows = np.flatnonzero(marks.cumsum(dtype=np.int8)).astype(np.int32)
        return replace(self, rows=rows, stride=stride, lag=lag)

    def chunks(self, size: int) -> Iterator["Steps"]:
        return (replace(self, rows=self.rows[first : first + size]) for first in range(0, len(self), size))

    def pilot(self, size: int = _PILOT) -> "Steps":
        """Runs of steps from all over the record, with about `size` numbers in all."""
        runs, run = size // (self.dimension * _RUN) + 1, np.arange(_RUN)
        if len(self) <= runs * _RUN:
            return self
        starts = np.linspace(0, len(self) - _RUN, runs).astype(int)
        return replace(self, rows=self.rows[(starts[:, None] + run).ravel()])

    def sample(self, count: int = 4096) -> Array:
        """Evenly spread states."""
        return self.values[self.rows[:: len(self) // count + 1]]

    def with_velocities(self) -> "Steps":
        """The middle of each step and the mean velocity over it, as states of a second-order system."""
        k, d = self.stride, self.dimension
        elapsed = k * self.step if self.times is None else (self.times[k:] - self.times[:-k])[:, None]
        # Rows that straddle two segments are dropped, and may have no duration.
        kept = self.arranged(k, 0).rows
        values = np.empty((len(kept), 2 * d))
        values[:, :d], values[:, d:] = self.values[kept], self.values[kept + k]
        values[:, d:] -= values[:, :d]
        values[:, :d] += values[:, d:] / 2
        values[:, d:] /= elapsed if self.times is None else np.asarray(elapsed)[kept]
        times = None if self.times is None else (self.times[kept] + self.times[kept + k]) / 2
        edges = np.append(0, np.maximum(np.diff(self.edges) - k, 0).cumsum())
        periods = np.append(self.periods, np.zeros(d))
        return Steps(values, times, edges, self.step, periods, kept, positions=d).arranged(k, 1)


def _lengths(variables: tuple[str, ...], periods: Mapping[str, tuple[float, float]]) -> Array:
    return np.array([np.ptp(periods.get(name, (0.0, 0.0))) for name in variables], dtype=float)
