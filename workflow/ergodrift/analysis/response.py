"""How each statistic shifts when ε·forcing is added to the drift, and how the means answer a kick in time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ergodrift.analysis.evaluation_grid import EvaluationGrid
from ergodrift.analysis.intervals import bracketed
from ergodrift.analysis.statistic import (
    ClosedFormStatistic,
    GridStatistic,
    LongRunStatistic,
    Replicates,
    Statistic,
    resized,
    with_cheapest,
)
from ergodrift.engine.ensemble import Ensemble
from ergodrift.errors import ComputationError, InputError
from ergodrift.models.changes import Change
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fields import Expansion, Formulas, Sum
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import mode_count
from ergodrift.statistics.circular import mean_difference
from ergodrift.statistics.design import Statistics, in_steps, value_and_error
from ergodrift.statistics.exact import exact_statistics, has_closed_form
from ergodrift.statistics.extrapolation import LAGGED, extrapolated, whole_lags
from ergodrift.statistics.grid.domain import choose_axes
from ergodrift.statistics.linear import gaussian_law
from ergodrift.statistics.methods import by_method
from ergodrift.statistics.results import to_dataset

# The `QuadratureRule.size` of the forcing. A central difference is off by about its square.
_PUSH, _NOISY_PUSH = 0.002, 0.05
# A response below this share of the forcing's strength is the rounding of the two statistics.
_ROUNDING = 1e-7
_PURE_NUMBERS = "skewness", "kurtosis", "autocorrelation", "autocorrelation_curve", "cross_correlation"
_PATHS, _CORRELATION_TIMES, _KICKS_PER_PATH, _GROUPS = 128, 400, 64, 16
# A grid is refined until the response of each mean and variance agrees with the last to this share.
_AGREEMENT, _ACCEPTABLE = 2e-3, 2e-2
_IN_TIME = {"response_function": "lag", "response_curve": "delay"}


def response(
    model: Dynamics,
    forcing: Sequence[str | float],
    lags: Sequence[float] = (),
    method: str = "auto",
    step: float | None = None,
    observables: Mapping[str, str] | None = None,
    intervals: bool = True,
    **run: Any,
) -> xr.Dataset:
    field = forcing_field(model, forcing)
    linear = field.is_affine and has_closed_form(model, model.observables(observables))
    options = {name: value for name, value in run.items() if name not in ("paths", "duration")}

    def exactly(solver: Callable[..., tuple[Statistics, Statistics]]) -> tuple[EvaluationGrid, xr.Dataset]:
        found = exact_statistics(model, lags, step, observables)
        evaluation = EvaluationGrid.of(model, found, step, observables)
        values, errors = solver(model, evaluation, field)
        return evaluation, _labelled(model, evaluation, observables, values, errors, method="grid")

    def simulated() -> tuple[EvaluationGrid, xr.Dataset]:
        evaluation = EvaluationGrid.surveyed(model, lags, step, observables, run.get("seed", 0))
        values, errors = _from_runs(model, evaluation, field, **run)
        about = {"method": "simulation", "step": evaluation.run_step}
        return evaluation, _labelled(model, evaluation, observables, values, errors, **about)

    evaluation, result = by_method(
        model,
        method,
        run,
        closed_form=partial(exactly, _in_closed_form) if linear else None,
        grid=partial(exactly, _on_grids),
        long_run=simulated,
    )
    result.attrs["forcing"] = ", ".join(field.texts)
    if not (intervals and mode_count(model)):
        return result

    def with_intervals(cheap: Statistic) -> xr.Dataset:
        derivatives = partial(_derivatives, cheap, field)
        return bracketed(result, derivatives, cheap.rule, {}, cheap.most_directions // 2)

    on_grid = result.attrs["method"] == "grid"
    return with_cheapest(with_intervals, model, evaluation, grid=on_grid, closed_form=linear, **options)


def forcing_field(model: Dynamics, forcing: Sequence[str | float]) -> Formulas:
    """Hidden variables need not be listed."""
    texts = [forcing] if isinstance(forcing, str | int | float) else list(forcing)
    if len(texts) not in (model.dimension, model.observed):
        raise InputError(
            f"forcing has {len(texts)} entries for the variable(s) {', '.join(model.variables)}. "
            'Give one each, with "0" for a variable that is not forced.'
        )
    with InputError.at("forcing"):
        return model.formulas([*texts, *["0"] * (model.dimension - len(texts))])


def _in_closed_form(
    model: Dynamics, evaluation: EvaluationGrid, forcing: Formulas
) -> tuple[Statistics, Statistics]:
    statistic = ClosedFormStatistic(model, evaluation)
    fine, coarse = (
        _estimates(_derivatives(statistic, forcing, model, push)) for push in (_PUSH / 20, _PUSH / 10)
    )
    return fine, {name: np.abs(value - coarse[name]) for name, value in fine.items()}


def _on_grids(
    model: Dynamics, evaluation: EvaluationGrid, forcing: Formulas
) -> tuple[Statistics, Statistics]:
    axes, worst = choose_axes(model, evaluation.step), np.inf
    fine: Statistics = {}
    errors: Statistics = {}
    for level in range(4):
        growth, depth = (2, 12) if model.dimension == 1 else (1.37, 20)
        statistic = GridStatistic(model, evaluation, resized(axes, growth**level), depth + 4 * level)
        with np.errstate(all="ignore"):
            coarse, fine = fine, _estimates(_derivatives(statistic, forcing, model))
        if not coarse:
            continue
        errors = {name: np.abs(value - coarse[name]) for name, value in fine.items()}
        own, spread = slice(model.dimension), statistic.rule.spread
        error, size = (
            np.abs([part["mean"][own] / spread, part["variance"][own] / spread**2]).max()
            for part in (errors, fine)
        )
        # A forcing can leave the whole law as it is.
        worst = error / max(size, 0.01 * _strength(statistic, forcing))
        if worst <= _AGREEMENT * level:
            break
    if not worst <= _ACCEPTABLE:
        raise ComputationError(
            'grid: the response does not settle as the grid is refined. Use method="simulation".'
        )
    return fine, errors


def _from_runs(
    model: Dynamics,
    evaluation: EvaluationGrid,
    forcing: Formulas,
    paths: int = _PATHS,
    duration: float | None = None,
    seed: int = 0,
    **run: Any,
) -> tuple[Statistics, Statistics]:
    length = duration or _CORRELATION_TIMES * evaluation.time

    def at_level(evaluation: EvaluationGrid, level: int) -> Replicates:
        statistic = LongRunStatistic(model, evaluation, paths, length, seed, level, **run)
        return _derivatives(statistic, forcing, model)

    if evaluation.step:
        values, errors = value_and_error(at_level(evaluation, 0))
    else:
        assert evaluation.run_step
        lags, weights, doubts = whole_lags(evaluation.lags, evaluation.run_step)
        levels = [at_level(replace(evaluation, lags=lags), level) for level in range(2)]
        values, errors = extrapolated(levels, weights, doubts, (*LAGGED, "response_function"))
    return values, {name: np.hypot(errors[name], _NOISY_PUSH**2 * value) for name, value in values.items()}


def _estimates(replicates: Replicates) -> Statistics:
    return {name: values[0] for name, values in replicates.items()}


def _strength(statistic: Statistic, forcing: Formulas) -> float:
    with np.errstate(all="ignore"):
        values = forcing.evaluate(statistic.rule.states)[None]
    if not np.isfinite(values).all():
        raise InputError(
            "forcing: it is not finite at some states that the model reaches. Check its formula."
        )
    return float(statistic.rule.size(Change(values, np.zeros((*values.shape, values.shape[-1]))))[0]) or 1.0


def _derivatives(statistic: Statistic, forcing: Formulas, model: Dynamics, push: float = _PUSH) -> Replicates:
    evaluation = statistic.evaluation
    push = _NOISY_PUSH if isinstance(statistic, LongRunStatistic) else push
    size = push / _strength(statistic, forcing)
    model = statistic.linearised(model) if isinstance(statistic, ClosedFormStatistic) else model
    forced = [_forced(model, forcing, sign * size) for sign in (1, -1)]
    times = np.append(evaluation.lags, evaluation.delays)
    if isinstance(statistic, GridStatistic):
        centre, more, less = map(statistic.measurement, [model, *forced])
        ahead, behind = statistic.replicates(more), statistic.replicates(less)
        kick = centre.grid.weights @ (more.grid.generator - less.grid.generator) / (2 * size)
        curves = centre.modes.paired(kick, times)[None]
    elif isinstance(statistic, ClosedFormStatistic):
        (ahead, behind), law = map(statistic, forced), gaussian_law(model, evaluation.step)
        kick = forcing(law.mean[None])[0]
        curves = np.stack([statistic.readout[0] @ law.propagator(time) @ kick for time in times], axis=-1)[
            None
        ]
    else:
        (ahead, behind), curves = map(statistic, forced), _kicked(statistic, forcing, model, times)
    in_time = dict(zip(_IN_TIME, np.split(curves, [len(evaluation.lags)], axis=-1), strict=True))
    gaps = _gaps(ahead, behind, 2 * push * _ROUNDING)
    return {name: gap / (2 * size) for name, gap in gaps.items()} | in_time


def _forced(model: Dynamics, forcing: Formulas, size: float) -> Dynamics:
    return replace(model, drift=Sum((model.drift, Expansion(forcing, size * np.eye(model.dimension)))))


def _gaps(ahead: Replicates, behind: Replicates, share: float) -> Replicates:
    """The differences, with zero for those below this share of their statistic's natural size."""
    spread, gaps = np.sqrt(np.abs(ahead["variance"])), {}
    units = {"mean": spread, "variance": spread**2, "covariance": spread[..., None] * spread[..., None, :]}
    for name, value in ahead.items():
        unit = 1.0 if name in _PURE_NUMBERS else units.get(name, np.abs(value))
        gaps[name] = np.where(np.abs(value - behind[name]) < share * unit, 0.0, value - behind[name])
    return gaps


