"""Whatever the names and magnitudes, a figure's text stays on the page, apart, and true."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from ergodrift.report.fit.figures import plates
from ergodrift.report.fit.lettering import tidy
from ergodrift.report.style import panels_of, save, styled
from fit_cases import fitted, ou

LONG = "SEA SURFACE TEMPERATURE ANOMALY, $x$, IN THE EASTERN PACIFIC"


def drawn(name, count, scale, folder):
    """With every check marked as failed, which gives the longest titles."""
    data = pd.DataFrame({f"{name}{k}": scale * ou(1000, 0.1, seed=k) for k in range(count)})
    model, assessment = fitted(data, 0.1 * scale)
    assessment["check_failed"][:] = True
    with styled():
        found = list(plates(model, assessment))
    save(found, folder)
    return [plate.figure for plate in found]


def headings(figure):
    return [
        text
        for axes in panels_of(figure)
        for text in (axes.xaxis.label, axes.yaxis.label, *axes.get_children())
        if hasattr(text, "get_text") and text.get_text()
    ]


@pytest.mark.parametrize(("count", "scale"), [(1, 1e-6), (2, 3e6), (5, 0.002)])
def test_long_names_neither_overlap_nor_leave_the_page(count, scale, tmp_path):
    for figure in drawn(LONG, count, scale, tmp_path):
        with styled():
            figure.draw_without_rendering()
            boxes = [artist.get_window_extent() for artist in (*headings(figure), *figure.legends)]
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(
    ("limits", "expected"), [((0.2, 5), ["3×10⁻¹", "10⁰", "3×10⁰"]), ((0.05, 20), ["10⁻¹", "10⁰", "10¹"])]
)
def test_a_logarithmic_axis_shows_its_scale(limits, expected):
    axes = Figure().add_subplot(yscale="log", ylim=limits)
    tidy(axes)
    shown = [text for text in axes.get_yticklabels() if limits[0] < text.get_position()[1] < limits[1]]
    assert [text.get_text() for text in shown] == expected


def test_short_names_leave_every_label_whole(tmp_path):
    texts = [text.get_text() for figure in drawn("x", 2, 1e-6, tmp_path) for text in headings(figure)]
    assert any(text.endswith("Chapman–Kolmogorov: fails") for text in texts)
    assert [text for text in texts if "…" in text] == []


@pytest.mark.parametrize(("low", "high", "label"), [(-3e-7, 8e-7, "x / 10⁻⁷"), (1e6, 1e6 + 3, "x / 10⁶")])
def test_ticks_times_the_factor_in_the_label_are_the_values(low, high, label):
    axes = Figure().add_subplot(xlim=(low, high), xlabel="x")
    tidy(axes)
    shown = np.array([float(text.get_text().replace("−", "-")) for text in axes.get_xticklabels()])
    assert axes.get_xlabel() == label
    assert shown * 10 ** np.floor(np.log10(high)) == pytest.approx(axes.get_xticks(), rel=1e-9)
