"""Turns an estimate into a model in the user's units, with its equations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ergodrift.learn.auto.fitting.coarse import exact_linear
from ergodrift.learn.auto.fitting.coefficients import Coefficients, pairs
from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.forms.space import Space
from ergodrift.learn.auto.record.steps import Steps
from ergodrift.learn.auto.result.covariance import covariance_factors
from ergodrift.learn.auto.result.equations import Forms, printout
from ergodrift.learn.auto.result.varying_noise import varying_noise
from ergodrift.learn.printout import Printout
from ergodrift.learn.step import simulation_step
from ergodrift.learn.tails import Trust, guard
from ergodrift.models.dynamics import Dynamics, bounds_of
from ergodrift.models.fields import Affine
from ergodrift.models.noise import ConstantNoise, Noise
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import UncertainNoise


class Assembled(NamedTuple):
    model: Dynamics
    family: str
    printout: Printout
    scale: Array  # The spread of each variable.


def from_estimate(estimate: Estimate, observed: Sequence[str]) -> Assembled:
    steps, limits = estimate.steps, estimate.settings.limits_of(estimate.steps)
    names = (*observed, *hidden_names(observed, "v")[: steps.positions])
    now, drift_factors, noise_factors = _corrected(estimate)
    laws = estimate.laws
    noise = (
        _constant_noise(now, drift_factors, noise_factors, steps)
        if now.is_constant
        else varying_noise(now, noise_factors, len(drift_factors), steps.positions, limits, laws)
    )
    smooth = [k for k, own in enumerate(estimate.noise) if own.family == "kernel"]
    forms = Forms(
        estimate.family, estimate.symmetry, len(observed), steps.periods, steps.positions, laws, smooth
    )
    return assembled(names, now, drift_factors, noise, noise_factors, forms, steps.values, steps, limits)


def assembled(
    names: tuple[str, ...],
    now: Coefficients,
    drift_factors: Array,
    noise: Noise,
    noise_factors: Array,
    forms: Forms,
    states: Array,
    steps: Steps,
    limits: Sequence[Array],
) -> Assembled:
    """The drift holds among `states`, and is guarded beyond them."""
    space, padding = now.drift_space, (forms.positions, 0)
    weights = np.hstack([_velocities(space, forms.positions), now.drift])
    forms = forms._replace(family="affine") if forms.family == "constant" else forms
    # A study's chain keeps its step, which a polynomial would outrun.
    continued = forms.family == "polynomial" and not steps.chain
    value = _affine(space, weights) if forms.family == "affine" else space.field(weights, continued)
    drift = space.uncertain(value, np.pad(drift_factors, ((0, 0), (0, 0), padding)), 0)
    ends = np.array([space.basis.lower, space.basis.upper])
    circles = tuple((int(k), ends[0, k], ends[1, k]) for k in np.flatnonzero(forms.periods))
    some, times = states[:: 1 + states.size // 2**21], (steps.step * steps.stride, steps.step * len(steps))
    trust = Trust(np.clip(ends, *limits), np.array(limits) if continued or drift.is_affine else None, noise)
    guarded = guard(drift, np.pad(now.diffusion, padding), some, times, circles, trust=trust)
    white = (now.sample - space.centre) / space.scale
    model = Dynamics(names, guarded, noise, np.clip(now.sample[(white**2).sum(axis=1).argmin()], *limits))
    step = steps.step if steps.chain else simulation_step(model, now.sample, steps.step)
    return Assembled(
        replace(model, step=step, bounds=bounds_of(limits, names)),
        forms.family,
        printout(model, now, noise_factors, forms),
        space.scale,
    )


def hidden_names(observed: Sequence[str], prefix: str) -> list[str]:
    while any(f"{prefix}_{name}" in observed for name in observed):
        prefix += "_"
    return [f"{prefix}_{name}" for name in observed]


def _corrected(estimate: Estimate) -> tuple[Coefficients, Array, Array]:
    """The coefficients of the signal in continuous time, and the covariance factors of drift and noise."""
    now, count = estimate.coefficients.signal(), len(estimate.drift)
    correlations = np.eye(len(estimate.noise) - count)
    drift_factors = covariance_factors(estimate.drift, now.sample, now.correlation)
    noise_factors = covariance_factors(
        estimate.noise, now.sample, block_diag(now.correlation**2, correlations)
    )
    if now.error.any():
        drift_factors = now.drift_space.blur(np.sqrt(now.error)) @ drift_factors
        noise_factors = now.noise_space.blur(np.sqrt(now.error)) @ noise_factors
    if not (estimate.steps.lag or now.correlations[1:].any()):
        # Most of a product's scatter, 1 + ρ², cancels against that of the two variances that divide it.
        squares = now.correlation[pairs(count)] ** 2
        noise_factors[..., count:] *= (1 - squares) / np.sqrt(1 + squares)
    variances = now.variances.copy()
    variances[0] = np.where(now.varies, variances[0], now.typical)  # An estimate of zero can be negative.
    now = replace(now, variances=variances)
    if estimate.has_closed_form:
        scale = now.drift_space.scale
        matrix = _affine(now.drift_space, now.drift).matrix * scale / scale[:, None]
        step = estimate.steps.step * estimate.steps.stride
        gain, slope, diffusion = exact_linear(matrix, now.diffusion / np.outer(scale, scale), step)
        root = ConstantNoise.from_diffusion(diffusion * np.outer(scale, scale)).matrix
        spreads = np.sqrt(np.maximum(np.diag(diffusion := root @ root.T), now.least))
        constant = np.eye(len(now.noise_space))[:, :1]
        noise_factors[..., :count] *= spreads**2 / now.typical
        drift_factors = drift_factors @ (slope * scale[:, None] / scale).T
        now = replace(
            now,
            drift=now.drift @ (gain * scale[:, None] / scale).T,
            variances=constant * spreads**2,
            correlations=constant * (diffusion / np.outer(spreads, spreads))[pairs(count)],
        )
    # A record without any noise keeps the rule's error as noise, so that its model has one invariant law.
    diffusive = ~estimate.degenerate | estimate.degenerate.all()
    noise_factors[..., :count] *= diffusive
    rows, columns = pairs(count)
    noise_factors[..., count:] *= (shared := diffusive[rows] & diffusive[columns])
    now = replace(now, variances=now.variances * diffusive, correlations=now.correlations * shared)
    return now, drift_factors, noise_factors


def _velocities(space: Space, positions: int) -> Array:
    """The weights of the positions' drifts, which are the velocities."""
    terms, orders = space.terms(space.centre), space.orders[space.sparse]
    linear = [np.flatnonzero((orders == unit).all(axis=1))[0] for unit in np.eye(2 * positions)[positions:]]
    own = slice(positions, 2 * positions)
    return terms[:, :1] * space.centre[own] + terms[:, linear] * space.scale[own]


