"""Options, and the lists and numbers that are typed after them."""

from typing import Any

from typer import Option

from ergodrift.errors import InputError


def grouped(panel: str, name: str, metavar: str | None, text: str, show_default: bool = False) -> Any:
    """An option that the help lists under `panel`."""
    return Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=show_default)


def listed(text: str | None) -> list[str] | None:
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def number(place: str, text: str) -> float:
    """A decimal or a fraction."""
    from ergodrift.models.expressions import parse

    try:
        return float(parse(text, (), {}).constant or 0)
    except InputError:
        raise InputError(f"{place}: {text!r} is not a number. Write it like 0.25 or 1/4.") from None


def times(lags: str | None) -> list[float]:
    from ergodrift import arguments

    return arguments.times("--lags", [number("--lags", lag) for lag in listed(lags) or []])
