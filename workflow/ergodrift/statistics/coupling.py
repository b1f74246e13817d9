"""Compares a learned model with the true one by running both on the same noise (73)."""

from dataclasses import replace

import numpy as np

from ergodrift.engine.ensemble import Sums
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array
from ergodrift.statistics.design import Design, Statistics, value_and_error
from ergodrift.statistics.results import HEADLINE


def aligned(model: Dynamics, truth: Dynamics, states: Array) -> Dynamics:
    """`model` with its σ rotated to lie nearest the true σ over `states` (77). Its law stays the same.

    A state-dependent σ is left as it is: any coupling is valid, and a poor one only costs run time.
    """
    if not isinstance(model.noise, ConstantNoise):
        return model
    own, target = model.noise.matrix, truth.noise.sigma(states[:256]).mean(axis=0)
    width = max(own.shape[1], target.shape[1])
    own, target = (np.pad(sigma, ((0, 0), (0, width - sigma.shape[1]))) for sigma in (own, target))
    weight = 1 / np.maximum(states.var(axis=0), 1e-300)[:, None]
    left, _, right = np.linalg.svd(own.T @ (weight * target))
    return replace(model, noise=ConstantNoise(own @ left @ right))


def differences(design: Design, sums: Sums) -> tuple[Statistics, Statistics]:
    """Second model minus first, for each statistic of a coupled run, and the standard errors of that."""
    first, second = design.jackknife(sums, 0), design.jackknife(sums, 1)
    return value_and_error({name: second[name] - first[name] for name in first})


def is_resolved(design: Design, sums: Sums, data_share: float, pinned: Array) -> bool:
    """Whether the Monte Carlo error of each headline difference is under a sixth of the difference.

    One that is small by chance could never be resolved, and counts for little in a mean square. It is
    held instead to the error of plain time averages over the training data, which are `data_share` of
    the run's length, since a learned model's errors are seldom far below those.
    """
    difference, error = differences(design, sums)
    _, plain = value_and_error(design.jackknife(sums, 0))
    error["mean"] = np.where(pinned, 0, error["mean"])
    floors = {name: 0.4 * plain[name] / np.sqrt(data_share) for name in HEADLINE}
    return all(
        (6 * error[name] <= np.maximum(np.abs(difference[name]), floors[name])).all() for name in HEADLINE
    )


def pinned_means(truth: Dynamics, states: Array) -> Array:
    """Which channels have a mean that the equation's form fixes, as dx = v dt fixes the mean of v at zero.

    The drift of a noise-free variable is learned without noise and averages to zero. So the error of such
    a mean has no term of first order in ε, and a slope would say nothing about the bound.
    """
    x = states[:1024, : truth.dimension]
    quiet = ~truth.noise.sigma(x).any(axis=(0, 2))
    drifts, centred = (values - values.mean(axis=0) for values in (truth.drift(x)[:, quiet], states[:1024]))
    residual = centred - drifts @ np.linalg.lstsq(drifts, centred)[0]
    return residual.std(axis=0) <= 1e-8 * centred.std(axis=0)
