"""Statistics as functions of the model, near a given one: on a grid, in closed form, or from a long run.

Every numerical choice is frozen: the grid, or the noise and the starts. The difference between two models is
then far more accurate than the value of either.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.special import ndtr

from ergodrift.analysis.evaluation_grid import EvaluationGrid
from ergodrift.analysis.quadrature_rule import GridRule, QuadratureRule
from ergodrift.engine.ensemble import Ensemble, Seed
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fields import Affine
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array
from ergodrift.statistics.circular import circular, mean_difference, with_circle
from ergodrift.statistics.design import Design
from ergodrift.statistics.exact import gaussian_statistics, has_closed_form, has_grid, readout_of
from ergodrift.statistics.grid.axis import Axis
from ergodrift.statistics.grid.discretisation import discretise
from ergodrift.statistics.grid.domain import choose_axes
from ergodrift.statistics.grid.measure import Measurement
from ergodrift.statistics.linear import gaussian_law
from ergodrift.statistics.longrun import LongRun
from ergodrift.statistics.methods import first_answer
from ergodrift.statistics.survey import step_and_survey

# Along its first axis each array holds the estimate and then, if it is noisy, its jackknife replicates.
Replicates = dict[str, Array]

T = TypeVar("T")

_GROUPS = 16
# The size of a rough long run.
_PATHS, _CORRELATION_TIMES = 32, 40


def exact(values: dict[str, Array]) -> Replicates:
    return {name: np.asarray(value)[None] for name, value in values.items()}


def jackknife_variance(jackknife: Array) -> Array:
    """The Monte Carlo variance of one entry of `Replicates`, or of any function of such entries."""
    return (
        jackknife[1:].var(axis=0) * (len(jackknife) - 2)
        if len(jackknife) > 1
        else np.zeros(jackknife.shape[1:])
    )


class GridStatistic:
    def __init__(
        self, model: Dynamics, evaluation: EvaluationGrid, axes: tuple[Axis, ...], depth: int
    ) -> None:
        self.model, self.evaluation, self.axes, self.depth = model, evaluation, axes, depth
        self.most_directions = 48 if model.dimension == 1 else 28

    @cached_property
    def rule(self) -> QuadratureRule:
        grid = discretise(self.model, self.axes, self.evaluation.step)
        return GridRule(self.model, grid.nodes, grid.weights, self.evaluation.time, grid)

    def measurement(self, model: Dynamics) -> Measurement:
        return Measurement(
            discretise(model, self.axes, self.evaluation.step), self.evaluation.observables, self.depth
        )

    def replicates(self, measurement: Measurement) -> Replicates:
        values = measurement.statistics(self.evaluation.lags, self.evaluation.delays, self.evaluation.edges)
        return exact(values | {"spectral_gap": np.array(measurement.modes.gap)})

    def __call__(self, model: Dynamics) -> Replicates:
        return self.replicates(self.measurement(model))


class ClosedFormStatistic:
    """For a linear model. To first order, only the linear part of a change moves its covariances (Stein)."""

    def __init__(self, model: Dynamics, evaluation: EvaluationGrid) -> None:
        self.evaluation, self.readout = evaluation, readout_of(model, evaluation.observables)
        self.most_directions = 256 if model.dimension <= 12 else 96
        law = gaussian_law(model, evaluation.step)
        # Mirrored and whitened draws have the exact first three moments.
        draws = np.random.default_rng(0).standard_normal((max(256, 4 * model.dimension), model.dimension))
        white = np.linalg.qr(np.vstack([draws, -draws]))[0] * np.sqrt(2 * len(draws))
        states = law.mean + white @ ConstantNoise.from_diffusion(law.covariance).matrix.T
        self.rule = QuadratureRule(model, states, np.full(len(states), 1 / len(states)), evaluation.time)

    def linearised(self, model: Dynamics) -> Dynamics:
        if model.drift.is_affine:
            return model
        rule, drift = self.rule, model.drift.evaluate(self.rule.states)
        matrix = np.linalg.lstsq(rule.scores, drift)[0].T / rule.spread
        return replace(model, drift=Affine(matrix, rule.weights @ (drift - rule.states @ matrix.T)))

    def __call__(self, model: Dynamics) -> Replicates:
        evaluation, law = self.evaluation, gaussian_law(self.linearised(model), self.evaluation.step)
        values = gaussian_statistics(law, *self.readout, evaluation.lags, evaluation.delays)
        scores = (evaluation.edges - values["mean"][:, None]) / np.sqrt(values["variance"][:, None] + 1e-300)
        return exact(values | {"density": np.diff(ndtr(scores)) / np.diff(evaluation.edges)})


class LongRunStatistic:
    """Long runs on the same noise (73), at the evaluation grid's `run_step`."""

    most_directions = 32

    def __init__(
        self,
        model: Dynamics,
        evaluation: EvaluationGrid,
        paths: int,
        duration: float,
        seed: int,
        level: int = 0,
        **run: Any,
    ) -> None:
        """Each `level` halves the step, and has its own noise."""
        self.model, self.evaluation, self.paths, self.duration = model, evaluation, paths, duration
        self.step = (evaluation.run_step or step_and_survey(model, None, (seed, 0))[0]) / 2**level
        self._seed, self._level = seed, level
        count, pilot = max(paths, 512), evaluation.pilot
        start = pilot.starts(count) if pilot else None
        ensemble = Ensemble([model], self.step, count, self.stream(3), start=start, **run)
        ensemble.skip(int(np.ceil(max(30 * evaluation.time, pilot.burn_in if pilot else 0) / self.step)))
        self.states = ensemble.record(1)[:, 0]
        self.rule, self.run = QuadratureRule.sampled(model, self.states, evaluation.time), run
        circles = 2 * len(model.periods)
        edges = np.vstack(
            [evaluation.edges, np.tile(np.linspace(-1, 1, evaluation.edges.shape[1]), (circles, 1))]
        )
        centres = np.append(evaluation.centres, np.zeros(circles))
        self.design = Design(
            self.step, evaluation.lags, evaluation.delays, centres, edges, evaluation.time / 4
        )

    def stream(self, number: int) -> Seed:
        return self._seed, number + 10 * self._level

    def __call__(self, model: Dynamics) -> Replicates:
        evaluation, design = self.evaluation, self.design
        options: dict[str, Any] = self.run | {
            "start": self.states[: self.paths],
            "observables": with_circle(model, evaluation.observables),
        }
        run = LongRun([model], design, 6 * evaluation.time, self.paths, self.stream(4), _GROUPS, **options)
        replicates = circular(model, design.jackknife(run.extend_to(self.duration)), evaluation.delays)
        return replicates | {
            "mean": evaluation.centres + mean_difference(model, replicates["mean"], evaluation.centres)
        }


