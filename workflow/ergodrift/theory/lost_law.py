"""The papers' estimators, taken literally, have no invariant law. They exist in this module only."""

from itertools import product

import numpy as np
import pydantic
import xarray as xr

from ergodrift.errors import NoInvariantLawError
from ergodrift.learn.learner import Learner
from ergodrift.learn.relu import RandomReLU
from ergodrift.learn.samples import Samples
from ergodrift.learn.spectral import Spectral
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array, Field, axes
from ergodrift.statistics.grid.axis import Axis
from ergodrift.statistics.grid.discretisation import discretise
from ergodrift.statistics.grid.domain import choose_axes
from ergodrift.theory.experiment import (
    Claim,
    ModeCount,
    OnSystem,
    Replicates,
    SampleSize,
    Sweep,
    Width,
    at_most,
    between,
    near,
    require_additive,
    require_variables,
)
from ergodrift.theory.family import chain_grid
from ergodrift.theory.population import Population

LEARNERS = {"kernel": "Gaussian kernel (49)", "network": "truncated network (65)"}
FORMS = ("literal", "guarded")
_BOXES = np.geomspace(2, 1e5, 15)  # Half-widths, in standard deviations of the true law.
_SHOWN = np.linspace(-6, 6, 241)


class Truncated(Field):
    """Zero outside a ball, as in (65)."""

    inner: Field
    centre: Array = axes("input")
    radius: float

    def __call__(self, x: Array) -> Array:
        squared = ((x - self.centre) ** 2).sum(axis=1, keepdims=True)
        return np.where(squared <= self.radius**2, self.inner(x), 0.0)


class LostLaw(OnSystem):
    title = "The literal estimators have no invariant law"

    samples: Sweep[SampleSize] = pydantic.Field(default=[1000, 10_000, 100_000])
    """The sample sizes N."""
    replicates: Replicates = 32
    """The number of fits at each size."""
    modes: ModeCount = 12
    """The number of the Gaussian kernel's eigenfunctions."""
    features: Width = 64
    """The width of the network."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_variables(systems, [self.system], 1)
        require_additive(systems, self.system)

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        population = Population(truth := systems[self.system], seed)
        grid = chain_grid(truth)
        squares = (grid.nodes[:, 0] - grid.weights @ grid.nodes) ** 2
        variance, x = grid.weights @ squares, population.centre + population.spread * _SHOWN[:, None]
        learners = Spectral(kernel="gaussian", modes=self.modes), RandomReLU(features=self.features)

        shape = len(learners), len(FORMS), len(self.samples), self.replicates
        error, has_law = np.empty(shape[:1] + shape[2:]), np.empty(shape)
        boxed, fields = np.empty((*shape[:2], self.replicates, len(_BOXES))), np.empty((*shape[:2], len(x)))
        for (j, count), r, (i, learner) in product(
            enumerate(self.samples), range(shape[3]), enumerate(learners)
        ):
            samples = population.draw(count, np.random.default_rng([seed, r, j + 1]))
            literal = literal_fit(learner, samples, np.random.default_rng([seed, r]))
            guarded = learner.fit(samples, np.random.default_rng([seed, r]))
            has_law[i, :, j, r] = _has_law(literal), _has_law(guarded)
            error[i, j, r] = _variance_in_box(guarded, population, 30, population.step) / variance - 1
            if j == 0:
                for k, model in enumerate((literal, guarded)):
                    boxed[i, k, r] = [_variance_in_box(model, population, box) / variance for box in _BOXES]
                    fields[i, k] = model.drift(x)[:, 0]

        # The standard error of a plain time average over Nδ, from the Poisson equation.
        spread = 2 * grid.weights @ ((squares - variance) * grid.poisson(squares)) / variance**2
        return xr.Dataset(
            {
                "has_law": (("learner", "form", "samples", "replicate"), has_law),
                "variance_error": (("learner", "samples", "replicate"), error),
                "standard_error": ("samples", np.sqrt(spread / (np.array(self.samples) * population.step))),
                "boxed_variance": (("learner", "form", "replicate", "box"), boxed),
                "field": (("learner", "form", "x"), fields),
                "true_field": ("x", truth.drift(x)[:, 0]),
            },
            {
                "learner": list(LEARNERS),
                "form": list(FORMS),
                "samples": self.samples,
                "box": _BOXES,
                "x": x[:, 0],
            },
            {"variable": truth.variables[0]},
        )

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        claims = []
        for learner, name in LEARNERS.items():
            own = measured.sel(learner=learner)
            share = own.has_law.mean(["samples", "replicate"])
            typical = (abs(own.variance_error).median("replicate") / own.standard_error)[-1]
            claims += [
                at_most(
                    f"{name}, literal: share of fits with an invariant law", 0, share.sel(form="literal")
                ),
                near(
                    f"{name}, guarded: share of fits with an invariant law", 1, share.sel(form="guarded"), 0
                ),
                # The median of |ξ| is 0.67, and that of R draws has a standard error of 0.8/√R.
                between(
                    f"{name}, guarded: median error of the variance, in standard errors of a time average",
                    0.67,
                    typical,
                    0,
                    1 + 4 * 0.8 / np.sqrt(self.replicates),
                ),
            ]
        return claims


def literal_fit(learner: Learner, samples: Samples, rng: np.random.Generator) -> Dynamics:
    """The regression with no guard. A network is cut off at the smallest ball that holds the data."""
    drift, diffusion = learner.regress(samples, rng)
    if isinstance(learner, RandomReLU):
        drift = Truncated(drift, samples.centre, float(np.abs(samples.states - samples.centre).max()))
    noise = ConstantNoise.from_diffusion(diffusion)
    return Dynamics(samples.variables, drift, noise, samples.typical_state, samples.step)


def _has_law(model: Dynamics) -> bool:
    try:
        choose_axes(model)
    except NoInvariantLawError:
        return False
    return True


def _variance_in_box(model: Dynamics, population: Population, box: float, step: float | None = None) -> float:
    """The variance between reflecting walls, `box` standard deviations either side of the true mean."""
    centre, spread = float(population.centre[0]), float(population.spread[0])
    axis = Axis(
        centre - box * spread, centre + box * spread, 256 if step else 512, centre, spread, walls=(True, True)
    )
    grid = discretise(model, (axis,), step)
    return float(grid.weights @ (grid.nodes[:, 0] - grid.weights @ grid.nodes) ** 2)
