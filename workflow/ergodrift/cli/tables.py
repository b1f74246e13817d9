"""Plain tables for the terminal."""

from collections.abc import Sequence
from typing import Any

from tabulate import tabulate
from typer import echo


def show(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    echo(tabulate(rows, header, floatfmt=".3f"))


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.3f}"
