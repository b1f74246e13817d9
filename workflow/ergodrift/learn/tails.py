"""Gives any fitted drift an invariant law."""

import numpy as np

from ergodrift.models.circles import GuardedArcs, Ranges
from ergodrift.models.parts import Array, Field
from ergodrift.models.tails import Guarded, Region

# A fit is not trusted beyond about this many of the most extreme samples on each side.
_EXTREMES = 10
_EVERYWHERE = 1e100


def guard(
    drift: Field, diffusion: Array, states: Array, step: float, circles: Ranges = (), arcs: Ranges = ()
) -> Field:
    """`drift` as it is if it is affine and stable, and otherwise with restoring tails beyond the data.

    The tails pull as an Ornstein-Uhlenbeck process with the same noise and variance would. An angle that
    goes all round has none.
    """
    free = ~np.isin(np.arange(states.shape[1]), [k for k, _, _ in circles])
    if not free.any() or (drift.is_affine and not (circles or arcs) and _is_stable(drift, states, step)):
        return drift
    # In more variables the extremes spread over a whole surface, and too few of them fix the drift near it.
    region = enclose_some(states, free, _EXTREMES * min(free.sum(), 3) ** 2)
    rate = np.trace(region.whitening.T @ diffusion @ region.whitening) / (2 * free.sum())
    rate = float(np.clip(rate, 1 / (len(states) * step), 1 / step))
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


def _is_stable(drift: Field, states: Array, step: float) -> bool:
    """Whether the chain contracts, and to a point among the data. The SDE then contracts too."""
    centre, shifts = states.mean(axis=0, keepdims=True), np.diag(states.std(axis=0))
    matrix = ((drift(centre + shifts) - drift(centre)) / np.diag(shifts)[:, None]).T
    if np.abs(1 + step * np.linalg.eigvals(matrix)).max() >= 1:
        return False
    rest = centre[0] - np.linalg.solve(matrix, drift(centre)[0])
    return bool(((states.min(axis=0) <= rest) & (rest <= states.max(axis=0))).all())
