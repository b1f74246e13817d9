"""Each learner's error (53), as approximation and estimation, beside Propositions 4.1, 5.1 and 5.2."""

from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
import xarray as xr
from pydantic import Field

from ergodrift.learn.learner import Learner
from ergodrift.learn.relu import RandomReLU
from ergodrift.learn.samples import Samples
from ergodrift.learn.spectral import Spectral
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.theory import bounds
from ergodrift.theory.experiment import (
    Claim,
    ModeCount,
    OnSystem,
    Replicates,
    SampleSize,
    Sweep,
    Width,
    at_least,
    at_most,
    near,
    require_additive,
)
from ergodrift.theory.population import Population
from ergodrift.theory.slopes import slope, slope_error

_RISK = 0.05  # The chance with which a bound may fail.
# Proposition 4.1 needs a bounded kernel.
_KERNEL = "gaussian"


class Cell(NamedTuple):
    size: int
    samples: int
    step: float


class Generalisation(OnSystem):
    title = "Generalisation errors beside their bounds"

    modes: Sweep[ModeCount] = Field(default=[2, 4, 6, 8, 10, 12])
    """The spectral learner's sizes M."""
    features: Sweep[Width] = Field(default=[8, 16, 32, 64, 128])
    """The network's sizes M, fitted with no ridge as in (66)."""
    samples: Sweep[SampleSize] = Field(default=[10_000, 31_623, 100_000, 316_228, 1_000_000])
    """The sample sizes N."""
    step_fractions: Sweep[Annotated[float, Field(ge=1e-4, le=1)]] = Field(
        default=[0.01, 0.0316, 0.1, 0.316, 1]
    )
    """The steps δ, as fractions of the system's own."""
    replicates: Replicates = 24
    """The number of fits at each point. While one of M, N and δ varies, M and N keep their middle values."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_additive(systems, self.system)

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        population = Population(systems[self.system], seed)
        steps = [population.step * fraction for fraction in self.step_fractions]
        dataset = xr.Dataset()
        for study, sizes in (_SpectralStudy, self.modes), (_NetworkStudy, self.features):
            fits = study(population, sizes[-1], seed, self.replicates)
            middle = Cell(_middle(sizes), _middle(self.samples), population.step)
            sweeps = {
                "size": (fits.size_name, [middle._replace(size=size) for size in sizes]),
                "samples": ("samples", [middle._replace(samples=count) for count in self.samples]),
                "step": ("step", [middle._replace(step=step) for step in steps]),
            }
            for field, (along, cells) in sweeps.items():
                parts = xr.concat([fits.measure(cell) for cell in cells], along)
                values = [getattr(cell, field) for cell in cells]
                dataset[f"{fits.name}_by_{field}"] = parts.assign_coords({along: values})
        return dataset

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        claims = []
        for name, size, bound in ("spectral", "modes", "Prop. 4.1"), ("relu", "features", "Prop. 5.2"):
            sweeps = [measured[f"{name}_by_{field}"].to_dataset("part") for field in Cell._fields]
            falling = slope(sweeps[0].approximation.mean("replicate"), size)
            source = {"spectral": "(55)", "relu": "(Prop. 5.1)"}[name]
            claims.append(at_most(f"{name}: slope of the approximation error in M {source}", -1, falling))
            for values, along, text in (
                (sweeps[1].estimation, "samples", "the estimation error in N (53)"),
                (sweeps[2].noise, "step", "its noise part in δ (49)"),
            ):
                # Terms of order 1/N² may bend the slope by a tenth. A wild scatter earns no more room.
                tolerance = 0.1 + min(4 * float(slope_error(values, along)), 0.3)
                rate = slope(values.mean("replicate"), along)
                claims.append(near(f"{name}: slope of {text}", -1, rate, tolerance))
            margin = min(float((s.bound / s.estimation).quantile(_RISK, "replicate").min()) for s in sweeps)
            claims.append(
                at_least(f"{name}: least ratio of the bound of {bound} to the error, at 95%", 1, margin)
            )
        last = measured.spectral_by_samples.isel(samples=-1).to_dataset("part")
        # The ratio is a χ² over its degrees of freedom, of which there are at least M in each replicate.
        tolerance = 0.05 + 4 * np.sqrt(2 / (_middle(self.modes) * self.replicates))
        text = "spectral: noise part of the error over M·Tr σσᵀ/(Nδ), the true size of (50)"
        return [*claims, near(text, 1, (last.noise / last.noise_law).mean(), tolerance)]


def _middle(values: list[int]) -> int:
    return values[len(values) // 2]


class _Study:
    """One learner's fits. `noise_law` is M·Tr σσᵀ/(Nδ): what least squares on M features pays for noise."""

    name: str
    size_name: str

    def __init__(self, population: Population, largest: int, seed: int, replicates: int) -> None:
        self.population, self.seed, self.replicates = population, seed, replicates
        self.noise = float(np.trace(population.diffusion))

    def measure(self, cell: Cell) -> xr.DataArray:
        population, rows = self.population, []
        for r in range(self.replicates):
            samples = population.draw(cell.samples, np.random.default_rng([self.seed, r, 1]), cell.step)
            learner, features = self.learner(cell.size, samples, [self.seed, r])
            clean = replace(samples, labels=population.dynamics.drift.evaluate(samples.states))
            fitted, noiseless = (
                learner.fit(each, np.random.default_rng([self.seed, r])).drift.evaluate(population.nodes)
                for each in (samples, clean)
            )
            target, truth = population.projection(features), population.truth
            differences = target - truth, fitted - target, fitted - noiseless, fitted - truth
            law = cell.size * self.noise / (cell.samples * cell.step)
            rows.append([*map(population.mean_square, differences), self.bound(cell), law])
        parts = ["approximation", "estimation", "noise", "total", "bound", "noise_law"]
        return xr.DataArray(rows, {"part": parts}, ("replicate", "part"))

    def learner(self, size: int, samples: Samples, seed: list[int]) -> tuple[Learner, Array]:
        """The learner, and the functions that span its hypothesis space, at the population's nodes."""
        raise NotImplementedError

    def bound(self, cell: Cell) -> float:
        raise NotImplementedError


