"""The operations that step code is written in, defined here for a single path.

`lanes` gives each one a vector form, for several paths at once.
Per-path data are `(row, column)` arrays with a column for each path.
"""

import math
from typing import Any

import numpy as np

# A number for one path, or a vector of numbers for several.
Value = Any

# Rare functions, which call the C library once per path.
LIBM = {
    "expm1": math.expm1,
    "log1p": math.log1p,
    "sinh": math.sinh,
    "cosh": math.cosh,
    "asin": math.asin,
    "acos": math.acos,
    "atan": math.atan,
    "atan2": math.atan2,
}


def columns_from(first: int) -> Value:
    return np.uint64(first)


def fma(a: Value, b: Value, c: Value) -> Value:
    return a * b + c


def sqrt(x: Value) -> Value:
    return math.sqrt(x)


def where(condition: Value, a: Value, b: Value) -> Value:
    return a if condition else b


def as_bits(x: Value) -> Value:
    return np.float64(x).view(np.uint64)


def as_float(bits: Value) -> Value:
    return np.uint64(bits).view(np.float64)


def spread(number: Value, like: Value) -> Value:
    """The same number for every path in `like`."""
    return number


def item(array: Value, index: Value) -> Value:
    """An element of an array that all paths share. An unsigned index spares the test for wrap-around."""
    return array[np.uint64(index)]


def items(array: Value, index: Value, like: Value) -> Value:
    """Elements in a row from `index` on, one for each lane of `like`."""
    return item(array, index)


def add_up(x: Value) -> Value:
    """The sum of the lanes, from the first to the last."""
    return x


def seldom(condition: bool) -> bool:
    """A hint to keep the state in registers for the case in which `condition` is false."""
    return condition


def four_items(array: Value, start: int, index: Value) -> tuple[Value, Value, Value, Value]:
    """Four neighbours in a shared array, at a place that differs by path. `index` is a whole float."""
    first = start + int(index)
    return array[first], array[first + 1], array[first + 2], array[first + 3]


def load(array: Value, row: Value, column: Value) -> Value:
    return array[np.uint64(row), column]


def store(array: Value, row: Value, column: Value, value: Value) -> None:
    array[np.uint64(row), column] = value


def tally(array: Value, row: Value, column: Value) -> None:
    """Add one in a row that differs by path. `row` is a float, and is rounded down."""
    array[np.uint32(row), column] += 1.0
