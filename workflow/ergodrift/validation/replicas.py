"""Records that the model makes, observed as the data were."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from ergodrift.engine.instrument import Instrument
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.statistics.angles import Angle, angles
from ergodrift.statistics.survey import survey
from ergodrift.validation.beside import Beside
from ergodrift.validation.first_states import first_states
from ergodrift.validation.tracks import Tracks

# All replicas together hold about this many values, and take about this many nanoseconds to simulate.
_VALUES, _WORK = 2**20, 3e8
_FEWEST, _MOST = 32, 400
# Each track of a replica is one call of the engine.
_MOST_TRACKS = 128
# Irregular times are rounded to this many parts of their mean step.
_PARTS = 16
# Finer rounding moves no check.
_MOST_LEVELS = 200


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

    @cached_property
    def resolution(self) -> Array:
        """The spacing of each variable's values, if they are rounded to a few even levels. Otherwise zero."""
        found = np.zeros(self.dimension)
        for k, x in enumerate(self.series.values[:: len(self.series) // 2**14 + 1].T):
            gaps = np.diff(np.unique(x[np.isfinite(x)]))
            if 0 < len(gaps) < min(_MOST_LEVELS, len(x) / 8) and np.allclose(
                shares := gaps / np.median(gaps), np.rint(shares), atol=0.05
            ):
                found[k] = np.median(gaps)
        return found

    @property
    def shortest_stride(self) -> int:
        """The number of samples from which the model claims to hold."""
        markov_time = self.model.fit.markov_time if self.model.fit else None
        return max(1, round((markov_time or 0) / self.series.step))

    @property
    def longest_replica(self) -> int:
        return max(2048, _VALUES // (_FEWEST * self.dimension))

    @cached_property
    def guesses(self) -> Array:
        """Likely states. Many tracks may show a hidden variable whose law `visited` had no time to fill."""
        model = self.model
        if model.stationary and model.dimension > self.dimension and not self.series.continued[1:].all():
            with suppress(ComputationError):
                return survey(model, model.step or self.series.step, self.seed).states[:, : model.dimension]
        return self.visited

    def replicas(self, data: Tracks, length: int, stride: int, least: int) -> Beside:
        """Records of about `length` rows at most, with the tracks of `data`, whose rows are `stride` apart.

        Each track starts from one of the data's first samples. A costly model gets shorter records, though
        none below `least` rows.
        """
        interval, parts = stride * self.series.step, 1 if data.durations is None else _PARTS
        steps = max(1, int(np.ceil(interval / parts / (self.model.step or self.series.step) - 1e-6)))
        # A fit takes rounding for a part of the errors.
        errors = np.sqrt(np.maximum(self.noise**2 - self.resolution**2 / 12, 0))
        observation = replace(self.model.observation, noise=errors)
        steps = max(steps, stride * _PARTS // parts * bool(observation.exposure))
        rows = min(length, len(data), len(data) * _MOST_TRACKS // len(data.firsts))
        count = int(np.clip(_VALUES // (rows * self.dimension), _FEWEST, _MOST))
        made = cache(partial(Instrument, self.model, observation, interval / (parts * steps)))
        instrument = made(count, (self.seed, stride, least))
        length = min(length, max(least, int(_WORK / (count * parts * steps * instrument.ensemble.cost))))
        like, origins = data.sample(length, _MOST_TRACKS, count)
        relative = np.ones(len(like)) if like.durations is None else like.durations
        gaps = np.maximum(np.rint(parts * relative), 1).astype(np.int64)
        ends, windows = steps * np.cumsum(gaps), instrument.windows(steps * gaps / stride)

        # The second sample tells of hidden velocities, unless each track takes another time to reach it.
        opening = np.arange(2 if data.durations is None else 1)
        samples = data.values[:, 0, np.minimum(origins.reshape(-1, 1) + opening, len(data) - 1)]
        spans = instrument.windows(np.full(len(opening), parts * steps / stride))

        def measure(states: Array) -> Array:
            return made(len(states), self.seed).measure(states, spans + parts * steps * opening, spans)

        starts = first_states(self.model, samples, measure, self.guesses, self.seed)
        records = np.empty((self.dimension, count, len(like)))
        for first, size, states in zip(*like.pieces(), starts.reshape(*origins.shape, -1), strict=True):
            own = slice(first, first + size)
            records[..., own] = instrument.measure(
                states, ends[own] - ends[first] + windows[first], windows[own]
            )
        for k in np.flatnonzero(unit := self.resolution).tolist():
            origin = np.nanmin(self.series.values[:, k])
            # A clipped value lies half way between two levels, and is shown as the outer one.
            records[k] = origin + unit[k] * np.rint(
                (records[k] - origin) / unit[k] + 1e-3 * np.sign(records[k] - self.model.start[k])
            )
        if (blank := np.isnan(like.values)).any():
            np.copyto(records, np.nan, where=blank)
        for k, angle in self.angles.items():
            records[k] = angle.wrapped(records[k])
        durations = None if like.durations is None else gaps / parts
        return Beside(like, replace(like, values=records, durations=durations), interval)

    def steps(self, records: Array) -> Array:
        """From each sample to the next. Angles take the short way round."""
        steps = np.diff(records)
        for k, angle in self.angles.items():
            steps[k] = angle.wrapped(steps[k], around=0)
        return steps
