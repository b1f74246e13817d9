"""Decide which columns hold the time, the track and the variables."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ergodrift.errors import InputError
from ergodrift.models.dynamics import MAX_VARIABLES
from ergodrift.series.cells import MONTHS, is_real, kind, numbers, sample
from ergodrift.series.options import Column, ReadOptions, option
from ergodrift.series.patterns import climbs_evenly, head, is_whole, one_way, runs_whole, ticks
from ergodrift.series.table import Table, positions, stem

MAX_DEFAULT_VARIABLES = 20

TIME_NAME = re.compile(r"(?:time|date|date[ _]?time|time[ _]?stamp)(?:[ _/]+[a-zµ]{1,7})?", re.I)
TRACK_NAME = re.compile(
    r"(?:.*[ _.])?id|(?:track|traj|trajectory|path|run|replica|replicate|rep|trial|member|ensemble|ens"
    r"|reali[sz]ation|walker|particle|subject|station|site|series|segment)[ _.]?(?:id|no|number)?"
    r"|paths|tracks|members",
    re.I,
)
# These name a clock only if the column runs like one: t may be a temperature.
_CLOCK_NAME = re.compile(
    r"t|t_[a-zµ]+|age(?:[ _].*)?|(?:step|frame|sec|second|minute|hour|day|week|month|year|yr)s?"
)
# Labels that tell rows of one time apart, and yet are no tracks.
_PHASE_NAME = re.compile(r"seas|season|quarter|qtr|weekday")
_QUANTITY_NAME = re.compile(
    r"(?:var|variable|parameter|quantity|measure|indicator|species|channel)(?:.?name)?"
)
_COUNTER_NAME = re.compile(r"|index|unnamed: 0|row|id")
_CALENDAR = {
    "year": "year yr yyyy yy",
    "month": "month mon mo mm",
    "day": "day dy dd da doy dayofyear day_of_year",
    "hour": "hour hr hh",
    "minute": "minute mn min",
    "second": "second sec ss",
}


@dataclass(frozen=True)
class Roles:
    variables: list[int]
    time: list[int]  # None, one, a date and its time of day, or year, month, day, … in that order.
    tracks: list[int]
    counter: bool  # The time column only numbers the rows: it shows gaps, but gives no unit.


def declined(value: Column | None) -> bool:
    return str(value).lower() == "none" and value is not None


def assign(table: Table, options: ReadOptions) -> Roles:
    kinds = {i: kind(column) for i, column in table.columns.items()}
    for i, column in table.columns.items():
        if kinds[i] == "number" and not is_real(column):
            with suppress(InputError):  # A typo matters only if its column is used.
                table.columns[i] = pd.Series(numbers(table, i))
    chosen = [table.find(column, "columns") for column in options.columns or ()]
    tracks = [] if table.track is None else [table.track]
    if options.track is not None and not declined(options.track):
        tracks.append(table.find(options.track, "track"))
    free = {i: kinds[i] for i in kinds if i not in chosen + tracks and kinds[i] != "empty"}
    time = _time(table, free, options)
    free = {i: free[i] for i in free if i not in time}
    if not tracks and options.track is None:
        tracks = _tracks(table, free, time, options)
    free = {i: free[i] for i in free if i not in tracks}
    if clash := [i for i in chosen if i in time + tracks or chosen.count(i) > 1]:
        raise table.error(f"{table.label(clash[0])} is asked for twice. Correct {option('columns')}.")

    variables = chosen or [i for i in free if free[i] == "number" and not _is_spare(table, i, time)]
    if not variables:
        raise table.error(
            f"no column of numbers is left to model. Check {option('columns')} and {option('time')}."
        )
    if len(variables) > MAX_VARIABLES:
        raise table.error(
            f"{len(variables)} variables are past the limit of {MAX_VARIABLES}. "
            f"Choose some with {option('columns')}."
        )
    if len(variables) > MAX_DEFAULT_VARIABLES and not chosen and not table.bare:
        raise table.error(
            f"there are {len(variables)} columns of numbers: {table.label(*variables[:8])}, … "
            f"Choose the variables with {option('columns')}."
        )
    ignored = [i for i in free if i not in variables]
    ignored += [i for i in kinds if kinds[i] == "empty" and table.names[i]]
    if ignored and not chosen:
        table.notes.append(f"Ignored, as text, blanks or another clock: {table.label(*ignored)}.")
    counter = len(time) == 1 and options.time is None and _is_counter(table, time[0])
    return Roles(variables, time, list(dict.fromkeys(tracks)), counter)


def _is_counter(table: Table, i: int) -> bool:
    name = stem(table.names[i])
    return bool(any(table.names) and _COUNTER_NAME.fullmatch(name)) and runs_whole(table.columns[i])


def _calendar_part(name: str) -> str | None:
    return next((part for part, words in _CALENDAR.items() if stem(name) in words.split()), None)


def _is_spare(table: Table, i: int, time: list[int]) -> bool:
    """A second clock, a row number or a part of the date is no variable."""
    column = table.columns[i]
    if stem(table.names[i]) in ("index", "unnamed: 0") and is_whole(head(column)):
        return True
    if not time:
        return ticks(column)
    dated = _calendar_part(table.names[i]) and len(table.names[i]) > 3 and is_whole(head(column))
    return bool(dated) or ticks(column) or (one_way(head(column)) == 1 and ticks(column, 0.2))


def _time(table: Table, free: dict[int, str], options: ReadOptions) -> list[int]:
    if declined(options.time):
        return []
    if options.time is not None:
        if positions(table.names, options.time):
            return [table.find(options.time, "time")]
        return [table.find(part, "time") for part in str(options.time).split(",")]
    if table.time in free:
        return [table.time]
    if dates := [i for i in free if free[i] == "date"]:
        hours = [i for i in dates if all(re.match(r"\d+:\d\d", cell) for cell in sample(table.columns[i]))]
        days = [i for i in dates if i not in hours]
        hours += [i for i in free if _calendar_part(table.names[i]) == "hour" and free[i] == "number"]
        # Of several dates, the time of the sample is the one that changes most often.
        days.sort(key=lambda i: -table.columns[i].iloc[:1000].nunique())
        return days[:1] + hours[:1]
    if parts := _calendar_columns(table, free):
        return parts
    numeric = [i for i in free if free[i] == "number"]
    ways = {i: one_way(head(table.columns[i])) for i in numeric}
    named = [i for i in free if TIME_NAME.fullmatch(stem(table.names[i])) and not _is_other_time(table, i)]
    if len(numeric) + len(options.columns or ()) < 2:
        return named[:1]
    likely = [i for i in numeric if _CLOCK_NAME.fullmatch(stem(table.names[i]))]
    likely = [i for i in likely if ways[i] > 0.7 or climbs_evenly(table.columns[i])]
    likely.sort(key=lambda i: stem(table.names[i]).startswith(("step", "frame")))
    counters = [i for i in numeric if _is_counter(table, i)]
    numeric = [i for i in numeric if i not in counters and not TRACK_NAME.fullmatch(table.names[i])]
    even = [i for i in numeric if ticks(table.columns[i])]
    even.sort(key=lambda i: is_whole(head(table.columns[i])))
    # Rounded or irregular times still run one way. Blocks of one whole number may be tracks instead.
    rising = [i for i in numeric if ways[i] > 0.99 and _is_long_run(table, i)]
    return (named + likely + even + rising + counters)[:1]


def _is_other_time(table: Table, i: int) -> bool:
    """A name such as time_lag or time zone, on a column that does not run like a clock."""
    plain = not re.search(r"[ _/]", stem(table.names[i]))
    return not plain and one_way(head(table.columns[i])) < 0.7


def _is_long_run(table: Table, i: int) -> bool:
    values = head(table.columns[i])
    moves = int(np.count_nonzero(np.diff(values)))
    if is_whole(values) and 3 * moves < len(values):
        return False
    return moves >= 100 and i == 0 if table.bare else moves >= 20


def _calendar_columns(table: Table, free: dict[int, str]) -> list[int]:
    """Year, month, day and so on: by name, or in the first columns of a file without names."""
    if any(table.names):
        named = {_calendar_part(table.names[i]): i for i in reversed(free)}
        order = [named.get(part) for part in _CALENDAR if part != "month" or "month" in named]
        if "month" not in named and "day" not in named:
            return []
        parts = []
        for i in order:
            if i is None or not is_whole(head(table.columns[i])):
                break
            parts.append(i)
        return parts if len(parts) > 1 else []
    parts = []
    for i, (low, high) in enumerate(
        [(1000, 3000), (1, 12), (1, 31), (0, 24), (0, 59)][: len(table.names) - 1]
    ):
        values = head(table.columns[i]) if i in free else np.empty(0)
        if not (len(values) and is_whole(values) and low <= values.min() and values.max() <= high):
            break
        so_far = pd.DataFrame({j: table.columns[j].iloc[:1000] for j in parts}).dropna()
        if parts and np.ptp(values) and so_far.duplicated().mean() < 0.4:
            break  # The time is complete, so this column counts something.
        parts.append(i)
    return parts if len(parts) > 1 else []


def _tracks(table: Table, free: dict[int, str], time: list[int], options: ReadOptions) -> list[int]:
    """Columns of labels: by their names, or else by how their values repeat."""
    labels = {}
    for i, holds in free.items():
        column = table.columns[i]
        if holds == "text" or (is_real(column) and is_whole(head(column))):
            codes, distinct = pd.factorize(column)
            if 2 * len(distinct) <= len(codes):
                labels[i] = codes[codes >= 0]
    if named := [i for i in labels if TRACK_NAME.fullmatch(table.names[i])]:
        return named
    for i, codes in labels.items():
        count = codes.max() + 1
        if count < 2 or (free[i] == "number" and _is_spare(table, i, time)) or len(table.names) < 2:
            continue
        blocks = np.count_nonzero(np.diff(codes)) == count - 1 and len(codes) >= max(20, 3 * count)
        cycles = not time and len(codes) >= 20 and np.array_equal(codes[count:], codes[:-count])
        name = stem(table.names[i])
        parted = _parts_equal_times(table, i, time) and (blocks or not _PHASE_NAME.fullmatch(name))
        if (blocks or parted or cycles) and _QUANTITY_NAME.fullmatch(name):
            raise table.error(
                f"{table.label(i)} may name different quantities. If so, give each a column of its own. "
                f"If they are runs of one system, give it to {option('track')}."
            )
        if free[i] == "text" and (blocks or parted):
            return [i]
        if parted or cycles or (blocks and not (time and options.columns)):
            raise table.error(
                f"{table.label(i)} looks like a label. If it tells tracks apart, give it to "
                f"{option('track')}. If not, give 'none', and check {option('time')} and {option('columns')}."
            )
    return []


def _parts_equal_times(table: Table, i: int, time: list[int]) -> bool:
    """Whether many rows share a time, and column `i` tells them apart with few labels."""
    if not time:
        return False
    keys = pd.DataFrame({j: table.columns[j].iloc[:100_000] for j in (*time, i)}).dropna()
    return bool(keys.duplicated(time).mean() > 0.2 and keys.duplicated().mean() < 0.001)


def stack_months(table: Table) -> Table:
    """A climate table with a row for each year and a column for each month, as one monthly series."""
    months = [i for i, name in enumerate(table.names) if name[:3].lower() in MONTHS and i in table.columns]
    if tuple(table.names[i][:3].lower() for i in months) != MONTHS or months[0] == 0:
        return table
    year = np.repeat(numbers(table, months[0] - 1), 12)
    values = np.column_stack([numbers(table, i) for i in months]).ravel()
    columns = dict(enumerate(map(pd.Series, (year, np.arange(len(year)) % 12 + 1, values))))
    note = "The columns January to December were read as one monthly series."
    return Table(table.source, ["year", "month", "x"], columns, row_word="month", notes=[note])
