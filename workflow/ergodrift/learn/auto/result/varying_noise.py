"""Builds a noise that depends on the state. A power law or a quadratic keeps its form beyond the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ergodrift.learn.auto.fitting.coefficients import Coefficients
from ergodrift.learn.auto.forms.selection import Power
from ergodrift.models.fields import Sum
from ergodrift.models.noise import Noise
from ergodrift.models.parts import Array, Field
from ergodrift.models.varying import VaryingCorrelation, VaryingNoise

# Noise that falls below this share of its mean at a bound is taken to vanish there, within this distance.
_VANISHES, _WITHIN = 0.1, 0.02


def varying_noise(
    now: Coefficients,
    changes: Array,
    positions: int,
    limits: Sequence[Array],
    laws: Mapping[int, Power],
) -> Noise:
    """`changes` are the covariance factors of the variances and correlations."""
    space, count, mixing = now.noise_space, len(now.error), now.mixing()
    if isinstance(mixing, VaryingCorrelation):
        mixing = replace(mixing, pairs=space.uncertain(mixing.pairs, changes[..., count:]))
    weights, changes, powers = now.variances.copy(), changes[..., :count].copy(), []
    floor = now.floor * weights.any(axis=0)
    for k, law in laws.items():
        weights[:, k], changes[..., k] = _prefactor(now, k, law, changes[..., k])
        floor[k] = weights[0, k] / 4
        powers.append((k, law.bound, law.exponent, float(space.basis.upper[k] - law.bound)))
    vanishing = [] if positions else _vanishing(now, limits)
    vanishing = [own for own in vanishing if not (own[0] in laws and own[2] > 0)]
    variances = space.uncertain(_continued(now, weights), changes)
    return VaryingNoise(variances, floor, mixing, tuple(vanishing), positions, tuple(powers))


def _continued(now: Coefficients, weights: Array) -> Field:
    """A higher degree than the second stays constant beyond the data, since no linear pull could hold it."""
    space = now.noise_space
    degrees = space.orders @ ~np.array(space.basis.periodic)
    quadratic = (np.abs(weights[degrees > 2]) <= 1e-9 * np.abs(weights).max(axis=0)).all(axis=0)
    if quadratic.all() or not weights[1:, quadratic].any():
        return space.field(weights, bool(quadratic.all()))
    return Sum((space.field(weights * quadratic, True), space.field(weights * ~quadratic)))


def _prefactor(now: Coefficients, k: int, law: Power, changes: Array) -> tuple[Array, Array]:
    """The constant before a power, and the smooth changes of it that are nearest to these of the variance."""
    space, table = now.noise_space, now.noise_space.table(now.sample).T
    power, smooth = (
        np.maximum(now.sample[:, k] - law.bound, 0) ** law.exponent,
        space.degrees.sum(axis=1) <= 3,
    )
    weight = 1 / now.level_at(now.sample)[:, k, None]
    design, found = table[:, smooth] * power[:, None] * weight, np.zeros_like(changes)
    found[:, smooth] = np.linalg.lstsq(design, table @ changes.T * weight)[0].T
    size = np.linalg.lstsq(design[:, :1], table @ now.variances[:, k] * weight[:, 0])[0]
    return size * np.eye(len(space))[0], found


def _vanishing(now: Coefficients, limits: Sequence[Array]) -> list[tuple[int, float, float]]:
    found = []
    for bounds, inward in zip(limits, (1, -1), strict=True):
        for k in np.flatnonzero(np.isfinite(bounds)):
            edge = now.sample[np.argsort(inward * now.sample[:, k])[:32]]
            edge[:, k] = bounds[k]
            if now.variances_at(edge)[:, k].mean() < _VANISHES * now.typical[k]:
                slope = inward * now.typical[k] / (_WITHIN * now.noise_space.scale[k])
                found.append((int(k), float(bounds[k]), float(slope)))
    return found
