"""The drifts that are timed, written once for any array library, and as ergodrift models."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ergodrift.engine.ensemble import Ensemble, Meter
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import Dynamics, from_expressions
from ergodrift.models.features import ReLU
from ergodrift.models.fields import Expansion
from ergodrift.models.noise import ConstantNoise


class Workload(NamedTuple):
    """`drifts` are alternative ways to write `model`'s drift, as functions of (array library, states)."""

    model: Dynamics
    drifts: dict[str, Callable[[Any, Any], Any]]
    # The floating-point operations of the drift and the update, which any method must do.
    flops: int

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.model.diffusion(self.model.start[None])[0, 0, 0]))


def cubic() -> Workload:
    return Workload(from_expressions(**lookup("cubic_well")), {"plain": lambda xp, x: x - x * x * x}, 7)


def relu(features: int = 256, dimension: int = 3) -> Workload:
    """Each unit pulls against its own direction, so the network confines."""
    rng = np.random.default_rng(0)
    a, c = rng.standard_normal((features, dimension)), rng.uniform(-2, 2, features)
    w = -2 * a / features
    names, noise = tuple(f"x{k}" for k in range(dimension)), ConstantNoise(np.eye(dimension))
    model = Dynamics(names, Expansion(ReLU(a, c), w), noise, np.zeros(dimension), 0.02)

    def fused(xp: Any, x: Any) -> Any:
        hidden = xp.maximum(sum(x[:, k, None] * a[:, k] for k in range(dimension)) + c, 0)
        return xp.stack([(hidden * w[:, k]).sum(axis=1) for k in range(dimension)], axis=1)

    drifts = {"matmul": lambda xp, x: xp.maximum(x @ a.T + c, 0) @ w, "fused": fused}
    return Workload(model, drifts, (4 * dimension + 1) * features + 4 * dimension)


def ours(work: Workload, paths: int, steps: int, **options: Any) -> Callable[[], float]:
    """A whole run that sums moments at every step. It returns the mean square of the first variable."""

    def run() -> float:
        ensemble = Ensemble([work.model], work.model.step, paths, **options)
        sums = ensemble.watch(Meter(np.zeros(work.model.dimension))).measure(steps, groups=1)
        return sums.powers[0, 0, 1] / sums.count[0]

    return run


def timed(run: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The median seconds after a first call that compiles, and the answer."""
    answer, seconds = run(), []
    for _ in range(repeats):
        began = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds)), answer
