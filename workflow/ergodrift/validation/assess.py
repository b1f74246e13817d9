"""Everything that is known about a fit, in one dataset. docs/fit.md describes the checks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ergodrift.analysis.answers import answer, check
from ergodrift.analysis.budget import learned_statistics
from ergodrift.analysis.questions import Questions
from ergodrift.errors import ComputationError
from ergodrift.learn.auto.prepare import as_modelled
from ergodrift.models.dynamics import Dynamics
from ergodrift.series.series import Series
from ergodrift.statistics.exact import applies
from ergodrift.statistics.methods import statistics as model_statistics
from ergodrift.validation.checks import CHECKS, judge
from ergodrift.validation.comparison import Comparison
from ergodrift.validation.long_run import long_run_comparisons
from ergodrift.validation.portrait import portrait
from ergodrift.validation.record import Record
from ergodrift.validation.replicas import Observer
from ergodrift.validation.single_steps import single_step_comparisons
from ergodrift.validation.states import visited_states
from ergodrift.validation.transients import settled


def assess(
    model: Dynamics,
    series: Series,
    lags: Sequence[float],
    seed: int,
    statistics: xr.Dataset | None = None,
    questions: Questions | None = None,
) -> xr.Dataset:
    """The model's statistics, the data's plain `average_<name>`, the checks, and what the figures show.

    Each comparison is `<name>_data`, `<name>_model` and `<name>_spread` at the points `<name>_at`. The
    model's statistics describe the signal, and the comparisons add the measurement noise back. The attribute
    `answers` holds the error budget and the answers to `questions`, as JSON.
    """
    check(model, questions := questions or Questions())
    series = replace(series, variables=model.variables[: len(series.variables)])
    modelled = as_modelled(series, model)
    observer = Observer(model, modelled, seed)
    record = Record.of(modelled, observer.angles)
    stationary = model.stationary
    times = _lags(record, observer, lags) if statistics is None else statistics["lag"].values.tolist()
    comparisons = single_step_comparisons(observer, record, stationary)
    parts = [
        _averages(record, series, times),
        portrait(model, visited_states(model, series, 4096), record.extent),
    ]
    attributes: dict[str, Any] = {
        "stationary": int(stationary),
        "regular": int(series.regular),
        "rows": len(record),
        "too_coarse": int(bool(model.fit and model.fit.summary.too_coarse)),
        "segments": len(series.segments),
        "correlation_time": record.fading * series.step,
        "correlation_times_covered": len(record) / record.fading,
    }
    if observer.shortest_stride > 1:
        attributes["holds_from"] = observer.shortest_stride * series.step
    if modelled is not series:
        parts.append(
            xr.Dataset({"total_variance": ("variable", Record.of(series, observer.angles).moments[1])})
        )
    budgeted = None
    if stationary:
        try:
            statistics = _statistics(observer, record, times) if statistics is None else statistics
            budgeted = learned_statistics(model, statistics, model.chain_step, accuracy=questions.accuracy)
            observed = {"variable": slice(observer.dimension), "other": slice(observer.dimension)}
            parts.append(budgeted.isel(observed))
        except ComputationError as error:
            attributes["statistics_failure"] = str(error)
        relaxed = modelled if budgeted is None else settled(modelled, budgeted)
        late = record if relaxed is modelled else Record.of(relaxed, observer.angles)
        long_run, attributes["mass_outside"] = long_run_comparisons(Observer(model, relaxed, seed), late)
        comparisons |= long_run
        attributes["transient_share"] = 1 - len(late) / len(record)
    attributes["answers"] = json.dumps(answer(model, questions, times, budgeted))
    parts += [_checks(comparisons), _trace(record, series.step)]
    return xr.merge(parts, join="exact", compat="override", combine_attrs="override").assign_attrs(attributes)


def _lags(record: Record, observer: Observer, given: Sequence[float]) -> list[float]:
    """By default, whole numbers of samples around the correlation time."""
    if len(given):
        return sorted(set(map(float, given)))
    counts = {max(observer.shortest_stride, int(float(f"{record.fading * k:.1g}"))) for k in (0.25, 1, 2)}
    return [float(f"{count * observer.series.step:.12g}") for count in sorted(counts)]


def _statistics(observer: Observer, record: Record, lags: Sequence[float]) -> xr.Dataset:
    """`auto` learns the SDE, and the paper's learners its Euler–Maruyama chain at the data's step."""
    model, step = observer.model, observer.model.chain_step
    if applies(model) and not model.periods:
        return model_statistics(model, lags, step=step)
    # A run some fifty times the record adds nothing to the record's own uncertainty.
    duration = observer.series.step * float(np.clip(len(record) / 2, 50 * record.fading, 500 * record.fading))
    return model_statistics(model, lags, step=step, duration=duration, seed=observer.seed)


def _averages(record: Record, series: Series, lags: Sequence[float]) -> xr.Dataset:
    names = "average_mean", "average_variance", "average_skewness", "least", "greatest"
    values = zip(names, [*record.moments, *record.extent], strict=True)
    correlations = np.reshape(
        [record.autocorrelation(lag / series.step) for lag in lags],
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
    for part in "gap", "allowed", "point":
        variables[f"check_{part}"] = ("check", "variable"), [getattr(own, part) for own in outcomes.values()]
    dataset = xr.Dataset(variables, {"check": list(outcomes)})
    return dataset.assign(check_failed=dataset["check_gap"] > dataset["check_allowed"])


def _trace(record: Record, step: float, size: int = 1000) -> xr.Dataset:
    """The record in brief: the lowest and highest value in each stretch, with gaps closed."""
    first = np.unique(np.arange(size) * len(record) // size)
    low, high = (extreme.reduceat(record.values, first).T for extreme in (np.minimum, np.maximum))
    dimensions = "variable", "elapsed"
    return xr.Dataset(
        {"trace_low": (dimensions, low), "trace_high": (dimensions, high)}, {"elapsed": first * step}
    )
