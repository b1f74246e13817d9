"""How the error of a statistic scales with ε.

The slope is taken between root mean squares over replicates. A single replicate's ε is χ² noise that is
nearly independent of its drift error, so a regression of single errors on single ε gives about a half.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ergodrift.models.parts import Array


class Scaling(NamedTuple):
    """Root mean squares at each sample size, and the line through the resolved ones."""

    epsilon: Array
    error: Array
    standard_error: Array
    resolved: Array
    # (slope, low, high), where there are two resolved sizes and two replicates.
    slope: tuple[float, float, float] | None


def scaling(epsilon: Array, error: Array, standard_error: Array, fit: bool = True) -> Scaling:
    """Arguments are `(sample size, replicate)`. The 95% interval is a jackknife over whole replicates."""
    typical = [np.sqrt((values**2).mean(axis=1)) for values in (epsilon, error, standard_error)]
    resolved = (3 * typical[2] < typical[1]) & (typical[0] > 0) & (error != 0).all(axis=1)
    replicates, slope = epsilon.shape[1], None
    if fit and resolved.sum() > 1 and replicates > 1:
        x, y = (_log_rms_leaving_one_out(values[resolved]) for values in (epsilon, error))
        x -= x.mean(axis=0)
        with np.errstate(all="ignore"):
            slopes = (x * y).sum(axis=0) / (x * x).sum(axis=0)
        margin = stdtrit(replicates - 1, 0.975) * slopes[1:].std() * np.sqrt(replicates - 1)
        if np.isfinite(margin):
            slope = float(slopes[0]), float(slopes[0] - margin), float(slopes[0] + margin)
    return Scaling(typical[0], typical[1], typical[2], resolved, slope)


def _log_rms_leaving_one_out(values: Array) -> Array:
    """Up to a constant in each column. The first column leaves nothing out."""
    total = (values**2).sum(axis=1, keepdims=True)
    return np.log(np.hstack([total, total - values**2])) / 2
