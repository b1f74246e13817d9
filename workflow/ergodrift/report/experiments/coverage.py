"""The intervals of many records, beside the truth."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ergodrift.report.style import TRUTH, Plate, panels, plain

CAPTION = (
    "The 95% intervals of models learned from independent records, in the order of their estimates (dots), "
    "with a row for each system. The line is the true value, and intervals that miss it stand out. The "
    "autocorrelation is that at half the slowest relaxation time."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, all_axes = panels(3 * dataset.sizes["system"], columns=3)
    cells = [(system, name) for system in dataset.system.values for name in dataset.statistic.values]
    for axes, (system, name) in zip(all_axes, cells, strict=True):
        own = dataset.sel(system=system, statistic=name).dropna("replicate", subset=["value"]).sortby("value")
        holds, order = ((own.low <= own.truth) & (own.truth <= own.high)).values, np.arange(own.value.size)
        for chosen, colour, alpha in (holds, "C0", 0.45), (~holds, "C1", 1):
            axes.vlines(order[chosen], own.low[chosen], own.high[chosen], colour, linewidth=0.7, alpha=alpha)
        axes.plot(order, own.value, ".", color="C0", markersize=1.5)
        axes.axhline(float(own.truth), color=TRUTH, linewidth=0.8)
        axes.set_title(f"{holds.mean():.1%} hold")
        axes.set(xlabel=f"record of {plain(system)}", ylabel=name)
    yield Plate("coverage", figure, CAPTION)
