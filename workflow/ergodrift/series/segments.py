"""Put one table's rows in time order, and cut them at gaps, restarts and the ends of tracks."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from ergodrift.models.catalogue import default_names
from ergodrift.models.parts import Array
from ergodrift.series.cells import as_text, numbers
from ergodrift.series.checks import FILL, blank_missing
from ergodrift.series.clock import Mask, find_clock
from ergodrift.series.options import ReadOptions, option
from ergodrift.series.record import Record
from ergodrift.series.roles import TIME_NAME, Roles, assign, stack_months
from ergodrift.series.stamps import UNNAMED_UNIT, YEAR, in_natural_unit, read_stamps, seconds_in, unit_name
from ergodrift.series.table import Table, stem

_TOTAL = r"(?:grand |sub)?(?:totals?|sum|mean|average)\W*"


@dataclass
class _Rows:
    values: Array
    times: Array
    tracks: np.ndarray

    def take(self, rows: np.ndarray) -> None:
        self.values, self.times, self.tracks = self.values[rows], self.times[rows], self.tracks[rows]

    @property
    def same_track(self) -> Mask:
        return self.tracks[1:] == self.tracks[:-1]


def to_series(table: Table, options: ReadOptions, burn_in: float) -> Record:
    """Empties the table as it goes, to save memory. The step is NaN if no track has two rows."""
    table = stack_months(table)
    roles = assign(table, options)
    stamps = read_stamps(table, roles.time, options) if roles.time else None
    values = _values(table, roles, options)
    times = stamps.values if stamps else np.arange(len(values), dtype=float)
    rows = _Rows(values, times, _tracks(table, roles, values))
    unit, year = (stamps.unit, stamps.year) if stamps else ("sample", None)
    name = stem(table.names[roles.time[0]]) if roles.time else "t"
    if options.time is None and name != "t" and not (TIME_NAME.fullmatch(name) or (name and year)):
        table.notes.append(f"Time was read from {table.label(*roles.time)}. {option('time')} overrides this.")
    table.columns.clear()

    del stamps, values, times
    pa.default_memory_pool().release_unused()  # Arrow keeps freed columns for reuse, which NumPy cannot do.

    _arrange(table, rows, timed=bool(roles.time))
    dates = rows.times if year == YEAR else None
    if year:
        rows.times, unit = in_natural_unit(rows.times, year)
    step, joined, regular = (
        _step(table, roles, rows, unit, options) if roles.time else (1.0, rows.same_track, True)
    )
    new_step, unit = _rescaled(table, roles, step, unit, year, options)
    if np.isfinite(step) and new_step != step:
        rows.times *= new_step / step

    valid = np.asarray(np.isfinite(rows.values).all(axis=1))
    if blanks := np.count_nonzero(~np.trim_zeros(valid)):
        table.notes.append(f"{blanks:,} row(s) with a blank or a fill value were treated as gaps.")
    if burn_in:
        early = rows.times < pd.Series(rows.times).groupby(rows.tracks).transform("min").to_numpy() + burn_in
        rows.values[early], valid = np.nan, valid & ~early
        if not (joined & valid[1:] & valid[:-1]).any():
            raise table.error(f"burn_in: {burn_in:g} leaves nothing of the series. Shorten it.")
    continued = joined | (rows.same_track & (rows.times[1:] > rows.times[:-1]))
    names = _names(table, roles)
    return Record(
        names,
        rows.values,
        rows.times,
        np.append(False, joined),
        np.append(False, continued),
        new_step,
        unit,
        dates=dates,
        periods={name: table.periods[name] for name in names if name in table.periods},
        units={
            name: table.units[i] for name, i in zip(names, roles.variables, strict=True) if i in table.units
        },
        warnings=table.notes,
        regular=regular,
    )


def _names(table: Table, roles: Roles) -> tuple[str, ...]:
    defaults = default_names(len(roles.variables))
    names = tuple(table.names[i] or default for i, default in zip(roles.variables, defaults, strict=True))
    if twice := [name for name in names if names.count(name) > 1]:
        raise table.error(
            f"several columns are called {twice[0]!r}. Rename them, or choose one by position with "
            f"{option('columns')}."
        )
    return names


def _values(table: Table, roles: Roles, options: ReadOptions) -> Array:
    values = np.empty((len(table.columns[roles.variables[0]]), len(roles.variables)))
    for column, i in zip(values.T, roles.variables, strict=True):
        column[:] = numbers(table, i)
        del table.columns[i]
        blank_missing(table, i, column, options)
        if np.isnan(column).all():
            raise table.error(
                f"{table.label(i)} has no values but blanks and fill values, of size {FILL:g} or more. "
                f"Leave it out with {option('columns')}, or give it in a larger unit."
            )
    return values


def _tracks(table: Table, roles: Roles, values: Array) -> np.ndarray:
    if not roles.tracks:
        return np.zeros(len(values), np.int8)
    codes = np.zeros(len(values), np.int32)
    for i in roles.tracks:
        written = table.columns[i].dtype.kind == "O"
        column = as_text(table.columns[i]) if written else table.columns[i]
        # A spreadsheet often gives the label on a track's first row only.
        own, labels = pd.factorize(column.ffill(), use_na_sentinel=False, size_hint=1000)
        if written and len(lone := labels[np.bincount(own) == 1].dropna()):
            totals = lone[lone.str.fullmatch(_TOTAL, case=False)]
            values[np.isin(own, labels.get_indexer(totals))] = np.nan
            table.notes.append(
                f"{len(lone):,} label(s) in {table.label(i)}, such as {lone[0]!r:.60}, have one row and "
                "so no step. Any row of totals was left out. Check the others for typos."
            )
        codes[:] = pd.factorize(own + codes * np.int64(len(labels)))[0] if codes.any() else own
    if codes.any():
        table.notes.append(f"{codes.max() + 1:,} tracks were told apart by {table.label(*roles.tracks)}.")
    return codes


def _arrange(table: Table, rows: _Rows, timed: bool) -> None:
    """Group the tracks, and reverse those that run backwards. Rows are never sorted by time."""
    if (untimed := np.isnan(rows.times)).any():
        lost = np.count_nonzero(untimed & np.isfinite(rows.values).any(axis=1))
        if lost == len(untimed) or untimed.all():
            raise table.error(f"no row has a time. Choose another column, or 'none', with {option('time')}.")
        if lost:
            table.notes.append(f"{lost:,} row(s) without a time were left out.")
        rows.take(~untimed)
    if (rows.tracks[1:] < rows.tracks[:-1]).any():
        rows.take(np.argsort(rows.tracks, kind="stable"))
    starts = np.append(0, np.flatnonzero(~rows.same_track) + 1)
    ends = np.append(starts[1:], len(rows.times))
    if not timed:
        rows.times = np.arange(len(rows.times), dtype=float)
        rows.times -= np.repeat(starts, ends - starts) if len(starts) > 1 else 0
        return
    later, earlier = rows.times[1:] > rows.times[:-1], rows.times[1:] < rows.times[:-1]
    direction = np.append((later.astype(np.int8) - earlier) * rows.same_track, np.int8(0))
    backward = np.add.reduceat(direction, starts, dtype=np.int32) < 0
    for a, b in zip(starts[backward], ends[backward], strict=True):
        rows.values[a:b], rows.times[a:b] = rows.values[a:b][::-1], rows.times[a:b][::-1]
    if backward.any():
        table.notes.append("Time runs backwards in the source, so the rows were reversed.")


def _step(
    table: Table, roles: Roles, rows: _Rows, unit: str, options: ReadOptions
) -> tuple[float, Mask, bool]:
    """The step, which consecutive rows it joins, and whether it is even. Notes say what the stamps showed."""
    times, same_track, label = rows.times, rows.same_track, table.label(*roles.time)
    clock = find_clock(times, rows.values, same_track)
    if clock is None:
        if same_track.any() and options.dt is None:
            raise table.error(
                f"time never advances in {label}. Check {option('time')}, or give {option('dt')}."
            )
        return np.nan, same_track, True
    back, regular = same_track & (times[1:] < times[:-1]), True
    if clock.spacing == "irregular":
        steps = np.diff(times)[same_track]
        low, high = np.quantile(steps, [0.05, 0.95])
        cause = f"the steps in {label} are irregular: most lie between {low:.4g} and {high:.4g} ({unit})."
        if back.mean() > 0.25:
            raise table.error(
                f"the rows are not in the order of {label}. Sort them, or check {option('track')}."
            )
        if options.dt is not None:
            table.notes.append(f"The rows were treated as evenly spaced, although {cause}")
        elif np.mean(steps == 0) > 0.2:
            raise table.error(
                f"{cause} Many stamps repeat. Give {option('dt')} to treat the rows as evenly spaced. "
                f"If the column is no time or the rows mix tracks, use {option('time')} or {option('track')}."
            )
        else:
            regular, joined = False, clock.joined & (times[1:] > times[:-1])
            clock = replace(clock, joined=joined, step=float(np.diff(times).mean(where=joined)))
            table.notes.append(f"Each step keeps its own length, because {cause}")
    elif clock.spacing != "even":
        table.notes.append(f"The stamps in {label} are {clock.spacing}, and were read as evenly spaced.")
    if unit == "trading day":
        table.notes.append("The dates skip weekends, so trading days were read as consecutive samples.")
    if back.any():
        row = back.argmax()
        table.notes.append(
            f"Time jumps back {back.sum():,} time(s), first from {times[row]:.10g} to {times[row + 1]:.10g} "
            f"({unit}). Each restart begins a new segment."
        )
    if gaps := np.count_nonzero(same_track & ~clock.joined & ~back):
        table.notes.append(f"{label} has {gaps:,} gap(s) or repeated stamp(s), which no step crosses.")
    alone = np.count_nonzero(~clock.joined[1:] & ~clock.joined[:-1] & same_track[1:])
    if alone > 0.2 * len(times):
        table.notes.append(
            f"{alone:,} of {len(times):,} rows have no neighbour {clock.step:g} ({unit}) away."
        )
    if clock.spacing == "rounded":
        _straighten(times, clock.joined, clock.step)
    return clock.step, clock.joined, regular


def _straighten(times: Array, joined: Mask, step: float) -> None:
    """Replace rounded stamps by even ones, from the first stamp of each run."""
    for a, b in pairwise([0, *(np.flatnonzero(~joined) + 1), len(times)]):
        times[a:b] = times[a] + step * np.arange(b - a)


def _rescaled(
    table: Table, roles: Roles, step: float, unit: str, year: float | None, options: ReadOptions
) -> tuple[float, str]:
    """The step and unit after the options have had their say."""
    wanted = unit_name(options.time_unit) if options.time_unit else None
    timed = roles.time and not roles.counter
    if options.dt is not None:
        agrees = timed and abs(options.dt - step) <= 1e-6 * step
        return options.dt, wanted or (unit if agrees else UNNAMED_UNIT)
    if not timed:
        if not wanted:
            table.notes.append(
                f"There is no time column, so rates are per sample. {option('dt')} sets a step."
            )
        return 1.0, wanted or "sample"
    if not wanted or unit in (wanted, UNNAMED_UNIT) or table.assumed_time_unit:
        return step, wanted or unit
    if not ((old := seconds_in(unit)) and (new := seconds_in(wanted))):
        raise table.error(
            f"steps in {unit!r} cannot be converted to {wanted!r}. Give {option('dt')} as well."
        )
    return float(f"{step * old / new:.15g}"), wanted
