"""Kernel eigenvalues, and the sample size that their gaps demand."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ergodrift.report.experiments.lines import counted, finish, guide, series
from ergodrift.report.style import Plate, panels

CAPTION = (
    "(a) Eigenvalues of three kernels under the invariant law. The Matérn kernels follow the power law "
    "(54), with the exponents of the grey lines. The Gaussian kernel falls faster than any power, so it "
    "breaks the lower half of (54). (b) The least number of samples for which Prop. 4.1 applies at 95%. It "
    "grows with the inverse square of the gap after eigenvalue M, and passes any real data set within a few "
    "modes."
)
NAMES = {"gaussian": "Gaussian", "matern32": "Matérn 3/2", "matern52": "Matérn 5/2"}


def plates(dataset: xr.Dataset) -> Iterator[Plate]:
    figure, (decay, needed) = panels(2, columns=2, height=2.4)
    for k, (kernel, name) in enumerate(NAMES.items()):
        own = dataset.sel(kernel=kernel)
        series(decay, own.eigenvalue, k, name, markersize=2.5, linewidth=0.6)
        series(needed, own.samples_needed[:16], k, name)
        if np.isfinite(exponent := float(own.exponent)):
            tail = own.eigenvalue[11:].dropna("index")
            guide(decay, tail, -exponent, f"slope −{exponent:g}", 4, ("--", ":")[k % 2])
    counted(needed, dataset.modes[[0, 1, 3, 7, 15]])
    finish(decay, "Eigenvalue decay", "index i", "eigenvalue")
    finish(needed, "Samples that Prop. 4.1 needs", "modes M", "samples N")
    yield Plate("eigenvalues", figure, CAPTION)
