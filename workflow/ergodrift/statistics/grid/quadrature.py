"""The invariant density of an SDE in one dimension, by quadrature."""

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array

_ROUGH, _PIECES = 24, 64


def log_flux(dynamics: Dynamics, x: Array) -> tuple[Array, Array]:
    """∫2b/σ² from the first of the rising points `x`, and σ² at them. The density is exp(∫2b/σ²)/σ²."""
    rises, diffusion = log_flux_rises(dynamics, x)
    return np.concatenate([[0], rises.cumsum()]), diffusion


def log_flux_rises(dynamics: Dynamics, x: Array) -> tuple[Array, Array]:
    """∫2b/σ² over each interval of `x`, and σ² at `x`."""

    def slope(points: Array) -> tuple[Array, Array]:
        states = points.reshape(-1, 1)
        diffusion = (dynamics.noise.sigma(states) ** 2).sum(axis=2).reshape(points.shape)
        return 2 * dynamics.drift.evaluate(states).reshape(points.shape) / diffusion, diffusion

    gaps = np.diff(x)
    slopes, diffusion = slope(np.concatenate([x, x[:-1] + gaps / 2]))
    ends, middle = (slopes[: len(x) - 1] + slopes[1 : len(x)]) / 2, slopes[len(x) :]
    rises = gaps * (ends + 2 * middle) / 3
    # Simpson's rule fails at a kink or jump, where the curvature of one interval stands out from the next.
    bend = np.nan_to_num(gaps * (ends - middle))
    rough = np.argsort(np.abs(np.convolve(bend, [1, -2, 1], "same")))[-_ROUGH:]
    gauss = (np.arange(_PIECES // 2)[:, None] + 0.5 + np.array([-1, 1]) / 12**0.5).ravel() / (_PIECES // 2)
    rises[rough] = gaps[rough] * slope(x[rough, None] + gaps[rough, None] * gauss)[0].mean(axis=1)
    return rises, diffusion[: len(x)]
