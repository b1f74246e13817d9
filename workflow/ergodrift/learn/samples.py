"""Training samples: states and their finite-difference labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.series.series import Series, joined


@dataclass(frozen=True)
class Samples:
    """States x and labels y = (x₊ − x)/step (19), both `(N, d)`, in time order."""

    variables: tuple[str, ...]
    states: Array
    labels: Array
    step: float
    # The whole record, where the samples are steps of a measured series and not separate pairs.
    series: Series | None = None

    @classmethod
    def from_series(cls, series: Series, stride: int = 1) -> "Samples":
        """Every `stride`-th step within a segment, and none between two."""
        states = joined([segment[:-1:stride] for segment in series.segments])
        labels = np.concatenate([segment[1::stride] for segment in series.segments])
        labels -= states
        labels /= series.step
        return cls(series.variables, states, labels, series.step, series)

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
