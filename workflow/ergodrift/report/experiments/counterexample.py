"""The counterexample beside its control."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ergodrift.report.experiments.lines import finish, series
from ergodrift.report.style import GUIDE, TRUTH, Plate, panels

CAPTION = (
    "A small L² error does not bound the error of a statistic. (a) The counterexample equals the true drift "
    "b = −x up to x = a, where data are rare, and then digs a second well. (b) Its invariant density holds "
    "half of its mass there. (c) As a grows, its L² error ε vanishes while the error of its mean, 2a, "
    "grows. The control b = −x + ε has the same L² error and an error of ε. (d) Both drifts are 1-Lipschitz "
    "and confining. They differ in the constant K₃ of (28), which is bounded for the control only."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, (fields, densities, errors, constants) = panels(4, columns=2)
    shown = dataset.sel(offset=2, method="nearest")
    x, by_size = shown.x.values, dataset.set_coords("epsilon").swap_dims(offset="epsilon")
    for k, name in enumerate(dataset.drift.values):
        own = shown.sel(drift=name)
        fields.plot(x, own.field, color=f"C{1 - k}", label=name)
        densities.plot(own.position, own.density, color=f"C{1 - k}")
        series(errors, by_size["mean"].sel(drift=name), 1 - k, name)
        series(constants, by_size.consistency.sel(drift=name), 1 - k)
    fields.axhline(0, color=GUIDE, linewidth=0.5)
    fields.plot(x, -x, ":", color=TRUTH, label="truth")
    densities.plot(x, np.exp(-(x**2)) / np.sqrt(np.pi), ":", color=TRUTH)
    finish(fields, f"Drifts at a = {float(shown.offset):g}", "x", "drift")
    finish(densities, f"Their laws, with ε = {float(shown.epsilon):.2g}", "x", "density", legend=False)
    finish(errors, "Error of the mean", "L² error of the drift, ε", "error of E[x]")
    finish(constants, "Condition (28)", "L² error of the drift, ε", "K₃", legend=False)
    yield Plate("counterexample", figure, CAPTION)
