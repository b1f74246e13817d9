"""Gives any fitted drift an invariant law."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ergodrift.learn.growth import growth
from ergodrift.models.circles import GuardedArcs, Ranges
from ergodrift.models.noise import Noise
from ergodrift.models.parts import Array, Field
from ergodrift.models.tails import Guarded, Region

# A fit is not trusted beyond about this many of the most extreme samples on each side.
_EXTREMES = 10
_EVERYWHERE = 1e100
# A linear SDE stays near if its mean square distance from the data's mean is at most this many variances.
_WIDEST = 2.5
# From so many of its slowest time scales, a record gives a rate to 10%.
_SURE = 200.0
# A polynomial holds up to this many times as far out as the data, and while it pulls at most this many times
# faster than among them. The model's step could not follow more.
_DILATIONS, _STIFFEST, _RAYS, _MOST_DILATED = np.geomspace(1, 8, 16), 40.0, 512, 3


class Trust(NamedTuple):
    """How far a form that was chosen by its evidence may hold. Each box has lower and upper ends."""

    basis: Array
    limits: Array | None  # For a form that goes on beyond its basis.
    noise: Noise


def guard(
    drift: Field,
    diffusion: Array,
    states: Array,
    times: tuple[float, float],
    circles: Ranges = (),
    arcs: Ranges = (),
    trust: Trust | None = None,
) -> Field:
    """`drift` as it is if it is affine and stable, and otherwise with restoring tails beyond the data.

    The tails pull as an Ornstein-Uhlenbeck process with the same noise and variance would, on a time scale
    between `times`: the data's step and their duration. An angle that goes all round has none.

    A form with `trust` holds wherever it keeps pulling back. Its tails, which begin farther out, are twice as
    steep, and steep enough to hold a noise that grows with the state.
    """
    free, (step, duration) = ~np.isin(np.arange(states.shape[1]), [k for k, _, _ in circles]), times
    if drift.is_affine and not (circles or arcs):
        if (
            _stays_near(drift, diffusion, states, trust.noise, duration)
            if trust
            else _is_stable(drift, states, step)
        ):
            return drift
    elif not free.any():
        return drift
    if trust is None:
        # In more variables the extremes spread over a whole surface, and too few fix the drift near it.
        region, steepness = enclose_some(states, free, _EXTREMES * min(free.sum(), 3) ** 2), 1
    else:
        region, steepness = _widened(enclose_some(states, free), drift, states, free, trust.basis), 2
        # Among more variables, a few rays could miss the one way out.
        reaches = growth(trust.noise, np.eye(len(free))) if drift.is_affine else free.sum() <= _MOST_DILATED
        if trust.limits is not None and reaches:
            region = _dilated(region, drift, states, trust.limits)
    rate = steepness * np.trace(region.whitening.T @ diffusion @ region.whitening) / (2 * free.sum())
    rate = float(np.clip(rate, 1 / duration, 1 / step))
    if trust:
        rate = max(rate, 2 * growth(trust.noise, region.whitening @ region.whitening.T))
    return GuardedArcs(drift, region, rate, arcs) if arcs else Guarded(drift, region, rate)


def enclose_some(states: Array, free: Array, outside: int = _EXTREMES) -> Region:
    """A region that limits only the `free` variables. Unless that is all of them, it is a box."""
    if free.all():
        return enclose(states, outside)
    region, lower = enclose(states[:, free], outside), np.full(len(free), -_EVERYWHERE)
    upper, centre, whitening = -lower, states.mean(axis=0), np.zeros((len(free), free.sum()))
    lower[free], upper[free], centre[free] = region.lower, region.upper, region.centre
    whitening[free] = region.whitening
    return Region(lower, upper, centre, whitening, _EVERYWHERE)


def enclose(states: Array, outside: int = _EXTREMES) -> Region:
    """The ellipsoid leaves out `outside` samples, or one in a hundred if that is fewer."""
    count, dimension = states.shape
    centre, scale = states.mean(axis=0), states.std(axis=0)
    blocks = np.array_split(states, count // 2**16 + 1)
    correlation = sum((z := (block - centre) / scale).T @ z for block in blocks) / count
    values, vectors = np.linalg.eigh(correlation)
    whitening = vectors / np.sqrt(np.maximum(values, 1e-12)) / scale[:, None]
    squared = np.concatenate([(((block - centre) @ whitening) ** 2).sum(axis=1) for block in blocks])
    cut, side = min(outside - 1, count // 100), min(_EXTREMES - 1, count // 100) // dimension
    lower, upper = np.array([np.partition(x, [side, -1 - side])[[side, -1 - side]] for x in states.T]).T
    radius = np.sqrt(np.partition(squared, -1 - cut)[-1 - cut])
    return Region(lower, upper, np.clip(centre, lower, upper), whitening, float(radius))


def _widened(region: Region, drift: Field, states: Array, free: Array, ends: Array) -> Region:
    """The region out to `ends`, on each side where the drift keeps pulling back."""
    sides, trusted = [region.lower.copy(), region.upper.copy()], True
    for k in np.flatnonzero(free):
        for side, end, outward in zip(sides, ends, (-1, 1), strict=True):
            ray = np.tile(states[np.argmax(outward * states[:, k])], (9, 1))
            ray[:, k] = np.linspace(side[k], end[k], len(ray))
            push = outward * drift(ray)[:, k]
            fades = abs(push[-1]) < 1e-6 * abs(push[0]) and push[:-1].max() < 0  # As at a population's zero.
            if fades or push.max() <= (push[0] / 2 if push[0] < 0 else push[0] * (1 + 1e-6) * (len(end) > 1)):
                side[k] = end[k]
            else:
                trusted = False
                if len(end) == 1:  # A weak pull among the data is what gives their law its long tail.
                    ray[:, k] = np.linspace(side[k], outward * (outward * states[:, k]).max(), len(ray))
                    inward = np.logical_and.accumulate(outward * drift(ray)[:, k] < 0)
                    side[k] = ray[max(inward.sum() - 1, 0), k]
    farthest = np.linalg.norm((states - region.centre) @ region.whitening, axis=1).max()
    radius = max(region.radius, 1.1 * farthest) if trusted or len(free) == 1 else region.radius
    return replace(region, lower=sides[0], upper=sides[1], radius=float(radius))


def _dilated(region: Region, drift: Field, states: Array, limits: Array) -> Region:
    """The region about its centre, as far as the drift keeps half its pull on every ray and is not stiff."""
    centre, whitening, some = region.centre, region.whitening, states[:: len(states) // 1024 + 1]
    free, units = whitening.any(axis=1), np.diag(some.std(axis=0))
    rays = np.vstack([-units[free], units[free]])
    if len(centre) > 1:
        others = np.random.default_rng(0).standard_normal((_RAYS, free.sum())) @ np.linalg.pinv(whitening)
        rays = np.vstack([rays, others])
    edge = region(centre + 1e3 * rays)
    points = np.clip(centre + _DILATIONS[:, None, None] * (edge - centre), *limits)
    points = np.where(free, points, np.resize(some, edge.shape))  # An angle may have any value.
    white = (points - centre) @ whitening
    pushes = drift(points.reshape(-1, len(centre))).reshape(points.shape) @ whitening
    distances = np.linalg.norm(white, axis=2)
    pulls = -(white * pushes).sum(axis=2) / distances
    usual = np.linalg.norm(drift(some) @ whitening) / np.linalg.norm((some - centre) @ whitening)
    holds = (pulls > np.maximum(pulls[0] / 2, 0)) & (
        np.linalg.norm(pushes, axis=2) < _STIFFEST * usual * distances
    )
    reach = _DILATIONS[np.maximum(np.logical_and.accumulate(holds).sum(axis=0) - 1, 0)]
    reach = reach if len(centre) == 1 else np.full(2, reach.min())
    lower, upper = np.clip(centre + reach[:, None] * ([region.lower, region.upper] - centre), *limits)
    return replace(region, lower=lower, upper=upper, radius=region.radius * float(reach.max()))


def _standardised(drift: Field, states: Array) -> tuple[Array, Array, Array, Array]:
    """An affine drift's matrix and its value at the data's mean, in their spreads. Then both of those."""
    centre, scale = states.mean(axis=0), states.std(axis=0)
    pushes = drift(centre + np.vstack([0 * scale, np.diag(scale)])) / scale
    return (pushes[1:] - pushes[0]).T, pushes[0], centre, scale


def _is_stable(drift: Field, states: Array, step: float) -> bool:
    """Whether the chain contracts, and to a point among the data. The SDE then contracts too."""
    matrix, push, centre, scale = _standardised(drift, states)
    if np.abs(1 + step * np.linalg.eigvals(matrix)).max() >= 1:
        return False
    rest = centre - scale * np.linalg.solve(matrix, push)
    return bool(((states.min(axis=0) <= rest) & (rest <= states.max(axis=0))).all())


def _stays_near(drift: Field, diffusion: Array, states: Array, noise: Noise, duration: float) -> bool:
    """Whether the SDE contracts in mean square: surely, or else to about the data's spread."""
    from scipy.linalg import solve_continuous_lyapunov  # Checking a config needs no SciPy.

    matrix, push, _, scale = _standardised(drift, states)
    if (rates := np.linalg.eigvals(matrix)).real.max() >= -1e-9 * np.abs(rates).max():
        return False
    # V = xᵀQx falls at least at the rate 1/λ(Q).
    quadratic = solve_continuous_lyapunov(matrix.T, -np.eye(len(scale)))
    if growth(noise, quadratic / np.outer(scale, scale)) * np.linalg.eigvalsh(quadratic)[-1] > 1 / 2:
        return False
    if -rates.real.max() * duration > _SURE:  # Tracks that were released need not have the law's spread.
        return True
    covariance = solve_continuous_lyapunov(matrix, -diffusion / np.outer(scale, scale))
    return bool((np.diag(covariance) + np.linalg.solve(matrix, push) ** 2 <= _WIDEST).all())
