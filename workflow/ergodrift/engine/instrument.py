"""Paths of a model as an instrument would record them: at given times, averaged, and with errors."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ergodrift.engine.ensemble import Ensemble, Seed
from ergodrift.models.circles import wrapped
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import Noise
from ergodrift.models.observation import Observation
from ergodrift.models.parts import Array, Field

_VALUES_PER_CALL = 2**21
Steps = NDArray[np.int64]


class _Integrating(Field):
    """The drift, and then that of the running integrals of the first variables."""

    drift: Field
    dimension: int
    integrals: int

    def __call__(self, x: Array) -> Array:
        return np.hstack([self.drift(x[:, : self.dimension]), x[:, : self.integrals]])


class _Padded(Noise):
    noise: Noise
    dimension: int

    @property
    def sources(self) -> int:
        return self.noise.sources

    def __call__(self, x: Array, draws: Array) -> Array:
        return np.hstack([self.noise(x[:, : self.dimension], draws), np.zeros_like(x[:, self.dimension :])])


class Instrument:
    def __init__(
        self, model: Dynamics, observation: Observation, step: float, paths: int, seed: Seed
    ) -> None:
        self._observation, self._dimension, self._rng = (
            observation,
            model.dimension,
            np.random.default_rng(seed),
        )
        self._observed = observed = len(observation.noise)
        self._angles = tuple(angle for angle in model.angles if angle[0] < observed)
        if observation.exposure:
            # Angles are left to wind up, since a mean across the cut would lie on the far side.
            model = replace(
                model,
                variables=(*model.variables, *(f"∫{name}" for name in model.variables[:observed])),
                drift=_Integrating(model.drift, model.dimension, observed),
                noise=_Padded(model.noise, model.dimension),
                start=np.append(model.start, np.zeros(observed)),
                periods={},
            )
        self.ensemble = Ensemble([model], step, paths, seed, threads=1)

    def windows(self, spans: Steps | Array) -> Steps:
        """The steps over which a sample is a mean, for samples whose own step is so many."""
        exposure = self._observation.exposure
        return np.maximum(np.rint(exposure * spans), bool(exposure)).astype(np.int64)

    def measure(self, starts: Array, ends: Steps, windows: Steps) -> Array:
        """`(variable, path, sample)`, each after `ends` steps. Every call has new noise."""
        d, observed = self._dimension, self._observed
        self.ensemble.restart(np.pad(starts, ((0, 0), (0, self.ensemble.channels - d))))
        if self._observation.exposure:
            marks, places = np.unique([ends - windows, ends], return_inverse=True)
            opened, closed = self._states(marks, slice(d, None))[:, places.reshape(2, -1)].swapaxes(0, 1)
            values = (closed - opened) / (windows[:, None] * self.ensemble.step)
        else:
            values = self._states(ends, slice(observed))
        records = np.ascontiguousarray(np.moveaxis(values, -1, 0))
        if (noise := self._observation.noise).any():
            errors = self._rng.standard_normal(records.shape)
            for own, time in zip(errors, self._observation.noise_time, strict=False):
                _correlate(own, np.exp(-np.diff(ends) * self.ensemble.step / time))
            records += noise[:, None, None] * errors
        if self._observation.saturation:
            np.clip(records, *self._observation.limits[..., None, None], out=records)
        if self._angles:
            records = wrapped(records.reshape(observed, -1).T, self._angles).T.reshape(records.shape)
        return records

    def _states(self, marks: Steps, channels: slice) -> Array:
        """`(path, mark, channel)` after each of these rising numbers of steps."""
        ensemble, gap = self.ensemble, int(np.gcd.reduce(np.diff(marks), initial=0)) or 1
        pieces, rows = (
            [ensemble.record(1, (int(marks[0]),) * 2)[..., channels]],
            (marks[1:] - marks[0]) // gap - 1,
        )
        size, total = (
            max(1, _VALUES_PER_CALL // (ensemble.paths * ensemble.channels)),
            rows.max(initial=-1) + 1,
        )
        for first in range(0, total, size):
            wanted = rows[slice(*np.searchsorted(rows, [first, first + size]))] - first
            pieces.append(ensemble.record(min(size, total - first), (gap, gap))[:, wanted, channels])
        return np.concatenate(pieces, axis=1)


def _correlate(draws: Array, kept: Array) -> None:
    """Make each row an autoregression with these coefficients, by a scan that doubles its reach."""
    draws[:, 1:] *= np.sqrt(1 - kept**2)
    reach = 1
    while kept.max(initial=0) > 1e-9:
        draws[:, reach:] += kept * draws[:, :-reach]
        kept, reach = kept[reach:] * kept[:-reach], 2 * reach
