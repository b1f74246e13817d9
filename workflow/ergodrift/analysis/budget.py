"""A learned model's statistics with their intervals, and where the errors come from."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ergodrift.analysis import intervals
from ergodrift.analysis.assumptions import widen_assumed
from ergodrift.analysis.directions import student_factor
from ergodrift.analysis.evaluation_grid import EvaluationGrid
from ergodrift.analysis.intervals import Reaches
from ergodrift.analysis.scales import PLAIN, Scale, of_statistics
from ergodrift.analysis.statistic import (
    ClosedFormStatistic,
    GridStatistic,
    Statistic,
    jackknife_variance,
    with_cheapest,
)
from ergodrift.errors import ComputationError
from ergodrift.models.changes import changes, repaired
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.estimates import QUANTILE
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import mode_count
from ergodrift.statistics.methods import statistics

SOURCES = ("drift", "diffusion", "misfit", "time step", "numerical")
BUDGETED = ("mean", "variance", "skewness", "autocorrelation")


def learned_statistics(
    model: Dynamics,
    result: xr.Dataset,
    step: float | None,
    observables: Mapping[str, str] | None = None,
    accuracy: float | Mapping[str, float] | None = None,
    **run: Any,
) -> xr.Dataset:
    """Add intervals to `result`, the model's statistics at `step`, and for an `accuracy` the budget."""
    if not mode_count(model):
        return result
    evaluation = EvaluationGrid.of(model, result, step, observables)
    scales = of_statistics(model, result, evaluation.observables)
    found = _reaches(model, result, evaluation, scales, **run)
    result = intervals.with_intervals(result, found, scales)
    for end in "low", "high":
        np.fill_diagonal(result[f"covariance_{end}"].values, result[f"variance_{end}"].values)
    return result if accuracy is None else _with_budget(model, result, found, scales, accuracy)


def _reaches(
    model: Dynamics, result: xr.Dataset, evaluation: EvaluationGrid, scales: dict[str, Scale], **run: Any
) -> Reaches:
    """The part of each source in the intervals of `result`, which holds the model's statistics."""

    def spread(statistic: Statistic) -> tuple[Statistic, Reaches]:
        return statistic, intervals.reaches(statistic, statistic.rule, scales, statistic.most_directions)

    statistic, found = with_cheapest(spread, model, evaluation, **run)
    names = [name for name in next(iter(found.values()), {}) if name in result]
    found["numerical"] = intervals.numerical(result, names, scales)
    if model.data and model.fit and model.fit.selected:
        widen_assumed(model, result, found)
    for rival in model.rivals:
        with suppress(ComputationError):
            other = statistics(rival, result["lag"].values.tolist(), **run)
            other = other.isel(variable=slice(model.observed)).reindex(variable=result["variable"])
            intervals.span_results(found, result, other, scales, (*BUDGETED, "kurtosis"))
    if evaluation.step != model.chain_step:
        with suppress(ComputationError):
            found["time step"] = _step_reaches(model, statistic, result, scales, **run)
    return found


def _step_reaches(
    model: Dynamics, statistic: Statistic, result: xr.Dataset, scales: dict[str, Scale], **run: Any
) -> dict[str, Array]:
    """A model stands for the SDE, or for its chain at the data's step. Any other step adds this error."""
    evaluation = replace(statistic.evaluation, step=model.chain_step, run_step=model.step, result=None)
    # The numerical errors of one kind of statistic largely cancel.
    grid, closed_form = isinstance(statistic, GridStatistic), isinstance(statistic, ClosedFormStatistic)
    other = with_cheapest(lambda own: own, model, evaluation, grid=grid, closed_form=closed_form, **run)
    with np.errstate(all="ignore"):
        asked, learned = statistic(model), other(model)
    squares = {
        name: (asked[name][0] - learned[name][0]) ** 2
        - jackknife_variance(asked[name])
        - jackknife_variance(learned[name])
        for name in asked.keys() & learned.keys() & result.keys()
    }
    return {
        name: intervals.shifted(result[name].values, np.sqrt(np.maximum(square, 0)), scales.get(name, PLAIN))
        for name, square in squares.items()
    }


def _with_budget(
    model: Dynamics,
    result: xr.Dataset,
    found: Reaches,
    scales: dict[str, Scale],
    accuracy: float | Mapping[str, float],
) -> xr.Dataset:
    """Each source's half-width, and the length of record at which those of the data come to `accuracy`.

    That is a share of the standard deviation for a mean, of the variance for a variance, and of 1 otherwise.
    """
    variance, duration = result["variance"].values, model.record_length
    units = {"mean": np.sqrt(variance), "variance": variance}
    time = EvaluationGrid.of(model, result, None, None).time
    data: dict[str, Any] = {}
    for name in BUDGETED:
        value, dimensions = result[name].values, result[name].dims
        parts = np.array([found.get(source, {}).get(name, np.zeros((2, *value.shape))) for source in SOURCES])
        sampling, scale = parts[:2].sum(axis=0), scales.get(name, PLAIN)
        first_order = np.stack([sampling.min(axis=0)] * 2) / student_factor(model, time) ** 2
        *halves, whole, linear = (
            np.ptp(intervals.ends(value, squares, scale), axis=0) / 2
            for squares in (*parts, sampling, first_order)
        )
        # Curvature stretches one side, and fades like 1/T. Solve linear/√n + (whole − linear)/n = wanted.
        share = accuracy.get(name, np.nan) if isinstance(accuracy, Mapping) else accuracy
        wanted = share * np.maximum(units.get(name, 1), 1e-300)
        needed = (
            duration * ((linear + np.sqrt(linear**2 + 4 * wanted * (whole - linear))) / (2 * wanted)) ** 2
        )
        data[f"{name}_budget"] = (
            ("source", *dimensions),
            halves,
            {"long_name": f"half-width of {name} by source"},
        )
        data[f"{name}_record_length"] = (
            dimensions,
            needed,
            {"long_name": "length of record for the accuracy", "accuracy": share},
        )
    return result.assign(data).assign_coords(source=list(SOURCES)).assign_attrs(record_length=duration)


def coefficient_bands(model: Dynamics, states: Array) -> dict[str, Array]:
    """The ends of the intervals of the drift and of σσᵀ at each state. A known model has none."""
    if not mode_count(model):
        return {}
    squares = [np.zeros(states.shape), np.zeros((*states.shape, model.dimension))]
    for factor in np.eye(mode_count(model)):
        for total, change in zip(squares, changes(model, states, factor[None]), strict=True):
            total += change[0] ** 2
    drift, diffusion = (QUANTILE * np.sqrt(total) for total in squares)
    bands: dict[str, Array] = {}
    for name, value, half in (
        ("drift", model.drift.evaluate(states), drift),
        ("diffusion", model.diffusion(states), diffusion),
    ):
        bands |= {f"{name}_low": value - half, f"{name}_high": value + half}
    if (better := repaired(model)) is not None:
        missed = better.drift.evaluate(states) - model.drift.evaluate(states)
        bands["drift_low"] += np.minimum(missed, 0)
        bands["drift_high"] += np.maximum(missed, 0)
    own = np.arange(model.dimension)
    bands["diffusion_low"][:, own, own] = np.maximum(bands["diffusion_low"][:, own, own], 0)
    return bands
