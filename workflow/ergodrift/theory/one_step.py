"""Lemma 3.1 and Proposition 2.1: the error of one step, and the bound that it gives for all times."""

import numpy as np
import xarray as xr
from pydantic import Field

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.grid.discretisation import Discretisation
from ergodrift.statistics.grid.modes import Modes
from ergodrift.theory.bounds import Ergodicity
from ergodrift.theory.experiment import Claim, OnSystems, SystemNames, at_least, near, require_variables
from ergodrift.theory.family import Family, Perturbing
from ergodrift.theory.slopes import slope

_TIMES = 60


class OneStep(Perturbing, OnSystems):
    title = "From one step to all times"

    systems: SystemNames = Field(default=["ornstein_uhlenbeck", "tanh_well"])
    """Names under `systems`, or in the catalogue, of one variable each."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_variables(systems, self.systems, 1)

    def measure_one(self, dynamics: Dynamics, seed: int) -> xr.Dataset:
        family = Family(dynamics, self.forcing)
        chain = ErgodicChain(family.base, family.z[:, 0])
        parts = [chain.compare(family.grid(epsilon)) for epsilon in self.epsilons]
        both = xr.concat(parts, "epsilon").assign_coords(epsilon=self.epsilons)
        shown = both.isel(node=int(np.abs(family.z[:, 0] - 1).argmin()))
        return shown.assign(
            **chain.constants._asdict(),
            time=("moment", chain.times),
            margin=(both.bound / both.error).min(),
            invariant_margin=(both.invariant_bound / both.invariant_error).min(),
        )

    def claims_one(self, measured: xr.Dataset) -> list[Claim]:
        return [
            near("slope of the one-step error γ in ε (Lemma 3.1)", 1, slope(measured.gamma, "epsilon"), 0.05),
            at_least("least ratio of the bound (4) to the true error", 1, measured.margin),
            at_least("least ratio of the bound (5) to the true error", 1, measured.invariant_margin),
        ]


class ErgodicChain:
    """The constants of (1) and (2) for V = 1 + z² and the observables V and 2z, as suprema over the nodes."""

    def __init__(self, grid: Discretisation, z: Array) -> None:
        assert grid.step is not None
        self.grid, self.lyapunov = grid, 1 + z**2
        self.observables = np.column_stack([self.lyapunov, 2 * z])
        rate = min(Modes(grid, self.observables).gap * grid.step, 0.5)
        self.steps = np.round(np.geomspace(1, 14 / rate, _TIMES))  # Up to 14 relaxation times.
        self.times = self.steps * grid.step
        self.true, self.means = self._evolved(grid), grid.weights @ self.observables
        rho = np.exp(-rate)
        fading = np.concatenate([self.observables[None], self.true]) - self.means
        fading /= rho ** np.append(0, self.steps)[:, None, None]
        constant = self._norm(fading)
        beta = (grid.transition(self.lyapunov) - rho**2 * self.lyapunov).max()
        self.constants = Ergodicity(constant, rho, rho**2, beta)
        # The proof of (4) applies (3) to each Pⁿf as well as to f, so the class has to hold them all.
        self._class = np.hstack([self.observables, *(fading / constant)])

    def compare(self, perturbed: Discretisation) -> xr.Dataset:
        """γ (3), and both sides of (4) and (5) from every node."""
        change = perturbed.transition(self._class) - self.grid.transition(self._class)
        gamma, moved = self._norm(change), self._evolved(perturbed)
        arguments, over = (gamma, self.lyapunov, self.steps[:, None]), ("moment", "node")
        return xr.Dataset(
            {
                "gamma": gamma,
                "error": (over, np.abs(moved - self.true).max(axis=2)),
                "bound": (over, self.constants.perturbation_bound(*arguments)),
                "invariant_error": (over, np.abs(moved - self.means).max(axis=2)),
                "invariant_bound": (over, self.constants.invariant_bound(*arguments)),
            }
        )

    def _norm(self, functions: Array) -> float:
        return float(np.abs(functions / self.lyapunov[:, None]).max())

    def _evolved(self, grid: Discretisation) -> Array:
        """Pⁿf for each n of `steps`, by squaring P, so that a slow system costs little more."""
        power = grid.transition(np.eye(len(self.lyapunov)))
        result = np.tile(self.observables, (len(self.steps), 1, 1))
        for bit in range(int(self.steps[-1]).bit_length()):
            odd = self.steps // 2**bit % 2 == 1
            result[odd] = power @ result[odd]
            power = power @ power
        return result
