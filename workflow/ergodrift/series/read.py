"""Turn files, arrays and tables into a `Record`. docs/data.md lists what is understood."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ergodrift.errors import InputError
from ergodrift.series.checks import check_learnable
from ergodrift.series.options import ReadOptions, option
from ergodrift.series.record import Record
from ergodrift.series.segments import to_series
from ergodrift.series.sources import load
from ergodrift.series.table import check_size

MAX_WARNINGS = 20


def read(source: Any, options: ReadOptions | None = None, burn_in: float = 0.0) -> Record:
    """Read a path, an array (n,) or (n, d), pandas or xarray, or a list of them with one track or more each.

    The time `burn_in` is dropped from the start of each track.
    Raises `InputError` where the source is ambiguous, or holds nothing to learn from.
    """
    options = options or ReadOptions()
    items = source if _is_several(source) else [source]
    kept = [(number, item) for number, item in enumerate(items, 1) if len(items) == 1 or not _is_blank(item)]
    if not kept:
        raise InputError("There are no data. Give at least one file, or an array that is not blank.")
    parts, labels, rows = [], [], 0
    for number, item in kept:
        table = load(item, f"Track {number}" if len(items) > 1 else "The data", options)
        labels.append(table.source)
        parts.append(to_series(table, options, burn_in))
        rows += len(parts[-1])
        check_size(f"All sources up to {table.source}", rows, len(parts[-1].variables))
    series = parts[0] if len(parts) == 1 else _merge(parts, labels)
    check_learnable(series, _some(labels))
    return series


def _is_several(source: Any) -> bool:
    """False for plain lists that spell one array: numbers, or more rows than each has entries."""
    if not isinstance(source, list | tuple):
        return False
    if not source:
        return True
    if source[0] is None or isinstance(source[0], Real):
        return False
    size = len(source[0]) if isinstance(source[0], list | tuple) else 0
    rows = 0 < size < len(source) and isinstance(source[0][0], Real)
    return not (rows and all(isinstance(row, list | tuple) and len(row) == size for row in source))


def _is_blank(item: Any) -> bool:
    """Filtering leaves some tracks empty, and they hold no step."""
    return isinstance(item, np.ndarray | pd.Series | pd.DataFrame) and bool(np.all(pd.isna(item)))


def _merge(parts: list[Record], labels: list[str]) -> Record:
    lead = max(range(len(parts)), key=lambda i: np.count_nonzero(parts[i].stepped))
    first = parts[lead]
    regular = all(part.regular for part in parts)
    records: list[Record] = []
    notes: dict[str, list[str]] = {}
    for part, label in zip(parts, labels, strict=True):
        if set(part.variables) != set(first.variables):
            raise InputError(
                f"{label} holds {list(part.variables)}, but {labels[lead]} holds {list(first.variables)}. "
                f"Give the columns the same names, or choose those in common with {option('columns')}."
            )
        if part.stepped.any() and (
            part.time_unit != first.time_unit or (regular and not np.isclose(part.step / first.step, 1, 0.01))
        ):
            raise InputError(
                f"{label} has a step of {part.step:g} ({part.time_unit}), but {labels[lead]} has "
                f"{first.step:g} ({first.time_unit}). Fit them apart, or set one with {option('dt')}."
            )
        for name, unit in part.units.items():
            if first.units.get(name, unit) != unit:
                raise InputError(
                    f"{label} gives {name!r} in {unit}, but {labels[lead]} in {first.units[name]}. "
                    "Convert one of them."
                )
        order = [part.variables.index(name) for name in first.variables]
        records.append(replace(part, values=part.values[:, order]))
        for note in part.warnings:
            notes.setdefault(note, []).append(label)
    warnings = [
        note if len(where) == len(parts) else f"{_some(where)}: {note}" for note, where in notes.items()
    ]
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [f"There are {len(warnings) - MAX_WARNINGS} more notes on single tracks."]
    merged = replace(first.with_rows_of(records), warnings=warnings, regular=regular)
    return (
        merged
        if regular
        else replace(merged, step=float(np.diff(merged.times).mean(where=merged.stepped[1:])))
    )


def _some(labels: list[str]) -> str:
    return labels[0] + f" and {len(labels) - 1} more" * (len(labels) > 1)
