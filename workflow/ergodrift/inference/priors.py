"""The law of the state before the first sample of a track."""

import numpy as np

from ergodrift.models.equation import Parametric
from ergodrift.models.parts import Array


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


def spreads(states: Array) -> Array:
    return np.maximum(states.std(axis=0), 1e-9 * np.abs(states.mean(axis=0)) + 1e-30)


def _invariant_laws(matrices: Array, pushes: Array, diffusions: Array) -> tuple[Array, Array]:
    count, d = pushes.shape
    # Lyapunov's equation as one linear system for each row: SciPy's solver takes far longer.
    operators = np.kron(matrices, np.eye(d)) + np.kron(np.eye(d)[None], matrices)
    covariances = np.linalg.solve(operators, -diffusions.reshape(count, -1, 1)).reshape(-1, d, d)
    return (covariances + covariances.mT) / 2, -np.linalg.solve(matrices, pushes[..., None])[..., 0]
