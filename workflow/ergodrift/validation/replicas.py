"""Records that the model makes, observed as the data were."""

from dataclasses import dataclass, replace

import numpy as np

from ergodrift.engine.instrument import Instrument
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.statistics.angles import Angle, angles
from ergodrift.statistics.averages import Lattice
from ergodrift.validation.states import starts

# All replicas together hold about this many values, and take about this many nanoseconds to simulate.
_VALUES, _WORK = 2**20, 3e8
_FEWEST, _MOST = 32, 400
# Irregular times are rounded to this many parts of their mean step.
_PARTS = 16


@dataclass(frozen=True)
class Observer:
    """Arrays of records are `(variable, averages, time)`, with NaN where nothing was measured."""

    model: Dynamics
    series: Record
    seed: int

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

    def replicas(self, data: Lattice, length: int, stride: int, burn_in: int, least: int) -> Lattice:
        """Records of `length` rows, `stride` samples apart, from `burn_in` rows after states of the data.

        Their steps are those of `data`. A costly model gets shorter records, though none below `least` rows.
        """
        interval, parts = stride * self.series.step, 1 if data.durations is None else _PARTS
        steps = max(1, int(np.ceil(interval / parts / (self.model.step or self.series.step) - 1e-6)))
        observation = replace(self.model.observation, noise=self.noise)
        steps = max(steps, stride * _PARTS // parts * bool(observation.exposure))
        count = int(np.clip(_VALUES // (length * self.dimension), _FEWEST, _MOST))
        seed = self.seed, stride, burn_in
        instrument = Instrument(self.model, observation, interval / (parts * steps), count, seed)
        length = min(length, max(least, int(_WORK / (count * parts * steps * instrument.ensemble.cost))))
        relative = np.ones(length) if data.durations is None else np.resize(data.durations, length)
        gaps = np.maximum(np.rint(parts * relative), 1).astype(np.int64)
        ends, windows = steps * (burn_in * parts + np.cumsum(gaps)), instrument.windows(steps * gaps / stride)
        records = instrument.measure(starts(self.model, self.series, count), ends, windows)
        for k, angle in self.angles.items():
            records[k] = angle.wrapped(records[k])
        return Lattice(records, None if data.durations is None else gaps / parts)

    def steps(self, records: Array) -> Array:
        """From each sample to the next. Angles take the short way round."""
        steps = np.diff(records)
        for k, angle in self.angles.items():
            steps[k] = angle.wrapped(steps[k], around=0)
        return steps
