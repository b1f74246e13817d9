"""Which comparisons count as checks, and how large a gap has to be before it matters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.validation.comparison import Comparison


def _relative_to_drift(comparison: Comparison, gap: Array) -> Array:
    return (
        gap
        / np.sqrt(np.nansum(comparison.data**2, axis=1) / np.isfinite(comparison.data).sum(axis=1))[:, None]
    )


def _relative_moments(comparison: Comparison, gap: Array) -> Array:
    """The mean in standard deviations, the variance by its ratio, and half the skewness."""
    mean, variance, skewness = gap.T
    return np.column_stack([mean / np.exp(comparison.data[:, 1] / 2), np.expm1(variance), skewness / 2])


class Check(NamedTuple):
    """It fails where a gap is both significant and above `tolerance`. No model is exact on a long record."""

    comparison: str
    tolerance: float
    size: Callable[[Comparison, Array], Array] = lambda _, gap: gap


CHECKS = {
    "moments": Check("moments", 0.15, _relative_moments),
    "density": Check("distribution", 0.03),
    "autocorrelation": Check("correlation", 0.05),
    "cross_correlation": Check("coupling", 0.05),
    "spectrum": Check("power", 0.5, lambda _, gap: np.expm1(gap)),
    "chapman_kolmogorov": Check("persistence", 0.05),
    "drift": Check("step", 0.3, _relative_to_drift),
    "diffusion": Check("square", 0.15, lambda comparison, gap: gap / comparison.model),
    "whiteness": Check("memory", 0.05),
    # A skewness counts three times: one of 0.3 distorts a bell about as much as an excess kurtosis of 1.
    "normality": Check("shape", 1.0, lambda _, gap: gap * [3, 1]),
}


class Outcome(NamedTuple):
    """By variable, at the point that comes nearest to failing."""

    gap: Array
    # The gap that would have failed there: the tolerance, or more if the record cannot resolve that.
    allowed: Array
    point: Array


def judge(check: Check, comparison: Comparison) -> Outcome:
    with np.errstate(all="ignore"):
        gap = check.size(comparison, np.abs(comparison.data - comparison.model))
        allowed = np.fmax(check.tolerance, check.size(comparison, comparison.critical * comparison.spread))
        point = np.nan_to_num(gap / allowed, nan=-1).argmax(axis=1)
    rows = np.arange(len(point))
    return Outcome(gap[rows, point], allowed[rows, point], point)
