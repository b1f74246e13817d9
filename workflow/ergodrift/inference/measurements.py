"""A record as the filter reads it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.series.record import Record


@dataclass(frozen=True, eq=False)
class Measurements:
    """The rows that hold a value."""

    values: Array
    waits: Array  # The time since the row before, which is infinite at the start of a track.
    spans: Array  # The length of each row's own step, of which an exposure is a share.

    @classmethod
    def of(cls, record: Record) -> "Measurements":
        gaps, spans = record.waits()
        if (measured := np.asarray(np.isfinite(record.values).any(axis=1))).all():
            return cls(record.values, gaps, spans)
        rows = np.flatnonzero(measured)
        waits = np.add.reduceat(gaps[: rows[-1] + 1], np.append(0, rows[:-1] + 1))
        return cls(record.values[rows], waits, spans[rows])

    def __len__(self) -> int:
        return len(self.waits)

    def __getitem__(self, rows: slice) -> "Measurements":
        return Measurements(self.values[rows], self.waits[rows], self.spans[rows])

    @cached_property
    def count(self) -> int:
        """The values that a likelihood explains: all but the first row of each track."""
        return int(np.isfinite(self.values).sum() - np.isfinite(self.values[np.isinf(self.waits)]).sum())

    @cached_property
    def duration(self) -> float:
        return float(self.waits.sum(where=np.isfinite(self.waits)))

    @cached_property
    def mean_wait(self) -> float:
        return self.duration / int(np.isfinite(self.waits).sum())

    @property
    def digest(self) -> str:
        """Of the values, in any order of the columns, and of where the tracks begin."""
        columns = sorted(hashlib.sha256(np.nan_to_num(x, nan=1e300).data).digest() for x in self.values.T)
        return hashlib.sha256(b"".join(columns) + np.flatnonzero(np.isinf(self.waits)).tobytes()).hexdigest()[
            :20
        ]
