"""What all figures share: one style, panel letters, safe labels and the saved formats."""

import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ergodrift.bundled import ROOT

RESOURCES = ("resources/ergodrift.mplstyle",)
PAGE_WIDTH = 7.0
# Series differ in marker as well as colour, so that figures survive printing in grey.
MARKERS = "osD^vPX"
TRUTH, GUIDE = "black", "0.55"


class Plate(NamedTuple):
    """A figure, its file name without a suffix, and a plain-text caption that says how to read it."""

    name: str
    figure: Figure
    caption: str


def panels(count: int, columns: int = 3, height: float = 2.2) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels in rows of at most `columns`. Call it within `styled()`."""
    columns = min(columns, count)
    rows = -(-count // columns)
    size = PAGE_WIDTH if columns > 1 else PAGE_WIDTH / 2, height * rows + 0.3
    figure = Figure(figsize=size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def panels_of(figure: Figure) -> list[Axes]:
    return [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]


def styled() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", str(ROOT / RESOURCES[0])])


def plain(text: str) -> str:
    """A user's text as a label. Matplotlib would read $…$ as mathematics, and hide a leading underscore."""
    escaped = text.replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def save(plates: Iterable[Plate], folder: Path) -> None:
    """Write each plate as PDF and PNG, with the captions in captions.json.

    Pass a generator, which then draws inside the style. Dates are left out so that reruns are identical.
    """
    folder.mkdir(parents=True, exist_ok=True)
    captions = {}
    with styled():
        for name, figure, caption in plates:
            _letter(panels_of(figure))
            figure.savefig(folder / f"{name}.png", pil_kwargs={"compress_level": 3})
            figure.set_layout_engine(None)  # The layout is done, and is half the cost of a save.
            figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
            captions[name] = caption
    (folder / "captions.json").write_text(json.dumps(captions), encoding="utf-8")


def _letter(all_axes: list[Axes]) -> None:
    for letter, axes in zip(ascii_lowercase, all_axes if len(all_axes) > 1 else [], strict=False):
        axes.set_title(f"({letter}) {axes.get_title(loc='left')}", loc="left")
