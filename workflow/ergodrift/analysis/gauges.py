"""The statistics of models near a given one.

Every numerical choice is frozen: the grid, or the noise and the starts. A difference between two readings is
then far more accurate than either.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from ergodrift.analysis.frame import Frame
from ergodrift.analysis.law import GridLaw, Law
from ergodrift.engine.ensemble import Ensemble, Seed
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fields import Affine
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array
from ergodrift.statistics.circular import circular, mean_difference, with_circle
from ergodrift.statistics.design import Design
from ergodrift.statistics.exact import gaussian_statistics, readout_of
from ergodrift.statistics.grid.axis import Axis
from ergodrift.statistics.grid.discretisation import discretise
from ergodrift.statistics.grid.measure import Measurement
from ergodrift.statistics.linear import gaussian_law
from ergodrift.statistics.longrun import LongRun
from ergodrift.statistics.survey import step_and_survey

# Along its first axis each array holds the estimate and then, if it is noisy, its jackknife.
Reading = dict[str, Array]

_GROUPS = 16


def exact(values: dict[str, Array]) -> Reading:
    return {name: np.asarray(value)[None] for name, value in values.items()}


def scatter(jackknife: Array) -> Array:
    """The Monte Carlo variance of one entry of a reading, or of any function of readings."""
    return (
        jackknife[1:].var(axis=0) * (len(jackknife) - 2)
        if len(jackknife) > 1
        else np.zeros(jackknife.shape[1:])
    )


class GridGauge:
    def __init__(self, model: Dynamics, frame: Frame, axes: tuple[Axis, ...], depth: int) -> None:
        self.model, self.frame, self.axes, self.depth = model, frame, axes, depth

    @cached_property
    def law(self) -> Law:
        grid = discretise(self.model, self.axes, self.frame.step)
        return GridLaw(self.model, grid.nodes, grid.weights, self.frame.time, grid)

    def measurement(self, model: Dynamics) -> Measurement:
        return Measurement(discretise(model, self.axes, self.frame.step), self.frame.observables, self.depth)

    def read(self, measurement: Measurement) -> Reading:
        values = measurement.statistics(self.frame.lags, self.frame.delays, self.frame.edges)
        return exact(values | {"spectral_gap": np.array(measurement.modes.gap)})

    def __call__(self, model: Dynamics) -> Reading:
        return self.read(self.measurement(model))


class GaussianGauge:
    """For a linear model. To first order, only the linear part of a change moves its covariances (Stein)."""

    def __init__(self, model: Dynamics, frame: Frame) -> None:
        self.frame, self.readout = frame, readout_of(model, frame.observables)
        law = gaussian_law(model, frame.step)
        # Mirrored and whitened draws have the exact first three moments.
        draws = np.random.default_rng(0).standard_normal((max(256, 4 * model.dimension), model.dimension))
        white = np.linalg.qr(np.vstack([draws, -draws]))[0] * np.sqrt(2 * len(draws))
        states = law.mean + white @ ConstantNoise.from_diffusion(law.covariance).matrix.T
        self.law = Law(model, states, np.full(len(states), 1 / len(states)), frame.time)

    def linearised(self, model: Dynamics) -> Dynamics:
        if model.drift.is_affine:
            return model
        law, drift = self.law, model.drift.evaluate(self.law.states)
        matrix = np.linalg.lstsq(law.scores, drift)[0].T / law.spread
        return replace(model, drift=Affine(matrix, law.weights @ (drift - law.states @ matrix.T)))

    def __call__(self, model: Dynamics) -> Reading:
        frame, law = self.frame, gaussian_law(self.linearised(model), self.frame.step)
        values = gaussian_statistics(law, *self.readout, frame.lags, frame.delays)
        scores = (frame.edges - values["mean"][:, None]) / np.sqrt(values["variance"][:, None] + 1e-300)
        return exact(values | {"density": np.diff(ndtr(scores)) / np.diff(frame.edges)})


class RunGauge:
    """Long runs on the same noise (73), at the frame's step for runs."""

    def __init__(
        self,
        model: Dynamics,
        frame: Frame,
        paths: int,
        duration: float,
        seed: int,
        level: int = 0,
        **run: Any,
    ) -> None:
        """Each `level` halves the step, and has its own noise."""
        self.model, self.frame, self.paths, self.duration = model, frame, paths, duration
        self.step = (frame.run_step or step_and_survey(model, None, (seed, 0))[0]) / 2**level
        self._seed, self._level = seed, level
        count, pilot = max(paths, 512), frame.pilot
        start = pilot.starts(count) if pilot else None
        ensemble = Ensemble([model], self.step, count, self.stream(3), start=start, **run)
        ensemble.skip(int(np.ceil(max(30 * frame.time, pilot.burn_in if pilot else 0) / self.step)))
        self.states = ensemble.record(1)[:, 0]
        self.law, self.run = Law.sampled(model, self.states, frame.time), run
        circles = 2 * len(model.periods)
        edges = np.vstack([frame.edges, np.tile(np.linspace(-1, 1, frame.edges.shape[1]), (circles, 1))])
        centres = np.append(frame.centres, np.zeros(circles))
        self.design = Design(self.step, frame.lags, frame.delays, centres, edges, frame.time / 4)

    def stream(self, number: int) -> Seed:
        return self._seed, number + 10 * self._level

    def __call__(self, model: Dynamics) -> Reading:
        frame, design = self.frame, self.design
        options: dict[str, Any] = self.run | {
            "start": self.states[: self.paths],
            "observables": with_circle(model, frame.observables),
        }
        run = LongRun([model], design, 6 * frame.time, self.paths, self.stream(4), _GROUPS, **options)
        reading = circular(model, design.jackknife(run.extend_to(self.duration)), frame.delays)
        return reading | {"mean": frame.centres + mean_difference(model, reading["mean"], frame.centres)}


Gauge = GridGauge | GaussianGauge | RunGauge


def resized(axes: tuple[Axis, ...], factor: float) -> tuple[Axis, ...]:
    return tuple(axis.resized(round(axis.cells * factor)) for axis in axes)
