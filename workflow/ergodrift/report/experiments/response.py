"""Linear response against finite differences."""

from collections.abc import Iterator

import xarray as xr

from ergodrift.report.experiments.lines import finish, guide, series
from ergodrift.report.style import Plate, panels, plain

CAPTION = (
    "The linear response (17) to a perturbation of both drift and diffusion, with a row for each system. "
    "Left: the change in a moment divided by ε (points) meets the response (lines) as ε shrinks; z is the "
    "first variable in standard deviations. Right: the largest change in any such moment is of first order "
    "in ε, and what is left after subtracting ε times the response is of second order."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, axes = panels(2 * dataset.sizes["system"], columns=2)
    for row, name in enumerate(dataset.system.values):
        own, (left, right) = dataset.sel(system=name), axes[2 * row : 2 * row + 2]
        for k, label in enumerate(("E[z]", "E[z²]")):
            left.axhline(float(own.response[k]), color=f"C{k}", linewidth=0.8)
            left.semilogx(own.epsilon, own.quotient[:, k], "os"[k], color=f"C{k}", label=label)
        finish(left, plain(name), "ε", "change / ε", legend=row == 0)
        series(right, own.change, 2, "change")
        series(right, own.remainder, 3, "remainder after (17)")
        guide(right, own.change, 1, "slope 1", 0.2)
        guide(right, own.remainder, 2, "slope 2", 0.2, ":")
        finish(right, plain(name), "ε", "size", legend=row == 0)
    yield Plate("response", figure, CAPTION)
