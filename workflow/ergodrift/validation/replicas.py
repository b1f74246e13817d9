"""Records that the model makes, observed as the data were."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ergodrift.engine.instrument import Instrument
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.statistics.angles import Angle, angles
from ergodrift.statistics.averages import Integers
from ergodrift.validation.beside import Beside
from ergodrift.validation.tracks import Tracks

# All replicas together hold about this many values, and take about this many nanoseconds to simulate.
_VALUES, _WORK = 2**20, 3e8
_FEWEST, _MOST = 32, 400
# Each track of a replica is one call of the engine.
_MOST_TRACKS = 128
# Irregular times are rounded to this many parts of their mean step.
_PARTS = 16
# The states behind the first samples are sought by this many paths or more, in this many rounds.
_SEEKERS, _ROUNDS = 1024, 8


@dataclass(frozen=True)
class Observer:
    """Arrays of records are `(variable, record, time)`, with NaN where nothing was measured."""

    model: Dynamics
    series: Record
    seed: int
    # States of the model near the data, with their hidden variables.
    visited: Array

    @property
    def dimension(self) -> int:
        return len(self.series.variables)

    @property
    def angles(self) -> dict[int, Angle]:
        return angles(self.model.variables[: self.dimension], self.model.periods)

    @property
    def noise(self) -> Array:
        """The standard deviation of the measurement error."""
        return self.model.observation.noise[: self.dimension]

    @property
    def shortest_stride(self) -> int:
        """The number of samples from which the model claims to hold."""
        markov_time = self.model.fit.markov_time if self.model.fit else None
        return max(1, round((markov_time or 0) / self.series.step))

    @property
    def longest_replica(self) -> int:
        return max(2048, _VALUES // (_FEWEST * self.dimension))

    def replicas(self, data: Tracks, length: int, stride: int, least: int) -> Beside:
        """Records of about `length` rows at most, with the tracks of `data`, whose rows are `stride` apart.

        Each track starts from one of the data's first samples. A costly model gets shorter records, though
        none below `least` rows.
        """
        interval, parts = stride * self.series.step, 1 if data.durations is None else _PARTS
        steps = max(1, int(np.ceil(interval / parts / (self.model.step or self.series.step) - 1e-6)))
        observation = replace(self.model.observation, noise=self.noise)
        steps = max(steps, stride * _PARTS // parts * bool(observation.exposure))
        rows = min(length, len(data), len(data) * _MOST_TRACKS // len(data.firsts))
        count = int(np.clip(_VALUES // (rows * self.dimension), _FEWEST, _MOST))
        made = partial(Instrument, self.model, observation, interval / (parts * steps))
        instrument = made(count, (self.seed, stride, least))
        length = min(length, max(least, int(_WORK / (count * parts * steps * instrument.ensemble.cost))))
        like, origins = data.sample(length, _MOST_TRACKS, count)
        relative = np.ones(len(like)) if like.durations is None else like.durations
        gaps = np.maximum(np.rint(parts * relative), 1).astype(np.int64)
        ends, windows = steps * np.cumsum(gaps), instrument.windows(steps * gaps / stride)

        rows = np.resize(origins, max(origins.size, _SEEKERS))
        starts = self._starts(data, rows, made, parts * steps, stride)[: origins.size]
        records = np.empty((self.dimension, count, len(like)))
        for first, size, states in zip(*like.pieces(), starts.reshape(*origins.shape, -1), strict=True):
            own = slice(first, first + size)
            records[..., own] = instrument.measure(states, ends[own] - ends[first] + windows[first], windows[own])
        if (blank := np.isnan(like.values)).any():
            np.copyto(records, np.nan, where=blank)
        for k, angle in self.angles.items():
            records[k] = angle.wrapped(records[k])
        durations = None if like.durations is None else gaps / parts
        return Beside(like, replace(like, values=records, durations=durations), interval)

    def _starts(self, data: Tracks, rows: Integers, made: Callable[..., Instrument], steps: int, stride: int) -> Array:
        """States that give the data's samples at these rows, and their next steps, when they are measured.

        Each round is an ensemble Kalman update, whose prior is the last round's result. So the states take
        the law that the starts had, though they be hidden, measured with errors, or far from equilibrium.
        """
        d, seen, rng = self.dimension, self.model.observation, np.random.default_rng(self.seed)
        pairs = data.values[:, 0, np.minimum(rows[:, None] + (0, 1), len(data) - 1)]
        if self.model.dimension == d and not (seen.noise.any() or seen.exposure or np.isnan(pairs[..., 0]).any()):
            return np.clip(pairs[..., 0].T, *self.model.limits)

        def features(pairs: Array) -> Array:
            """Irregular steps are not comparable."""
            return np.vstack([pairs[..., 0], self.steps(pairs)[..., 0] * (data.durations is None)]).T

        instrument, wanted = made(len(rows), self.seed), features(pairs)
        windows, scale = instrument.windows(np.full(2, steps / stride)), np.tile(self.visited.std(axis=0)[:d], 2) + 1e-300
        states = self.visited
        for _ in range(_ROUNDS):
            states = rng.choice(states, len(rows))
            given = features(instrument.measure(states, windows + (0, steps), windows))
            states[:, :d] = given[:, :d] + self.steps(np.stack([given[:, :d].T, states[:, :d].T], axis=-1))[..., 0].T
            gain = np.linalg.lstsq((given - given.mean(axis=0)) / scale, states - states.mean(axis=0), 1e-6)[0]
            states = np.clip(states + np.nan_to_num(wanted - given) / scale @ gain, *self.model.limits)
        return states

    def steps(self, records: Array) -> Array:
        """From each sample to the next. Angles take the short way round."""
        steps = np.diff(records)
        for k, angle in self.angles.items():
            steps[k] = angle.wrapped(steps[k], around=0)
        return steps
