"""What every format is first read into: columns of cells, with what the source says about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from ergodrift.errors import InputError, suggest
from ergodrift.series.options import Column, ReadOptions, option

MAX_ROWS = 50_000_000
MAX_CELLS = 200_000_000
MAX_COLUMNS = 10_000

_UNIT = re.compile(r"(.*\S)(?:\s+\((.+)\)|\s*\[(.+)\])")


@dataclass
class Table:
    """Columns by position. An unnamed one has the name "", and one that is not needed may be absent."""

    source: str
    names: list[str]
    columns: dict[int, pd.Series]
    first_row: int = 1
    row_word: str = "row"
    bare: bool = False  # An array holds variables unless a column is beyond doubt a clock.
    decimal: str = "."
    calendar: str = "standard"
    time: int | None = None  # Set where the format itself marks the column.
    track: int | None = None
    assumed_time_unit: bool = False  # The file states none, so an option renames it and converts nothing.
    units: dict[int, str] = field(default_factory=dict)
    periods: dict[str, tuple[float, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        for i, name in enumerate(self.names):
            if match := _UNIT.fullmatch(name):
                self.units.setdefault(i, match[2] or match[3])

    def label(self, *columns: int) -> str:
        return ", ".join(repr(self.names[i]) if self.names[i] else f"column {i + 1}" for i in columns)

    def error(self, message: str, row: int | None = None) -> InputError:
        place = "" if row is None else f", {self.row_word} {self.first_row + row}"
        return InputError(f"{self.source}{place}: {message}")

    def find(self, column: Column, key: str) -> int:
        """The position of the column that option `key` asks for."""
        found = positions(self.names, column)
        if len(found) == 1:
            return found[0]
        if found:
            raise self.error(f"{len(found)} columns are called {column!r}. Give a position to {option(key)}.")
        named = list(filter(None, self.names))
        remedy = suggest(column, named) if named else "The columns have no names."
        raise self.error(
            f"{option(key)} asks for {column!r}, but there is no such column. {remedy} "
            f"Positions run from 1 to {len(self.names)}."
        )


def stem(name: str) -> str:
    """A name without its unit, in lower case."""
    match = _UNIT.fullmatch(name)
    return (match[1] if match else name).casefold()


def positions(names: Sequence[str], column: Column) -> list[int]:
    """The columns that a name or position may mean. An exact name comes before a position."""
    text = str(column).strip()
    if isinstance(column, str) and (exact := [i for i, name in enumerate(names) if name == text]):
        return exact
    if text.isdecimal():
        return [int(text) - 1] if 1 <= int(text) <= len(names) else []
    return [i for i, name in enumerate(names) if text.casefold() in (name.casefold(), stem(name))]


def asked_for(names: Sequence[str], options: ReadOptions) -> set[int]:
    """Every column that the options mention."""
    asked = [*(options.columns or ()), options.time, *str(options.time).split(","), options.track]
    return {i for column in asked if column is not None for i in positions(names, column)}


def check_size(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source}: {columns:,} columns are more than the limit of {MAX_COLUMNS:,}. "
            "Time must run down the rows: transpose the data if it runs across."
        )
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{source}: about {rows:,} rows of {columns} column(s) are past the limit of {MAX_ROWS:,} rows "
            f"and {MAX_CELLS:,} values. Use a part of the record, or fewer columns."
        )