def _kicked(statistic: LongRunStatistic, forcing: Formulas, model: Dynamics, times: Array) -> Array:
    """The jackknife of the mean gap between paths that start a small kick apart, on the same noise."""
    paths = int(
        np.clip(
            statistic.paths * statistic.duration / statistic.evaluation.time / 4,
            512,
            statistic.paths * _KICKS_PER_PATH,
        )
    )
    paths -= paths % _GROUPS
    options = {"observables": statistic.evaluation.observables, **statistic.run}
    settling = Ensemble(
        [model],
        statistic.step,
        paths,
        statistic.stream(6),
        start=np.resize(statistic.states, (paths, model.dimension)),
        **options,
    )
    settling.skip(int(6 * statistic.evaluation.time / statistic.step))
    states = settling.record(1)[:, 0, : model.dimension]
    kicks = forcing.evaluate(states)
    size = _NOISY_PUSH / (np.sqrt(((kicks / statistic.rule.spread) ** 2).sum(axis=1).mean()) or 1)

    def kicked(size: float) -> Array:
        if not statistic.evaluation.step:
            # Near a bound the pair moves inward, and so keeps its distance.
            (lower, upper), reach = model.limits, np.abs(size * kicks)
            return np.clip(np.clip(states, lower + reach, upper - reach) + size * kicks, lower, upper)
        # A chain is kicked by forcing one step, so that its R(t) sums to the response of its mean.
        forced = _forced(model, forcing, size / statistic.step)
        return Ensemble(
            [forced], statistic.step, paths, statistic.stream(5), start=states, **statistic.run
        ).record(1)[:, 0]

    starts = kicked(size), kicked(-size)
    pair = [
        Ensemble([model], statistic.step, paths, statistic.stream(7), start=own, **options) for own in starts
    ]
    steps = in_steps(times, statistic.step)
    counts, gaps = np.unique([np.floor(steps), np.ceil(steps)]).astype(int), []
    for jump in np.diff(counts, prepend=0):
        more, less = (ensemble.record(1, (jump, jump))[:, 0] for ensemble in pair)
        gaps.append(mean_difference(model, more, less).reshape(_GROUPS, -1, more.shape[1]).mean(axis=1))
    groups = np.apply_along_axis(partial(np.interp, steps, counts), -1, np.stack(gaps, axis=-1)) / (2 * size)
    return np.concatenate([groups.mean(axis=0)[None], (groups.sum(axis=0) - groups) / (_GROUPS - 1)])


def _labelled(
    model: Dynamics,
    evaluation: EvaluationGrid,
    observables: Mapping[str, str] | None,
    values: Statistics,
    errors: Statistics,
    **about: Any,
) -> xr.Dataset:
    names = [*model.variables, *(observables or {})]
    result = to_dataset(
        names, evaluation.lags.tolist(), evaluation.delays, evaluation.positions, values, errors, **about
    )
    for variable in result.data_vars.values():
        variable.attrs["long_name"] = f"response of: {variable.attrs['long_name']}"
    for name, dimension in _IN_TIME.items():
        meaning = "shift of the mean after a kick of the state by the forcing"
        result[name] = ("variable", dimension), values[name], {"long_name": meaning}
        result[f"{name}_error"] = ("variable", dimension), errors[name], {"long_name": f"error of {name}"}
    return result
