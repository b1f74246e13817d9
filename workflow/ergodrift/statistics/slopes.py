"""How the error of a statistic scales with ε.

The slope is taken between root mean squares over replicates. A single replicate's ε is χ² noise that is
nearly independent of its drift error, so a regression of single errors on single ε gives about a half.
"""

from enum import Enum
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ergodrift.models.parts import Array

# The power of N at which ε falls when sampling is its only cause. It has to fall at least half as fast.
_THEORY_RATE = -0.5


class Missing(Enum):
    """Why a statistic has no slope: in a few words, and in full."""

    PINNED = (
        "pinned",
        "the equation's form fixes that mean, as dx = v dt fixes that of v, so its error has no term of "
        "first order in ε.",
    )
    FEW = "too few runs", "a slope takes at least two sample sizes and two replicates."
    FLOOR = (
        "ε does not fall",
        "ε stays at a floor as N grows, so the error has nothing to scale with. The learned noise cannot "
        "take the true one's form, as when it is constant and the true one depends on the state, or the "
        "learned drift misses a part that then counts as noise. The errors against N are still valid.",
    )
    UNRESOLVED = (
        "unresolved",
        "fewer than two sample sizes have an error that is resolved from Monte Carlo noise. Raise "
        "longrun.duration.",
    )
    STILL = (
        "ε moves too little",
        "the fall of ε is not resolved from its scatter between replicates. Use more replicates, or a wider "
        "range of sample sizes.",
    )

    def __init__(self, label: str, reason: str) -> None:
        self.label, self.reason = label, reason


class Scaling(NamedTuple):
    """Root mean squares at each sample size, and the line through the resolved ones."""

    epsilon: Array
    error: Array
    standard_error: Array
    resolved: Array
    # (slope, low, high), or else None and the reason.
    slope: tuple[float, float, float] | None
    missing: Missing | None


def scaling(
    samples: Array, epsilon: Array, error: Array, standard_error: Array, pinned: bool = False
) -> Scaling:
    """The arrays are `(sample size, replicate)`. The 95% interval is a jackknife over whole replicates."""
    typical = [np.sqrt((values**2).mean(axis=1)) for values in (epsilon, error, standard_error)]
    resolved = (3 * typical[2] < typical[1]) & (typical[0] > 0) & (error != 0).all(axis=1)
    trend = partial(Scaling, typical[0], typical[1], typical[2], resolved)
    if pinned:
        return trend(None, Missing.PINNED)
    if min(epsilon.shape) < 2:
        return trend(None, Missing.FEW)
    sizes, kept = np.log(samples)[:, None], np.flatnonzero(resolved)
    x, y = (_log_rms_leaving_one_out(values) for values in (epsilon, error))
    judged = kept if len(kept) > 1 else np.arange(len(samples))
    rate, lowest, highest = _slope(sizes[judged], x[judged])
    if lowest > _THEORY_RATE and rate > _THEORY_RATE / 2:
        return trend(None, Missing.FLOOR)
    if len(kept) < 2:
        return trend(None, Missing.UNRESOLVED)
    # A slope is a ratio, which has no finite interval unless its divisor is known not to be zero (Fieller).
    if not (highest < 0 and rate <= _THEORY_RATE / 2):
        return trend(None, Missing.STILL)
    return trend(_slope(x[kept], y[kept]), None)


def _slope(x: Array, y: Array) -> tuple[float, float, float]:
    """Of the rows of jackknives, with its 95% interval."""
    x, replicates = x - x.mean(axis=0), y.shape[1] - 1
    with np.errstate(all="ignore"):
        slopes = (x * y).sum(axis=0) / (x * x).sum(axis=0)
        margin = stdtrit(replicates - 1, 0.975) * slopes[1:].std() * np.sqrt(replicates - 1)
    return float(slopes[0]), float(slopes[0] - margin), float(slopes[0] + margin)


def _log_rms_leaving_one_out(values: Array) -> Array:
    """Up to a constant in each column. The first column leaves nothing out."""
    total = (values**2).sum(axis=1, keepdims=True)
    return np.log(np.maximum(np.hstack([total, total - values**2]), 1e-300)) / 2
