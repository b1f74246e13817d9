"""The one-step error, and the finite-time bounds over the true errors."""

from collections.abc import Iterator

import xarray as xr

from ergodrift.report.experiments.lines import finish, guide, series
from ergodrift.report.style import TRUTH, Plate, panels, plain

CAPTION = (
    "From the error of one step to the error at any time, with a row for each system. The observables are V "
    "= 1 + z² and 2z, with z in standard deviations. Left: the one-step error γ (3) is linear in ε (Lemma "
    "3.1); Proposition 2.1 applies below the dotted line. Middle: the bound (4) above the true gap between "
    "the perturbed and the true chain, both started at z = 1. Right: the bound (5) above the perturbed "
    "chain's distance from the true invariant law, which decays until it meets a floor of order ε."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, axes = panels(3 * dataset.sizes["system"])
    for row, name in enumerate(dataset.system.values):
        own, (gammas, finite, invariant) = dataset.sel(system=name), axes[3 * row : 3 * row + 3]
        series(gammas, own.gamma, 2, "γ")
        guide(gammas, own.gamma, 1, "slope 1")
        gammas.axhline(1 - float(own.alpha), linestyle=":", color=TRUTH, linewidth=0.9, label="1 − α")
        finish(gammas, plain(name), "ε", "one-step error", legend=row == 0, loc="lower right")
        for panel, prefix, label in (finite, "", "gap between chains"), (invariant, "invariant_", "error"):
            for k, j in enumerate((len(own.epsilon) // 4, len(own.epsilon) // 2)):
                at = own.isel(epsilon=j)
                panel.loglog(
                    at.time, at[f"{prefix}error"], color=f"C{k}", label=f"ε = {float(at.epsilon):.2g}"
                )
                panel.loglog(at.time, at[f"{prefix}bound"], "--", color=f"C{k}")
            panel.plot([], [], "--", color=TRUTH, label="bounds")
            panel.set_xscale("log" if panel is finite else "linear")
            finish(
                panel, plain(name), "time", label, legend=row == 0 and panel is invariant, loc="upper right"
            )
    yield Plate("one_step", figure, CAPTION)
