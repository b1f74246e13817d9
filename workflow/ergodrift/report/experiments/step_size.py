"""The errors that the step causes."""

from collections.abc import Iterator

import xarray as xr

from ergodrift.report.experiments.lines import finish, guide, series
from ergodrift.report.style import Plate, panels, plain

CAPTION = (
    "The cost of the Euler–Maruyama step δ, with a row for each system. Left: the chain's largest relative "
    "bias in a mean or variance falls like δ, faster than the order below ½ of (15). Middle: the mean "
    "squared error of a path, over the variance. (8) promises slope 1, and additive noise gives 2. Right: "
    "the error of a perturbed chain against the true SDE. It falls with ε only until it meets the bias of "
    "its step, so a better fit then gains nothing (Prop. 3.1). A dip marks where the two errors cancel."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, axes = panels(3 * dataset.sizes["system"])
    for row, name in enumerate(dataset.system.values):
        own = dataset.sel(system=name).set_coords("step").swap_dims(fraction="step")
        bias, strong, floor = axes[3 * row : 3 * row + 3]
        series(bias, own.bias, 3)
        guide(bias, own.bias, 0.5, "slope ½", 3, ":")
        guide(bias, own.bias, 1, "slope 1", 0.6)
        finish(bias, plain(name), "step δ", "invariant bias", legend=row == 0)
        series(strong, squared := own.strong_error.mean("replicate"), 3)
        guide(strong, squared, 1, "slope 1", 8, ":")
        guide(strong, squared, 2, "slope 2", 0.4)
        finish(strong, plain(name), "step δ", "mean squared path error", legend=row == 0)
        for k, j in enumerate((0, len(own.step) // 2, -1)):
            series(floor, own.error[j], k, f"δ = {float(own.step[j]):.3g}")
        floor.set_ylim(top=max(floor.get_ylim()[1], 10 * float(own.bias.max())))  # Room for the legend.
        finish(floor, plain(name), "ε", "error against the SDE", loc="upper left")
    yield Plate("step_size", figure, CAPTION)
