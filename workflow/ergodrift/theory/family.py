"""The perturbed systems (18), with drift b + εg and diffusion (1 + ε)σσᵀ, on one grid."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.fields import Expansion, Formulas, Standardised, Sum
from ergodrift.models.noise import ConstantNoise, Noise, StateNoise
from ergodrift.models.parts import Array, Field, axes
from ergodrift.statistics.grid.discretisation import Discretisation, discretise
from ergodrift.statistics.grid.domain import choose_axes, require_survival
from ergodrift.theory.experiment import Experiment, Sweep

# How much of ε goes to the drift, and how much to the diffusion.
KINDS = {"drift": (1, 0), "diffusion": (0, 1), "both": (1, 1)}
_CELLS = {1: 256, 2: 48}

# Rounded, so that the schema and the keys are the same on every processor.
_HALF_DECADES = [round(10 ** (k / 2), 10) for k in range(-10, -1)]


def _formula(text: str) -> str:
    return Formulas((text,), ("z",)).texts[0]


class Perturbing(Experiment):
    epsilons: Sweep[Annotated[float, pydantic.Field(ge=1e-6, le=0.5)]] = _HALF_DECADES
    """The sizes ε. That of (27) is ε‖σσᵀ‖₂."""
    forcing: Annotated[str, pydantic.AfterValidator(_formula)] = "1 + tanh(z)"
    """The shape of g, in z: the forced variable, in standard deviations from its mean."""


class Forcing(Field):
    """The same function of each variable, with a size for each."""

    shape: Field
    sizes: Array = axes("output")

    def __call__(self, x: Array) -> Array:
        return np.hstack([self.shape(x[:, k : k + 1]) for k in range(len(self.sizes))]) * self.sizes


class Family:
    """All members share their nodes, so the grid's own error cancels from their differences."""

    def __init__(self, dynamics: Dynamics, forcing: str) -> None:
        self.dynamics, self._shape = dynamics, Formulas((forcing,), ("z",))
        self.base = chain_grid(dynamics)
        nodes, weights = self.base.nodes, self.base.weights
        self.centre = weights @ nodes
        self.spread = np.sqrt(weights @ (nodes - self.centre) ** 2)
        self.z = (nodes - self.centre) / self.spread
        self.observables = np.hstack([self.z, self.z**2])
        # The pull that would balance each variable's noise. So ε has no units, and a noiseless equation
        # such as ẋ = v stays exact.
        self._pull = weights @ np.einsum("nii->ni", dynamics.diffusion(nodes)) / (2 * self.spread)

    def model(self, epsilon: float, kind: str = "both") -> Dynamics:
        push, heat = (epsilon * share for share in KINDS[kind])
        forcing = Standardised(Forcing(self._shape, push * self._pull), self.centre, self.spread)
        noise = _scaled(self.dynamics.noise, np.sqrt(1 + heat))
        return replace(self.dynamics, drift=Sum((self.dynamics.drift, forcing)), noise=noise)

    def grid(self, epsilon: float, kind: str = "both") -> Discretisation:
        return discretise(self.model(epsilon, kind), self.base.axes, self.base.step)

    def shift(self, grid: Discretisation) -> Array:
        """πᵋ(f) − π(f) for each of `observables`."""
        return (grid.weights - self.base.weights) @ self.observables


def chain_grid(dynamics: Dynamics) -> Discretisation:
    """The Euler–Maruyama chain at the system's own step."""
    chosen = choose_axes(dynamics, dynamics.step)
    finer = tuple(axis.resized(max(axis.cells, _CELLS[len(chosen)])) for axis in chosen)
    grid = discretise(dynamics, finer, dynamics.step)
    require_survival(dynamics, grid)
    return grid


def _scaled(noise: Noise, factor: float) -> Noise:
    if isinstance(noise, ConstantNoise):
        return ConstantNoise(factor * noise.matrix)
    assert isinstance(noise, StateNoise)
    return replace(noise, entries=Expansion(noise.entries, factor * np.eye(len(noise.positions))))
