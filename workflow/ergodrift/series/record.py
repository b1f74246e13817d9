"""The one container of measured data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array

Mask = NDArray[np.bool_]
# The fields that have an entry for each row.
ROWS = "values", "times", "stepped", "continued", "dates"


@dataclass(frozen=True, eq=False)
class Record:
    """Rows in forward time order, one track after another.

    Treat the arrays as read-only: they may share memory with the source.
    """

    variables: tuple[str, ...]
    values: Array  # (n, d), with NaN where nothing was measured
    times: Array
    # (n,): whether a row is one step after the row before it, and whether it is later on the same track.
    stepped: Mask
    continued: Mask
    step: float
    time_unit: str = "time unit"
    # False if the rows are unevenly spaced. `times` then gives each step, and `step` is their mean.
    regular: bool = True
    # Seconds since 1970, if the rows have dates in the ordinary calendar.
    dates: Array | None = None
    # The (low, high) range of each angle.
    periods: dict[str, tuple[float, float]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    # How the source was understood, in sentences.
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def even(cls, variables: Sequence[str], values: Array, step: float, first: float = 0.0) -> "Record":
        """One track at even steps."""
        later = np.arange(len(values)) > 0
        return cls(tuple(variables), values, first + step * np.arange(len(values)), later, later, step)

    def with_rows_of(self, parts: Sequence["Record"]) -> "Record":
        columns = {name: [getattr(part, name) for part in parts] for name in ROWS}
        rows: dict[str, Any] = {
            name: None if any(x is None for x in own) else np.concatenate(own)
            for name, own in columns.items()
        }
        return replace(self, **rows)

    def __len__(self) -> int:
        return len(self.times)

    def kept(self, rows: Mask) -> "Record":
        """Only these rows. No step crosses one that is left out."""
        if rows.all():
            return self
        taken = {name: own[rows] for name in ROWS if (own := getattr(self, name)) is not None}
        taken["stepped"] = (self.stepped & np.roll(rows, 1))[rows]
        taken["continued"] = np.diff(np.cumsum(~self.continued, dtype=np.int32)[rows], prepend=0) == 0
        return replace(self, **taken)

    @cached_property
    def is_whole(self) -> Mask:
        return np.asarray(np.isfinite(self.values).all(axis=1))

    @property
    def whole(self) -> "Record":
        """The rows in which every variable was measured, which are all that a regression can use."""
        return self if self.is_whole.all() else self._whole

    @cached_property
    def _whole(self) -> "Record":
        return self.kept(self.is_whole)

    @property
    def measured(self) -> "Record":
        """The rows in which some variable was measured."""
        return self.kept(np.asarray(np.isfinite(self.values).any(axis=1)))

    @cached_property
    def edges(self) -> NDArray[np.integer]:
        """The rows of `whole` at which each segment begins, and the end of the last."""
        return np.append(np.flatnonzero(~self.whole.stepped), len(self.whole))

    @property
    def segments(self) -> list[Array]:
        """The stretches of whole rows that are one step apart."""
        return np.split(self.whole.values, self.edges[1:-1])

    @property
    def increments(self) -> int:
        """The number of steps between whole rows."""
        return int(np.count_nonzero(self.whole.stepped))

    @property
    def transitions(self) -> int:
        """The number of steps from one row with a value to the next, which may cross a gap."""
        return int(np.count_nonzero(self.measured.continued))

    @property
    def is_sparse(self) -> bool:
        """Whether whole rows are seldom one step apart, as where variables were measured in turn."""
        return self.increments < min(self.transitions / 10, 200)

    def column(self, k: int) -> "Record":
        """The samples of one variable. If they are sparse, each step leads to the next of them."""
        own = replace(self, variables=self.variables[k : k + 1], values=self.values[:, k : k + 1]).whole
        if not own.is_sparse:
            return own
        step = float(np.diff(own.times).mean(where=own.continued[1:]))
        return replace(own, stepped=own.continued, step=step, regular=False)

    def longest_track(self) -> "Record":
        tracks = np.cumsum(~self.continued)
        return self.kept(tracks == np.bincount(tracks).argmax())

    def without(self, observation: Observation) -> "Record":
        """As a model sees it: with the spikes blank, and less the cycles and the trend."""
        if not (observation.spikes or observation.has_deterministic_part):
            return self
        values = observation.deterministic(self.variables, self.times)
        np.subtract(self.values, values, out=values)
        values[np.flatnonzero(self.is_whole)[list(observation.spikes)]] = np.nan
        return replace(self, values=values)

    def waits(self) -> tuple[Array, Array]:
        """Each row's time since the row before, which is infinite for a track's first, and its own step."""
        gaps, step = np.diff(self.times, prepend=np.nan), self.step
        if self.regular:
            breaks = np.flatnonzero(~self.stepped)
            steps, gaps = gaps[breaks] / step, np.full(len(gaps), step)
            # Calendar months are whole numbers of steps apart only roughly.
            near = (np.abs(steps - np.rint(steps)) < 0.15) & (steps > 0.5)
            gaps[breaks] = step * np.where(near, np.rint(steps), steps)
        gaps[~self.continued] = np.inf
        return gaps, np.minimum(gaps, step) if self.regular else np.where(self.continued, gaps, step)
