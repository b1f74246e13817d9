"""A hand-written JAX scan and diffrax, in float64. Each run returns the first variable's mean square."""

from collections.abc import Callable
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import lineax
from workloads import Workload

jax.config.update("jax_enable_x64", True)


def scan(
    work: Workload, drift: Any, paths: int, steps: int, generator: str, unroll: int
) -> Callable[[], float]:
    step, spread = work.model.step, work.sigma * work.model.step**0.5

    def advance(carry: Any, key: Any) -> Any:
        x, first, second = carry
        x = x + step * drift(jnp, x) + spread * jax.random.normal(key, x.shape, jnp.float64)
        return (x, first + x, second + x * x), None

    @jax.jit
    def run(key: Any) -> Any:
        x = jnp.zeros((paths, work.model.dimension)) + work.model.start
        (_, first, second), _ = jax.lax.scan(
            advance, (x, 0 * x, 0 * x), jax.random.split(key, steps), unroll=unroll
        )
        return first.mean(axis=0) / steps, second.mean(axis=0) / steps

    return lambda: float(run(jax.random.key(0, impl=generator))[1][0])


def euler(work: Workload, drift: Any, paths: int, steps: int) -> Callable[[], float]:
    """All paths as one system with diagonal noise, and the sum of squares as a further state."""
    shape, step, sigma = (paths, work.model.dimension), work.model.step, work.sigma

    @jax.jit
    def run(key: Any) -> Any:
        x = jnp.zeros(shape) + work.model.start
        noise = lineax.FunctionLinearOperator(lambda dw: (sigma * dw, 0 * dw), jax.eval_shape(lambda: x))
        terms = diffrax.MultiTerm(
            diffrax.ODETerm(lambda t, y, _: (drift(jnp, y[0]), y[0] ** 2)),
            diffrax.ControlTerm(lambda t, y, _: noise, diffrax.UnsafeBrownianPath(shape, key)),
        )
        solution = diffrax.diffeqsolve(
            terms,
            diffrax.Euler(),
            0,
            steps * step,
            step,
            (x, 0 * x),
            max_steps=None,
            adjoint=diffrax.ForwardMode(),
        )
        # Euler's sum has the first state and lacks the last.
        last, total = (y[0, :, 0] for y in solution.ys)
        return (total / step + last**2 - x[:, 0] ** 2).mean() / steps

    return lambda: float(run(jax.random.key(0)))
