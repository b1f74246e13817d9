"""How fast the eigenvalues of a kernel's operator (37) decay, against the power law (54)."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.features import KernelSections
from ergodrift.models.parts import Array
from ergodrift.theory.bounds import spectral_samples_needed
from ergodrift.theory.experiment import Claim, OnSystem, at_least, near, require_variables
from ergodrift.theory.family import chain_grid
from ergodrift.theory.slopes import slope

# A Matérn kernel of smoothness ν has r = 2ν + 1 on the line (Widom, 1963).
EXPONENTS = {"matern32": 4, "matern52": 6}
_COUNT, _NODES, _REACH, _ROUNDING = 64, 768, 10, 1e-14


class Eigenvalues(OnSystem):
    title = "The decay of kernel eigenvalues"

    bandwidth: Annotated[float, Field(ge=0.25, le=4)] = 1.0
    """The kernels' length scale, in standard deviations."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_variables(systems, [self.system], 1)

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        z, weights = _even_nodes(systems[self.system])
        root = np.sqrt(weights)
        kernels, values = ["gaussian", *EXPONENTS], []
        for name in kernels:
            operator = root[:, None] * KernelSections(z, (name,), self.bandwidth)(z) * root
            values.append(np.linalg.eigvalsh(operator)[::-1][:_COUNT])
        resolved = np.where(np.array(values) > _ROUNDING, values, np.nan)
        needed = spectral_samples_needed(resolved[:, :-1] - resolved[:, 1:], risk=0.05)
        return xr.Dataset(
            {
                "eigenvalue": (("kernel", "index"), resolved),
                "samples_needed": (("kernel", "modes"), needed),
                "exponent": ("kernel", [np.nan, *EXPONENTS.values()]),
            },
            {"kernel": kernels, "index": np.arange(1, _COUNT + 1), "modes": np.arange(1, _COUNT)},
        )

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        def exponent(kernel: str, first: int, last: int) -> xr.DataArray:
            values = measured.eigenvalue.sel(kernel=kernel, index=slice(first, last)).dropna("index")
            return -slope(values, "index")

        # The power law is a limit. A shift of the index by 4 would move the slope from 32 to 64 by a tenth.
        claims = [
            near(f"{kernel} kernel: exponent r of the eigenvalues (54)", r, exponent(kernel, 32, 64), r / 10)
            for kernel, r in EXPONENTS.items()
        ]
        # A geometric decay doubles the local exponent when the index doubles. A power law leaves it.
        steepening = exponent("gaussian", 6, 12) / exponent("gaussian", 3, 6)
        return [
            *claims,
            at_least("gaussian kernel: growth of r as the index doubles, so (54) fails", 1.5, steepening),
        ]


def _even_nodes(dynamics: Dynamics) -> tuple[Array, Array]:
    """The invariant law on even nodes, in standard deviations. The solver's nodes crowd at an edge."""
    grid = chain_grid(dynamics)
    x = grid.nodes[:, 0] - grid.weights @ grid.nodes
    x, distinct = np.unique(x / np.sqrt(grid.weights @ x**2), return_index=True)
    z = np.linspace(max(x[0], -_REACH), min(x[-1], _REACH), _NODES)
    log_density = np.log(np.maximum(grid.weights[distinct], 1e-300) / np.gradient(x))
    density = np.exp(np.interp(z, x, log_density))
    return z[:, None], density / density.sum()