# Each maps a model to `Replicates` on its `evaluation` grid. It has a quadrature `rule` for the model that it
# was built on, and can afford `most_directions` for an interval.
Statistic = GridStatistic | ClosedFormStatistic | LongRunStatistic


def with_cheapest(
    use: Callable[[Statistic], T],
    model: Dynamics,
    evaluation: EvaluationGrid,
    *,
    grid: bool = True,
    closed_form: bool = True,
    seed: int = 0,
    **run: Any,
) -> T:
    """`use` of the first rough statistic with which it succeeds. `grid` and `closed_form` allow those kinds.

    The grid comes first, because it also shows what a nonlinear change does to a linear model.
    """
    grid, closed_form = (
        grid and has_grid(model),
        closed_form and has_closed_form(model, evaluation.observables),
    )
    duration = _CORRELATION_TIMES * evaluation.time
    return first_answer(
        [
            (lambda: use(_coarse_grid(model, evaluation))) if grid else None,
            (lambda: use(ClosedFormStatistic(model, evaluation))) if closed_form else None,
            lambda: use(LongRunStatistic(model, evaluation, _PATHS, duration, seed, **run)),
        ]
    )


def _coarse_grid(model: Dynamics, evaluation: EvaluationGrid) -> GridStatistic:
    with np.errstate(all="ignore"):
        axes, line = choose_axes(model, evaluation.step), model.dimension == 1
        for factor in 1, 1.6:
            cells = factor * (3 / 8 if line and not evaluation.step else 1)
            depth = round((6 if line else 10) * factor**2)
            statistic = GridStatistic(model, evaluation, resized(axes, cells), depth)
            if evaluation.agrees(statistic(model), model.dimension):
                return statistic
    raise ComputationError("grid: no coarse grid reproduces the statistics.")


def resized(axes: tuple[Axis, ...], factor: float) -> tuple[Axis, ...]:
    return tuple(axis.resized(round(axis.cells * factor)) for axis in axes)
