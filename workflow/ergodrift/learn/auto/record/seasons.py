"""Finds deterministic cycles: lines in the spectrum that are as narrow as the record allows."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.optimize import minimize_scalar

from ergodrift.models.parts import Array

_CELLS, _MOST_CYCLES, _HARMONICS, _NEIGHBOURS = 2**19, 3, 6, 5
# A cycle must repeat this often, and hold this share of some variable's variance.
_REPEATS, _SHARE = 4, 0.05
# A line's power over that of its neighbours. Chance gives 1e-9 for the first and 1e-4 for the second.
_LINE, _OVERTONE = 70.0, 15.0
_FORCED = 25.0
_TABLE = 256
# The calendar's own periods need no search, so less evidence will do. Chance gives 1e-6.
_USUAL_REPEATS, _USUAL_LINE = 1.9, 30.0


@dataclass
class _Grid:
    """Means of the standardised samples in even cells of time, and zero in empty cells. Time counts cells."""

    values: Array  # (variable, cell)
    filled: Array

    def power(self, frequency: float) -> Array:
        """The share of each variable's variance in this sinusoid."""
        return 2 * np.abs(self.values @ self._wave(frequency) / self.filled.sum()) ** 2

    def without(self, frequency: float) -> "_Grid":
        design, _, weights = self._fit(frequency)
        return _Grid(self.values - weights.T @ design, self.filled)

    def unexplained(self, frequency: float) -> Array:
        """The mean squares of `without(frequency)`."""
        _, products, weights = self._fit(frequency)
        return (np.vecdot(self.values, self.values) - (products * weights).sum(axis=0)) / len(self.filled)

    def sharpness(self, frequency: float) -> Array:
        spectrum = np.abs(
            rfft(self.without(frequency).values, length := next_fast_len(len(self.filled), True))
        )
        near = round(frequency * length) + np.r_[-_NEIGHBOURS:0, 1 : _NEIGHBOURS + 1]
        near = near[(near > 0) & (near < spectrum.shape[1])]
        return self.power(frequency) / (
            2 * np.mean((spectrum[:, near] / self.filled.sum()) ** 2, axis=1) + 1e-12
        )

    def is_forced(self, frequency: float) -> bool:
        """Whether the clock adds to what the state tells of the next step. In a limit cycle it does not."""
        rows = np.flatnonzero(self.filled[1:] * self.filled[:-1])[: 2**16]
        x, moves, wave = self.values[:, rows], np.diff(self.values)[:, rows], self._wave(frequency)[rows]
        mixed = [a * a * b for a in x[:4] for b in x[:4]] + [
            a * b for k, a in enumerate(x[:4]) for b in x[: k + 1]
        ]
        state = np.array([np.ones(len(rows)), *x, *mixed])
        if len(x) == 1 or len(rows) < 4 * len(state):
            return True
        left, rest = (
            ((moves.T - design.T @ np.linalg.lstsq(design.T, moves.T)[0]) ** 2).sum(axis=0)
            for design in (state, np.vstack([state, wave.real, wave.imag]))
        )
        return bool(((left - rest) * len(rows) > _FORCED * rest).any())

    def _fit(self, frequency: float) -> tuple[Array, Array, Array]:
        """A sinusoid's design matrix, its products with the values, and its weights."""
        wave = self._wave(frequency)
        design = np.array([wave.real, wave.imag, self.filled])
        products = design @ self.values.T
        return design, products, np.linalg.lstsq(design @ design.T, products, rcond=1e-9)[0]

    def _wave(self, frequency: float) -> Array:
        # As the products of two short tables, because sines are most of the cost of a search.
        count, turn = len(self.filled), 2j * np.pi * frequency
        starts, within = np.exp(turn * np.arange(0, count, _TABLE)), np.exp(turn * np.arange(_TABLE))
        return np.outer(starts, within).ravel()[:count] * self.filled


def find_cycles(
    times: Array, values: Array, step: float, period: float | None, usual: list[float]
) -> list[list[float]]:
    """The frequencies of each cycle, fundamental first. With a `period`, those of that one cycle.

    The `usual` periods are tried where the search finds nothing.
    """
    start, span = times.min(), np.ptp(times)
    cell = step * np.ceil(span / step / _CELLS + 1e-9)
    cells = np.rint((times - start) / cell).astype(np.int32)
    counts = np.bincount(cells)
    sums = [np.bincount(cells, (x - x.mean()) / x.std()) for x in values.T]
    grid, cycles = _Grid(np.array(sums) / np.maximum(counts, 1), (counts > 0).astype(float)), []
    for _ in range(1 if period else _MOST_CYCLES):
        fundamental = (
            cell / period
            if period
            else _strongest_line(grid) or _usual_line(grid, [cell / own for own in usual])
        )
        if fundamental is None:
            break
        cycle = []
        for order in range(1, _HARMONICS + 1):
            frequency = order * fundamental
            if order == 1 or (frequency < 0.499 and _is_line(grid, frequency, _OVERTONE, 1e-4)):
                cycle.append(float(frequency / cell))
                grid = grid.without(frequency)
        cycles.append(cycle)
    return cycles


def _is_line(grid: _Grid, frequency: float, sharpness: float, share: float) -> bool:
    strong = grid.power(frequency) > share
    return bool(strong.any() and (grid.sharpness(frequency)[strong] > sharpness).any())


def _strongest_line(grid: _Grid) -> float | None:
    length = next_fast_len(2 * len(grid.filled), True)
    shares = (2 * np.abs(rfft(grid.values, length) / grid.filled.sum()) ** 2).max(axis=0)
    peaks = 1 + np.flatnonzero(
        (shares[1:-1] > np.maximum(shares[:-2], shares[2:])) & (shares[1:-1] > _SHARE / 2)
    )
    peaks = peaks[peaks / length * len(grid.filled) >= _REPEATS]
    for peak in peaks[np.argsort(-shares[peaks])][:6]:
        frequency = (peak + _refined(grid, peak, length)) / length
        if _is_line(grid, frequency, _LINE, _SHARE) and grid.is_forced(frequency):
            rest = grid.without(frequency)
            lower = (frequency / k for k in (2, 3) if frequency / k * len(grid.filled) >= _REPEATS)
            return next((f for f in lower if _is_line(rest, f, 2 * _OVERTONE, _SHARE / 10)), frequency)
    return None


def _usual_line(grid: _Grid, frequencies: list[float]) -> float | None:
    seen = (f for f in frequencies if _USUAL_REPEATS / len(grid.filled) < f < 0.499)
    return next((f for f in seen if _is_line(grid, f, _USUAL_LINE, _SHARE) and grid.is_forced(f)), None)


def _refined(grid: _Grid, peak: int, length: int) -> float:
    def left(offset: float) -> float:
        return float(grid.unexplained((peak + offset) / length).clip(1e-12).prod())

    return float(minimize_scalar(left, bounds=(-1, 1), options={"xatol": 1e-6}).x)
