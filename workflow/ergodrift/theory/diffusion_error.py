"""The error ε of the learned diffusion (23, 26): sampling noise, and a bias that changes sign."""

from dataclasses import replace
from itertools import product

import numpy as np
import xarray as xr
from pydantic import Field

from ergodrift.learn.accuracy import epsilon
from ergodrift.learn.spectral import Spectral
from ergodrift.models.dynamics import Dynamics
from ergodrift.theory.experiment import (
    Claim,
    ModeCount,
    OnSystem,
    Replicates,
    SampleSize,
    Sweep,
    at_most,
    near,
    require_additive,
)
from ergodrift.theory.population import Population
from ergodrift.theory.slopes import slope


class DiffusionError(OnSystem):
    title = "The error of the diffusion"

    samples: Sweep[SampleSize] = Field(default=[1000, 3162, 10_000, 31_623, 100_000])
    """The sample sizes N."""
    replicates: Replicates = 100
    """The number of fits at each size."""
    modes: ModeCount = 12
    """The size M of the spectral learner."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_additive(systems, self.system)

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        population, learner = Population(truth := systems[self.system], seed), Spectral(modes=self.modes)
        step, diffusion = population.step, population.diffusion
        values = np.empty((4, len(self.samples), self.replicates))
        for (j, count), r in product(enumerate(self.samples), range(self.replicates)):
            samples = population.draw(count, np.random.default_rng([seed, r, j + 1]))
            model = learner.fit(samples, np.random.default_rng([seed, r]))
            clean = replace(samples, labels=truth.drift.evaluate(samples.states))
            noise = samples.labels - clean.labels
            sampled = step * noise.T @ noise / count
            # What the fit absorbs of the noise, beyond the misfit that it would leave without any.
            misfit = learner.regress(clean, np.random.default_rng([seed, r])).diffusion
            absorbed = np.trace(sampled + misfit - model.diffusion(samples.states[:1])[0])
            values[:, j, r] = (
                epsilon(model, truth, samples.states),
                np.linalg.norm(sampled - diffusion, 2),
                step * population.error(model.drift),
                absorbed,
            )
        names = "epsilon", "sampling_term", "drift_term", "absorbed"
        return xr.Dataset(
            {name: (("samples", "replicate"), value) for name, value in zip(names, values, strict=True)},
            {"samples": self.samples},
        ).assign(absorbed_law=lambda d: self.modes * np.trace(diffusion) / d.samples)

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        squares = (measured[["epsilon", "sampling_term"]] ** 2).mean("replicate")
        # Standard errors: a χ² of k degrees of freedom has a relative spread of √(2/k).
        slope_error = np.sqrt(0.5 / self.replicates / len(self.samples)) / np.log(self.samples).std()
        bias_error = np.sqrt(2 / (self.modes * self.replicates))
        terms = np.sqrt(squares.sampling_term) + np.sqrt((measured.drift_term**2).mean("replicate"))
        return [
            near(
                "slope of the diffusion error ε in N (26)",
                -0.5,
                slope(squares.epsilon, "samples") / 2,
                0.02 + 4 * slope_error,
            ),
            at_most(
                "largest ratio of ε to the sum of the two terms of (26)",
                1.05,
                (np.sqrt(squares.epsilon) / terms).max(),
            ),
            near(
                "in-sample shortfall of the diffusion (23) over M·Tr σσᵀ/N",
                1,
                (measured.absorbed / measured.absorbed_law).isel(samples=0).mean(),
                0.02 + 4 * bias_error,
            ),
        ]
