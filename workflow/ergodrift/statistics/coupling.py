"""Compares a learned model with the true one by running both on the same noise (73)."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ergodrift.engine.ensemble import Sums
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array
from ergodrift.statistics.design import Design, Statistics, value_and_error
from ergodrift.statistics.results import HEADLINE, non_negative

# The blur of a ratio of histograms, as a share of their range.
_BANDWIDTH = 0.04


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


def second_model(design: Design, sums: Sums, reference: Statistics) -> tuple[Statistics, Statistics]:
    """The second model's statistics, given the first's exactly, and their standard errors."""
    difference, errors = differences(design, sums)
    values = {name: reference[name] + difference[name] for name in difference}
    one_sample = 1 / (sums.count.sum() * np.diff(design.edges))
    first, second = (design.jackknife(sums, model)["density"] for model in range(2))
    density, error = _density(reference["density"], first, second, one_sample)
    return non_negative(values | {"density": density}), errors | {"density": error}


def _density(reference: Array, first: Array, second: Array, one_sample: Array) -> tuple[Array, Array]:
    """A smooth density from the jackknives of two coupled histograms, and its error.

    Their difference would be jagged and could be negative. Both owe most of their error to the noise that
    they share, which `luck` measures. The density is a smooth factor times a shape: the reference, which
    keeps its sharp features, or a constant, if the second histogram does not have them.
    """
    smoothed = partial(gaussian_filter1d, sigma=_BANDWIDTH * reference.shape[-1], mode="constant")
    luck = (first + one_sample) / (reference + one_sample)
    mass = np.maximum((second + reference - first).sum(axis=-1, keepdims=True), 0)

    def refined(density: Array) -> Array:
        density = density * smoothed(second) / (smoothed(luck * density) + 1e-300)
        return density * mass / (density.sum(axis=-1, keepdims=True) + 1e-300)

    candidates = []
    for shape in reference + one_sample * ((reference > 0) | (second > 0)), np.ones_like(reference):
        rough = refined(shape)
        density, error = (own["density"] for own in value_and_error({"density": refined(rough)}))
        # The second pass's correction stands for the blur that is left, but passes through zero on its own.
        error = np.hypot(error, maximum_filter1d(np.abs(density - rough[0]), 7))
        misfit = ((np.sqrt(luck[0] * density) - np.sqrt(second[0])) ** 2).sum(axis=-1, keepdims=True)
        candidates.append((misfit, np.stack([density, error])))
    (sharp_misfit, sharp), (plain_misfit, plain) = candidates
    density, error = np.where(sharp_misfit <= plain_misfit, sharp, plain)
    return density, error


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
