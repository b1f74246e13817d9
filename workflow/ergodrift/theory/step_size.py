"""What the Euler–Maruyama step costs: in the invariant law (15), along a path (8), and beside ε."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from ergodrift.engine.scheme import euler_step, visible
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array
from ergodrift.statistics.exact import exact_statistics
from ergodrift.statistics.grid.discretisation import discretise
from ergodrift.theory.experiment import Claim, OnSystems, between, near, require_variables
from ergodrift.theory.family import Family, Perturbing
from ergodrift.theory.slopes import slope, slope_error

# The paths run for this many of the longest steps, against a reference this much finer than the shortest.
_HORIZON, _FINER = 16, 16


class StepSize(Perturbing, OnSystems):
    title = "The step size"

    halvings: Annotated[int, Field(ge=2, le=8)] = 4
    """How many times the system's own step is halved."""
    paths: Annotated[int, Field(ge=16, le=100_000)] = 1024
    """The number of paths behind the strong error."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_variables(systems, self.systems, 2)

    def measure_one(self, dynamics: Dynamics, seed: int) -> xr.Dataset:
        assert dynamics.step is not None
        fractions = 0.5 ** np.arange(self.halvings + 1)
        steps, family, truth = dynamics.step * fractions, Family(dynamics, self.forcing), _moments(dynamics)
        units = np.array([np.sqrt(truth[1]), truth[1]])
        bias = np.array([(_moments(dynamics, step) - truth) / units for step in steps])
        shifts = np.empty((len(steps), len(self.epsilons), *truth.shape))
        for i, step in enumerate(steps):
            base = _grid_moments(family, 0.0, step)
            shifts[i] = [(_grid_moments(family, epsilon, step) - base) / units for epsilon in self.epsilons]
        squared = strong_errors(dynamics, self.halvings, self.paths, np.random.default_rng(seed))
        return xr.Dataset(
            {
                "step": ("fraction", steps),
                "bias": ("fraction", np.abs(bias).max(axis=(1, 2))),
                "error": (("fraction", "epsilon"), np.abs(bias[:, None] + shifts).max(axis=(2, 3))),
                "sensitivity": np.abs(shifts[-1, 0]).max() / self.epsilons[0],
                "strong_error": (("fraction", "replicate"), (squared / truth[1]).sum(axis=2)),
                "additive": int(isinstance(dynamics.noise, ConstantNoise) and not dynamics.bounds),
            },
            {"fraction": fractions, "epsilon": self.epsilons},
        )

    def claims_one(self, measured: xr.Dataset) -> list[Claim]:
        # Terms of the next order bend each slope, by up to about 0.1 at a step that is fit for use.
        strong = slope(measured.strong_error.mean("replicate"), "fraction")
        tolerance = 0.15 + 4 * float(slope_error(measured.strong_error, "fraction"))
        order = 2 if measured.additive else 1
        first_order = measured.sensitivity * measured.epsilon + measured.bias[-1] * (
            measured.fraction / measured.fraction[-1]
        )
        return [
            near(
                "slope of the invariant bias in δ, where (15) promises under ½",
                1,
                slope(measured.bias, "fraction"),
                0.15,
            ),
            between(
                "slope of the mean squared path error in δ, where (8) promises 1",
                order,
                strong,
                order - tolerance,
                2 + tolerance,
            ),
            between(
                "largest ratio of the error to Cε + cδ (Prop. 3.1)",
                1,
                (measured.error / first_order).max(),
                0.5,
                1.5,
            ),
        ]


def strong_errors(dynamics: Dynamics, halvings: int, paths: int, rng: np.random.Generator) -> Array:
    """Squared errors at the end of the paths, `(halving, path, variable)`, all on one Brownian motion.

    The engine's draws belong to a step's number, so it cannot share them between step sizes.
    """
    assert dynamics.step is not None
    strides = [_FINER * 2 ** (halvings - k) for k in range(halvings + 1)] + [1]
    states = np.tile(dynamics.start, (len(strides), paths, 1))
    pending = np.zeros((len(strides), paths, dynamics.noise.sources))
    for done in range(1, _HORIZON * strides[0] + 1):
        pending += rng.standard_normal(pending.shape[1:])
        for k, stride in enumerate(strides):
            if done % stride == 0:
                step = dynamics.step * stride / strides[0]
                states[k], pending[k] = euler_step(dynamics, states[k], pending[k] / stride**0.5, step), 0
    ends = visible(dynamics, states)
    return (ends[:-1] - ends[-1]) ** 2


def _moments(dynamics: Dynamics, step: float | None = None) -> Array:
    statistics = exact_statistics(dynamics, step=step)
    return np.array([statistics["mean"], statistics["variance"]])


def _grid_moments(family: Family, epsilon: float, step: float) -> Array:
    grid = discretise(family.model(epsilon), family.base.axes, step)
    mean = grid.weights @ grid.nodes
    return np.array([mean, grid.weights @ (grid.nodes - mean) ** 2])
