"""Nie and Wang's Theorem 1, on a regression problem that meets its assumptions."""

from itertools import product
from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from ergodrift.learn.ball import sampling_error, theorem_radius, within_ball
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.theory.bounds import risk_exponent
from ergodrift.theory.experiment import Claim, Experiment, Replicates, SampleSize, Sweep, between
from ergodrift.theory.slopes import slope, slope_error

# The inputs are the midpoints of even cells on [0, 1], on which the cosines are exactly orthonormal.
_CELLS, _WAVES = 512, np.arange(100.0)
_BASIS = np.cos(np.pi * np.outer(np.arange(0.5, _CELLS) / _CELLS, _WAVES)) * np.where(_WAVES, 2**0.5, 1)
_ORDERS = np.maximum(_WAVES, 1)
# Eigenvalues k⁻⁴ give r = ½. The rough target has θ = ½, and the smooth one lies within a radius of 2.
_ROOTS, SMOOTHNESS, CAPACITY, _FIXED_RADIUS = _ORDERS**-2, 0.5, 0.5, 2.0
TARGETS = {"rough": _ORDERS**-1.5, "smooth": _ORDERS**-3}


class NormBallRates(Experiment):
    title = "Least squares over a ball, with drifting samples"

    settling: Sweep[Annotated[float, Field(ge=0.1, le=10)]] = Field(default=[0.25, 0.5, 1, 2])
    """The exponents b: sample i is within i⁻ᵇ of the limiting law. Identical sampling is always added."""
    samples: Sweep[SampleSize] = Field(default=[1000, 3162, 10_000, 31_623, 100_000, 316_228, 1_000_000])
    """The sample sizes m."""
    replicates: Replicates = 32
    """The number of fits at each point."""

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        exponents = [*self.settling, np.inf]
        risks = np.empty((len(exponents), self.replicates, len(self.samples), len(TARGETS)))
        for (i, settling), r in product(enumerate(exponents), range(self.replicates)):
            cells, disturbances = _draw(self.samples[-1], settling, np.random.default_rng([seed, i, r]))
            risks[i, r] = [_excess_risks(cells[:m], disturbances[:m], settling) for m in self.samples]
        gamma = np.array([[sampling_error(m, b, CAPACITY) for m in self.samples] for b in exponents])
        measured = xr.Dataset(
            {
                "risk": (("settling", "replicate", "samples", "target"), risks),
                "theorem": (("settling", "samples"), gamma ** risk_exponent(SMOOTHNESS, CAPACITY)),
            },
            {"settling": exponents, "samples": self.samples, "target": list(TARGETS)},
        )
        rate = slope(measured.risk.mean("replicate"), "samples")
        return measured.assign(rate=rate, theorem_rate=slope(measured.theorem, "samples"))

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        claims = []
        for b in measured.settling.values:
            own, name = measured.sel(settling=b), f"b = {b:g}" if np.isfinite(b) else "identical sampling"
            rough, smooth = own.rate.values
            noise, promised = 4 * slope_error(own.risk, "samples").values, float(own.theorem_rate)
            # The drifting labels cost m⁻²ᵇ, and the noise between 1/m and m^(−2/(2 + r)).
            fastest, slowest = -min(2 * b, 1), -min(2 * b, 2 / (2 + CAPACITY))
            claims += [
                between(
                    f"{name}, rough target: slope of the excess risk in m (Nie–Wang, Theorem 1)",
                    promised,
                    rough,
                    high=0.9 * promised + noise[0],
                ),
                between(
                    f"{name}, smooth target: slope of the excess risk in m (Nie–Wang, eq. 1)",
                    slowest,
                    smooth,
                    fastest - 0.05 - noise[1],
                    slowest + 0.05 + noise[1],
                ),
            ]
        return claims


def _draw(count: int, settling: float, rng: np.random.Generator) -> tuple[np.ndarray, Array]:
    """With probability i⁻ᵇ input i has the density 2x, and its label is off by i⁻ᵇ plus Gaussian noise."""
    offsets = np.arange(1.0, count + 1) ** -settling if np.isfinite(settling) else np.zeros(count)
    x = rng.random(count)
    np.sqrt(x, out=x, where=rng.random(count) < offsets)
    return np.minimum(x * _CELLS, _CELLS - 1).astype(int), offsets + 0.5 * rng.standard_normal(count)


def _excess_risks(cells: np.ndarray, disturbances: Array, settling: float) -> list[float]:
    count, features = len(cells), _BASIS * _ROOTS
    shares, sums = (np.bincount(cells, each, _CELLS) / count for each in (None, disturbances))
    values, vectors = np.linalg.eigh((features.T * shares) @ features)
    radii, risks = (theorem_radius(count, settling, SMOOTHNESS, CAPACITY), _FIXED_RADIUS), []
    for target, radius in zip(TARGETS.values(), radii, strict=True):
        cross = vectors.T @ (features.T @ (shares * (_BASIS @ target) + sums))
        weights = vectors @ within_ball(np.maximum(values, 1e-15), cross, radius)
        risks.append(float(((_ROOTS * weights - target) ** 2).sum()))
    return risks
