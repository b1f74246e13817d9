"""Theorem 2.2: the linear response (17) is the derivative of an invariant statistic."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.grid.discretisation import Discretisation
from ergodrift.theory.experiment import Claim, OnSystems, at_most, near, require_variables
from ergodrift.theory.family import Family, Perturbing
from ergodrift.theory.slopes import slope

_NUDGE = 1e-4


class Response(Perturbing, OnSystems):
    title = "Linear response"

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_variables(systems, self.systems, 2)

    def measure_one(self, dynamics: Dynamics, seed: int) -> xr.Dataset:
        family, sizes = Family(dynamics, self.forcing), np.array(self.epsilons)[:, None]
        response = linear_response(family.grid, family.observables)
        ahead, behind = (np.array([family.shift(family.grid(s * e)) for e in self.epsilons]) for s in (1, -1))
        first = [0, dynamics.dimension]
        return xr.Dataset(
            {
                "response": ("moment", response[first]),
                "quotient": (("epsilon", "moment"), (ahead / sizes)[:, first]),
                "change": ("epsilon", np.abs(ahead).max(axis=1)),
                "remainder": ("epsilon", np.abs(ahead - sizes * response).max(axis=1)),
                "mismatch": np.abs((ahead - behind) / (2 * sizes) - response)[0].max()
                / np.abs(response).max(),
            },
            {"epsilon": self.epsilons, "moment": [1, 2]},
        )

    def claims_one(self, measured: xr.Dataset) -> list[Claim]:
        # A central difference is off by O(ε²), and by rounding.
        limit = 1e-5 + 10 * self.epsilons[0] ** 2
        return [
            at_most("relative gap between (17) and a central difference", limit, measured.mismatch),
            near("slope in ε of the remainder after (17)", 2, slope(measured.remainder, "epsilon"), 0.1),
        ]


def linear_response(chain: Callable[[float], Discretisation], observables: Array) -> Array:
    """π(∂P (I − P)⁻¹(f − πf)) (17), where `chain` maps ε to a grid. No perturbed law is solved for."""
    base = chain(0.0)
    derivative = (chain(_NUDGE).generator - chain(-_NUDGE).generator) / (2 * _NUDGE)
    return base.weights @ (derivative @ base.poisson(observables))
