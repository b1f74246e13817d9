"""Finds deterministic cycles: lines in the spectrum that are as narrow as the record allows."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import uniform_filter1d
from scipy.optimize import minimize_scalar

from ergodrift.models.parts import Array

_CELLS, _MOST_CYCLES, _HARMONICS = 2**19, 3, 6
# A cycle must repeat this often, and hold this share of some variable's variance.
_REPEATS, _SHARE = 4, 0.01
# The chance that noise gives a frequency as much power as a line has, and as an overtone has.
_LINE, _OVERTONE = 1e-9, 1e-4
# The frequencies on each side that are a line's nearest, and the most that give its background.
_NEAREST, _NEIGHBOURS = 5, 40
# The nearest have this much more power than the rest if the phase wanders, as an oscillator's own does.
_WANDERING = 2.5
# A peak is examined from this multiple of the mean power around it. It is the clock's if its phase slips by
# less than this many turns over the record.
_PEAK, _LOCKED = 8.0, 0.1
_FORCED = 25.0
_TABLE = 256
# The calendar's own periods need no search, so less evidence will do.
_USUAL_REPEATS, _USUAL_LINE = 1.9, 1e-6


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

    def significance(self, frequency: float) -> tuple[Array, Array]:
        """By variable: the chance of a power as high as here, and the nearest powers over those around."""
        spectrum = np.abs(
            rfft(self.without(frequency).values, length := next_fast_len(len(self.filled), True))
        )
        powers, centre = 2 * (spectrum / self.filled.sum()) ** 2 + 1e-12, round(frequency * length)
        reach = np.clip(centre // 3, _NEAREST, _NEIGHBOURS)
        near = centre + np.r_[-reach:0, 1 : reach + 1]
        near = near[(near > 0) & (near < spectrum.shape[1])]
        nearest = np.abs(near - centre) <= _NEAREST
        inner, outer = (
            powers[:, own].mean(axis=1) for own in (near[nearest], near[~nearest | (reach < 2 * _NEAREST)])
        )
        # Fisher's F law, with two degrees of freedom for each frequency.
        background = np.maximum(powers[:, near].mean(axis=1), inner / 2)
        return (1 + self.power(frequency) / (background * len(near))) ** -len(near), inner / outer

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
    clocks = [cell / own for own in usual]
    for _ in range(1 if period else _MOST_CYCLES):
        fundamental = cell / period if period else _strongest_line(grid, clocks) or _usual_line(grid, clocks)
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


def _is_line(grid: _Grid, frequency: float, level: float, share: float, steady: bool = False) -> bool:
    """A `steady` one also keeps its phase."""
    if not (strong := grid.power(frequency) > share).any():
        return False
    chance, skirt = grid.significance(frequency)
    return bool((strong & (chance < level) & ((skirt < _WANDERING) | (not steady))).any())


def _strongest_line(grid: _Grid, usual: list[float]) -> float | None:
    length, count = next_fast_len(2 * len(grid.filled), True), len(grid.filled)
    powers = 2 * np.abs(rfft(grid.values, length) / grid.filled.sum()) ** 2
    background = uniform_filter1d(powers, 4 * _NEIGHBOURS + 1, mode="mirror")
    shares = powers.max(axis=0)
    peaks = 1 + np.flatnonzero(
        (shares[1:-1] > np.maximum(shares[:-2], shares[2:])) & (shares[1:-1] > _SHARE / 2)
    )
    peaks = peaks[
        (peaks / length * count >= _REPEATS) & (powers[:, peaks] > _PEAK * background[:, peaks]).any(axis=0)
    ]
    for peak in peaks[np.argsort(-shares[peaks])][:6]:
        frequency = (peak + _refined(grid, peak, length)) / length
        # The clock's own cycles may swell and fade.
        clocks = np.append(usual, 1 / round(1 / frequency))
        steady = bool(np.abs(clocks - frequency).min() * count > _LOCKED)
        if _is_line(grid, frequency, _LINE, _SHARE, steady) and grid.is_forced(frequency):
            rest = grid.without(frequency)
            lower = (frequency / k for k in (2, 3) if frequency / k * count >= _REPEATS)
            return next((f for f in lower if _is_line(rest, f, _USUAL_LINE, _SHARE / 2)), frequency)
    return None


def _usual_line(grid: _Grid, frequencies: list[float]) -> float | None:
    seen = (f for f in frequencies if _USUAL_REPEATS / len(grid.filled) < f < 0.499)
    return next((f for f in seen if _is_line(grid, f, _USUAL_LINE, _SHARE) and grid.is_forced(f)), None)


def _refined(grid: _Grid, peak: int, length: int) -> float:
    def left(offset: float) -> float:
        return float(grid.unexplained((peak + offset) / length).clip(1e-12).prod())

    return float(minimize_scalar(left, bounds=(-1, 1), options={"xatol": 1e-6}).x)
