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
    # The blank rows between two tracks.
    gap: int

    @classmethod
    def of(cls, series: Record, averages: TimeAverages, stride: int, reach: int, size: int) -> "Tracks":
        """The data, as `TimeAverages.lattice` lays them out."""
        firsts, begins = np.zeros(1, np.int64), ~series.measured.continued
        if begins[1:].any():
            numbered = replace(averages, values=np.cumsum(begins, dtype=np.int32)[:, None], clock=None)
            numbers = np.fmax.accumulate(numbered.lattice(stride, reach, size).values[0, 0])
            firsts = np.flatnonzero(np.diff(numbers, prepend=0))
        return cls(*averages.lattice(stride, reach, size), firsts, reach)

    def __len__(self) -> int:
        return self.values.shape[-1]

    @cached_property
    def rows(self) -> Integers:
        """Those that hold a sample."""
        return np.flatnonzero(np.isfinite(self.values[:, 0]).any(axis=0))

    @property
    def ages(self) -> Integers:
        """For each of `rows`, the rows since its track began."""
        return self.rows - self.firsts[np.searchsorted(self.firsts, self.rows, "right") - 1]

    def pieces(self, longest: int | None = None) -> tuple[Integers, Integers]:
        """The first row and the length of each track, or of the pieces into which it is cut."""
        ages, longest = self.ages, longest or len(self)
        begins = np.flatnonzero((ages == 0) | (np.diff(ages // longest, prepend=0) > 0))
        return self.rows[begins], self.rows[np.append(begins[1:], len(ages)) - 1] + 1 - self.rows[begins]

    def stretches(self, length: int) -> Integers:
        """The first rows of all the stretches of just this length that the tracks hold, one after another."""
        firsts, sizes = self.pieces()
        counts = sizes // length
        return np.repeat(firsts - length * (counts.cumsum() - counts), counts) + length * np.arange(
            counts.sum()
        )

    def sample(self, length: int, most: int, count: int) -> tuple["Tracks", Integers]:
        """About `length` rows in at most `most` tracks, whose lengths are spread as those of the whole.

        With it come `(track, count)` rows: for each of its tracks, its first and those of others like it.
        """
        share = min(1, length / len(self))
        firsts, sizes = self.pieces(length if share == 1 or len(self.firsts) == 1 else length // 4)
        kept = int(np.clip(share * len(firsts), 1, most))
        # Strata of like length and start, so that the choice of tracks adds little to the replicas' scatter.
        order = np.lexsort((self.values[0, 0, firsts], sizes))
        turns = np.tile(np.arange(count), (kept, 1))
        turns[:, 1:] = np.random.default_rng(0).permuted(turns[:, 1:], axis=1)
        places = np.arange(kept)[:, None] + (turns / count + 0.5) % 1
        alike = order[(places * len(firsts) / kept).astype(int)]
        alike = alike[alike[:, 0].argsort()]
        spans = sizes[alike[:, 0]] + self.gap
        begins = spans.cumsum() - spans
        ages = (np.arange(spans.sum()) - begins.repeat(spans))[: -self.gap]
        inside = ages < (spans - self.gap).repeat(spans)[: -self.gap]
        rows = firsts[alike[:, 0]].repeat(spans)[: -self.gap] + ages * inside
        durations = None if self.durations is None else self.durations[rows]
        values = np.where(inside, self.values[..., rows], np.nan)
        return Tracks(values, durations, begins, self.gap), firsts[alike]
