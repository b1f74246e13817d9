"""Propositions 3.1 and 3.2: errors of invariant statistics are linear in a controlled perturbation."""

from itertools import product

import numpy as np
import xarray as xr

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.grid.discretisation import Discretisation
from ergodrift.statistics.grid.modes import Modes
from ergodrift.theory.experiment import Claim, OnSystems, at_most, near, require_variables
from ergodrift.theory.family import KINDS, Family, Perturbing
from ergodrift.theory.slopes import slope

_LAGS = np.linspace(0, 10, 81)  # In relaxation times.


class Perturbation(Perturbing, OnSystems):
    title = "Errors are linear in the perturbation"

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_variables(systems, self.systems, 2)

    def measure_one(self, dynamics: Dynamics, seed: int) -> xr.Dataset:
        family = Family(dynamics, self.forcing)
        base, z = family.base, family.z
        lags = _LAGS / Modes(base, z).gap
        true = evolved(base, z, lags)
        one, two = np.empty((2, len(KINDS), len(self.epsilons)))
        for (i, kind), (j, epsilon) in product(enumerate(KINDS), enumerate(self.epsilons)):
            grid = family.grid(epsilon, kind)
            one[i, j] = np.abs(family.shift(grid)).max()
            kernel, measure = split(base, grid, true, evolved(grid, z, lags), z)
            two[i, j] = np.abs(kernel + measure)[1:].max()

        # B is not centred, so that only the measure part has a reason to fade.
        epsilon = self.epsilons[len(self.epsilons) // 2]
        grid, other = family.grid(epsilon), 1 + z[:, :1]
        kernel, measure = split(base, grid, true, evolved(grid, z, lags), other)
        return xr.Dataset(
            {
                "one_point": (("kind", "epsilon"), one),
                "two_point": (("kind", "epsilon"), two),
                "lag": ("relaxations", lags),
                "kernel_part": ("relaxations", kernel[:, 0, 0] / epsilon),
                "measure_part": ("relaxations", measure[:, 0, 0] / epsilon),
                "kernel_limit": (grid.weights @ z[:, 0]) * (grid.weights @ other[:, 0]) / epsilon,
            },
            {"kind": list(KINDS), "epsilon": self.epsilons, "relaxations": _LAGS},
        )

    def claims_one(self, measured: xr.Dataset) -> list[Claim]:
        claims = [
            near(
                f"slope of the {name}-point error in ε, perturbing {kind} (Prop. {number})",
                1,
                slope(measured[f"{name}_point"].sel(kind=kind), "epsilon"),
                0.05,
            )
            for name, number in (("one", 3.1), ("two", 3.2))
            for kind in KINDS
        ]
        # Ten relaxation times leave e⁻¹⁰ of each transient. The limit allows for a factor of 200 before it.
        parts = {
            "share of the measure part left at long lags (33)": measured.measure_part,
            "share of the kernel part's transient left at long lags (32)": (
                measured.kernel_part - measured.kernel_limit
            ),
        }
        return claims + [at_most(text, 0.01, abs(part[-1]) / abs(part).max()) for text, part in parts.items()]


def evolved(grid: Discretisation, functions: Array, lags: Array) -> Array:
    """E[f(X(lag)) | X(0) = node], of shape `(lag, node, function)`."""
    modes = Modes(grid, functions, depth=20)
    return np.stack([modes.evolve(lag) for lag in lags])


def split(
    base: Discretisation, perturbed: Discretisation, true: Array, moved: Array, others: Array
) -> tuple[Array, Array]:
    """The kernel and measure parts I₁ and I₂ of kᵋ − k (80), each of shape `(lag, A, B)`."""
    kernel = (moved - true).swapaxes(1, 2) @ (perturbed.weights[:, None] * others)
    return kernel, true.swapaxes(1, 2) @ ((perturbed.weights - base.weights)[:, None] * others)
