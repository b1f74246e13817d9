"""Training samples: states and their finite-difference labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ergodrift.models.parts import Array


@dataclass(frozen=True)
class Samples:
    """States x and labels y = (x₊ − x)/step (19), both `(N, d)`, in time order."""

    variables: tuple[str, ...]
    states: Array
    labels: Array
    step: float

    @classmethod
    def from_segments(cls, variables: Sequence[str], segments: Sequence[Array], step: float) -> "Samples":
        """Every step within a segment, and none between two."""
        states = np.concatenate([segment[:-1] for segment in segments])
        labels = np.concatenate([np.diff(segment, axis=0) for segment in segments])
        labels /= step
        return cls(tuple(variables), states, labels, step)

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: slice) -> "Samples":
        return replace(self, states=self.states[rows], labels=self.labels[rows])
