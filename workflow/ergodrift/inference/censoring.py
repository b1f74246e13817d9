"""The likelihood of a clipped sample is the chance of a value beyond the instrument's limit (Tobin, 1958)."""

import numpy as np
from scipy.special import erfcx, log_ndtr

from ergodrift.models.parts import Array


def censor(innovations: Array, variances: Array, sides: Array) -> float:
    """Give each clipped sample, in place, the Gaussian innovation with the same score and information.

    Both arrays have the values and then their changes with each parameter. Returns what the log-likelihood
    has beyond that of those innovations.
    """
    if not (cut := np.flatnonzero(sides)).size:
        return 0.0
    v, variance = innovations[:, cut], variances[:, cut]
    z = sides[cut] * v[0] / np.sqrt(variance[0])
    changes = sides[cut] * v[1:] / np.sqrt(variance[0]) - z * variance[1:] / (2 * variance[0])
    excess = _hazard(z)
    square = excess / (excess - z)
    innovations[:, cut] = np.vstack([np.sqrt(square), np.sqrt(excess * (excess - z)) * changes])
    variances[:, cut] = np.eye(len(variances), 1)
    return float((log_ndtr(-z) + (square + np.log(2 * np.pi)) / 2).sum())


def expected_scores(scores: Array, sides: Array) -> Array:
    """Standardised innovations, with a clipped one at its mean beyond the limit. They stay uncorrelated."""
    return np.where(sides, sides * _hazard(sides * scores), scores)


def _hazard(z: Array) -> Array:
    return np.asarray(np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2)))
