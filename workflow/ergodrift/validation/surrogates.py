"""Records that a fitted model makes, measured as its data were."""

from dataclasses import replace
from math import ceil

import numpy as np
import xarray as xr

from ergodrift.engine.instrument import Instrument
from ergodrift.errors import InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.series.record import Record
from ergodrift.statistics.survey import survey

MAX_VALUES = 2**30
# Irregular times and exposures are rounded to this many parts of a step, or more.
_PARTS = 64


def surrogates(
    model: Dynamics, series: Record | None, count: int, length: int | None, seed: int
) -> xr.DataArray:
    """At the times of the series' longest track or, without it or with a `length`, at even steps."""
    if (data := model.data) is None:
        raise InputError("surrogates: this model was not fitted to a series. Use `simulate`.")
    step, observed = data.step, model.observed
    track = series and series.longest_track()
    if track is None or length is not None:
        length = length or data.increments + 1
        _require_room(count * length * observed)
        first = track.times[0] if track else data.first_time
        even = Record.even(model.variables[:observed], np.zeros((length, observed)), step, first)
        if track and track.dates is not None:
            pace = np.ptp(track.dates) / np.ptp(track.times)
            even = replace(even, dates=track.dates[0] + pace * (even.times - first))
        track = even
    _require_room(count * track.values.size)
    waits, spans = track.waits()
    parts = ceil(step / (model.step or step) * (1 - 1e-6))
    if not model.chain_step and (not track.regular or model.observation.exposure):
        parts = max(parts, _PARTS)
    instrument = Instrument(model, model.observation, step / parts, count, (seed, 1))
    windows = instrument.windows(spans * parts / step)
    gaps = np.maximum(np.rint(np.append(0, waits[1:]) * parts / step), windows).astype(np.int64)
    gaps[1:] = np.maximum(gaps[1:], 1)
    values = np.moveaxis(
        instrument.measure(_starts(model, series, step, count, seed), gaps.cumsum(), windows), 0, -1
    )
    values += model.observation.deterministic(model.variables[:observed], track.times)
    values[:, np.isnan(track.values)] = np.nan
    time = track.times if track.dates is None else (1e6 * track.dates).round().astype("datetime64[us]")
    coordinates = {"path": np.arange(count), "time": time, "variable": list(model.variables[:observed])}
    return xr.DataArray(values, coordinates, list(coordinates), "surrogate", {"seed": seed})


def _starts(model: Dynamics, series: Record | None, step: float, count: int, seed: int) -> Array:
    """Draws from the invariant law or, where the record establishes none, its own first sample."""
    if model.stationary:
        states = survey(model, model.step or step, (seed, 0)).states[:, : model.dimension]
        return np.random.default_rng(seed).choice(states, count)
    start = model.start.copy()
    if series:
        first = series.without(model.observation).longest_track().measured.values[0]
        np.copyto(start[: model.observed], first, where=np.isfinite(first))
    return np.tile(np.clip(start, *model.limits), (count, 1))


def _require_room(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"these surrogates would take {8 * values / 1e9:.3g} GB. Ask for fewer, or shorter ones."
        )
