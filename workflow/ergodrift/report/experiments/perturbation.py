"""Errors against a controlled perturbation, and the two parts of the two-point error."""

from collections.abc import Iterator

import xarray as xr

from ergodrift.report.experiments.lines import finish, guide, series
from ergodrift.report.style import GUIDE, TRUTH, Plate, panels, plain

CAPTION = (
    "Errors of invariant statistics when the drift becomes b + εg, the diffusion (1 + ε)σσᵀ, or both. Each "
    "row is a system, solved on a grid, and z is a variable in standard deviations. Left: the largest error "
    "of E[z] and E[z²] (Prop. 3.1). Middle: the largest error of E[z(t) z(0)] over all lags and pairs of "
    "variables (Prop. 3.2). Points parallel to the dashed line mean an error linear in ε. Right: the error "
    "of E[z(t) (1 + z(0))] per unit of ε, split as in (32). The part due to the changed invariant measure "
    "fades with the lag, as (33) says, while the part due to the changed transition kernel stays."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, axes = panels(3 * dataset.sizes["system"])
    for row, name in enumerate(dataset.system.values):
        own, (one, two, split) = dataset.sel(system=name), axes[3 * row : 3 * row + 3]
        for panel, errors, label in (one, own.one_point, "one-point"), (two, own.two_point, "two-point"):
            for k, kind in enumerate(errors.kind.values):
                series(panel, errors.sel(kind=kind), k, kind, markerfacecolor="none")
            guide(panel, errors.min("kind"), 1, "slope 1")
            finish(panel, plain(name), "ε", f"{label} error", legend=row == 0 and panel is one)
        split.axhline(0, color=GUIDE, linewidth=0.5)
        split.plot(own.lag, own.kernel_part + own.measure_part, color=TRUTH, label="total")
        split.plot(own.lag, own.kernel_part, "--", color="C3", label="kernel part")
        split.plot(own.lag, own.measure_part, "-.", color="C4", label="measure part")
        finish(split, plain(name), "lag", "two-point error / ε", legend=row == 0)
    yield Plate("perturbation", figure, CAPTION)
