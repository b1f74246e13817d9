"""Restoring tails for a chosen drift, and a step at which the model can be simulated."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.learn.tails import enclose_some
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array, Field
from ergodrift.models.tails import Guarded, Region
from ergodrift.statistics.linear import affine_form

# A linear model stands without a guard if its mean square distance from the data's mean is at most this.
_WIDEST = 2.5
# Euler's bias at the model's step is about half of this.
_RESOLUTION = 0.02
_DIVISIONS = 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000


def guarded(drift: Field, diffusion: Array, space: Space, steps: Steps, limits: tuple[Array, Array]) -> Field:
    """`drift`, made globally Lipschitz and dissipative in all variables but angles."""
    free = steps.periods == 0
    if not free.any() or (free.all() and drift.is_affine and _stays_near(drift, diffusion, space)):
        return drift
    values = steps.values[:: 1 + steps.values.size // 2**21]
    region = enclose_some(values, free)
    spread = region.whitening.T @ diffusion @ region.whitening
    duration = steps.step * len(steps)
    rate = float(np.clip(np.trace(spread) / free.sum(), 1 / duration, 1 / (steps.step * steps.stride)))
    return Guarded(drift, _widened(region, drift, space, values, limits), rate)


def _stays_near(drift: Field, diffusion: Array, space: Space) -> bool:
    matrix = affine_form(drift, len(diffusion))[0] * space.scale / space.scale[:, None]
    rates = np.linalg.eigvals(matrix)
    if rates.real.max() >= -1e-9 * np.abs(rates).max():
        return False
    covariance = solve_continuous_lyapunov(matrix, -diffusion / np.outer(space.scale, space.scale))
    rest = np.linalg.solve(matrix, drift(space.centre[None])[0] / space.scale)
    return bool((np.diag(covariance) + rest**2 <= _WIDEST).all())


def _widened(
    region: Region, drift: Field, space: Space, values: Array, limits: tuple[Array, Array]
) -> Region:
    """The region out to the ends of the basis, on each side where the drift keeps pulling back."""
    sides, trusted = [region.lower.copy(), region.upper.copy()], True
    ends = np.maximum(space.basis.lower, limits[0]), np.minimum(space.basis.upper, limits[1])
    for k in np.flatnonzero(~np.array(space.basis.periodic)):
        for side, end, outward in zip(sides, ends, (-1, 1), strict=True):
            ray = np.tile(values[np.argmax(outward * values[:, k])], (9, 1))
            ray[:, k] = np.linspace(side[k], end[k], len(ray))
            push = outward * drift(ray)[:, k]
            if push.max() <= (push[0] / 2 if push[0] < 0 else push[0] * (1 + 1e-6) * (len(end) > 1)):
                side[k] = end[k]
            else:
                trusted = False
    farthest = np.linalg.norm((values - region.centre) @ region.whitening, axis=1).max()
    radius = max(region.radius, 1.1 * farthest) if trusted or len(ends[0]) == 1 else region.radius
    return replace(region, lower=sides[0], upper=sides[1], radius=float(radius))


def fine_step(model: Dynamics, states: Array, scale: Array, step: float, walls: bool = False) -> float:
    """A round fraction of the data's step that resolves relaxation and walls, and pumps no oscillation."""
    states = states[:: len(states) // 256 + 1]
    jacobians = model.jacobian(states, scale) * scale / scale[:, None]
    rates = np.linalg.eigvals(jacobians)
    rate = np.sqrt(np.mean(np.abs(rates).max(axis=1) ** 2))
    if walls or not isinstance(model.noise, ConstantNoise):
        rate = max(rate, (np.diag(model.diffusion(states).mean(axis=0)) / scale**2).max() / 2)
    # Each step feeds an oscillation at the rate δω², against twice its damping.
    mean = np.linalg.eigvals(jacobians.mean(axis=0))
    pumping = mean.imag**2 / np.maximum(np.abs(mean.real), rate / 50 + 1e-300)
    needed = step * max(rate, pumping.max()) / _RESOLUTION
    return step / next((count for count in _DIVISIONS if count >= needed), _DIVISIONS[-1])
