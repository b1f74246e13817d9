"""Passage times from simulated paths, in any dimension."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ergodrift.analysis.passage.answer import Passage
from ergodrift.analysis.quadrature_rule import QuadratureRule
from ergodrift.analysis.statistic import Replicates, jackknife_variance
from ergodrift.engine.ensemble import Ensemble
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.rates import rates
from ergodrift.statistics.steps import first_step, pace, piloted

_PILOT_PATHS, _MOST_PATHS, _INTERVAL_PATHS, _GROUPS = 128, 2**16, 512, 32
# In values of one variable at one step: the default work, and the most that a pilot may take.
_WORK, _PILOT_WORK, _CHUNK = 3e8, 2e8, 2**20
# The step against the drift's own time scale, and against the passage time.
_RESOLUTION, _FEWEST_STEPS = 0.01, 400
_MISSED = 0.08


@dataclass
class _MonteCarloSolver:
    """Looking once a step misses crossings, a bias of order √step. Looking at every fourth doubles it."""

    start: Array
    target: Field
    step: float
    paths: int
    seed: tuple[int, int]
    run: dict[str, Any]

    def arrivals(self, model: Dynamics, most: float = np.inf) -> tuple[Array, Array]:
        """Each path's time by both ways of looking, and some states on the way."""
        counts, waiting = np.full((2, self.paths), np.inf), np.arange(self.paths)
        states, done, work, seen = np.tile(self.start, (self.paths, 1)), 0, 0.0, []
        options = {"observables": self.target, **self.run}
        while len(waiting):
            cost = max(len(waiting), 32) * model.dimension
            size = 4 * max(4, min(_CHUNK // cost // 4, 16 + done // 8))
            if (work := work + cost * size) > most:
                raise ComputationError(
                    f"target: {len(waiting)} of {self.paths} paths had not reached it by time "
                    f"{done * self.step:.3g}. It is too rare to simulate, or out of reach. Move it nearer."
                )
            ensemble = Ensemble([model], self.step, len(waiting), (*self.seed, done), start=states, **options)
            records = ensemble.record(size)
            for own, every in zip(counts, (1, 4), strict=True):
                hits = records[:, every - 1 :: every, -1] > 0
                first = done + every * (hits.argmax(axis=1) + 0.5)
                own[waiting] = np.minimum(own[waiting], np.where(hits.any(axis=1), first, np.inf))
            seen.append(records[:_PILOT_PATHS, 0, :-1].copy())
            left = np.isinf(counts[1, waiting])
            states, waiting, done = records[left, -1, :-1], waiting[left], done + size
        return counts * self.step, np.concatenate(seen)

    def within(self, horizon: float, model: Dynamics) -> Replicates:
        """The time run per arrival by `horizon`. No path is dropped, so nearby models share their noise."""
        options = {"start": self.start, "observables": self.target, **self.run}
        ensemble, steps = (
            Ensemble([model], self.step, self.paths, self.seed, **options),
            int(horizon / self.step) + 1,
        )
        counts, size = np.full(self.paths, np.inf), _CHUNK // (self.paths * model.dimension) + 1
        for done in range(0, steps, size):
            hits = ensemble.record(min(size, steps - done))[..., -1] > 0
            counts = np.minimum(counts, np.where(hits.any(axis=1), done + hits.argmax(axis=1) + 1, np.inf))
        return {"time": self.step * _means(np.minimum(counts, steps)) / _means(np.isfinite(counts) + 1e-3)}


def _means(values: Array) -> Array:
    """The jackknife of the mean."""
    groups = np.array([own.mean() for own in np.array_split(values, _GROUPS)])
    return np.append(values.mean(), (groups.sum() - groups) / (_GROUPS - 1))


def from_paths(
    model: Dynamics, start: Array, target: Field, paths: int | None = None, seed: int = 0, **run: Any
) -> Passage:
    def pilot(step: float) -> tuple[tuple[Array, Array, float], float]:
        times, states = _MonteCarloSolver(start, target, step, _PILOT_PATHS, (seed, 0), run).arrivals(
            model, _PILOT_WORK
        )
        time = float(times[0].mean())
        # States on the way show only how far the noise has spread by then, which `time` accounts for.
        local = rates(model, np.clip(states, *model.limits))._replace(spreading=0)
        rate = pace(local, time, cap=20)
        return (times, states, rate), _step_for(rate, time)

    found = piloted(pilot, first_step(model, start, _RESOLUTION), too_long=10)
    times, states, rate = found.result
    time = float(times[0].mean())
    step = min(_step_for(rate, time), found.limit)
    # What the extrapolation leaves is about half the square of the bias that it removes.
    missed = np.log(times[1].mean() / time) * np.sqrt(step / found.step)
    step /= np.clip((missed / _MISSED) ** 2, 1, 16)
    count = paths or int(np.clip(_WORK * step / (time * model.dimension), 2 * _PILOT_PATHS, _MOST_PATHS))
    near, far = map(
        _means, _MonteCarloSolver(start, target, step, max(count, _GROUPS), (seed, 1), run).arrivals(model)[0]
    )
    time = float(near[0] ** 2 / far[0])
    # The chain's own bias is about half its step times the model's pace.
    biases = np.log(far[0] / near[0]) ** 2 / 2, step * rate / 2
    error = math.hypot(np.sqrt(jackknife_variance(near**2 / far)), *(time * bias for bias in biases))
    statistic = _MonteCarloSolver(start, target, 4 * _step_for(rate, time), _INTERVAL_PATHS, (seed, 2), run)
    return Passage(
        "simulation",
        time,
        error,
        QuadratureRule.sampled(model, states, time),
        partial(statistic.within, 2 * time),
    )


def _step_for(rate: float, time: float) -> float:
    return _RESOLUTION / max(rate, _RESOLUTION * _FEWEST_STEPS / time)
