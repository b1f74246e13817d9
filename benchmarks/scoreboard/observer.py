"""How a path becomes a record. It uses nothing of ergodrift."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from scoreboard.simulator import simulator

# The length of a gap or a filled stretch, in rows.
STRETCH = 20


@dataclass(frozen=True)
class Observer:
    """Sizes are in the system's own units. The imperfections apply in the order in which they stand here."""

    step: float
    rows: int
    # Independent tracks share the rows. Released ones all begin at the system's start.
    tracks: int = 1
    released: bool = False
    poisson: bool = False
    # Each sample is the mean over the step before it.
    averaged: bool = False
    # The amplitude and period of a sine that is added to x.
    cycle: tuple[float, float] | None = None
    # The standard deviation of the measurement error, and its AR(1) coefficient from row to row.
    error: float = 0.0
    error_memory: float = 0.0
    # Values of x above this are cut off.
    ceiling: float | None = None
    resolution: float = 0.0
    # The shares of the rows in stretches that are filled by straight lines, and that are blank.
    filled: float = 0.0
    gaps: float = 0.0
    # Only every so many rows are measured, and the rest are filled by straight lines.
    upsampled: int = 1

    def record(self, system, rng):
        """A table of t, the measured variables and, if there are several tracks, their labels."""
        engine, state, tracks = simulator(system), system.start, []
        for _ in range(self.tracks):
            waits = self._waits(rng)
            ends, means = engine.path(
                system.start if self.released else engine.settled(state, rng), waits, rng
            )
            state, times = ends[-1], waits.cumsum()
            signal = (means if self.averaged else ends)[:, : len(system.measured)]
            tracks.append(np.column_stack([times, self.measured(times, signal, rng)]))
        table = pd.DataFrame(np.concatenate(tracks), columns=["t", *system.measured])
        if self.tracks > 1:
            table.insert(0, "track", np.arange(self.tracks).repeat(len(times)))
        return table

    def measured(self, times, signal, rng):
        """What the instrument makes of `signal`, which is over (time, variable)."""
        values = signal.copy()
        if self.cycle:
            values[:, 0] += self.cycle[0] * np.sin(2 * np.pi * times / self.cycle[1])
        kicks = rng.standard_normal(values.shape)
        kicks[1:] *= np.sqrt(1 - self.error_memory**2)
        values += self.error * lfilter([1], [1, -self.error_memory], kicks, axis=0)
        if self.ceiling is not None:
            values[:, 0] = np.minimum(values[:, 0], self.ceiling)
        if self.resolution:
            values = self.resolution * np.rint(values / self.resolution)
        # One draw for each stretch, so that none is both filled and blank. The two ends are always measured.
        draws = rng.random(len(times) // STRETCH + 1).repeat(STRETCH)[: len(times)]
        lost = (draws < self.filled) | (np.arange(len(times)) % self.upsampled > 0)
        blank = draws > 1 - self.gaps
        lost[[0, -1]] = blank[[0, -1]] = False
        for column in values.T:
            column[lost] = np.interp(times[lost], times[~lost], column[~lost])
        values[blank] = np.nan
        return values

    def _waits(self, rng):
        count = self.rows // self.tracks
        waits = rng.exponential(self.step, count) if self.poisson else np.full(count, float(self.step))
        if self.released:
            waits[0] = 0
        return waits
