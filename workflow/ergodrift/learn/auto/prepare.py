"""Separates cycles and a trend from a series, and gives the series as a fitted model sees it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ergodrift.errors import InputError
from ergodrift.learn.auto.options import Options
from ergodrift.learn.auto.record.seasons import find_cycles
from ergodrift.learn.auto.record.spikes import without_spikes
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.series import Series, joined
from ergodrift.series.stamps import SECONDS

Notes = dict[str, Any]
_BLOCK = 2**16
# The share of the variance that a fit of exact cycles leaves through its own rounding.
_NOISELESS = 1e-9


def as_modelled(series: Series, model: Dynamics) -> Series:
    """The series without the spikes, cycles and trend that were removed before `model` was fitted."""
    return subtract(without_spikes(series, model.notes.get("spikes", [])), model.notes)


def subtract(series: Series, notes: Notes) -> Series:
    if not (notes.get("season") or notes.get("trend")):
        return series
    values = deterministic(notes, series.variables, joined(series.times))
    np.subtract(joined(series.segments), values, out=values)
    return replace(series, segments=np.split(values, np.cumsum([len(own) for own in series.segments[:-1]])))


def deterministic(notes: Notes, variables: Sequence[str], times: Array) -> Array:
    """The cycles and the trend that `notes` describe, `(time, variable)`."""
    values = np.zeros((len(times), len(variables)))
    for part in filter(None, map(notes.get, ("season", "trend"))):
        columns = [variables.index(name) for name in part["coefficients"]]
        weights = np.array(list(part["coefficients"].values())).T
        for first in range(0, len(times), _BLOCK):
            rows = slice(first, first + _BLOCK)
            values[rows, columns] += (
                _features(times[rows] - part["origin"], part.get("frequencies")) @ weights
            )
    return values


def deterministic_parts(series: Series, options: Options) -> Notes:
    """The notes "season" and "trend", where there is one. Angles have neither.

    With t counted from `origin`, a variable's coefficients multiply t, or cos 2πft and sin 2πft for each
    of the `frequencies` in turn.
    """
    columns = [k for k, name in enumerate(series.variables) if name not in series.periods]
    period = None if isinstance(options.season, str) else options.season
    if not columns or (options.season == "none" and not options.detrend):
        return {}
    if period is not None and period <= 2 * series.step:
        raise InputError(f"season: a period of {period:g} needs steps below half of it, not {series.step:g}.")
    notes = _regression(series, columns, [], options.detrend)
    if options.season == "none":
        return notes
    values = joined(subtract(series, notes).segments)
    values = values if len(columns) == values.shape[1] else values[:, columns]
    unit = SECONDS.get(series.time_unit)
    calendar = [SECONDS[name] / unit for name in ("year", "day")] if unit else []
    cycles = find_cycles(joined(series.times), values, series.step, period, calendar)
    return _regression(series, columns, cycles, options.detrend) if cycles else notes


def _regression(series: Series, columns: list[int], cycles: list[list[float]], trend: bool) -> Notes:
    if not (cycles or trend):
        return {}
    times, values = joined(series.times), joined(series.segments)
    origin, span, frequencies = float(times.mean()), np.ptp(times), [f for cycle in cycles for f in cycle]
    size = 2 + 2 * len(frequencies)
    gram, cross = np.zeros((size, size)), np.zeros((size, len(columns)))
    for first in range(0, len(times), _BLOCK):
        clock = times[first : first + _BLOCK] - origin
        design = np.column_stack([np.ones_like(clock), clock * trend / span, _features(clock, frequencies)])
        gram += design.T @ design
        cross += design.T @ (values[first : first + _BLOCK, columns] - values[0, columns])
    weights, names = np.linalg.lstsq(gram, cross, rcond=1e-10)[0], [series.variables[k] for k in columns]
    total = np.array([values[:, k].var() for k in columns]) * len(times)
    left = 1 - np.einsum("ik,ik->k", weights, cross - np.outer(gram[0], cross[0] / len(times))) / total
    for k in np.flatnonzero(left < _NOISELESS):
        raise InputError(
            f"{names[k]} is an exact {'cycle' if cycles else 'trend'}, so no noise is left to model. "
            "Leave it out."
        )

    def described(rows: slice, unit: float) -> Notes:
        shares = np.einsum("ik,ij,jk->k", weights[rows], gram[rows, rows], weights[rows]) / total
        return {
            "origin": origin,
            "coefficients": dict(zip(names, (weights[rows].T / unit).tolist(), strict=True)),
            "variance_explained": dict(zip(names, np.minimum(shares, 1).tolist(), strict=True)),
        }

    notes = {"trend": described(slice(1, 2), span)} if trend else {}
    if cycles:
        notes["season"] = described(slice(2, None), 1) | {
            "period": 1 / cycles[0][0],
            "harmonics": len(cycles[0]),
            "periods": [1 / cycle[0] for cycle in cycles],
            "frequencies": frequencies,
        }
    return notes


def _features(clock: Array, frequencies: list[float] | None) -> Array:
    if frequencies is None:
        return clock[:, None]
    return np.exp(2j * np.pi * np.outer(clock, frequencies)).view(float)
