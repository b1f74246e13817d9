"""Delimited text. The top lines show the layout, and pandas then parses the file block by block."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa

from ergodrift.errors import InputError
from ergodrift.series.cells import MISSING, NUMBER, as_text, decimal_mark, is_real, is_value
from ergodrift.series.header import TOP_ROWS, Header, find_header, width
from ergodrift.series.options import ReadOptions, option
from ergodrift.series.patterns import may_have_role
from ergodrift.series.simulators import PLUMED_FIELDS, declared_names, describe
from ergodrift.series.table import Table, asked_for, check_size

BLOCK = 1 << 22  # characters
MAX_LINE = 1 << 20

# A spreadsheet's #N/A is a missing value, not a comment.
_COMMENT = re.compile(r"^[ \t]*(?:#(?!N/A|[A-Z/0]+!)|[@%!&]|//|```).*|[ \t]#[ \t].*", re.M)
_SPACES = " "


def read_text(path: Path, source: str, options: ReadOptions) -> Table:
    packed = path.suffix.lower() == ".gz"
    with (gzip.open if packed else open)(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(iter(lambda: _line(file, source), ""), TOP_ROWS))
        table, separator, start = _layout(lines, source, options)
        expected = 0 if packed else path.stat().st_size * len(lines[start:]) // len("".join(lines))
        cells = max(
            len(table.names), *(len(_split(line, separator)) for line in lines[start : start + 50]), 0
        )
        parts: dict[int, list[pd.Series]] = {}
        rows = 0
        for block in _blocks(file, lines, start, table):
            frame = _parse(block, table, separator, cells, rows)
            if not parts:
                asked = asked_for(table.names, options)
                spare = options.columns and len(frame) >= TOP_ROWS
                parts = {i: [] for i in frame if not spare or i in asked or may_have_role(frame[i])}
            rows += len(frame)
            # Lines lengthen as times grow, so the estimate gets some slack.
            check_size(source, max(rows, expected * 2 // 3), len(parts))
            for i, part in parts.items():
                part.append(_compact(frame[i]))
    table.columns = {i: _join(parts.pop(i), table.decimal) for i in list(parts)}
    return table


def _line(file: TextIO, source: str) -> str:
    line = file.readline(MAX_LINE)
    if "\0" in line:
        raise InputError(f"{source}: this is not UTF-8 text. Save it as CSV UTF-8, xlsx, Parquet or NetCDF.")
    if len(line) == MAX_LINE:
        raise InputError(f"{source}: a line is over {MAX_LINE:,} characters. Write one line for each time.")
    return line


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == _SPACES else line.rstrip("\n")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _separator(lines: list[str]) -> str:
    """The mark that most of the last lines hold. Commas come last, because they also mark decimals."""
    lines = [line for line in lines if re.search(r"\d", line)]
    lines = lines[len(lines) // 2 :][-50:]
    for mark in "\t;|,":
        if 2 * sum(mark in line for line in lines) > len(lines):
            pieces = [cell.split(" ") for line in lines for cell in _split(line, mark)]
            several = sum(len(p) > 1 and all(map(NUMBER.fullmatch, filter(None, p))) for p in pieces)
            return _SPACES if mark in "\t," and several >= len(lines) else mark
    # A single column may hold dates or a name with spaces.
    return _SPACES if 2 * sum(len(line.split()) > 1 for line in lines) > len(lines) else "\t"


def _layout(lines: list[str], source: str, options: ReadOptions) -> tuple[Table, str, int]:
    """A table without its columns, the separator, and the index of the first line of data."""
    bare = [_COMMENT.sub("", line) for line in lines]
    separator = _separator(bare)
    if separator == "," and _has_decimal_commas(bare, source, options):
        separator = ";"
    rows = [_split(line, separator) for line in bare]
    check_size(source, 0, max(map(len, rows), default=0))
    if separator == _SPACES:
        size = mode([width(row) for row in rows if any(map(is_value, row))][-50:] or [0])
        rows = [_regroup(row, line, size) for row, line in zip(rows, bare, strict=True)]
    header = find_header(rows, source)
    start = next((i for i in range(header.start, len(rows)) if rows[i]), len(rows) - 1)
    top = "".join(lines[:start])
    if not any(header.names):
        size, header = len(header.names), _header_in_comments(top, separator, header)
        if len(header.names) != size:
            raise InputError(
                f"{source}: the header names {len(header.names)} columns, but the rows have {size}."
            )
    decimal = options.decimal or decimal_mark(chain(*rows[start:]), source, "," if separator == ";" else None)
    table = Table(source, header.names, {}, start + 1, "line", decimal=decimal, units=header.units)
    describe(table, top)
    return table, separator, start


def _has_decimal_commas(lines: list[str], source: str, options: ReadOptions) -> bool:
    """Whether lines like 12,5 are one number each, rather than two."""
    body = [line.strip() for line in lines if any(map(is_value, _split(line, ",")))]
    if not all(re.fullmatch(r"-?\d+(,\d+([eE][-+]?\d+)?)?", line) for line in body):
        return False
    if options.decimal:
        return options.decimal == ","
    if any(line.startswith("-0,") or re.search(r",0\d", line) for line in body):
        return True
    first = [int(line.split(",")[0]) for line in body]
    if any("," in line for line in lines if line.strip() not in body) or (np.diff(first) > 0).all():
        return False
    raise InputError(
        f"{source}: {body[-1]} may be one number or two. Give the decimal mark to {option('decimal')}."
    )


def _regroup(row: list[str], line: str, size: int) -> list[str]:
    """Rejoin names that hold spaces, such as `time (s)`. A title with too many words is dropped."""
    if len(row) <= size or any(map(is_value, row[:1])):
        return row
    splits = (re.split(pattern, line.strip()) for pattern in (r"\s+(?![\s(\[])", r"\s\s+|\t"))
    return next((cells for cells in splits if len(cells) == size), [])


def _header_in_comments(top: str, separator: str, header: Header) -> Header:
    size = len(header.names)
    last = top.strip().rpartition("\n")[2]
    line = last.lstrip("#%!/ \t") if _COMMENT.match(last) else ""
    words = _regroup(_split(line, separator), line, size)
    fits = len(words) == size and not all(map(is_value, words))
    return Header(header.start, declared_names(top, size) or (words if fits else header.names))


def _blocks(file: TextIO, lines: list[str], start: int, table: Table) -> Iterator[str]:
    """Whole lines of data. Comments and a repeated header become blank lines, so lines keep their numbers."""
    repeated = {line for line in lines[:start] if _COMMENT.sub("", line).strip()}
    block = "".join(lines[start:])
    while block := block + file.read(BLOCK) + _line(file, table.source):
        if any(mark in block for mark in "#@%!&`") or "//" in block:
            if any(names.split() != table.names for names in PLUMED_FIELDS.findall(block)):
                raise table.error("the FIELDS change after a restart. Split the file where they do.")
            block = _COMMENT.sub("", block)
        for line in repeated:
            block = ("\n" + block).replace("\n" + line, "\n\n")[1:]
        yield block
        block = ""


def _parse(block: str, table: Table, separator: str, cells: int, offset: int) -> pd.DataFrame:
    """`cells` counts empty ones at the ends of lines too, and `offset` the rows before this block."""
    size = len(table.names)
    too_many = f"there are more cells than the {size} column(s). Remove the line, or quote its text."
    try:
        # pandas takes the width from the first line. A spare column catches cells past the last name.
        frame = pd.read_csv(
            io.StringIO(separator.join(map(str, range(cells + 1))) + "\n" + block),
            sep=r"\s+" if separator == _SPACES else separator,
            decimal=table.decimal,
            na_values=MISSING,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise table.error(too_many, offset + int(line[1]) - 2) from None
        raise table.error("a quotation mark is never closed. Close or remove it.") from None
    extra = frame.iloc[:, size:].notna().any(axis=1).to_numpy()
    if extra.any() or not isinstance(frame.index, pd.RangeIndex):
        raise table.error(too_many, offset + int(extra.argmax()))
    frame = frame.iloc[:, :size].set_axis(range(size), axis=1)
    if separator == _SPACES and len(ends := np.flatnonzero(frame[size - 1].isna())):
        # With a cell left out, nothing shows which column the others belong to.
        lines = block.split("\n")
        short = [row for row in ends if len(lines[row].split()) < size]
        frame = frame.drop(short).reindex(frame.index)
    return frame


def _compact(column: pd.Series) -> pd.Series:
    """A column of one block in its smallest form. ISO dates take a third of the memory of their text."""
    if is_real(column):
        return column.copy()
    text = as_text(column)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            pa.array(text[:100]).cast(form := pa.timestamp("us", zone))  # Failing is slow, so try a few.
            return pd.Series(pa.array(text).cast(form).to_numpy(zero_copy_only=False))
    return text


def _join(parts: list[pd.Series], decimal: str) -> pd.Series:
    if not all(map(is_real, parts)) and len({part.dtype for part in parts}) > 1:
        parts = [as_text(p).str.replace(".", decimal) if is_real(p) else as_text(p) for p in parts]
    return pd.concat(parts, ignore_index=True)
