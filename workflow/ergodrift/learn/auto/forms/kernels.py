"""Gaussian priors for what a few polynomial terms cannot describe.

Each kernel is a factor F of a covariance FFᵀ of the weights. Stationary kernels suit any smooth function.
Those of low rank hold one ripple, step, corner or bump, with its derivatives in place and width, so that a
coarse grid of them covers all places and widths. Where one suits, it costs three weights and not twenty.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.record.steps import Indices
from ergodrift.models.features import RADIAL_KERNELS
from ergodrift.models.parts import Array

# Lengths are in standard deviations of the data.
_STATIONARY = [("gaussian", length) for length in (0.2, 0.3, 0.45, 0.7, 1.0)] + [("matern32", 1.5)]
_JOINT_LENGTHS = 0.7, 1.2, 2.0
_MOST_JOINT = 4
_WIDEST, _WIDTH_RATIO, _PLACES_PER_WIDTH, _REACH = 1.3, 1.25, 2.5, 2.2
_SLOWEST_RIPPLE, _RIPPLE_SPACING = 1.5, 0.15
_SHAPES: dict[str, Callable[[Array], Array]] = {
    "step": np.tanh,
    "corner": lambda u: np.hypot(u, 1) / 2,
    "bump": lambda u: 1 / (1 + u * u),
    "pulse": lambda u: 2 * u / (1 + u * u),
}
_LOCAL_SHARE = 1 / 2 / (1 + len(_SHAPES))


class Kind(NamedTuple):
    factors: Array  # (member, feature, rank)
    shares: Array  # Each member's prior probability, among all that are in the same variables.


class Kernels(NamedTuple):
    """The kernels in the variables `axes`. Their factors are on `features` alone."""

    axes: tuple[int, ...]
    features: Indices
    kinds: list[Kind]


def catalogue(space: Space) -> list[Kernels]:
    d, involved = space.orders.shape[1], space.orders > 0
    groups: list[tuple[int, ...]] = [(k,) for k in range(d)]
    if d <= _MOST_JOINT:
        groups += sorted({*combinations(range(d), 2), tuple(range(d))} - set(groups))
    highest = space.degrees[involved.sum(axis=1) > 1].sum(axis=1).max(initial=0)
    found = []
    for axes in groups:
        inside = ~np.delete(involved, axes, axis=1).any(axis=1)
        if len(axes) == 1 and inside.sum() > 8:
            found.append(Kernels(axes, np.flatnonzero(inside), list(_along(space, axes[0]))))
        elif len(axes) > 1 and highest > 3:
            features = np.flatnonzero(inside & (space.degrees.sum(axis=1) <= highest))
            found.append(Kernels(axes, features, [_evenly(_joint(space, axes, features), 1 / 2)]))
    return found


def _along(space: Space, axis: int) -> Iterator[Kind]:
    yield _evenly(_roots([_covariance(space, axis, *kernel) for kernel in _STATIONARY]), 1 / 2)
    if space.basis.periodic[axis]:
        return
    nodes, projection = space.interpolation(axis)
    z = (nodes - space.centre[axis]) / space.scale[axis]
    finest = np.ptp(z) / len(projection)
    frequencies = np.arange(_SLOWEST_RIPPLE, 1.7 / finest, _RIPPLE_SPACING)
    if len(frequencies):
        waves = np.exp(1j * frequencies[:, None, None] * z[:, None]) * (_RIPPLE_SPACING / 2 * z[:, None]) ** [
            0,
            1,
        ]
        yield _evenly(projection @ np.concatenate([waves.real, waves.imag], axis=2), _LOCAL_SHARE)
    widths = _WIDEST / _WIDTH_RATIO ** np.arange(np.ceil(np.log(_WIDEST / finest) / np.log(_WIDTH_RATIO)))
    if len(widths):
        counts = (_REACH * _PLACES_PER_WIDTH / widths).astype(int)
        places = np.concatenate([np.arange(-count, count + 1) for count in counts]) / _PLACES_PER_WIDTH
        u = z / np.repeat(widths, 2 * counts + 1)[:, None] - places[:, None]
        shares = np.repeat(widths / widths.sum() / (2 * counts + 1), 2 * counts + 1)
        # A shape that the basis barely resolves would ring all along the axis.
        taper = np.exp(-4 * (np.arange(len(projection)) / len(projection)) ** 6)
        for shape in _SHAPES.values():
            slope = (shape(u + 1e-3) - shape(u - 1e-3)) / 2e-3
            spreads = shape(u), slope / (2 * _PLACES_PER_WIDTH), slope * u * np.log(_WIDTH_RATIO) / 2
            yield Kind(taper[:, None] * projection @ np.stack(spreads, axis=2), _LOCAL_SHARE * shares)


def _evenly(factors: Array, share: float) -> Kind:
    return Kind(factors, np.full(len(factors), share / len(factors)))


def _joint(space: Space, axes: tuple[int, ...], features: Indices) -> Array:
    def covariance(length: float) -> Array:
        matrices = [
            _covariance(space, k, "gaussian", length) if k in axes else np.ones((1, 1))
            for k in range(space.orders.shape[1])
        ]
        return space.product(matrices, features, features)

    return _roots([covariance(length) for length in _JOINT_LENGTHS])


def _covariance(space: Space, axis: int, kernel: str, length: float) -> Array:
    nodes, projection = space.interpolation(axis)
    distance = nodes[:, None] - nodes
    if space.basis.periodic[axis]:  # The chord of the circle.
        diameter = (space.basis.upper[axis] - space.basis.lower[axis]) / np.pi
        distance = diameter * np.sin(distance / diameter)
    return projection @ RADIAL_KERNELS[kernel]((distance / (length * space.scale[axis])) ** 2) @ projection.T


def _roots(covariances: list[Array]) -> Array:
    values, vectors = np.linalg.eigh(np.array(covariances))
    return vectors * np.sqrt(np.maximum(values, 0))[:, None]
