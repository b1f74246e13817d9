"""Dates in their many spellings, as seconds since 1970."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ergodrift.models.parts import Array
from ergodrift.series.cells import DATE, as_text, sample
from ergodrift.series.options import option
from ergodrift.series.table import Table

DAY = 86400.0

_THREE_NUMBERS = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d?)\b"
_TO_ISO = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}
_CHUNK = 250_000  # pandas makes a Python object of each string that it parses.


def seconds(column: pd.Series) -> Array:
    """Dates or durations that pandas already holds as such. A time zone is converted to UTC."""
    if column.dtype.kind == "M":
        column = column.dt.tz_convert(None) if column.dt.tz else column
        return (column.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return column.to_numpy() / np.timedelta64(1, "s")


def parse_dates(table: Table, i: int, order: str | None) -> Array:
    column = table.columns[i]
    if column.dtype.kind in "mM":
        # Seconds since 1970 cannot resolve the steps of a record that lasts under a minute.
        brief = column.max() - column.min() < pd.Timedelta(minutes=1)
        return seconds(column - column.min() if brief else column)
    cells = sample(column)
    if not any(re.match(_THREE_NUMBERS, cell) for cell in cells):
        readings = {"": _parse(column)}
    else:
        long_year = any(re.match(r"\d+\D\d+\D\d{4}", cell) for cell in cells)
        orders = [order] if order else ["dmy", "mdy"] if long_year else list(_TO_ISO)
        readings = {name: _parse(column, name) for name in orders}
    valid = {name: values for name, values in readings.items() if not np.isinf(values).any()}
    if not valid:
        row = max(int(np.isinf(values).argmax()) for values in readings.values())
        raise table.error(
            f"{str(column.iloc[row])[:60]!r} in {table.label(i)} is not a date. Write it like 2024-01-31, or "
            f"remove the {table.row_word}. {option('time')} chooses another column.",
            row,
        )
    ordered = {name: v for name, v in valid.items() if len(set(np.sign(np.diff(v[v == v]))) - {0}) < 2}
    first, *others = (ordered or valid).values()
    if any(not np.array_equal(first, other, equal_nan=True) for other in others):
        raise table.error(
            f"dates such as {cells[len(cells) // 2]} in {table.label(i)} can be read in the orders "
            f"{' and '.join(ordered or valid)}. Choose with {option('date_order')}."
        )
    return first


def _parse(column: pd.Series, order: str | None = None) -> Array:
    """NaN for a blank, and infinity for a cell that is no date. Stops soon after the first of those."""
    result = np.full(len(column), np.nan)
    for start in range(0, len(column), _CHUNK):
        text = as_text(column.iloc[start : start + _CHUNK]).dropna()
        if text.empty:
            continue
        values = _parse_text(text, order)
        result[text.index] = np.where(np.isnan(values), np.inf, values)
        if np.isnan(values).any():
            break
    return result


def _parse_text(text: pd.Series, order: str | None) -> Array:
    first = text.iloc[0]
    if re.fullmatch(r"\d+:\d\d\S*|-?\d+ days?,? .*", first):
        text = text.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        return seconds(pd.to_timedelta(text, errors="coerce"))
    if re.fullmatch(r"\d+:\d\d\S* [AP]M", first, re.I):
        text = "1970-01-01 " + text
    if re.fullmatch(r"\d{4}-?Q\d", first):
        year, quarter = text.str.extract(r"^(\d{4})-?Q([1-4])$").astype(float).to_numpy().T
        return from_parts(year, 3 * quarter - 2)
    if order:
        text = text.str.replace(_THREE_NUMBERS, _TO_ISO[order], regex=True)
        text = text.str.replace(r"^(69|[7-9]\d)-", r"19\1-", regex=True)  # The POSIX rule for centuries.
        text = text.str.replace(r"^(\d\d)-", r"20\1-", regex=True)
    elif re.fullmatch(r"\d{4}M\d+|[A-Za-z]{3}-\d\d", first):
        return _convert(text, "%YM%m" if first[0].isdigit() else "%b-%y")
    values = _convert(text, "ISO8601")
    if (left := np.isnan(values)).any():
        with warnings.catch_warnings(action="ignore"):
            guess = guess_datetime_format(text[left].iloc[0])
        if guess and not guess.startswith(("%Y-%d", "%d/%m", "%m/%d")):
            values[left] = _convert(text[left], guess)
    if (left := np.isnan(values)).any():
        # One at a time, and only forms in which day and month cannot be swapped.
        named = text.str.contains(r"[A-Za-z]|^\d\d?/\d{4}$") & text.map(lambda cell: bool(DATE.match(cell)))
        left &= named.to_numpy(bool)
        values[left] = _convert(text[left], "mixed")
    return values


def _convert(text: pd.Series, form: str) -> Array:
    return seconds(pd.to_datetime(text, format=form, utc=True, errors="coerce", cache=False))


def from_parts(year: Array, month: Array, day: Array | float = 1, *clock: Array) -> Array:
    """Days may run past the month's end, so that a day of the year can stand with January."""
    months = (year - 1970) * 12 + month - 1
    known = np.isfinite(months)
    starts = np.where(known, months, 0).astype("int64").astype("datetime64[M]").astype("datetime64[D]")
    days = np.where(known, starts.astype(float), np.nan) + day - 1
    return days * DAY + sum(part * size for part, size in zip(clock, (3600, 60, 1), strict=False))


def from_digits(values: Array) -> Array | None:
    """Numbers such as 20240131, 202401 or 2024013112, if all of them are dates."""
    low, high = np.nanmin(values), np.nanmax(values)
    pairs = (len(f"{high:.0f}") - 4) // 2
    if not (1 <= pairs <= 5 and low >= 1000 * 100**pairs and high < 3000 * 100**pairs):
        return None
    parts = [values // 100**k % 100 for k in reversed(range(pairs))]
    limits = zip(parts, (1, 1, 0, 0, 0), (12, 31, 24, 59, 59), strict=False)
    if np.nanmax(values % 1) or any(np.nanmin(p) < least or np.nanmax(p) > most for p, least, most in limits):
        return None
    return from_parts(values // 100**pairs, *parts)
