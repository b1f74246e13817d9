"""A kind of record: a system, how it is observed, and the units in which it is written down."""

import hashlib
from dataclasses import dataclass

import numpy as np

from scoreboard.observer import Observer
from scoreboard.systems import System


def digest(definition):
    return hashlib.sha256(repr(definition).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Kind:
    system: System
    observer: Observer
    # A record holds offset + unit·x, at the times time_unit·t.
    unit: float = 1.0
    offset: float = 0.0
    time_unit: float = 1.0

    def record(self, seed):
        """A table, which is all that `ergodrift.fit` is given. Other kinds have other random numbers."""
        table = self.observer.record(self.system, np.random.default_rng([seed, int(digest(self), 16)]))
        table["t"] *= self.time_unit
        table[self.system.measured] = self.written(table[self.system.measured])
        return table

    def written(self, values):
        return self.offset + self.unit * values

    @property
    def lags(self):
        """The argument of `statistics`."""
        return [self.time_unit * lag for lag in self.system.lags]

    @property
    def passage(self):
        """The arguments of `passage_time`, or None."""
        if not (passage := self.system.passage):
            return None
        start = [self.written(value) for value in self.system.start[: len(self.system.measured)]]
        return start, f"x > {self.written(passage.level)!r}"

    @property
    def units(self):
        """For each statistic that is asked, its size in the record's units over that in the system's."""
        units = {"variance": self.unit**2, "near": 1.0, "far": 1.0}
        return units | ({"passage": self.time_unit} if self.passage else {})
