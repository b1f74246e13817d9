"""States that a path of the SDE cannot cross: the noise vanishes there, or the drift is singular."""

from collections.abc import Callable

import numpy as np

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array

_OFFSETS = np.geomspace(1e-13, 1e13, 261)
Profile = Callable[[Array], tuple[Array, Array]]


def profile(dynamics: Dynamics, origin: Array, k: int) -> Profile:
    """Variable k's drift and diffusion along its axis through `origin`."""

    def along(values: Array) -> tuple[Array, Array]:
        states = np.tile(origin, (len(values), 1))
        states[:, k] = values
        return dynamics.drift.evaluate(states)[:, k], (dynamics.noise.sigma(states)[:, k] ** 2).sum(axis=1)

    return along


def find_edges(dynamics: Dynamics, origin: Array, k: int) -> tuple[float, float]:
    """The nearest edge of variable k on each side of `origin`, within its bounds. Infinite if none."""
    along, here = profile(dynamics, origin, k), origin[k]
    edges = [-np.inf, np.inf]
    if along(origin[k : k + 1])[1][0] == 0:
        return -np.inf, np.inf
    for side, sign in enumerate((-1, 1)):
        limit, x = dynamics.limits[side][k], here + sign * _OFFSETS * (abs(here) or 1)
        if np.isfinite(limit):
            x = np.append(x[sign * x < sign * limit], limit)
        x = np.insert(x, 0, here)
        for smallness in _noise, _calm:
            if (edge := _first_zero(along, smallness, x)) is not None:
                edges[side] = sign * min(sign * edge, sign * edges[side])
    return edges[0], edges[1]


def _noise(drift: Array, diffusion: Array) -> Array:
    return np.where(np.isfinite(drift + diffusion), diffusion, 0)


def _calm(drift: Array, diffusion: Array) -> Array:
    return np.nan_to_num(1 / np.abs(drift), posinf=1e300)


def _first_zero(along: Profile, smallness: Callable[[Array, Array], Array], x: Array) -> float | None:
    """The first point along `x` at which `smallness` is zero, if need be between two of them."""
    values = smallness(*along(x))
    padded = np.pad(values, 2, mode="edge")
    dips = (values <= padded[1:-3]) & (values < padded[3:-1])
    dips &= values < 0.6 * np.minimum(np.maximum(padded[:-4], padded[4:]), padded[:-4] * 2)
    for i in np.flatnonzero(dips | (values == 0))[:3]:
        near, far = x[max(i - 1, 0)], x[min(i + 1, len(x) - 1)]
        level = values[np.maximum([i - 3, i - 2], 0)].min()  # One of them may lie on a zero of the drift.
        for _ in range(11):
            points = np.linspace(near, far, 65)
            closer = smallness(*along(points))
            j = int(closer.argmin())
            if closer[j] > 0.9 * closer.max():
                break
            near, far = points[max(j - 1, 0)], points[min(j + 1, 64)]
        if closer[j] <= 1e-7 * level:
            return 0.0 if abs(points[j]) < 1e-14 * abs(x[0]) else float(points[j])
    return None
