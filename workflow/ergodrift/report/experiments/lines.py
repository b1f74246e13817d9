"""The lines that the experiments' figures share, all on logarithmic axes."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from ergodrift.report.style import GUIDE, MARKERS


def series(axes: Axes, values: xr.DataArray, index: int, label: str | None = None, **style: Any) -> None:
    """`values` against its one coordinate, in the colour and marker of series `index`."""
    style = {"color": f"C{index}", "marker": MARKERS[index % len(MARKERS)], "label": label} | style
    axes.loglog(values[values.dims[0]], values, **style)


def band(axes: Axes, values: xr.DataArray, index: int, label: str | None = None, mean: bool = False) -> None:
    """The median or the `mean` over `replicate`, within the 10% and 90% quantiles."""
    centre = values.mean("replicate") if mean else values.median("replicate")
    low, high = values.quantile([0.1, 0.9], "replicate")
    series(axes, centre, index, label)
    axes.fill_between(centre[centre.dims[0]], low, high, color=f"C{index}", alpha=0.15, linewidth=0)


def guide(
    axes: Axes, values: xr.DataArray, power: float, label: str, shift: float = 0.25, line: str = "--"
) -> None:
    """A line of slope `power`, at `shift` times the height of `values` so that it hides none of them."""
    x = values[values.dims[0]].values.astype(float)
    height = shift * np.exp(np.log(np.maximum(values.values, 1e-300) / x**power).mean())
    axes.loglog(x, height * x**power, line, color=GUIDE, linewidth=0.9, label=label)


def counted(axes: Axes, counts: xr.DataArray) -> None:
    """Label a short logarithmic x-axis with the sizes themselves."""
    shown = counts.values[:: 1 + len(counts) // 8]
    axes.set_xticks(shown, [f"{count:g}" for count in shown])
    axes.set_xticks([], minor=True)


def finish(axes: Axes, title: str, x: str, y: str, legend: bool = True, **placing: Any) -> None:
    axes.set_title(title)
    axes.set(xlabel=x, ylabel=y)
    for axis, (low, high) in (axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim()):
        if axis.get_scale() == "log" and high > 10 * low:
            axis.set_minor_formatter(NullFormatter())
    if legend:
        axes.legend(**placing)