class _SpectralStudy(_Study):
    name, size_name = "spectral", "modes"

    def __init__(self, population: Population, largest: int, seed: int, replicates: int) -> None:
        super().__init__(population, largest, seed, replicates)
        everything = Samples(
            population.dynamics.variables, population.states, population.drifts, population.step
        )
        found = Spectral(kernel=_KERNEL, modes=largest).eigenbasis(everything, np.random.default_rng(seed))
        self._eigenfunctions = found.features(population.nodes) @ found.basis @ found.vectors

    def learner(self, size: int, samples: Samples, seed: list[int]) -> tuple[Learner, Array]:
        functions = self._eigenfunctions[:, :size]
        return Spectral(kernel=_KERNEL, modes=size), functions / np.abs(functions).max(axis=0)

    def bound(self, cell: Cell) -> float:
        return bounds.spectral_noise_bound(cell.samples, self.noise / cell.step, _RISK)


class _NetworkStudy(_Study):
    name, size_name = "relu", "features"

    def learner(self, size: int, samples: Samples, seed: list[int]) -> tuple[Learner, Array]:
        learner = RandomReLU(features=size, ridge=0.0)
        return learner, learner.layer(samples, np.random.default_rng(seed))(self.population.nodes)

    def bound(self, cell: Cell) -> float:
        """Summed over the components. The drift's largest value is the least K₂√(1 + D²) that (60) allows."""
        heights, noises = np.abs(self.population.truth).max(axis=0), np.diag(self.population.diffusion)
        return sum(
            bounds.network_estimation_bound(cell.samples, cell.size, height, noise / cell.step, _RISK)
            for height, noise in zip(heights, noises, strict=True)
        )
