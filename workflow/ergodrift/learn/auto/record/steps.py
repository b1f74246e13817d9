"""The steps of a record, as the estimator reads them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from ergodrift.models.parts import Array
from ergodrift.series.record import Record

Indices = NDArray[np.integer]
# Every choice is made on at most this many numbers. Only the last round reads a longer record in full.
_PILOT, _RUN = 2**18, 2**10


@dataclass(frozen=True)
class Steps:
    """Steps of `stride` samples that begin at `rows` of the record, and never leave a segment.

    Each also has `lag` whole steps before and after it. Errors that neighbouring steps share, such as
    measurement noise, are then independent of the state that many steps earlier.
    """

    record: Record  # Of whole rows, with angles unwrapped.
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
    def of(cls, record: Record, periods: Mapping[str, tuple[float, float]], chain: bool) -> "Steps":
        lengths = np.array([np.ptp(periods.get(name, (0.0, 0.0))) for name in record.variables], dtype=float)
        if lengths.any():
            values = record.values.copy()
            for k in np.flatnonzero(lengths):
                turns = np.rint(np.diff(values[:, k]) / lengths[k])
                values[1:, k] -= lengths[k] * (turns * record.stepped[1:] if chain else turns.cumsum())
            record = replace(record, values=values)
        return cls(record, lengths, record.edges[:0], chain=chain).arranged(1, 0)

    @property
    def values(self) -> Array:
        return self.record.values

    @property
    def times(self) -> Array | None:
        """None if the samples are evenly spaced."""
        return None if self.record.regular else self.record.times

    @property
    def edges(self) -> Indices:
        return self.record.edges

    @property
    def step(self) -> float:
        return self.record.step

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

    def mean_squares(self) -> Array:
        """Of the steps, by variable: the variogram at the stride."""
        return np.mean((self.at(1) - self.at(0)) ** 2, axis=0)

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
        times, stepped = self.record.times, np.diff(kept, prepend=-2) == 1
        names = (*self.record.variables, *(f"d{name}/dt" for name in self.record.variables))
        doubled = Record(
            names,
            values,
            (times[kept] + times[kept + k]) / 2,
            stepped,
            stepped,
            self.step,
            regular=self.record.regular,
        )
        return Steps(doubled, np.append(self.periods, np.zeros(d)), kept, positions=d).arranged(k, 1)
