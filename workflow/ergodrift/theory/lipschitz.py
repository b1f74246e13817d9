"""Lipschitz constants of fitted drifts, against (57), Section 5.3 and Proposition 5.3."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from ergodrift.learn.audit_slopes import slope_bound
from ergodrift.learn.relu import RandomReLU
from ergodrift.learn.samples import Samples
from ergodrift.learn.spectral import Spectral
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.features import ReLU
from ergodrift.models.fields import Expansion, Standardised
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
    require_additive,
)
from ergodrift.theory.population import Population
from ergodrift.theory.slopes import slope

KINDS = ["measured", "audit", "paper"]
_DIMENSIONS, _WIDTH, _LAYERS, _DEVIATIONS = [1, 2, 5], 16, 16_384, np.linspace(0.25, 3.25, 13)


class Lipschitz(OnSystem):
    title = "Lipschitz constants"

    modes: Sweep[ModeCount] = Field(default=[3, 4, 6, 8, 10, 12])
    """The spectral learner's sizes M."""
    features: Sweep[Width] = Field(default=[8, 16, 32, 64, 128, 256])
    """The network's sizes M, fitted with no ridge as in (66)."""
    ridges: Sweep[Annotated[float, Field(gt=0)]] = Field(default=[float(f"1e{k}") for k in range(-10, 1)])
    """The ridges, for the network of the middle size."""
    samples: SampleSize = 10_000
    """The sample size N."""
    replicates: Replicates = 24
    """The number of fits at each point."""

    def check(self, systems: dict[str, Dynamics]) -> None:
        require_additive(systems, self.system)

    def measure(self, systems: dict[str, Dynamics], seed: int) -> xr.Dataset:
        population, width = Population(systems[self.system], seed), self.features[len(self.features) // 2]
        spectral, network, ridged = [], [], []
        for r in range(self.replicates):
            samples = population.draw(self.samples, np.random.default_rng([seed, r, 1]))
            trial = _Trial(population, samples, [seed, r])
            spectral.append([trial.spectral(modes) for modes in self.modes])
            network.append([trial.network(features, 0.0) for features in self.features])
            ridged.append([trial.network(width, ridge) for ridge in self.ridges])
        tails = np.array([_layer_tails(d, np.random.default_rng([seed, d, 2])) for d in _DIMENSIONS])
        return xr.Dataset(
            {
                "spectral": (("replicate", "modes", "kind"), spectral),
                "network": (("replicate", "features", "kind"), np.array(network)[..., :-1]),
                "ridged": (("replicate", "ridge", "kind"), np.array(ridged)[..., :-1]),
                "ridged_error": (("replicate", "ridge"), np.array(ridged)[..., -1]),
                "true": np.linalg.norm(
                    population.dynamics.jacobian(population.nodes, population.spread) * population.spread,
                    axis=2,
                ).max(),
                "tail": (("dimension", "deviation"), tails[:, 0]),
                "tail_bound": (("dimension", "deviation"), tails[:, 1]),
            },
            {
                "modes": self.modes,
                "features": self.features,
                "ridge": self.ridges,
                "kind": KINDS,
                "dimension": _DIMENSIONS,
                "deviation": _DEVIATIONS,
            },
        )

    def claims(self, measured: xr.Dataset) -> list[Claim]:
        def margin(names: list[str], kind: str) -> float:
            return min(
                float((measured[n].sel(kind=kind) / measured[n].sel(kind="measured")).min()) for n in names
            )

        # The audit's bound is exact for a network on the line, so the two may differ by rounding.
        everything, typical = ["spectral", "network", "ridged"], measured.ridged.median("replicate")
        return [
            at_least(
                "spectral: least ratio of the bound (57) to the Lipschitz constant",
                1,
                margin(everything[:1], "paper"),
            ),
            at_least(
                "relu: least ratio of ‖W‖‖A‖_F (Section 5.3) to the Lipschitz constant",
                1,
                margin(everything[1:], "paper"),
            ),
            at_least(
                "least ratio of the audit's bound to the Lipschitz constant (Assumption 3.1 i)",
                0.999,
                margin(everything, "audit"),
            ),
            at_most(
                "relu: slope of the Lipschitz constant in the ridge (Section 5.3)",
                0,
                slope(typical.sel(kind="measured"), "ridge"),
            ),
            at_most(
                "largest ratio of the tail of ‖A‖_F² to its bound (Prop. 5.3)",
                1,
                (measured["tail"] / measured.tail_bound).max(),
            ),
        ]


class _Trial:
    """Constants in the order of KINDS, for the worst component and per standard deviation of the state.

    They are those of the regression itself, which the bounds are about. It is never run as a model.
    """

    def __init__(self, population: Population, samples: Samples, seed: list[int]) -> None:
        self.population, self.samples, self.seed = population, samples, seed
        z = (population.nodes - samples.centre) / samples.scale
        self._points = np.vstack([z, z[::4] * np.linspace(1, 4, len(z[::4]))[::-1, None]])

    def spectral(self, modes: int) -> list[float]:
        learner, samples = Spectral(modes=modes), self.samples
        values = learner.eigenbasis(samples, np.random.default_rng(self.seed)).values[:modes]
        drift = self.population.dynamics.drift.evaluate(samples.states)
        # L of (56), for 1 + x·y + exp(−‖x − y‖²/2d).
        slopes = (
            np.linalg.norm(samples.standardised(len(samples)), axis=1)
            + (np.e * len(samples.variables)) ** -0.5
        )
        bound = bounds.spectral_lipschitz_bound(values, drift, samples.labels - drift, slopes)
        return [*self._constants(self._regress(learner)), bound]

    def network(self, features: int, ridge: float) -> list[float]:
        """The generalisation error follows the constants."""
        drift = self._regress(RandomReLU(features=features, ridge=ridge))
        assert isinstance(drift.inner, Expansion) and isinstance(drift.inner.features, ReLU)
        bound = bounds.network_lipschitz_bound(drift.inner.weights, drift.inner.features.directions)
        return [*self._constants(drift), bound, self.population.error(drift)]

    def _regress(self, learner: Spectral | RandomReLU) -> Standardised:
        drift = learner.regress(self.samples, np.random.default_rng(self.seed)).drift
        assert isinstance(drift, Standardised)
        return drift

    def _constants(self, drift: Standardised) -> tuple[float, float]:
        units, z = np.eye(len(drift.centre)), self._points
        gradients = [(drift.inner.evaluate(z + h) - drift.inner.evaluate(z - h)) / 2e-4 for h in 1e-4 * units]
        everywhere = np.full(len(units), np.inf)
        proved = max(slope_bound(drift.inner, -everywhere, everywhere, row[None], units) for row in units)
        return float(np.linalg.norm(gradients, axis=0).max()), proved


def _layer_tails(dimension: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """How often the learner's own ‖A‖_F² strays by `_DEVIATIONS` standard deviations, and the bound."""
    states = rng.standard_normal((16, dimension))
    samples, learner = Samples(("x",) * dimension, states, states, 1.0), RandomReLU(features=256 * _WIDTH)
    sums = []
    for _ in range(_LAYERS // 256):
        layer = learner.layer(samples, rng).inner
        assert isinstance(layer, ReLU)
        sums.append((layer.directions.reshape(256, -1) ** 2).sum(axis=1))
    mean, variance = bounds.layer_moments(dimension)
    deviations = _DEVIATIONS * np.sqrt(_WIDTH * variance)
    frequency = (np.abs(np.concatenate(sums) - _WIDTH * mean)[:, None] > deviations).mean(axis=0)
    return frequency, bounds.layer_tail_bound(deviations, _WIDTH, dimension)
