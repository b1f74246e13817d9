"""Records that the model makes, observed as the data were."""

from dataclasses import dataclass, replace

import numpy as np

from ergodrift.engine.instrument import Instrument
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.statistics.angles import Angle, angles
from ergodrift.validation.states import states_behind
from ergodrift.validation.tracks import Tracks

# All replicas together hold about this many values, and take about this many nanoseconds to simulate.
_VALUES, _WORK = 2**20, 3e8
_FEWEST, _MOST = 32, 400
# Each track of a replica is one call of the engine.
_MOST_TRACKS = 128
# Irregular times are rounded to this many parts of their mean step.
_PARTS = 16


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

    def replicas(self, data: Tracks, length: int, stride: int, least: int) -> Tracks:
        """Records like the first `length` rows of `data`, which are `stride` samples apart.

        Each track starts from one of the data's first samples. A costly model gets shorter records, though
        none below `least` rows.
        """
        interval, parts = stride * self.series.step, 1 if data.durations is None else _PARTS
        steps = max(1, int(np.ceil(interval / parts / (self.model.step or self.series.step) - 1e-6)))
        observation = replace(self.model.observation, noise=self.noise)
        steps = max(steps, stride * _PARTS // parts * bool(observation.exposure))
        length = min(length, len(data), *data.firsts[_MOST_TRACKS : _MOST_TRACKS + 1])
        count = int(np.clip(_VALUES // (length * self.dimension), _FEWEST, _MOST))
        seed = self.seed, stride, least
        instrument = Instrument(self.model, observation, interval / (parts * steps), count, seed)
        length = min(length, max(least, int(_WORK / (count * parts * steps * instrument.ensemble.cost))))
        relative = np.ones(length) if data.durations is None else data.durations[:length]
        gaps = np.maximum(np.rint(parts * relative), 1).astype(np.int64)
        ends, windows = steps * np.cumsum(gaps), instrument.windows(steps * gaps / stride)

        like = Tracks(data.values[..., :length], None, data.firsts[data.firsts < length])
        records = np.empty((self.dimension, count, length))
        for first, size, starts in zip(
            like.firsts, like.lengths, self._starts(data, like, count), strict=True
        ):
            own = slice(first, first + size)
            records[..., own] = instrument.measure(
                starts, ends[own] - ends[first] + windows[first], windows[own]
            )
        if (blank := np.isnan(like.values)).any():
            np.copyto(records, np.nan, where=blank)
        for k, angle in self.angles.items():
            records[k] = angle.wrapped(records[k])
        return Tracks(records, None if data.durations is None else gaps / parts, like.firsts)

    def _starts(self, data: Tracks, like: Tracks, count: int) -> Array:
        """`(track, record, variable)`. Replicas that are shorter than the data take its parts in turn."""
        origins = data.rows[np.searchsorted(data.rows, data.stretches(len(like), whole=False))]
        wanted = count * len(like.firsts)
        taken = origins[np.arange(wanted) * max(len(origins), wanted) // wanted % len(origins)]
        rng = np.random.default_rng(self.seed)
        states = states_behind(data.values[:, 0, taken].T, self.model, self.visited, rng)
        return states.reshape(count, len(like.firsts), -1).swapaxes(0, 1)

    def steps(self, records: Array) -> Array:
        """From each sample to the next. Angles take the short way round."""
        steps = np.diff(records)
        for k, angle in self.angles.items():
            steps[k] = angle.wrapped(steps[k], around=0)
        return steps
