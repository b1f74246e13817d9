"""Everything that is known about a fit, in one dataset. docs/fit.md describes the checks."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ergodrift.analysis.answers import answer, check
from ergodrift.analysis.budget import learned_statistics
from ergodrift.analysis.questions import Questions
from ergodrift.errors import ComputationError
from ergodrift.inference.given import score_of
from ergodrift.models.dynamics import Dynamics
from ergodrift.series.record import Record
from ergodrift.statistics.averages import TimeAverages
from ergodrift.statistics.exact import applies
from ergodrift.statistics.methods import statistics as model_statistics
from ergodrift.validation.checks import CHECKS, Outcome, judge
from ergodrift.validation.comparison import Comparison
from ergodrift.validation.equilibrium import law_shown, mass_outside
from ergodrift.validation.long_run import long_run_comparisons
from ergodrift.validation.portrait import portrait
from ergodrift.validation.replicas import Observer
from ergodrift.validation.single_steps import single_step_comparisons
from ergodrift.validation.states import visited_states


def assess(
    model: Dynamics,
    series: Record,
    lags: Sequence[float],
    seed: int,
    statistics: xr.Dataset | None = None,
    questions: Questions | None = None,
) -> xr.Dataset:
    """The model's statistics, the data's plain `average_<name>`, the checks, and what the figures show.

    Each comparison is `<name>_data`, `<name>_model` and `<name>_spread` at the points `<name>_at`. The
    model's statistics describe the signal, and the comparisons add the measurement noise back. The attribute
    `answers` holds the error budget and the answers to `questions`, and `score` the likelihood, as JSON.
    """
    check(model, questions := questions or Questions())
    series = replace(series, variables=model.variables[: len(series.variables)], periods=model.periods)
    modelled = series.without(model.observation)
    observer = Observer(model, modelled, seed, visited_states(model, series, 4096))
    averages = TimeAverages.of(modelled)
    stationary = model.stationary
    times = _lags(averages, observer, lags) if statistics is None else statistics["lag"].values.tolist()
    comparisons, beside = single_step_comparisons(observer, averages, stationary)
    parts = [
        _averages(averages, series, times),
        portrait(model, observer.visited, averages.extent),
    ]
    attributes: dict[str, Any] = {
        "stationary": int(stationary),
        "regular": int(series.regular),
        "rows": len(averages),
        "too_coarse": int(bool(model.fit and model.fit.summary.too_coarse)),
        "tracks": int(np.count_nonzero(~series.measured.continued)),
        "segments": int(np.count_nonzero(~series.measured.stepped))
        if series.is_sparse
        else len(series.edges) - 1,
        "correlation_time": averages.correlation_lag * series.step,
        "correlation_times_covered": len(averages) / averages.correlation_lag,
    }
    if observer.shortest_stride > 1:
        attributes["holds_from"] = observer.shortest_stride * series.step
    if modelled is not series:
        parts.append(xr.Dataset({"total_variance": ("variable", TimeAverages.of(series).moments[1])}))
    budgeted = None
    if stationary:
        try:
            statistics = _statistics(observer, averages, times) if statistics is None else statistics
            budgeted = learned_statistics(model, statistics, model.chain_step, accuracy=questions.accuracy)
            observed = {"variable": slice(observer.dimension), "other": slice(observer.dimension)}
            parts.append(budgeted.isel(observed))
        except ComputationError as error:
            attributes["statistics_failure"] = str(error)
        long_run, beside = long_run_comparisons(observer, averages)
        comparisons |= long_run
        attributes["mass_outside"] = mass_outside(observer, beside, averages.extent)
        if budgeted is not None:
            shown = law_shown(budgeted, averages, beside, observer.noise)
            comparisons |= {
                name: replace(long_run[name], shown=shown) for name in ("moments", "distribution")
            }
    with suppress(ComputationError):  # Asking for the likelihood gives the reason.
        attributes["score"] = json.dumps(vars(score_of(model, series)))
    attributes["answers"] = json.dumps(answer(model, questions, times, budgeted))
    parts += [_checks(comparisons), _trace(averages, series.step), beside.excerpt()]
    return xr.merge(parts, join="exact", compat="override", combine_attrs="override").assign_attrs(attributes)


def _lags(averages: TimeAverages, observer: Observer, given: Sequence[float]) -> list[float]:
    """By default, whole numbers of samples around the correlation time."""
    if len(given):
        return sorted(set(map(float, given)))
    counts = {
        max(observer.shortest_stride, int(float(f"{averages.correlation_lag * k:.1g}"))) for k in (0.25, 1, 2)
    }
    return [float(f"{count * observer.series.step:.12g}") for count in sorted(counts)]


def _statistics(observer: Observer, averages: TimeAverages, lags: Sequence[float]) -> xr.Dataset:
    """`auto` learns the SDE, and the paper's learners its Euler–Maruyama chain at the data's step."""
    model, step = observer.model, observer.model.chain_step
    if applies(model) and not model.periods:
        return model_statistics(model, lags, step=step)
    # A run some fifty times the record adds nothing to the record's own uncertainty.
    duration = observer.series.step * float(
        np.clip(len(averages) / 2, 50 * averages.correlation_lag, 500 * averages.correlation_lag)
    )
    return model_statistics(model, lags, step=step, duration=duration, seed=observer.seed)


def _averages(averages: TimeAverages, series: Record, lags: Sequence[float]) -> xr.Dataset:
    names = "average_mean", "average_variance", "average_skewness", "least", "greatest"
    values = zip(names, [*averages.moments, *averages.extent], strict=True)
    correlations = np.reshape(
        [averages.autocorrelation(lag / series.step) for lag in lags],
        (len(lags), len(series.variables)),
    )
    return xr.Dataset(
        {name: ("variable", own) for name, own in values}
        | {"average_autocorrelation": (("variable", "lag"), correlations.T)},
        {"variable": list(series.variables), "lag": np.array(lags, dtype=float)},
    )


def _checks(comparisons: Mapping[str, Comparison]) -> xr.Dataset:
    variables: dict[str, Any] = {
        f"{name}_{part}": (("variable", f"{name}_point"), np.asarray(getattr(comparison, part), dtype=float))
        for name, comparison in comparisons.items()
        for part in ("at", "data", "model", "spread")
    }
    outcomes = {
        name: judge(check, comparisons[check.comparison])
        for name, check in CHECKS.items()
        if check.comparison in comparisons
    }
    outcomes = {name: own for name, own in outcomes.items() if not np.isnan(own.gap).all()}
    found = {part: np.array([getattr(own, part) for own in outcomes.values()]) for part in Outcome._fields}
    strong = found["resolution"] <= [[CHECKS[name].gross] for name in outcomes]
    # A variable without faint fast motions has no fault in them.
    strong |= np.isnan(found["gap"]) & [[name == "fast_spectrum"] for name in outcomes]
    found["failed"] = found["gap"] > found["allowed"]
    found["undecided"] = ~(strong | found["failed"])
    variables |= {f"check_{part}": (("check", "variable"), values) for part, values in found.items()}
    return xr.Dataset(variables, {"check": list(outcomes)})


def _trace(averages: TimeAverages, step: float, size: int = 1000) -> xr.Dataset:
    """The record in brief: the lowest and highest value in each stretch, with gaps closed."""
    first = np.unique(np.arange(size) * len(averages) // size)
    low, high = (extreme.reduceat(averages.values, first).T for extreme in (np.fmin, np.fmax))
    dimensions = "variable", "elapsed"
    return xr.Dataset(
        {"trace_low": (dimensions, low), "trace_high": (dimensions, high)}, {"elapsed": first * step}
    )
