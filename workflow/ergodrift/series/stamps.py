"""The time of each row as a number in a stated unit, with calendar months and trading days made even."""

import re
from dataclasses import dataclass

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.series.cells import MONTHS, as_text, kind, numbers
from ergodrift.series.checks import FILL
from ergodrift.series.dates import DAY, from_digits, from_parts, parse_dates
from ergodrift.series.options import ReadOptions
from ergodrift.series.table import Table, stem

UNNAMED_UNIT = "time unit"
YEAR = 365.2425 * DAY
SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": DAY,
    "week": 7 * DAY,
    "month": YEAR / 12,
    "year": YEAR,
}

_FRACTIONS = {"millisecond": 1e-3, "microsecond": 1e-6, "nanosecond": 1e-9, "picosecond": 1e-12}
_SYMBOLS = {"ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9, "ps": 1e-12, "fs": 1e-15} | {
    symbol: years * YEAR
    for years, symbols in ((1e3, "ka ky kyr"), (1e6, "ma myr"))
    for symbol in symbols.split()
}
_AGE = re.compile(r"(?<![a-z])(bp|b2k|ago|ka|ma)\b|^age.*(bp|b2k|ka|kyr?|myr)\b")
_SHORT = {
    "s": "second",
    "sec": "second",
    "min": "minute",
    "h": "hour",
    "hr": "hour",
    "d": "day",
    "yr": "year",
}
_DAYS_A_YEAR = {"360_day": 360, "noleap": 365, "365_day": 365, "all_leap": 366, "366_day": 366}


@dataclass(frozen=True)
class Stamps:
    values: Array  # NaN where a row has no time.
    unit: str
    year: float | None = None  # For dates, which are in seconds: the length of their calendar's year.


def unit_name(word: str) -> str:
    """One spelling for the everyday units. Other words stay as they are."""
    singular = word.strip().lower().removesuffix("s")
    return _SHORT.get(word.strip()) or (singular if singular in SECONDS | _FRACTIONS else word.strip())


def seconds_in(unit: str) -> float | None:
    """The length of a unit that can be converted. That of an age, such as `yr BP`, is its first word's."""
    word = unit_name(re.sub(r"(?i) *(bp|b2k|ago)$", "", unit))
    return (SECONDS | _FRACTIONS | _SYMBOLS).get(word.casefold())


def read_stamps(table: Table, columns: list[int], options: ReadOptions) -> Stamps:
    first, *rest = columns
    column = table.columns[first]
    if hasattr(date := column.iloc[0], "calendar"):
        import cftime

        values = cftime.date2num(column.to_numpy(), "seconds since 1970-01-01", date.calendar)
        return Stamps(np.asarray(values, float), "second", _year(date.calendar))
    if kind(column) == "empty":
        raise table.error(f"the time column {table.label(first)} is empty. Fill or remove it.")
    if kind(column) != "number":
        values = parse_dates(table, first, options.date_order)
        for i in rest if not np.nanmax(values % DAY) else ():  # Unless the dates hold the time of day.
            hours = kind(table.columns[i]) == "number"
            values += 3600 * numbers(table, i) if hours else parse_dates(table, i, None)
        return Stamps(values, "second", YEAR)
    if rest:
        return _from_calendar_columns(table, columns)
    return _from_numbers(table, first)


def _year(calendar: str) -> float:
    return _DAYS_A_YEAR.get(calendar, YEAR / DAY) * DAY


def _from_calendar_columns(table: Table, columns: list[int]) -> Stamps:
    year, second, *rest = columns
    if kind(table.columns[second]) == "text":
        names = as_text(table.columns[second]).str[:3].str.lower()
        table.columns[second] = names.map({name: str(i + 1) for i, name in enumerate(MONTHS)}).fillna(names)
    parts = [numbers(table, i) for i in (year, second, *rest)]
    if stem(table.names[second]).startswith("d") or np.nanmax(parts[1]) > 12:
        parts.insert(1, np.ones(1))  # The day of the year.
    if len(parts) > 2 and ((parts[1] == 2) & (parts[2] == 30)).any():
        days = (parts[0] - 1970) * 360 + (parts[1] - 1) * 30 + parts[2]
        return Stamps(from_parts(np.full(1, 1970), np.ones(1), days, *parts[3:]), "second", 360 * DAY)
    return Stamps(from_parts(*parts), "second", YEAR)


