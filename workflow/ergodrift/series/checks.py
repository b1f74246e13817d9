"""Values that are no measurements, and records that no model can be learned from."""

import re

import numpy as np

from ergodrift.arguments import LARGEST, SMALLEST
from ergodrift.errors import InputError
from ergodrift.models.parts import Array
from ergodrift.series.options import ReadOptions, option
from ergodrift.series.record import Record
from ergodrift.series.table import Table

FILL = 1e30
MIN_INCREMENTS = 10
# Powers of smaller steps underflow.
_SMALLEST = 1e-50

_CODE = re.compile(r"-?(?:9{2,}(?:\.9+)?|9\.99+|8{3,}|3276[78]|65535|2\.147484e\+09)|-9\.9")


def blank_missing(table: Table, i: int, values: Array, options: ReadOptions) -> None:
    """Turn fill values and declared codes into NaN, in place, and refuse a likely undeclared code."""
    values[(values >= FILL) | (values <= -FILL)] = np.nan
    for code in options.missing or ():
        values[np.abs(values - code) <= 1e-7 * abs(code)] = np.nan  # The file may hold float32.
    if options.missing is not None and (not options.missing or np.isnan(options.missing).any()):
        return
    for end in (np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)):
        if not _CODE.fullmatch(f"{end:.7g}"):
            continue
        rest = values[np.isfinite(values) & (values != end)]
        # The quartiles, because a second code may hide among the rest.
        low, high = np.quantile(rest, [0.25, 0.75]) if len(rest) else (end, end)
        if len(rest) and np.abs(rest - end).min() > 2 * (high - low):
            raise table.error(
                f"{end:.7g} in {table.label(i)} looks like a code for a missing value. Give {end:.7g} to "
                f"{option('missing')} if it is one, or nan if it is a measurement.",
                int((values == end).argmax()),
            )


def require_steps(series: Record, count: int, of_whole_rows: bool = False) -> None:
    """Refuse a record that gives a fit only `count` steps, if that is too few."""
    if count < (needed := max(MIN_INCREMENTS, len(series.variables) + 2)):
        raise InputError(
            f"there are only {count} steps between valid samples, and a fit needs at least {needed}. Give a "
            f"longer record, or leave out gappy columns with {option('columns')}."
            + f" An equation of your own, given as {option('model')}, needs no whole rows."
            * (of_whole_rows and series.transitions > 10 * needed)
            + "".join(f" {warning}" for warning in series.warnings)
        )


def check_learnable(series: Record, source: str) -> None:
    names = series.variables
    with InputError.at(source):
        require_steps(
            series,
            min(series.column(k).transitions for k in range(len(names)))
            if series.is_sparse
            else series.transitions,
        )
    if not SMALLEST <= series.step <= LARGEST:
        raise InputError(
            f"{source}: a step of {series.step:g} is outside {SMALLEST:g} to {LARGEST:g}. Give it in another "
            f"unit with {option('dt')}."
        )
    states, moves = _sample(series)
    for i in np.flatnonzero(~moves.any(axis=0)):
        if not np.diff((own := series.column(int(i))).values[:, 0])[own.stepped[1:]].any():
            raise InputError(
                f"{source}: {names[i]!r} is constant, so it has no dynamics. Leave it out with "
                f"{option('columns')}, or name it with {option('track')} if it labels tracks."
            )
    for i in np.flatnonzero(moves.any(axis=0) & (np.abs(moves).max(axis=0, initial=0) < _SMALLEST)):
        raise InputError(f"{source}: {names[i]!r} moves by under {_SMALLEST:g}. Give it in a smaller unit.")
    if 1 < len(names) < len(moves) - 1 and moves.any(axis=0).all():
        # Variables that share a trend are close too, but their steps are not.
        levels, directions = np.linalg.eigh(_correlation(states - states.mean(axis=0)))
        if levels[0] < 1e-6 and np.linalg.eigvalsh(_correlation(moves))[0] < 1e-3:
            tied = [
                repr(name) for name, part in zip(names, directions[:, 0], strict=True) if abs(part) > 0.01
            ]
            raise InputError(
                f"{source}: {' and '.join(tied)} are identical or collinear, so their effects cannot be told "
                f"apart. Leave one out with {option('columns')}."
            )


def _sample(series: Record) -> tuple[Array, Array]:
    """States and their next steps, from all along the record."""
    values, ends = series.whole.values, np.flatnonzero(series.whole.stepped)
    ends = ends[:: 1 + len(ends) // 50_000]
    return values[ends - 1], values[ends] - values[ends - 1]


def _correlation(values: Array) -> Array:
    values = values / np.maximum(np.abs(values).max(axis=0), 1e-300)
    values /= np.maximum(np.linalg.norm(values, axis=0), 1e-300)
    return values.T @ values
