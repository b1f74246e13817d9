"""Find the names and the first row of data among the top rows of a text file or a sheet."""

import re
from dataclasses import dataclass, field
from statistics import mode

from ergodrift.errors import InputError
from ergodrift.series.cells import MISSING, is_numeric, is_value

TOP_ROWS = 1000

_UNIT = re.compile(r"[(\[].*|.*[/°%].*|[kmcµunpf]?(?:s|m|g|Hz|Pa|V)|hPa|K|deg\w*|units?|-|y{4}-.*|UTC")


@dataclass
class Header:
    start: int  # The index of the first row of data.
    names: list[str]
    units: dict[int, str] = field(default_factory=dict)


def width(row: list[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)


def find_header(rows: list[list[str]], source: str) -> Header:
    """Data begin with the first run of rows that hold values where the last rows do."""
    body = [row for row in rows if any(map(is_value, row))]
    if not body:
        raise InputError(f"{source}: there are no rows of numbers in the first {TOP_ROWS} lines.")
    body = body[len(body) // 2 :][-50:]
    size = mode(map(width, body))
    valued = [i for i in range(size) if 4 * sum(i < len(r) and is_value(r[i]) for r in body) > len(body)]

    def cells(row: list[str]) -> list[str]:
        return [row[i] for i in valued if i < len(row) and row[i] not in MISSING]

    def is_data(row: list[str]) -> bool:
        return len(row) >= size and all(map(is_value, cells(row)))

    filled = [i for i, row in enumerate(rows) if cells(row)]
    runs = (i for k, i in enumerate(filled) if all(is_data(rows[j]) for j in filled[k : k + 2]))
    start = next(runs, len(rows))
    if start < len(rows) and _is_numbering(rows[start], rows[start + 1 : start + 11]):
        return Header(start + 1, ["" if cell else "index" for cell in rows[start][: width(rows[start])]])

    # R names every column but the first, and a date with its time of day takes one name.
    labelled = start < len(rows) and not re.fullmatch(r"-?\d*[.,]\d+([eE].*)?", rows[start][0])
    above = [i for i in range(start) if width(rows[i]) >= size - labelled and set(rows[i]) - MISSING]
    words = [i for i in above if not any(map(is_numeric, cells(rows[i])))]
    words = words or [i for i in above[-1:] if len(rows[i]) >= size and not is_numeric(rows[i][valued[0]])]
    widest = max(map(width, body))
    if not words:
        while start and len(rows[start - 1]) >= size and all(map(is_numeric, cells(rows[start - 1]))):
            start -= 1  # A mistyped first row is to be refused, not skipped.
        return Header(start, [""] * widest)
    block = [i for k, i in enumerate(words[::-1][:4]) if i == words[-1] - k]
    best = max(block, key=lambda i: (len({c for c in rows[i] if c and not _UNIT.fullmatch(c)}), i))
    units = enumerate(rows[best + 1]) if best < words[-1] else ()
    names = rows[best]
    if len(names) == size - 1:
        names = ["", *names]
    names = (names + [""] * size)[: max(size, width(names), min(widest, len(names)))]
    return Header(words[-1] + 1, names, {i: unit.strip("()[]") for i, unit in units if unit.strip("-")})


def _is_numbering(row: list[str], below: list[list[str]]) -> bool:
    """pandas writes 0, 1, … above unnamed columns. Above a rising first column, it is data instead."""
    first = [cells[0].replace(",", ".") for cells in below if cells]
    if [cell for cell in row if cell] != [str(i) for i in range(sum(map(bool, row)))]:
        return False
    times = [float(cell) for cell in first if re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", cell)]
    return not row[0] or (any("." in cell for cell in first) and times != sorted(times))
