"""From a regression's estimate to the coefficients of the signal in continuous time, with their errors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, solve_continuous_lyapunov

from ergodrift.learn.auto.fitting.coarse import exact_linear
from ergodrift.learn.auto.fitting.coefficients import Coefficients, pairs
from ergodrift.learn.auto.fitting.estimate import Estimate
from ergodrift.learn.auto.fitting.stationary_moments import forgetting_pace
from ergodrift.learn.auto.result.covariance import covariance_factors
from ergodrift.models.noise import ConstantNoise
from ergodrift.models.parts import Array

# The standard error of the logarithm of all rates together, where the samples are too far apart to show them.
_PACE = 1.0


class Found(NamedTuple):
    """Covariance factors are `(factor, feature, function)`. Both kinds share each factor."""

    now: Coefficients
    drift_factors: Array
    noise_factors: Array  # Of the variances, and then of the correlations.


def continuous(estimate: Estimate, from_moments: bool) -> Found:
    """With `from_moments`, the drift was chosen to balance the noise, and not to fit the steps."""
    found, steps = _signal(estimate), estimate.steps
    now, drift_factors, noise_factors = found
    # A stronger pull within a step hides more of its noise.
    half = 0 if steps.chain or steps.lag or from_moments else steps.step * steps.stride / 2
    count, slopes = len(now.error), _mean_slopes(now, drift_factors, steps.driven)
    pull = _mean_slopes(now, now.drift[None], steps.driven)[0] * estimate.has_closed_form
    coupled = -half * slopes @ np.linalg.solve(np.eye(count) - half * pull, now.diffusion)
    coupled = _as_factors(now, coupled + coupled.mT)
    drift_factors = np.pad(drift_factors, ((0, len(noise_factors)), (0, 0), (0, 0)))
    found = Found(now, drift_factors, np.concatenate([coupled, noise_factors]))
    if estimate.has_closed_form:
        found = _exact(found, steps.step * steps.stride)
    if estimate.is_hopeless and from_moments:
        pace = forgetting_pace(estimate)
        now = replace(now, drift=pace * now.drift, variances=pace * now.variances)
        found = Found(now, pace * found.drift_factors, pace * found.noise_factors)
    if estimate.is_hopeless:  # Only the law is known, and a change of pace leaves it as it is.
        now = found.now
        paces = now.drift, np.hstack([now.variances, 0 * now.correlations])
        found = Found(
            now, *(np.concatenate([own, [_PACE * pace]]) for own, pace in zip(found[1:], paces, strict=True))
        )
    return _without_degenerate(found, estimate)


def _signal(estimate: Estimate) -> Found:
    """Here the drift's factors and the noise's are still independent."""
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
    if now.is_constant:
        noise_factors = _as_factors(now, _fewest(diffusion_changes(now, noise_factors), now.typical))
    return Found(now, drift_factors, noise_factors)


def _fewest(shifts: Array, variances: Array) -> Array:
    """Changes of σσᵀ with the same covariance."""
    units = np.sqrt(np.outer(variances, variances))
    _, sizes, directions = np.linalg.svd((shifts / units).reshape(len(shifts), -1), full_matrices=False)
    return (sizes[:, None] * directions)[sizes > 1e-3 * sizes[0]].reshape(-1, *units.shape) * units


def _mean_slopes(now: Coefficients, weights: Array, driven: slice) -> Array:
    """The mean Jacobian of each drift in the driven variables."""
    space, some = now.drift_space, now.sample[::8]
    nudges = np.diag(1e-5 * space.scale)[driven]
    slopes = np.array([(space.table(some + h) - space.table(some)).mean(axis=1) / h.sum() for h in nudges])
    return (slopes @ weights).mT


def diffusion_changes(now: Coefficients, changes: Array) -> Array:
    """What each factor of the variances and correlations does to a constant σσᵀ."""
    count = len(now.error)
    means, (rows, columns) = now.noise_space.table(now.sample).mean(axis=1) @ changes, pairs(count)
    relative, spreads = means[:, :count] / (2 * now.typical), np.sqrt(now.typical)
    shifts = now.diffusion * (relative[:, :, None] + relative[:, None, :])
    for i, j in (rows, columns), (columns, rows):
        shifts[:, i, j] += means[:, count:] * spreads[i] * spreads[j]
    return shifts


def _as_factors(now: Coefficients, shifts: Array) -> Array:
    """The inverse of `diffusion_changes`. Each variance keeps its shape."""
    (rows, columns), spreads = pairs(len(now.error)), np.sqrt(now.typical)
    relative = np.linalg.diagonal(shifts) / now.typical
    correlations = shifts[:, rows, columns] / (spreads[rows] * spreads[columns])
    correlations -= now.correlation[rows, columns] * (relative[:, rows] + relative[:, columns]) / 2
    constant = np.eye(len(now.noise_space), 1)
    return np.concatenate([now.variances * relative[:, None], constant * correlations[:, None]], axis=-1)


def _exact(found: Found, step: float) -> Found:
    """A linear model from the trapezoid rule's. Each factor keeps what it does to the state's covariance."""
    (rule, drift_factors, noise_factors), count = found, len(found.now.error)
    scale = rule.drift_space.scale
    units, ratios = np.outer(scale, scale), scale / scale[:, None]
    matrix, rule_diffusion = rule.drift_space.affine(rule.drift).matrix * ratios, rule.diffusion / units
    gain, slope, diffusion = exact_linear(matrix, rule_diffusion, step)
    root = ConstantNoise.from_diffusion(diffusion * units).matrix
    spreads = np.sqrt(np.maximum(np.diag(diffusion := root @ root.T), rule.least))
    constant = np.eye(len(rule.noise_space), 1)
    now = replace(
        rule,
        drift=rule.drift @ (gain / ratios).T,
        variances=constant * spreads**2,
        correlations=constant * (diffusion / np.outer(spreads, spreads))[pairs(count)],
    )
    # The rate's error grows faster than the rate. That of the mean, or of any other term, does not.
    space, tilts = rule.drift_space, _mean_slopes(rule, drift_factors, slice(None)) * ratios
    linear = space.terms(rule.sample.mean(axis=0))[:, space.orders[space.sparse].sum(axis=1) == 1]
    linear = linear @ space.orders[space.orders.sum(axis=1) == 1]
    drift_factors = drift_factors @ (gain / ratios).T + linear @ ((slope - gain) @ tilts).mT * scale
    if np.linalg.eigvals(matrix).real.max() >= 0:  # There is no covariance to keep.
        return Found(now, drift_factors, _as_factors(now, diffusion_changes(rule, noise_factors)))
    covariance, shifts = solve_continuous_lyapunov(matrix, -rule_diffusion), []
    for tilt, shift in zip(tilts, diffusion_changes(rule, noise_factors) / units, strict=True):
        change = solve_continuous_lyapunov(matrix, -shift - tilt @ covariance - covariance @ tilt.T)
        half = gain @ matrix @ change + slope @ tilt @ covariance
        shifts.append(-(half + half.T) * units)
    return Found(now, drift_factors, _as_factors(now, np.array(shifts)))


def _without_degenerate(found: Found, estimate: Estimate) -> Found:
    """A record without any noise keeps the rule's error as noise, so that its model has one invariant law."""
    diffusive, now = ~estimate.degenerate | estimate.degenerate.all(), found.now
    rows, columns = pairs(len(diffusive))
    shared = diffusive[rows] & diffusive[columns]
    now = replace(now, variances=now.variances * diffusive, correlations=now.correlations * shared)
    return Found(now, found.drift_factors, found.noise_factors * np.append(diffusive, shared))
