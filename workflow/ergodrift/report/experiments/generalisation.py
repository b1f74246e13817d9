"""Each learner's error against M, N and δ."""

from collections.abc import Iterator

import xarray as xr

from ergodrift.report.experiments.lines import band, counted, finish, series
from ergodrift.report.style import GUIDE, TRUTH, Plate, panels

CAPTION = (
    "The squared L² error of the learned drift, split as in (53), for the guarded Gaussian-kernel learner "
    "(top) and ReLU network (bottom). Points are means over fits, within 10–90% bands. While one of M, N "
    "and δ varies, the others keep M = {modes} modes or {features} features, N = {samples:,} and the "
    "longest δ. Approximation error falls faster than the 1/M of Prop. 5.1; estimation error follows M·Tr "
    "σσᵀ/(Nδ), or lies below it when some features are redundant. The papers' bounds on it, at 95%, hold by "
    "a wide margin: the noise term of Prop. 4.1 and (55) alone (top), and Prop. 5.2 (bottom)."
)
LABELS = {"modes": "modes M", "features": "features M", "samples": "samples N", "step": "step δ"}


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, axes = panels(6, height=2.5)
    for row, (learner, title) in enumerate((("spectral", "Spectral"), ("relu", "ReLU network"))):
        for column, sweep in enumerate(("size", "samples", "step")):
            panel, parts = axes[3 * row + column], dataset[f"{learner}_by_{sweep}"].to_dataset("part")
            for k, part in enumerate(("approximation", "estimation")):
                band(panel, parts[part], k, part, mean=True)
            means = parts.mean("replicate")
            series(panel, means.total, 2, "total", marker=None)
            series(panel, means.noise_law, 0, "M·Tr σσᵀ/(Nδ)", color=TRUTH, marker=None, linestyle=":")
            series(panel, means.bound, 0, "bound on estimation", color=TRUTH, marker=None, linestyle="--")
            along = str(means.total.dims[0])
            if column:
                panel.sharey(axes[3 * row])
                panel.autoscale()
            else:
                rate = 4 * float(means.approximation[0] * means[along][0]) / means[along]
                series(panel, rate, 0, "rate 1/M", color=GUIDE, marker=None, linestyle="-.", linewidth=0.9)
                counted(panel, means[along])
            finish(panel, title, LABELS[along], "" if column else "squared L² error", legend=False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    middles = {
        name: int(dataset[name][dataset.sizes[name] // 2]) for name in ("modes", "features", "samples")
    }
    yield Plate("generalisation", figure, CAPTION.format(**middles))
