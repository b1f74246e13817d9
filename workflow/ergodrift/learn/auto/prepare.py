"""Separates cycles and a trend from a series."""

import numpy as np

from ergodrift.errors import InputError
from ergodrift.learn.auto.options import Options
from ergodrift.learn.auto.record.seasons import find_cycles
from ergodrift.learn.least_squares import NormalEquations
from ergodrift.models.observation import Observation, Season, Trend, waves
from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.series.stamps import SECONDS

# The share of the variance that a fit of exact cycles leaves through its own rounding.
_NOISELESS = 1e-9


def deterministic_parts(series: Record, options: Options) -> Observation:
    """An exact observation with the series' cycles and trend, where it has any. Angles have neither.

    The series has only whole rows.
    """
    columns = [k for k, name in enumerate(series.variables) if name not in series.periods]
    period = None if isinstance(options.season, str) else options.season
    if not columns or (options.season == "none" and not options.detrend):
        return _regression(series, columns, [], False)
    if period is not None and period <= 2 * series.step:
        raise InputError(f"season: a period of {period:g} needs steps below half of it, not {series.step:g}.")
    trend = _regression(series, columns, [], options.detrend)
    if options.season == "none":
        return trend
    values = series.without(trend).values
    values = values if len(columns) == values.shape[1] else values[:, columns]
    unit = SECONDS.get(series.time_unit)
    calendar = [SECONDS[name] / unit for name in ("year", "day")] if unit else []
    cycles = find_cycles(series.times, values, series.step, period, calendar)
    return _regression(series, columns, cycles, options.detrend) if cycles else trend


def _regression(series: Record, columns: list[int], cycles: list[list[float]], trend: bool) -> Observation:
    exact = np.zeros(len(series.variables))
    if not (cycles or trend):
        return Observation(exact)
    times, values = series.times, series.values
    origin, span, frequencies = float(times.mean()), np.ptp(times), [f for cycle in cycles for f in cycle]

    def features(clock: Array) -> Array:
        return np.column_stack([np.ones_like(clock), clock * trend / span, waves(clock, frequencies)])

    equations = NormalEquations.stream(features, times - origin, values[:, columns] - values[0, columns])
    weights, gram, names = (
        equations.solve(cutoff=1e-10),
        equations.gram,
        [series.variables[k] for k in columns],
    )
    total = np.array([values[:, k].var() for k in columns])
    left = np.diag(equations.residual_covariance(weights)) / total
    for k in np.flatnonzero(left < _NOISELESS):
        raise InputError(
            f"{names[k]} is an exact {'cycle' if cycles else 'trend'}, so no noise is left to model. "
            "Leave it out."
        )

    def part(rows: slice, unit: float) -> tuple[float, dict[str, tuple[float, ...]], dict[str, float]]:
        shares = np.einsum("ik,ij,jk->k", weights[rows], gram[rows, rows], weights[rows]) / total
        coefficients = dict(zip(names, map(tuple, (weights[rows].T / unit).tolist()), strict=True))
        return origin, coefficients, dict(zip(names, np.minimum(shares, 1).tolist(), strict=True))

    periods = tuple(1 / cycle[0] for cycle in cycles)
    return Observation(
        exact,
        season=Season(*part(slice(2, None), 1), tuple(frequencies), periods, len(cycles[0]))
        if cycles
        else None,
        trend=Trend(*part(slice(1, 2), span)) if trend else None,
    )
