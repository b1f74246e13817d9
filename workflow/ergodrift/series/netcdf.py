"""NetCDF files and xarray objects, flattened to a table with one track after another."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ergodrift.errors import InputError
from ergodrift.files.netcdf import open_netcdf
from ergodrift.series.options import ReadOptions, option
from ergodrift.series.roles import TIME_NAME, TRACK_NAME, declined
from ergodrift.series.table import Table, asked_for, check_size

_VARIABLE_DIMENSIONS = ("variable", "variables", "var", "component", "feature", "dim_1")


def read_netcdf(path: Path, source: str, options: ReadOptions) -> Table:
    with open_netcdf(path) as data:
        return from_xarray(data, source, options)


def from_xarray(data: xr.DataArray | xr.Dataset, source: str, options: ReadOptions) -> Table:
    if isinstance(data, xr.DataArray):
        data = data.to_dataset(name="" if data.name is None or data.name in data.coords else data.name)
    time = _time_dimension(data, source, options)
    bounds = {variable.attrs.get("bounds") for variable in data.variables.values()}
    fields = {
        str(name).replace("__xarray_dataarray_variable__", ""): field.squeeze(
            [dim for dim in field.dims if dim != time and data.sizes[dim] == 1], drop=True
        )
        for name, field in data.data_vars.items()
        if time in field.dims and name not in bounds and not str(name).endswith(("_bnds", "_bounds"))
    }
    if len(fields) == 1 and "variable" in data.coords and data["variable"].size == 1:
        fields = {str(data["variable"].item()): field for field in fields.values()}  # As `simulate` names it.
    extra = list(dict.fromkeys(str(dim) for field in fields.values() for dim in field.dims if dim != time))
    named = [
        dim for dim in extra if dim == options.track or (not options.track and TRACK_NAME.fullmatch(dim))
    ]
    track = named[0] if named else None
    spread = [dim for dim in extra if dim in _VARIABLE_DIMENSIONS or declined(options.track)]
    entries = [
        entry for name, field in fields.items() for entry in _entries(name, field, spread, len(fields))
    ]
    count = len(entries)
    # Of the coordinates, only a clock or a track label is wanted: the others describe the samples.
    for key, coordinate in data.coords.items():
        name = str(key)
        wanted = name in (time, options.time, options.track, *(options.columns or ()))
        if time in coordinate.dims and (wanted or _is_clock(name, coordinate) or TRACK_NAME.fullmatch(name)):
            entries.append((name, coordinate))

    names = [name for name, _ in entries]
    asked = asked_for(names, options)
    kept = [i for i in range(len(names)) if not options.columns or i in asked or _has_role(*entries[i], time)]
    kept = sorted({*kept, *range(count, len(names))})
    sizes = {dim: data.sizes[dim] for dim in (track, time) if dim}
    check_size(source, int(np.prod(list(sizes.values()))), len(kept))
    table = Table(source, names, {}, bare=len(fields) == 1)
    for i in kept:
        name, field = entries[i]
        if others := [dim for dim in field.dims if dim not in sizes]:
            raise table.error(
                f"{name or 'the array'!r} also varies along {others}. Name a dimension of "
                f"tracks with {option('track')}, or give 'none' to make each entry a variable. "
                f"{option('columns')} chooses other variables."
            )
        values = field.variable.set_dims(sizes).transpose(*sizes).to_numpy().ravel()
        table.columns[i] = pd.Series(values, copy=False)
        table.calendar = str(field.attrs.get("calendar", table.calendar)).lower()
        if "units" in field.attrs:
            table.units[i] = str(field.attrs["units"])
        if _is_clock(name, field) and (table.time is None or name == time):
            table.time = i
    if track:
        table.track = len(names)
        table.columns[table.track] = pd.Series(
            np.repeat(np.arange(sizes[track], dtype=np.int32), sizes[time])
        )
        names.append(track)
    return table


def _is_clock(name: str, field: xr.DataArray) -> bool:
    dated = field.dtype.kind == "M" or " since " in str(field.attrs.get("units"))
    return dated or field.attrs.get("axis") == "T" or bool(TIME_NAME.fullmatch(name))


def _has_role(name: str, field: xr.DataArray, time: str) -> bool:
    return _is_clock(name, field) or (field.dims == (time,) and field.dtype.kind != "f")


def _time_dimension(data: xr.Dataset, source: str, options: ReadOptions) -> str:
    dims = [str(dim) for dim, size in data.sizes.items() if size > 1]
    clocks = [
        data[name] for name in data.variables if name == options.time or _is_clock(str(name), data[name])
    ]
    choices = (
        [dim for dim in dims if dim == options.time],
        [str(clock.dims[0]) for clock in clocks if clock.ndim == 1 and clock.name == options.time],
        [dim for dim in dims if TIME_NAME.fullmatch(dim) or dim in ("t", "dim_0")],
        [str(clock.dims[0]) for clock in clocks if clock.ndim == 1],
        [dim for dim in dims if not TRACK_NAME.fullmatch(dim) and dim not in _VARIABLE_DIMENSIONS],
    )
    for choice in choices:
        if len(set(choice)) == 1:
            return choice[0]
    raise InputError(f"{source}: name the time dimension with {option('time')}. The dimensions are {dims}.")


def _entries(name: str, field: xr.DataArray, spread: list[str], count: int) -> list[tuple[str, xr.DataArray]]:
    """A field as named columns: one for each entry of a dimension that lists variables."""
    dim = next((dim for dim in spread if dim in field.dims), None)
    if dim is None:
        return [(name, field)]
    check_size(name or "The array", 0, field.sizes[dim])
    labels = field[dim].to_numpy().astype(str) if dim in field.coords else [""] * field.sizes[dim]
    if count > 1:
        labels = [f"{name} {label or i + 1}" for i, label in enumerate(labels)]
    return [(str(label), field.isel({dim: i})) for i, label in enumerate(labels)]
