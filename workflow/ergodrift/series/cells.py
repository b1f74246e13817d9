"""What the text in a cell means: a number, a date, or nothing."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_complex_dtype, is_numeric_dtype

from ergodrift.errors import InputError
from ergodrift.models.parts import Array
from ergodrift.series.options import option
from ergodrift.series.table import Table

_BLANKS = "NaN -NaN NA N/A Null None Missing <NA> NaT . - -- --- – — ? #N/A #DIV/0! #VALUE! #NUM! #REF!"
MISSING = frozenset(
    spelling for word in _BLANKS.split() for spelling in ("", word, word.lower(), word.upper())
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
NUMBER = re.compile(r"[-+−]?(?:(?:\d[\d.,'\u00a0\u202f]*|[.,]\d+)(?:[ed][-+−]?\d+)?(?<!,)|inf)", re.I)
DATE = re.compile(
    r"(?:\d{4}[-/]\d\d?(?!\d)|\d{1,4}[-/.]\d\d?[-/.]\d|\d+:\d\d|\d+ days?\b|\d{8}T\d"
    r"|\d{4}-?[QM]\d|\d\d?/\d{4}$"
    rf"|(?:[a-z]+,? )?(?:\d+[-. ]*)?(?:{'|'.join(MONTHS)})[a-z]*[-., ]*\d\d?).*",
    re.I,
)
# Digits in groups of three, by decimal mark.
_GROUPED = {
    ".": r"[-+]?[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d*)?",
    ",": r"[-+]?[1-9]\d{0,2}(?:[. ']\d{3})+(?:,\d*)?",
}


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def is_numeric(cell: str) -> bool:
    """Also true of what is meant as a value but will be refused, such as (1.5) or 3%."""
    return is_value(cell) or bool(re.fullmatch(r"[\W\d]*\d[\W\d]*", cell))


def is_real(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column) and not is_complex_dtype(column)


def sample(column: pd.Series) -> list[str]:
    """Up to about 200 cells that are not blank, from all along a column, as text."""
    filled = column.iloc[:: max(1, len(column) // 10_000)].dropna()
    cells = (str(cell).strip() for cell in filled.iloc[:: max(1, len(filled) // 100)])
    return [cell for cell in cells if cell not in MISSING]


def kind(column: pd.Series) -> str:
    """One of number, date, text and empty. Most cells decide, so that a typo is refused, not ignored."""
    if column.isna().all():
        return "empty"
    if is_real(column):
        return "number"
    if column.dtype.kind in "mM":
        return "date"
    cells = sample(column)
    if 2 * sum(bool(DATE.fullmatch(cell)) for cell in cells) > len(cells):
        return "date"
    return "number" if 4 * sum(map(is_numeric, cells)) > len(cells) else "text"


def decimal_mark(cells: Iterable[str], source: str, usual: str | None = None) -> str:
    """The mark that the numbers show. `usual` decides where all could be thousands, like 1,234."""
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell) and not DATE.fullmatch(cell)]
    commas = [cell for cell in numbers if "," in cell]
    if any(not re.fullmatch(_GROUPED["."], cell) for cell in commas):
        return ","
    if not commas or any("." in cell and not re.fullmatch(_GROUPED[","], cell) for cell in numbers):
        return "."
    if usual:
        return usual
    raise InputError(
        f"{source}: the comma in {commas[0]} may mark decimals or thousands. "
        f"Give the decimal mark to {option('decimal')}."
    )


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with the words for a missing value blanked."""
    text = column.astype("string[pyarrow]").str.strip()
    return text.mask(text.isin(MISSING))


def numbers(table: Table, i: int) -> Array:
    """Column `i` as numbers, with NaN for blanks."""
    column = table.columns[i]
    if is_real(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    text = as_text(column).str.replace("−", "-").str.replace("[\u00a0\u202f]", " ", regex=True)
    grouped = text.str.fullmatch(_GROUPED[table.decimal]).fillna(False)
    text[grouped] = text[grouped].str.replace(rf"[^-\d{table.decimal}]", "", regex=True)
    if table.decimal == ",":
        text = text.str.replace(".", "?").str.replace(",", ".")
    text = text.str.replace("(?i)d", "e", regex=True)  # Fortran's exponent
    valid = text.str.fullmatch(r"(?i)[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)")
    if len(bad := np.flatnonzero(~valid.fillna(True).to_numpy(bool))):
        cell = str(column.iloc[bad[0]])[:60]
        remedy = (
            f"Correct or blank it, or check {option('decimal' if NUMBER.fullmatch(cell) else 'columns')}."
        )
        raise table.error(f"{cell!r} in {table.label(i)} is not a number. {remedy}", bad[0])
    return text.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan)
