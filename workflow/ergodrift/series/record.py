"""Every value that was measured, with the gaps and half-filled rows that regression has to leave out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ergodrift.models.parts import Array

# A gap is a whole number of steps if it is this near one, as it is between calendar months.
_WHOLE = 0.15


@dataclass(frozen=True, eq=False)
class Record:
    """Rows in forward time order, one track after another. Treat the arrays as read-only."""

    values: Array  # (n, d), with NaN where nothing was measured
    times: Array
    # (n,): whether a row is one step after the row before it, and whether it is later on the same track.
    stepped: NDArray[np.bool_]
    continued: NDArray[np.bool_]
    # Seconds since 1970, if the rows have dates in the ordinary calendar.
    dates: Array | None = None

    @classmethod
    def even(cls, rows: int, columns: int, step: float, first: float) -> "Record":
        """One whole track of zeros."""
        later = np.arange(rows) > 0
        return cls(np.zeros((rows, columns)), first + step * np.arange(rows), later, later)

    @classmethod
    def joined(cls, parts: Sequence["Record"]) -> "Record":
        columns = {name: [getattr(part, name) for part in parts] for name in vars(parts[0])}
        return cls(
            **{name: np.concatenate(own) for name, own in columns.items() if all(x is not None for x in own)}
        )

    def runs(self) -> list[slice]:
        """The stretches of whole rows that are one step apart."""
        whole = np.asarray(np.isfinite(self.values).all(axis=1))
        edges = np.flatnonzero(~(self.stepped[1:] & whole[1:] & whole[:-1])) + 1
        return [slice(a, b) for a, b in pairwise([0, *edges.tolist(), len(whole)]) if whole[a]]

    def longest_track(self) -> "Record":
        edges = np.append(np.flatnonzero(~self.continued), len(self.times))
        rows = slice(*edges[np.diff(edges).argmax() :][:2])
        return replace(self, **{name: own[rows] for name, own in vars(self).items() if own is not None})

    def waits(self, step: float, regular: bool) -> tuple[Array, Array]:
        """Each row's time since the row before, which is infinite for a track's first, and its own step."""
        gaps = np.diff(self.times, prepend=np.nan)
        if regular:
            breaks = np.flatnonzero(~self.stepped)
            steps, gaps = gaps[breaks] / step, np.full(len(gaps), step)
            near = (np.abs(steps - np.rint(steps)) < _WHOLE) & (steps > 0.5)
            gaps[breaks] = step * np.where(near, np.rint(steps), steps)
        gaps[~self.continued] = np.inf
        return gaps, np.minimum(gaps, step) if regular else np.where(self.continued, gaps, step)

    def samples(self, step: float, regular: bool) -> "Sampled":
        gaps, spans = self.waits(step, regular)
        if (measured := np.asarray(np.isfinite(self.values).any(axis=1))).all():
            return Sampled(self.values, gaps, spans)
        rows = np.flatnonzero(measured)
        waits = np.add.reduceat(gaps[: rows[-1] + 1], np.append(0, rows[:-1] + 1))
        return Sampled(self.values[rows], waits, spans[rows])


@dataclass(frozen=True, eq=False)
class Sampled:
    """The rows that hold a value, as a likelihood reads them."""

    values: Array
    waits: Array  # The time since the row before, which is infinite at the start of a track.
    spans: Array  # The length of each row's own step, of which an exposure is a share.

    def __len__(self) -> int:
        return len(self.waits)

    def __getitem__(self, rows: slice) -> "Sampled":
        return Sampled(self.values[rows], self.waits[rows], self.spans[rows])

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
