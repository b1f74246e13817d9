"""The drifts that are timed: as ergodrift models, for array libraries, and as plain loops."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ergodrift.engine.ensemble import Ensemble, Meter
from ergodrift.engine.tables import tabulated
from ergodrift.learn.samples import Samples
from ergodrift.learn.spectral import Spectral
from ergodrift.models.catalogue import lookup
from ergodrift.models.dynamics import Dynamics, from_expressions
from ergodrift.models.features import ReLU
from ergodrift.models.fields import Expansion
from ergodrift.models.noise import ConstantNoise


class Workload(NamedTuple):
    model: Dynamics
    # Alternative ways to write the drift, as functions of (array library, states).
    drifts: dict[str, Callable[[Any, Any], Any]]
    # The drift of one state, written into the second argument, for Numba.
    loop: Callable[[Any, Any], None]
    # The floating-point operations of the drift and the update, which any method must do.
    flops: int = 0

    @property
    def sigma(self) -> float:
        return float(np.sqrt(self.model.diffusion(self.model.start[None])[0, 0, 0]))


def cubic() -> Workload:
    def loop(x, out):
        out[0] = x[0] - x[0] ** 3

    return Workload(from_expressions(**lookup("cubic_well")), {"plain": lambda xp, x: x - x * x * x}, loop, 7)


def transcendental(name: str) -> Workload:
    """−x + f(x), where f is tanh, sin or a Gaussian bump."""
    function, square = getattr(np, name), name == "exp"

    def loop(x, out):
        out[0] = function(-x[0] * x[0] if square else x[0]) - x[0]

    model = from_expressions(["x"], [f"{name}({'-x*x' if square else 'x'}) - x"], [[1]], step=0.02)
    return Workload(model, {"plain": lambda xp, x: getattr(xp, name)(-x * x if square else x) - x}, loop)


def lorenz96() -> Workload:
    def loop(x, out):
        for k in 0, 1, 39:
            out[k] = (x[(k + 1) % 40] - x[k - 2]) * x[k - 1] - x[k] + 8
        for k in range(2, 39):
            out[k] = (x[k + 1] - x[k - 2]) * x[k - 1] - x[k] + 8

    def drift(xp, x):
        return (xp.roll(x, -1, 1) - xp.roll(x, 2, 1)) * xp.roll(x, 1, 1) - x + 8

    return Workload(from_expressions(**lookup("lorenz96")), {"plain": drift}, loop)


def relu(features: int = 256) -> Workload:
    """Three variables. Each unit pulls against its own direction, so the network confines."""
    rng = np.random.default_rng(0)
    a, c = rng.standard_normal((3, features)), rng.uniform(-2, 2, features)
    w = -2 * a / features
    model = Dynamics(tuple("xyz"), Expansion(ReLU(a.T, c), w.T), ConstantNoise(np.eye(3)), np.zeros(3), 0.02)

    def loop(x, out):
        x0, x1, x2, b0, b1, b2 = x[0], x[1], x[2], 0.0, 0.0, 0.0
        for j in range(features):
            hidden = max(a[0, j] * x0 + a[1, j] * x1 + a[2, j] * x2 + c[j], 0.0)
            b0, b1, b2 = b0 + hidden * w[0, j], b1 + hidden * w[1, j], b2 + hidden * w[2, j]
        out[0], out[1], out[2] = b0, b1, b2

    def fused(xp, x):
        hidden = xp.maximum(sum(x[:, k, None] * a[k] for k in range(3)) + c, 0)
        return xp.stack([(hidden * w[k]).sum(axis=1) for k in range(3)], axis=1)

    drifts = {"matmul": lambda xp, x: xp.maximum(x @ a + c, 0) @ w.T, "fused": fused}
    return Workload(model, drifts, loop, 13 * features + 12)


def regression_problem(count: int, dimension: int) -> Samples:
    """Labels of the drift sin(next variable) − x, at step 0.1."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((count, dimension))
    labels = np.sin(np.roll(x, 1, 1)) - 1.5 * x + rng.standard_normal(x.shape) / np.sqrt(0.1)
    return Samples(tuple(f"x{k}" for k in range(dimension)), x, labels, 0.1)


def spectral(dimension: int) -> Workload:
    """The default spectral model of 100,000 samples. The peers clip the state, and skip the guard."""
    fitted = Spectral().fit(regression_problem(100_000, dimension), np.random.default_rng(0))
    model = Dynamics(fitted.variables, fitted.drift, ConstantNoise(np.eye(dimension)), fitted.start, 0.02)
    standardised, region = model.drift.inner, model.drift.region
    centre, scale, lower, upper = standardised.centre, standardised.scale, region.lower, region.upper
    sections, weights = standardised.inner.features, standardised.inner.weights
    points, rate = sections.landmarks, -0.5 / sections.bandwidth**2
    matrix, offset, norms = points.T @ weights, weights.sum(axis=0), rate * (points**2).sum(axis=1)

    def loop(x, out):
        for k in range(dimension):
            out[k] = offset[k]
        z0 = (min(max(x[0], lower[0]), upper[0]) - centre[0]) / scale[0]
        z1 = (min(max(x[1], lower[1]), upper[1]) - centre[1]) / scale[1] if dimension > 1 else 0.0
        z2 = (min(max(x[2], lower[2]), upper[2]) - centre[2]) / scale[2] if dimension > 2 else 0.0
        z = z0, z1, z2
        for j in range(len(points)):
            squared = 0.0
            for k in range(dimension):
                squared += (z[k] - points[j, k]) ** 2
            section = np.exp(rate * squared)
            for k in range(dimension):
                out[k] += section * weights[j, k]
        for j in range(dimension):
            for k in range(dimension):
                out[k] += z[j] * matrix[j, k]

    def drift(xp, x):
        z = (xp.clip(x, lower, upper) - centre) / scale
        exponent = z @ (-2 * rate * points.T) + norms + rate * (z * z).sum(axis=1, keepdims=True)
        return xp.exp(exponent) @ weights + z @ matrix + offset

    return Workload(model, {"matmul": drift}, loop)


def ours(
    work: Workload, paths: int, steps: int, meter: Meter | None = None, **options: Any
) -> Callable[[], float]:
    """A whole run, set-up included, that sums moments at every step. It returns the first mean square."""

    def run() -> float:
        ensemble = Ensemble([tabulated(work.model)], work.model.step, paths, **options)
        sums = ensemble.watch(meter or Meter(np.zeros(work.model.dimension))).measure(steps, groups=1)
        return sums.powers[0, 0, 1] / sums.count[0]

    return run


def timed(
    run: Callable[[], Any], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, Any]:
    """The median seconds after a first call that compiles, and the answer."""
    answer, seconds = run(), []
    for _ in range(repeats):
        began = clock()
        run()
        seconds.append(clock() - began)
    return float(np.median(seconds)), answer
