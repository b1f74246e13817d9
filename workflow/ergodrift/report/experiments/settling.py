"""The ball learner on a path that is not yet stationary."""

from collections.abc import Iterator

import xarray as xr

from ergodrift.report.experiments.lines import band, finish, guide, series
from ergodrift.report.style import Plate, panels

CAPTION = (
    "The norm-ball learner on one path of an SDE, as means over paths. (a) With a forcing that fades like "
    "(1 + t)⁻ᵇ, the error (points) is that of a stationary path plus the square of the forcing's mean so "
    "far (lines), so its slope is near −min(2b, 1). (b) A start far from equilibrium leaves the rate as it "
    "is; bands hold 10–90% of paths. This is an analogy to Nie and Wang's Theorem 1, which assumes "
    "independent samples."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, (forced, far) = panels(2, columns=2, height=2.4)
    means = dataset.error.mean("replicate")
    for k, case in enumerate(dataset.case.values[2:], 2):
        series(forced, means[k], k, case, linestyle="none")
        series(forced, means[0] + dataset.bias[k], k, marker=None, linewidth=0.9)
    series(forced, means[0], 0, "stationary", marker=None, linestyle="--")
    finish(forced, "A fading forcing", "steps m", "squared L² error of the drift")
    for k, case in enumerate(dataset.case.values[:2]):
        band(far, dataset.error[k], k, case, mean=True)
    guide(far, means[0], -1, "slope −1", 0.3)
    finish(far, "A start far from equilibrium", "steps m", "squared L² error of the drift")
    yield Plate("settling", figure, CAPTION)
