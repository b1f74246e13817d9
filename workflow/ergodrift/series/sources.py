"""Load a file, an array or a data frame as a `Table`. Each format imports its own library."""

import csv
import os
import sys
import zlib
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ergodrift.errors import InputError, suggest
from ergodrift.series.cells import MISSING, decimal_mark, is_value, sample
from ergodrift.series.header import TOP_ROWS, find_header
from ergodrift.series.options import ReadOptions, option
from ergodrift.series.table import Table, check_size, positions
from ergodrift.series.text import read_text

MAX_SHEET_CELLS = 20_000_000

# What the libraries raise for a damaged file. An XML parser's error is a SyntaxError.
_DAMAGE = (OSError, ValueError, EOFError, KeyError, SyntaxError, BadZipFile, zlib.error, csv.Error)
_UNREAD = (".xls", ".xlsb", ".ods", ".npz", ".mat", ".pkl", ".pickle", ".json", ".zip")


def load(item: Any, label: str, options: ReadOptions) -> Table:
    """`label` stands for an object in memory in messages."""
    if isinstance(item, str | os.PathLike):
        return _from_file(Path(item).expanduser(), os.fspath(item), options)
    if isinstance(item, pd.Series | pd.DataFrame):
        return _from_pandas(item, label)
    if (xr := sys.modules.get("xarray")) and isinstance(item, xr.DataArray | xr.Dataset):
        from ergodrift.series.netcdf import from_xarray

        return from_xarray(item, label, options)
    return _from_array(item, label)


def _from_file(path: Path, source: str, options: ReadOptions) -> Table:
    suffix = path.suffix.lower()
    try:
        if not path.is_file():
            cause = "this is a folder" if path.is_dir() else "there is no such file"
            raise InputError(f"{source}: {cause}. Give the path of a file on this machine.")
        path = path.resolve()  # Libraries would take some relative paths for addresses.
        if suffix in _UNREAD:
            raise InputError(f"{source}: {suffix} files are not read. Save it as CSV, xlsx, NetCDF or npy.")
        if suffix in (".nc", ".nc4", ".cdf", ".netcdf"):
            from ergodrift.series.netcdf import read_netcdf

            return read_netcdf(path, source, options)
        if suffix in (".xlsx", ".xlsm"):
            return _from_workbook(path, source, options)
        if suffix in (".parquet", ".pq"):
            return _from_parquet(path, source)
        if suffix == ".npy":
            # A memory map never unpickles, and lets the size be checked first.
            return _from_array(np.lib.format.open_memmap(path, mode="r"), source)
        return read_text(path, source, options)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{source}: the file cannot be read ({error}). Save or copy it again.") from error


def _from_array(item: Any, source: str) -> Table:
    try:
        array = np.asanyarray(item)
        if array.dtype.names:
            return _from_pandas(pd.DataFrame(array), source)
        array = array.astype(float) if array.dtype.kind == "O" else array
    except (TypeError, ValueError):
        array = np.empty(())
    if array.dtype.kind not in "fiu" or not 1 <= array.ndim <= 3:
        raise InputError(
            f"{source}: expected a path, pandas, xarray, or real numbers of shape (n,) or (n, d)."
        )
    size = array.shape[-1] if array.ndim > 1 else 1
    check_size(source, array.size // max(size, 1), size)
    if array.ndim > 1 and array.shape[-2] < size:
        raise InputError(
            f"{source}: shape {array.shape} has fewer rows than columns. Transpose it to (n, d)."
        )
    values = np.ma.filled(array.astype(np.float64, copy=False), np.nan).reshape(-1, max(size, 1))
    columns = {i: pd.Series(values[:, i], copy=False) for i in range(size)}
    if array.ndim < 3:
        return Table(source, [""] * size, columns, bare=True)
    columns[size] = pd.Series(np.repeat(np.arange(len(array), dtype=np.int32), array.shape[1]))
    return Table(source, [""] * size + ["path"], columns, bare=True, track=size)


def _from_pandas(data: pd.Series | pd.DataFrame, source: str) -> Table:
    frame = data.to_frame(data.name or "") if isinstance(data, pd.Series) else data
    check_size(source, *frame.shape)
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    names = ["" if numbered else str(name).strip() for name in frame.columns]
    columns = [frame.iloc[:, i].reset_index(drop=True) for i in range(len(names))]
    index = frame.index
    # The index comes last, so that positions count the frame's own columns.
    if index.name or not isinstance(index, pd.RangeIndex):
        for level, name in enumerate(index.names):
            values = pd.Series(index.get_level_values(level))
            if name is None or str(name) not in names:
                names.append(str(name or ("time" if values.dtype.kind == "f" else "index")))
                columns.append(values)
    columns = [c.dt.to_timestamp() if isinstance(c.dtype, pd.PeriodDtype) else c for c in columns]
    return Table(source, names, dict(enumerate(columns)), bare=numbered)


def _from_parquet(path: Path, source: str) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_size(source, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read(use_pandas_metadata=True, use_threads=False).to_pandas(split_blocks=True)
    return _from_pandas(frame, source)


def _from_workbook(path: Path, source: str, options: ReadOptions) -> Table:
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        sheet = _sheet(book.worksheets, source, options)
        source = f"{source}, sheet {sheet.title!r}"
        rows, widest = [], 1
        for row in sheet.values:
            rows.append(row)
            if len(rows) * (widest := max(widest, len(row))) > MAX_SHEET_CELLS:
                raise InputError(f"{source}: a sheet may have {MAX_SHEET_CELLS:,} cells. Save it as CSV.")
    frame = pd.DataFrame(dict(enumerate(zip_longest(*rows))), dtype=object)
    header = find_header([_texts(row) for row in frame[:TOP_ROWS].to_numpy()], source)
    body = frame.iloc[header.start :, : len(header.names)].reset_index(drop=True)
    columns = {i: body[i].mask(body[i].isin(MISSING)).infer_objects() for i in body}
    texts = [cell for column in columns.values() if column.dtype.kind == "O" for cell in sample(column)]
    decimal = options.decimal or decimal_mark(texts, source)
    return Table(source, header.names, columns, header.start + 1, decimal=decimal, units=header.units)


def _texts(row: Any) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in row]


def _sheet(sheets: list[Any], source: str, options: ReadOptions) -> Any:
    """The sheet that was asked for, or the only one with a table of numbers."""
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs record a wrong size.
    titles = [sheet.title for sheet in sheets]
    if options.sheet is not None:
        if found := positions(titles, options.sheet):
            return sheets[found[0]]
        raise InputError(f"{source}: there is no sheet {options.sheet!r}. {suggest(options.sheet, titles)}")
    filled = [
        sheet
        for sheet in sheets
        if sheet.sheet_state == "visible"
        and sum(any(map(is_value, _texts(row))) for row in sheet.iter_rows(max_row=200, values_only=True))
        > 10
    ]
    if len(filled) > 1:
        raise InputError(
            f"{source}: the sheets {', '.join(repr(sheet.title) for sheet in filled)} all hold data. "
            f"Choose one with {option('sheet')}."
        )
    return (filled or sheets)[0]
