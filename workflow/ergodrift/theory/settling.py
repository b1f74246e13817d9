"""Nie and Wang's drifting samples, carried over to one path of an SDE that is not yet stationary.

This is an analogy: the theorem assumes independent samples on a compact set.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pydantic
import xarray as xr

from ergodrift.engine.ensemble import Ensemble
from ergodrift.learn.ball import NormBall
from ergodrift.learn.samples import Samples
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array, Field, axes
from ergodrift.theory.bounds import risk_exponent
from ergodrift.theory.experiment import (
    Claim,
    OnSystem,
    Replicates,
    SampleSize,
    Sweep,
    at_most,
    near,
    require_additive,
)
from ergodrift.theory.population import Population
from ergodrift.theory.slopes import slope, slope_error

STATIONARY, FAR = "stationary", "far start"
_BALL = NormBall()


class Fading(Field):
    """b(x) + push·(1 + t)⁻ᵇ. The last variable is the clock t, which runs at `rate`."""

    inner: Field
    push: Array = axes("output")
    exponent: float
    rate: float

    def __call__(self, x: Array) -> Array:
        state, clock = x[:, : len(self.push)], x[:, len(self.push) :]
        forcing = np.exp(-self.exponent * np.log(1 + clock)) @ self.push[None]
        return np.hstack([self.inner(state) + forcing, 0 * clock + self.rate])


class Settling(OnSystem):
    title = "Learning from a path that is still settling"

    settling: Annotated[
        list[Annotated[float, pydantic.Field(ge=0.1, le=10)]], pydantic.Field(min_length=1, max_length=5)
    ] = pydantic.Field(default=[0.25, 0.5, 1])
    """The exponents b of the forcing (1 + t)⁻ᵇ."""
    distance: Annotated[float, pydantic.Field(gt=0, le=100)] = 10.0
    """How far out the far start lies, in standard deviations."""
    samples: Sweep[SampleSize] = pydantic.Field(default=[10_000, 31_623, 100_000, 316_228])
    """The lengths m of the path, in steps."""
    replicates: Replicates = 48
    """The number of paths for each case."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_additive(systems, self.system)

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        population, exponents = Population(systems[self.system], seed), sorted(set(self.settling))
        starts = population.states[:: len(population.states) // self.replicates][: self.replicates]
        far = np.tile(population.centre + self.distance * population.spread, (self.replicates, 1))
        cases = {STATIONARY: self._case(population, None, starts, seed)}
        cases[FAR] = self._case(population, None, far, seed)
        cases |= {f"b = {b:g}": self._case(population, b, starts, seed) for b in exponents}
        errors, biases = zip(*cases.values(), strict=True)
        return xr.Dataset(
            {
                "error": (("case", "replicate", "samples"), np.array(errors)),
                "bias": (("case", "samples"), np.array(biases)),
            },
            {"case": list(cases), "samples": self.samples},
        )

    def _case(
        self, population: Population, exponent: float | None, starts: Array, seed: int
    ) -> tuple[Array, Array]:
        """Each path's generalisation errors, and the square of the forcing's mean so far."""
        truth, step, length = population.dynamics, population.step, self.samples[-1]
        # The forcing starts at the drift's own size, and its clock ticks as noise crosses the law's spread.
        push = (
            np.sqrt(population.weights @ population.truth**2) * population.sigma.any(axis=1) * bool(exponent)
        )
        rate = float((np.diag(population.diffusion) / population.spread**2).max())
        forced = replace(
            truth,
            variables=(*truth.variables, "the clock"),
            drift=Fading(truth.drift, push, exponent or 1.0, rate),
            noise=ConstantNoise(np.pad(population.sigma, ((0, 1), (0, 0)))),
            start=np.append(truth.start, 0),
        )
        learner, errors = NormBall(settling=exponent), np.empty((len(starts), len(self.samples)))
        for r, start in enumerate(starts):
            ensemble = Ensemble(
                [forced], step, 1, (seed, 2), start=np.append(start, 0), first_path=r, threads=1
            )
            path = np.vstack([start, ensemble.record(length)[0, :, :-1]])
            samples = Samples(truth.variables, path[:-1], np.diff(path, axis=0) / step, step)
            for j, count in enumerate(self.samples):
                errors[r, j] = population.error(
                    learner.fit(samples[:count], np.random.default_rng([seed, r])).drift
                )
        shares = np.cumsum((1 + rate * step * np.arange(length)) ** -(exponent or 1.0))
        counts = np.array(self.samples)
        return errors, push @ push * (shares[counts - 1] / counts) ** 2

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        means, noise = measured.error.mean("replicate"), 4 * slope_error(measured.error, "samples")
        rates, control = slope(means, "samples"), {"case": STATIONARY}
        # The forcing adds the square of its mean so far, which falls like m⁻²ᵇ for b < 1.
        predicted = slope(means.sel(control, drop=True) + measured.bias, "samples")
        spread = float(noise.sel(control))
        promised = -risk_exponent(_BALL.smoothness, _BALL.capacity) / (1 + _BALL.capacity)
        text = "stationary path: slope of the ball learner's error in m (Nie–Wang, Theorem 1)"
        claims = [at_most(text, promised, rates.sel(control))]
        for case in measured.case.values[1:]:
            name = case if case == FAR else f"forcing with {case}"
            text = f"{name}: slope of the error (29) in m, against stationary error plus squared mean forcing"
            tolerance = 0.05 + np.hypot(float(noise.sel(case=case)), spread)
            claims.append(near(text, float(predicted.sel(case=case)), rates.sel(case=case), tolerance))
        return claims
