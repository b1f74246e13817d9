"""Lipschitz constants against their bounds."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ergodrift.report.experiments.lines import band, counted, finish
from ergodrift.report.style import TRUTH, Plate, panels

CAPTION = (
    "Lipschitz constants of fitted drifts, per standard deviation of the state (medians and 10–90% bands). "
    "(a, b) The measured constant, the bound that the audit proves from the model's form, and the paper's "
    "bound: (57) for the spectral learner and ‖W‖‖A‖_F of Section 5.3 for a network with no ridge. Noise "
    "makes a larger model steeper. (c) A ridge lowers the constant, and (d) at first the error too, until "
    "it flattens the drift itself. (e) How often ‖A‖_F² strays from its mean (points), below the bounds of "
    "Prop. 5.3 (lines)."
)
KINDS = {"measured": "measured", "audit": "audit's bound", "paper": "paper's bound"}


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, (spectral, network, ridged, errors, tails) = panels(5)
    layout = figure.add_gridspec(2, 6)
    for panel, place in zip(figure.axes, np.split(np.arange(12), [2, 4, 6, 9]), strict=True):
        panel.set_subplotspec(layout[place[0] : place[-1] + 1])
    for panel, values, title, label in (
        (spectral, dataset.spectral, "Spectral", "modes M"),
        (network, dataset.network, "Network, no ridge", "features M"),
        (ridged, dataset.ridged, "Network with a ridge", "ridge"),
    ):
        for k, (kind, name) in reversed(list(enumerate(KINDS.items()))):
            band(panel, values.sel(kind=kind), k, name)
        panel.axhline(float(dataset.true), color=TRUTH, linestyle=":", label="true drift")
        finish(panel, title, label, "Lipschitz constant", legend=False)
    counted(spectral, dataset.modes)
    counted(network, dataset.features)
    figure.legend(*spectral.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    band(errors, dataset.ridged_error, 3)
    finish(errors, "What the ridge costs", "ridge", "squared L² error", legend=False)
    for k, dimension in enumerate(dataset.dimension.values):
        own = dataset.sel(dimension=dimension)
        tails.semilogy(
            own.deviation, own["tail"], "osD"[k], color=f"C{k + 3}", label=f"d = {dimension}", markersize=3
        )
        tails.semilogy(own.deviation, own.tail_bound, color=f"C{k + 3}")
    finish(tails, "Size of the random layer", "deviation, in standard deviations", "probability")
    yield Plate("lipschitz", figure, CAPTION)
