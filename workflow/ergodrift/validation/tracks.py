"""Records on an even lattice of rows, and where their tracks lie in it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.statistics.averages import Integers, TimeAverages


@dataclass(frozen=True, eq=False)
class Tracks:
    # `(variable, record, row)`, with NaN where nothing was measured. All records have the same gaps.
    values: Array
    # Where the steps are irregular: the time from the row before, over its mean.
    durations: Array | None
    # The row at which each track begins.
    firsts: Integers

    @classmethod
    def of(cls, series: Record, averages: TimeAverages, stride: int, reach: int, size: int) -> "Tracks":
        """The data, as `TimeAverages.lattice` lays them out."""
        firsts, begins = np.zeros(1, np.int64), ~series.measured.continued
        if begins[1:].any():
            numbered = replace(averages, values=np.cumsum(begins, dtype=np.int32)[:, None], clock=None)
            numbers = np.fmax.accumulate(numbered.lattice(stride, reach, size).values[0, 0])
            firsts = np.flatnonzero(np.diff(numbers, prepend=0))
        return cls(*averages.lattice(stride, reach, size), firsts)

    def __len__(self) -> int:
        return self.values.shape[-1]

    @cached_property
    def rows(self) -> Integers:
        """Those that hold a sample."""
        return np.flatnonzero(np.isfinite(self.values[:, 0]).any(axis=0))

    @property
    def lengths(self) -> Integers:
        """The rows from each track's first sample to its last."""
        lasts = self.rows[np.searchsorted(self.rows, [*self.firsts[1:], len(self)]) - 1]
        return lasts + 1 - self.firsts

    def stretches(self, length: int, whole: bool) -> Integers:
        """The first rows of the pieces of this length into which the tracks fall, perhaps only whole ones."""
        counts = (self.lengths + (0 if whole else length - 1)) // length
        return np.repeat(self.firsts - length * (counts.cumsum() - counts), counts) + length * np.arange(
            counts.sum()
        )