def _from_numbers(table: Table, i: int) -> Stamps:
    values, name = numbers(table, i), stem(table.names[i])
    values = np.where(np.abs(values) < FILL, values, np.nan)
    suffix = re.fullmatch(r"(?:t|time|age)[ _/]+([fpnuμm]?s|sec|min|h|hr|d|[km]?yr|ka|ma|[a-z]+s)", name)
    word = table.units.get(i) or (suffix[1] if suffix else name if unit_name(name) in SECONDS else "")
    word, since, origin = word.partition(" since ")
    unit = unit_name(word) or UNNAMED_UNIT
    if since and unit not in ("month", "year") and (size := seconds_in(unit)):
        return Stamps(values * size + _origin(origin, table.calendar), "second", _year(table.calendar))
    if not word and (dated := from_digits(values)) is not None:
        return Stamps(dated, "second", YEAR)
    if not word and name == "date" and np.nanmin(values) > 3000 and np.nanmax(values) < 80_000:
        return Stamps((values - 25569) * DAY, "second", YEAR)  # A spreadsheet counts days from 1900.
    if _AGE.search(f"{name} {word}".lower()):
        table.notes.append(f"{table.label(i)} was read as an age, which falls as time goes on.")
        values = -values
    return Stamps(values, unit)


def _origin(date: str, calendar: str) -> float:
    import cftime

    try:
        start = cftime.num2date(0, f"seconds since {date}", calendar)
        return float(cftime.date2num(start, "seconds since 1970-01-01", calendar))
    except ValueError:
        return 0.0  # The origin only shifts the times: steps and gaps do not depend on it.


def in_natural_unit(seconds: Array, year: float) -> tuple[Array, str]:
    """Dates in the unit in which they are evenly spaced."""
    steps = np.diff(seconds[:100_000])
    usual = np.median(np.abs(steps[steps != 0])) if steps.any() else 1.0
    if usual > 25 * DAY and (months := _months(seconds / (year / 12))) is not None:
        return (months, "month") if (np.diff(months) % 12).any() else (months // 12, "year")
    if abs(usual - DAY) < 3600 and (days := _trading_days(seconds / DAY)) is not None:
        return days, "trading day"
    unit = next((unit for unit in ("day", "hour", "minute") if usual > 0.99 * SECONDS[unit]), "second")
    return seconds / SECONDS[unit], unit


def _months(months: Array) -> Array | None:
    """Whole months, if each step is within five days of some and the differences do not add up."""
    steps = np.diff(months)
    whole = np.rint(steps)
    slip = np.abs(np.cumsum(steps - whole)).max()
    if np.abs(steps - whole).max() > 0.17 or slip > 0.2 + 1e-3 * np.ptp(months):
        return None
    return np.floor(months[0] + 0.1) + np.append(0, np.cumsum(whole))


def _trading_days(days: Array) -> Array | None:
    """A count of working days, if the same two days of each week are absent. Holidays do not count."""
    whole = np.rint(days - days[0]).astype(np.int64)
    worked = np.bincount(whole % 7, minlength=7) > 0
    if np.abs(days - days[0] - whole).max() > 0.1 or worked.sum() != 5 or np.ptp(whole) < 7:
        return None
    count = whole // 7 * 5 + np.cumsum(worked)[whole % 7]
    steps = np.diff(count)
    holidays = (np.abs(steps) > 1) & (np.abs(steps) <= 3)
    if holidays.sum() <= 1 + 0.08 * len(steps):  # More than any market has are missing rows.
        steps[holidays] = np.sign(steps[holidays])
    return np.append(0.0, np.cumsum(steps))
