"""Training samples: states and their finite-difference labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.series.record import Record


@dataclass(frozen=True)
class Samples:
    """States x and labels y = (x₊ − x)/step (19), both `(N, d)`, in time order."""

    variables: tuple[str, ...]
    states: Array
    labels: Array
    step: float
    # The whole record, where the samples are steps of a measured series and not separate pairs.
    series: Record | None = None

    @classmethod
    def from_series(cls, series: Record, stride: int = 1) -> "Samples":
        """Every `stride`-th step within a segment, and none between two."""
        whole, edges = series.whole, series.edges
        if len(edges) == 2:  # A single segment needs no copy of its states.
            states, labels = whole.values[:-1:stride], whole.values[1::stride].copy()
        else:
            ends = np.flatnonzero(whole.stepped)
            ends = ends[(ends - 1 - edges[np.searchsorted(edges, ends) - 1]) % stride == 0]
            states, labels = whole.values[ends - 1], whole.values[ends]
        labels -= states
        labels /= series.step
        return cls(series.variables, states, labels, series.step, series)

    def as_record(self) -> Record:
        """The measured series, or else each pair as a track of two rows."""
        if self.series is not None:
            return self.series
        values, second = np.repeat(self.states, 2, axis=0), np.tile([False, True], len(self))
        values[1::2] += self.step * self.labels
        return Record(self.variables, values, self.step * second, second, second, self.step)

    def renamed(self, variables: tuple[str, ...]) -> "Samples":
        return replace(
            self, variables=variables, series=self.series and replace(self.series, variables=variables)
        )

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: slice) -> "Samples":
        return replace(self, states=self.states[rows], labels=self.labels[rows], series=None)

    @cached_property
    def centre(self) -> Array:
        return np.array([column.mean() for column in self.states.T])

    @cached_property
    def scale(self) -> Array:
        return np.array([column.std() for column in self.states.T])

    @property
    def typical_state(self) -> Array:
        """The sample nearest the mean. The mean itself may be a place that the system never visits."""
        some = self.standardised(1024)
        return self.centre + self.scale * some[(some**2).sum(axis=1).argmin()]

    @cached_property
    def span(self) -> float:
        """Nδ without units: how many times the noise could have crossed the spread of the data."""
        squares = np.einsum("ni,ni->i", self.labels, self.labels)
        return float(self.step**2 * (squares / self.scale[: len(squares)] ** 2).mean() / 2)

    def standardised(self, count: int) -> Array:
        """About `count` evenly spaced states, with mean 0 and variance 1."""
        return (self.states[:: max(1, len(self) // count)] - self.centre) / self.scale
