"""The constants as seen at sampled states: among the data, around them, and far out. Infinity means none."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ergodrift.learn.audit_proofs import Constants, Quadratic, decaying_quadratic
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array
from ergodrift.models.tails import FADE, Guarded

_COUNT = 128
_FAR = 1e3, 1e6  # A ratio that is ten times larger at the second distance is taken to be unbounded.


@lru_cache(maxsize=8)
def _directions(dimension: int) -> Array:
    """Unit vectors, the axes first."""
    drawn = np.random.default_rng(0).standard_normal((_COUNT, dimension))
    drawn = np.vstack([np.eye(dimension), -np.eye(dimension), drawn])[: max(_COUNT, 2 * dimension)]
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)


class Probe:
    """The model at a few hundred states. `far` and `farther` index two shells beyond all the others."""

    def __init__(self, dynamics: Dynamics, states: Array) -> None:
        self.dynamics, d = dynamics, dynamics.dimension
        kept = np.asarray(states[:: len(states) // 2048 + 1], dtype=float)
        self.data = kept[:: len(kept) // _COUNT + 1]
        self.centre, self.scale = kept.mean(axis=0), np.where((spread := kept.std(axis=0)) > 0, spread, 1)
        self.whitening = np.diag(1 / self.scale)
        directions = _directions(d)
        rays = directions * self.scale * d**0.5
        around = self.centre + rays * np.geomspace(0.3, 100, len(rays))[::-1, None]
        groups = [self.data, around, np.linspace(0, 2, 17)[:, None] * self.centre]
        if isinstance(dynamics.drift, Guarded):  # The drift is steepest just outside the region.
            rim = dynamics.drift.region(self.centre + 100 * rays[:32])
            groups += [rim + share * FADE * rays[:32] / d**0.5 for share in (-0.1, 0.5, 0.95)]
        near = np.vstack(groups)
        reach = 1 + np.abs(self.centre).max() + self.scale.max()
        shell = np.vstack([directions * reach, rays * (reach / self.scale.max())])[: 2 if d == 1 else None]
        x = np.clip(
            np.vstack([near, *(self.centre + distance * shell for distance in _FAR)]), *dynamics.limits
        )
        self.x, self.drift, self.sigma = x, dynamics.drift.evaluate(x), dynamics.noise.sigma(x[:1])
        if not isinstance(dynamics.noise, ConstantNoise):
            self.sigma = dynamics.noise.sigma(x)
        self.far = np.arange(len(near), len(near) + len(shell))
        self.far = self.far[np.linalg.norm(x[self.far + len(shell)] - x[self.far], axis=1) > _FAR[0] * reach]
        self.farther, self.near = self.far + len(shell), len(near)

    def lipschitz(self, function: Callable[[Array], Array]) -> float:
        d = len(self.centre)
        near, far = np.arange(self.near)[:: 1 + d // 2], slice(None, None, 1 + len(self.far) // 6)
        rows = np.concatenate([near, self.far[far], self.farther[far]])
        x = self.x[rows]
        steps = 1e-5 * self.scale * (1 + np.abs((x - self.centre) / self.scale).max(axis=1, keepdims=True))
        steps = np.where(x + steps > self.dynamics.limits[1], -steps, steps)
        probes = np.concatenate([x[:, None], x[:, None] + steps[:, None] * np.eye(d)], axis=1)
        values = function(probes.reshape(-1, d)).reshape(len(x), d + 1, -1)
        slopes = (values[:, 1:] - values[:, :1]) / steps[..., None]
        finite, sizes = np.isfinite(slopes).all(axis=(1, 2)), np.zeros(len(self.x))
        squares = np.linalg.eigvalsh(slopes[finite] @ slopes[finite].transpose(0, 2, 1))
        sizes[rows[finite]] = np.sqrt(squares[:, -1])
        sizes[rows[np.isinf(values).any(axis=(1, 2))]] = np.inf
        return self._supremum(sizes)

    def noise_lipschitz(self) -> float:
        if isinstance(noise := self.dynamics.noise, ConstantNoise):
            return 0.0
        return self.lipschitz(lambda x: noise.sigma(x).reshape(len(x), -1))

    def linear_growth(self) -> float:
        return self._growth(np.maximum((self.drift**2).sum(axis=1), (self.sigma**2).sum(axis=(1, 2))))

    def drift_error(self, truth: Dynamics) -> float:
        """K₃ε."""
        return self._growth(((self.drift - truth.drift.evaluate(self.x)) ** 2).sum(axis=1))

    def dissipativity(self, rate: float | None) -> Constants:
        rate, offset = self._drift_condition((self.x * self.drift).sum(axis=1), (self.x**2).sum(axis=1), rate)
        return {"dissipativity_rate": rate, "dissipativity_offset": offset}

    def lyapunov_function(self) -> Quadratic:
        """The V that suits the drift's linear trend far out, or else the squared standardised distance."""
        x, drift = self.x[self.farther], self.drift[self.farther]
        if np.isfinite(drift).all() and len(x):
            trend = np.linalg.lstsq(x / self.scale, drift, rcond=None)[0].T / self.scale
            unexplained = np.linalg.norm((drift - x @ trend.T) / self.scale)
            if unexplained < 0.1 * np.linalg.norm(drift / self.scale) and (
                decay := decaying_quadratic(trend, self.whitening)
            ):
                return self.centre, decay[1]
        return self.centre, self.whitening**2

    def lyapunov(self, centre: Array, matrix: Array, rate: float | None) -> Constants:
        gradient = 2 * (self.x - centre) @ matrix
        change = (gradient * self.drift).sum(axis=1) + (self.sigma * (matrix @ self.sigma)).sum(axis=(1, 2))
        rate, offset = self._drift_condition(change, 1 + (gradient * (self.x - centre)).sum(axis=1) / 2, rate)
        return {"lyapunov_rate": rate, "lyapunov_offset": offset}

    def _drift_condition(self, change: Array, size: Array, rate: float | None) -> tuple[float, float]:
        """A rate and an offset with change ≤ offset − rate·size: by default, half the rate seen far out."""
        if rate is None:
            far, farther = (np.nanmin(-change[i] / size[i], initial=np.inf) for i in (self.far, self.farther))
            if not farther > max(far / 10, 0) and len(self.far):
                return np.inf, np.inf
            # A superlinear pull, or bounds on every side, allow any rate. The noise then sets its scale.
            usual = ((self.sigma[0] / self.scale[:, None]) ** 2).sum()
            rate = farther / 2 if farther < 10 * far else min(usual, farther / 2)
        return rate, max(np.nanmax(change + rate * size), 0)

    def _growth(self, squared: Array) -> float:
        return self._supremum(np.sqrt(squared / (1 + (self.x**2).sum(axis=1))))

    def _supremum(self, ratios: Array) -> float:
        ratios = np.where(np.isnan(ratios), 0, ratios)
        nearer = max(ratios[: self.near].max(), ratios[self.far].max(initial=0))
        return np.inf if ratios[self.farther].max(initial=0) > 10 * nearer else ratios.max()
