"""The error of the learned diffusion against the sample size."""

from collections.abc import Iterator

import xarray as xr

from ergodrift.report.experiments.lines import band, finish, guide, series
from ergodrift.report.style import TRUTH, Plate, panels

CAPTION = (
    "(a) The error ε of the learned diffusion (27) and the two terms of its bound (26), as root mean "
    "squares over fits. The sampling term, of slope −½, sets ε; the drift's error adds little. (b) The fit "
    "absorbs some of the noise, so the estimate (23) is too low by M·Tr σσᵀ/N, after allowing for the "
    "misfit of the drift. The positive bias in the paper applies to held-out data."
)


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, (sizes, bias) = panels(2, columns=2, height=2.4)
    rms = (dataset**2).mean("replicate") ** 0.5
    series(sizes, rms.epsilon, 0, "ε")
    series(
        sizes, rms.sampling_term, 1, "sampling term", linestyle="none", markerfacecolor="none", markersize=7
    )
    series(sizes, rms.drift_term, 2, "δ × squared drift error")
    guide(sizes, rms.epsilon, -0.5, "slope −½", 0.6)
    finish(sizes, "Size of the error", "samples N", "error of σσᵀ")
    band(bias, dataset.absorbed, 0, "measured: mean and 10–90%", mean=True)
    series(bias, dataset.absorbed_law, 0, "M·Tr σσᵀ/N", color=TRUTH, marker=None, linestyle=":")
    finish(bias, "Bias in sample", "samples N", "shortfall of Tr σσᵀ")
    yield Plate("diffusion_error", figure, CAPTION)