def _affine(space: Space, weights: Array) -> Affine:
    middle, half = (space.basis.upper + space.basis.lower) / 2, (space.basis.upper - space.basis.lower) / 2
    linear = space.orders.sum(axis=1) == 1
    matrix = weights[linear].T @ space.orders[linear] / half
    return Affine(matrix, weights[0] - matrix @ middle)


def diffusion_changes(now: Coefficients, changes: Array) -> Array:
    """What each factor of the variances and correlations does to a constant σσᵀ."""
    count = len(now.error)
    means, (rows, columns) = now.noise_space.table(now.sample).mean(axis=1) @ changes, pairs(count)
    relative, spreads = means[:, :count] / (2 * now.typical), np.sqrt(now.typical)
    shifts = now.diffusion * (relative[:, :, None] + relative[:, None, :])
    for i, j in (rows, columns), (columns, rows):
        shifts[:, i, j] += means[:, count:] * spreads[i] * spreads[j]
    return shifts


def _constant_noise(now: Coefficients, drift_factors: Array, changes: Array, steps: Steps) -> Noise:
    count, padding = len(now.error), (steps.positions, 0)
    shifts, spreads = diffusion_changes(now, changes), np.sqrt(now.typical)
    # A stronger pull within a step hides more of its noise, so the drift's errors add to those of σσᵀ.
    space, some = now.drift_space, now.sample[::8]
    nudges = np.diag(1e-5 * space.scale)[steps.driven]
    slopes = np.array([(space.table(some + h) - space.table(some)).mean(axis=1) / h.sum() for h in nudges])
    half = 0 if steps.chain or steps.lag else steps.step * steps.stride / 2
    coupled = -half * (slopes @ drift_factors).mT @ now.diffusion
    units, diffusive = np.outer(spreads, spreads), np.abs(now.variances).max(axis=0) > 0
    root = np.pad(
        ConstantNoise.from_diffusion(now.diffusion * np.outer(diffusive, diffusive)).matrix, padding
    )
    both = (np.concatenate([coupled + coupled.mT, shifts]) * np.outer(diffusive, diffusive) / units).reshape(
        -1, count**2
    )
    _, sizes, directions = np.linalg.svd(both, full_matrices=False)
    shifts = (sizes[:, None] * directions)[sizes > 1e-3 * sizes[0]].reshape(-1, count, count) * units
    return UncertainNoise(root, np.pad(shifts, ((0, 0), padding, padding)), len(drift_factors))
