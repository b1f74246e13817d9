"""The law of the state before the first sample of a track."""

import numpy as np

from ergodrift.models.equation import Parametric
from ergodrift.models.parts import Array


def priors(family: Parametric, parameters: Array, centre: Array, scales: Array, duration: float) -> Array:
    """[P | m] for each row of `parameters`: a stable linear model's invariant law, or else this spread."""
    count, d, units = len(parameters), len(scales), np.outer(scales, scales)
    spread = np.broadcast_to(np.column_stack([np.diag(scales**2), centre]), (count, d, d + 1))
    if not family.is_linear:
        return spread
    with np.errstate(all="ignore"):
        matrices, drifts, diffusions = family.linear_forms(parameters, centre, scales)
    if not (np.isfinite(matrices).all() and np.isfinite(diffusions).all()):
        return spread
    matrices = matrices * scales / scales[:, None]
    if (decay := -np.linalg.eigvals(matrices).real).min() <= 1e-9 * max(decay.max(), 1 / duration):
        return spread
    # Lyapunov's equation as one linear system for each row: SciPy's solver takes far longer.
    operators = np.kron(matrices, np.eye(d)) + np.kron(np.eye(d)[None], matrices)
    covariances = np.linalg.solve(operators, -(diffusions / units).reshape(count, -1, 1)).reshape(-1, d, d)
    means = centre[:, None] - scales[:, None] * np.linalg.solve(matrices, (drifts / scales)[..., None])
    return np.concatenate([units * (covariances + covariances.mT) / 2, means], axis=-1)
