"""The law of the state before the first sample of a track."""

import numpy as np
from scipy.special import chdtr

from ergodrift.inference.measurements import Measurements
from ergodrift.models.equation import Parametric
from ergodrift.models.parts import Array

# First samples are apart from the rest from this many standard errors, or at this chance of their spread.
_FAR, _RARE, _FEWEST = 4.5, 1e-5, 8


def priors(family: Parametric, parameters: Array, states: Array, observed: int, duration: float) -> Array:
    """[P | m] for each row of `parameters`, from the linear model that is nearest to each at these `states`.

    It is that model's invariant law. Without one, the measured variables have the spread of the states, and
    the hidden ones the law that they reach beside those, if there is any.
    """
    centre, scales, d = states.mean(axis=0), spreads(states), states.shape[1]
    moments = np.tile(np.column_stack([np.diag(scales**2), centre]), (len(parameters), 1, 1))
    if observed == d and not family.is_linear:  # The first sample then says nearly all.
        return moments
    with np.errstate(all="ignore"):
        forms = family.linearised(parameters, centre, scales, None if family.is_linear else states)
    if not all(np.isfinite(part).all() for part in forms):
        return moments
    for first in sorted({0, observed} - {d}):
        own, matrices = slice(first, d), forms[0][:, first:, first:]
        decay = -np.linalg.eigvals(matrices).real
        # A nonlinear drift's slopes are averages, whose own errors could pass for a slow decay.
        if decay.min() > (1e-9 if family.is_linear else 1e-3) * max(decay.max(), 1 / duration):
            covariances, means = _invariant_laws(matrices, forms[1][:, own], forms[2][:, own, own])
            moments[:, own, own] = covariances * np.outer(scales[own], scales[own])
            moments[:, own, d] = centre[own] + scales[own] * means
            break
    return moments


def released(record: Measurements) -> Array | None:
    """The mean and variance of the tracks' first samples, unless they could come from the record's own law.

    Tracks are often started on purpose, far out or all at one point.
    """
    firsts = record.values[np.isinf(record.waits)]
    firsts = firsts[np.isfinite(firsts).all(axis=1)]
    if not (count := len(firsts)):
        return None
    mean, variance = np.nanmean(record.values, axis=0), np.nanvar(record.values, axis=0)
    shifts = np.abs(firsts.mean(axis=0) - mean) / np.sqrt(variance / count)
    narrow = count > 1 and (chdtr(count - 1, count * firsts.var(axis=0) / variance) < _RARE).any()
    # Many tracks show the least difference. A law with heavy tails often looks narrow.
    if not (
        (shifts > max(_FAR, np.sqrt(count) / 2)).any()
        or (narrow and (firsts.var(axis=0) < variance / 2).any())
    ):
        return None
    return np.array([firsts.mean(axis=0), firsts.var(axis=0) + (count < _FEWEST) * variance])


def spreads(states: Array) -> Array:
    return np.maximum(states.std(axis=0), 1e-9 * np.abs(states.mean(axis=0)) + 1e-30)


def _invariant_laws(matrices: Array, pushes: Array, diffusions: Array) -> tuple[Array, Array]:
    count, d = pushes.shape
    # Lyapunov's equation as one linear system for each row: SciPy's solver takes far longer.
    operators = np.kron(matrices, np.eye(d)) + np.kron(np.eye(d)[None], matrices)
    covariances = np.linalg.solve(operators, -diffusions.reshape(count, -1, 1)).reshape(-1, d, d)
    return (covariances + covariances.mT) / 2, -np.linalg.solve(matrices, pushes[..., None])[..., 0]
