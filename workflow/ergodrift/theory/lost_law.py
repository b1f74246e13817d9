"""The papers' estimators, taken literally, have no invariant law. They exist in this module only."""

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
from ergodrift.statistics.exact import exact_statistics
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
# Half-widths, in standard deviations of the true law. In wider boxes rounding would blur a guarded fit.
_BOXES = np.geomspace(2, 1e7, 13)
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
    replicates: Replicates = 64
    """The number of fits at each size."""
    modes: ModeCount = 8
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
        # The variance of a plain time average of the squares, times its duration.
        scatter = 2 * grid.weights @ ((squares - variance) * grid.poisson(squares))

        def trial(learner: Learner, r: int) -> xr.Dataset:
            pairs = []
            for count in self.samples:
                samples = population.draw(count, np.random.default_rng([seed, r, count]))
                literal = literal_fit(learner, samples, np.random.default_rng([seed, r]))
                pairs.append((literal, learner.fit(samples, np.random.default_rng([seed, r]))))
            has_law, shown = [[_has_law(model) for model in pair] for pair in pairs], pairs[len(pairs) // 2]
            best = (
                exact_statistics(pairs[-1][1], step=truth.step).variance.item() if has_law[-1][1] else np.inf
            )
            moments = np.array([[_boxed(model, population, box) for box in _BOXES] for model in shown])
            return xr.Dataset(
                {
                    "has_law": (("samples", "form"), np.array(has_law, dtype=float)),
                    "variance_error": (best - variance)
                    / np.sqrt(scatter / (self.samples[-1] * population.step)),
                    "boxed_moment": (("form", "box"), moments / variance),
                    "field": (("form", "x"), [model.drift(x)[:, 0] for model in shown]),
                }
            )

        learners = Spectral(kernel="gaussian", modes=self.modes), RandomReLU(features=self.features)
        trials = [
            xr.concat([trial(each, r) for r in range(self.replicates)], "replicate") for each in learners
        ]
        labels = {"learner": list(LEARNERS), "form": list(FORMS), "samples": self.samples, "box": _BOXES}
        measured = xr.concat(trials, "learner").assign_coords(labels).assign_coords(x=x[:, 0])
        return measured.assign(true_field=("x", truth.drift(x)[:, 0])).assign_attrs(
            variable=truth.variables[0]
        )

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        claims = []
        for learner, name in LEARNERS.items():
            own = measured.sel(learner=learner)
            share = own.has_law.mean(["samples", "replicate"])
            typical = abs(own.variance_error).median()
            claims += [
                at_most(
                    f"{name}, literal: share of fits with an invariant law", 0, share.sel(form="literal")
                ),
                near(
                    f"{name}, guarded: share of fits with an invariant law", 1, share.sel(form="guarded"), 0
                ),
                # The median of |ξ| is 0.67, and that of R draws has a standard error of 0.8/√R.
                # The limit leaves room for half as much again, from the fit's bias.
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
    drift, diffusion, _ = learner.regress(samples, rng)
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


def _boxed(model: Dynamics, population: Population, box: float) -> float:
    """The mean squared distance from the true mean, with walls `box` standard deviations from it."""
    centre, spread = float(population.centre[0]), float(population.spread[0])
    axis = Axis(centre - box * spread, centre + box * spread, 512, centre, spread, walls=(True, True))
    grid = discretise(model, (axis,))
    return float(grid.weights @ (axis.nodes - centre) ** 2)
