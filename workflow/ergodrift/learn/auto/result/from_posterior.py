"""Turns the posterior of a description into a model of its signal, with its hidden variables."""

from collections.abc import Sequence

import numpy as np

from ergodrift.engine.ensemble import Ensemble
from ergodrift.learn.auto.descriptions.candidate import Candidate
from ergodrift.learn.auto.descriptions.family import mixed
from ergodrift.learn.auto.descriptions.refinement import Posterior
from ergodrift.learn.auto.descriptions.spaces import extended
from ergodrift.learn.auto.fitting.coefficients import Coefficients, pairs
from ergodrift.learn.auto.forms.selection import FAMILIES
from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.result.assembly import (
    Assembled,
    assembled,
    hidden_names,
)
from ergodrift.learn.auto.result.continuous import diffusion_changes
from ergodrift.learn.auto.result.equations import Forms
from ergodrift.learn.auto.result.varying_noise import varying_noise
from ergodrift.learn.step import simulation_step
from ergodrift.models.noise import ConstantNoise, Noise
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import UncertainNoise

_PATHS, _RECORDS, _MOST_STEPS, _NUDGE = 256, 64, 2**15, 1e-4
_REACH = 7.0  # standard deviations


def from_posterior(posterior: Posterior, observed: Sequence[str]) -> Assembled:
    own, theta = posterior.candidate, posterior.theta
    steps, memory, d = own.plain.steps, own.description.memory, own.observed
    names = (*observed, *hidden_names(observed, "eta" if memory == "coloured" else "v"))[: own.form.dimension]
    states = steps.values if memory == "none" else _simulated_states(own, theta)
    spaces = _spaces(own, states)
    weights = _weights(own, theta, *spaces)
    nearby = zip(
        *(_weights(own, theta + _NUDGE * factor, *spaces) for factor in posterior.factors), strict=True
    )
    drift_factors, *changes = ((np.array(a) - b) / _NUDGE for a, b in zip(nearby, weights, strict=True))
    noise_factors, nothing = np.concatenate(changes, axis=-1), np.zeros(len(names))
    limits = tuple(
        np.append(ends, np.full(len(names) - d, far))
        for ends, far in zip(own.plain.settings.limits, (-np.inf, np.inf), strict=True)
    )
    limits[0][list(posterior.laws)] = [law.bound for law in posterior.laws.values()]
    states = np.clip(states, *limits)
    now = Coefficients(*spaces, *weights, nothing, states[:: len(states) // 4096 + 1], nothing + 1e-300)
    noise: Noise
    if now.is_constant:
        root = ConstantNoise.from_diffusion(now.diffusion * now.variances.any(axis=0)).matrix
        noise = UncertainNoise(root, diffusion_changes(now, noise_factors))
    else:
        noise = varying_noise(now, noise_factors, 0, limits, posterior.laws)
    family = max((choice.family for choice in posterior.drift), key=FAMILIES.index)
    symmetry = None if posterior.symmetry is None else np.append(posterior.symmetry, nothing)[: len(names)]
    forms = Forms(family, symmetry, d, np.append(steps.periods, nothing)[: len(names)], laws=posterior.laws)
    return assembled(names, now, drift_factors, noise, noise_factors, forms, states, steps, limits)


def _simulated_states(own: Candidate, theta: Array) -> Array:
    """Where the model goes from the data, as the hidden variables have no data of their own."""
    model, steps = own.model(theta), own.plain.steps
    own.adapt(theta)
    starts, d = own.states[np.arange(_PATHS) % len(own.states)], own.observed
    starts[:, :d] = steps.values[np.linspace(0, len(steps.values) - 1, _PATHS).astype(int)]
    step = simulation_step(model, own.states, steps.step)
    slowest = 1 / min(own.rough.rate.min(), *np.exp(-theta[own.places.get("log_time", slice(0))]), np.inf)
    gap = int(np.clip(0.3 * slowest / step, 4, _MOST_STEPS / _RECORDS))
    paths = Ensemble([model], step, _PATHS, start=np.clip(starts, *model.limits), threads=1)
    states = paths.record(_RECORDS, (gap, gap))[:, _RECORDS // 8 :].reshape(-1, model.dimension)
    low, high = np.where(
        steps.periods, [[-np.inf], [np.inf]], [steps.values.min(axis=0), steps.values.max(axis=0)]
    )
    states[:, :d] = np.clip(states[:, :d], low, high)
    return states


def _spaces(own: Candidate, states: Array) -> tuple[Space, Space]:
    """Those of the drift and of the noise, over the whole state."""
    d, memory = own.observed, own.description.memory
    if memory == "none":
        return own.drift_space, own.noise_space
    spreads = np.sqrt(np.mean(states[:, d:] ** 2, axis=0))
    noise = extended(own.noise_space, spreads, _REACH * spreads, [])
    if memory == "second-order":
        return own.drift_space, noise
    linear = list(map(tuple, np.eye(2 * d, dtype=int)[d:].tolist()))
    return extended(own.drift_space, spreads, _REACH * spreads, linear), noise


def _weights(own: Candidate, theta: Array, space: Space, noise_space: Space) -> tuple[Array, Array, Array]:
    """The drift, the variances and the correlations of every variable, as weights on the spaces."""
    d, memory, n = own.observed, own.description.memory, own.form.dimension
    block = {name: theta[place] for name, place in own.places.items()}
    driven, other = (slice(d, n), slice(d)) if memory == "second-order" else (slice(d), slice(d, n))
    drift, variances, correlation = np.zeros((len(space), n)), np.zeros((len(noise_space), n)), np.eye(n)
    drift[: len(own.drift_space), driven] = block["drift"].reshape(d, -1).T
    present = block["size"] > own.lower[own.places["size"]]
    variances[:, driven] = block["shape"].reshape(d, -1).T * block["size"] * present
    correlation[driven, driven] = _correlation(block["mixing"], d)
    for k in range(n - d):
        feature, half = space.basis.orders.index(tuple(np.arange(n) == d + k)), space.basis.upper[d + k]
        drift[feature, k] = half
        if memory == "coloured":
            drift[feature, d + k] = -half * np.exp(-block["log_time"][k])
    if memory == "coloured":
        variances[0, other] = 2 * np.exp(2 * block["log_spread"] - block["log_time"])
        correlation[other, other] = _correlation(block["hidden_mixing"], d)
    elif memory == "second-order":
        variances[0, other] = block["white"]
    diffusive = variances.any(axis=0)
    return (
        drift,
        variances,
        np.eye(len(noise_space), 1) * (correlation * np.outer(diffusive, diffusive))[pairs(n)],
    )


def _correlation(entries: Array, d: int) -> Array:
    rows = mixed(np.tile(entries, (d, 1)), np.eye(d))
    return rows.T @ rows
