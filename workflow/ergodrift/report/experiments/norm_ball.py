"""The rates of least squares over a ball."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ergodrift.report.experiments.lines import finish, series
from ergodrift.report.style import GUIDE, TRUTH, Plate, panels

CAPTION = (
    "Least squares over a norm ball, with Gaussian noise and samples whose law settles like i⁻ᵇ (Nie and "
    "Wang). (a) A rough target outside the kernel's space, with the radius R(m) of Theorem 1. The error is "
    "mostly the approximation error that this radius imposes. (b) A smooth target inside a ball of fixed "
    "radius. Here the drifting samples show: they cost m⁻²ᵇ. (c) The slopes of both beside the theorem's. A "
    "point below the dashed line converges faster than the theorem promises. Curves that coincide share a "
    "rate and a radius."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, (rough, smooth, rates) = panels(3, height=2.4)
    names = [f"{b:g}" if np.isfinite(b) else "∞" for b in dataset.settling.values]
    for panel, target in (rough, "rough"), (smooth, "smooth"):
        for k, risk in enumerate(dataset.risk.sel(target=target).mean("replicate")):
            series(panel, risk, k, f"b = {names[k]}", markerfacecolor="none", linewidth=0.9)
        finish(panel, f"{target.capitalize()} target", "samples m", "excess risk", legend=False)
    figure.legend(*smooth.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    rates.plot(names, dataset.theorem_rate, "--", color=TRUTH, label="Theorem 1")
    for target, face in ("rough", GUIDE), ("smooth", "white"):
        rates.plot(
            names, dataset.rate.sel(target=target), "o-", color=GUIDE, markerfacecolor=face, label=target
        )
    finish(rates, "Rates", "b (∞: identical sampling)", "slope in m", loc="center right")
    yield Plate("norm_ball", figure, CAPTION)
