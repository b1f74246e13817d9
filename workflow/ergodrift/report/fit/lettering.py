"""Ticks and labels that fit panels of a fixed size, whatever the names and magnitudes of the data."""

import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from ergodrift.report.fit.tables import printable
from ergodrift.report.style import plain

# The powers of ten whose ticks are short enough to write out.
_WRITTEN_OUT = range(-2, 4)
# In inches: how much longer than its side of the panel a label may be. A title leaves room for its letter.
_SPARE_ACROSS, _SPARE_UP, _SPARE_TITLE = 0.2, 0.4, -0.07
_WIDEST_LETTER = 0.115


def label(name: str, unit: str | None = None) -> str:
    return plain(printable(f"{name} ({unit})" if unit else name))


def tidy(axes: Axes) -> None:
    """Finish a panel. It gets few ticks: they suit its size, and are most of the time that it takes."""
    width, height = np.divide(axes.bbox.size, axes.figure.dpi)
    for axis, room in (axes.xaxis, width + _SPARE_ACROSS), (axes.yaxis, height + _SPARE_UP):
        if axis.get_scale() == "linear":
            intervals = 3 if axis is axes.xaxis and width < 1.2 else 4
            axis.set_major_locator(MaxNLocator(intervals, steps=[1, 2, 5, 10], min_n_ticks=intervals - 1))
            _move_factor_to_label(axis)
        else:
            _mark_decades(axis)
        _shorten(axis.label, room)
    # A given height spares the search for one.
    _shorten(axes.set_title(axes.get_title(loc="left"), loc="left", y=1), width + _SPARE_TITLE)


def _move_factor_to_label(axis: Axis) -> None:
    power = int(np.floor(np.log10(np.abs(axis.get_view_interval()).max())))
    if power not in _WRITTEN_OUT:
        axis.set_major_formatter(
            lambda value, _: f"{round(value / 10.0**power, 12) + 0:.12g}".replace("-", "−")
        )
        axis.label.set_text(f"{axis.label.get_text()} / {_ten_to(power)}")


def _mark_decades(axis: Axis) -> None:
    """And the threes between them, where fewer than two would show."""
    low, high = np.log10(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=[1] if np.floor(high) > np.ceil(low) else [1, 3]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(
        lambda value, _: "3×" * f"{value:.0e}".startswith("3") + _ten_to(round(np.log10(value)))
    )


def _ten_to(power: int) -> str:
    """In plain text, which spares the start of Matplotlib's parser for mathematics."""
    return "10" + str(power).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def _shorten(text: Text, room: float) -> None:
    """Cut out the middle, because the end holds the unit, and often what tells two names apart."""
    letters = re.findall(r"\\\$|.", text.get_text())  # An escaped dollar must stay whole.
    kept = len(letters)
    while kept * _WIDEST_LETTER > room:
        length = max(text.get_window_extent().size) / text.figure.dpi
        if length <= room:
            break
        kept = int(kept * room / length) - 1
        text.set_text("".join([*letters[: kept - kept // 2], "…", *letters[len(letters) - kept // 2 :]]))
