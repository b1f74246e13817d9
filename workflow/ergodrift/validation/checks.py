"""Which comparisons count as checks, and how large a gap has to be before it matters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ergodrift.models.parts import Array
from ergodrift.validation.comparison import Comparison

# This share of the variance cannot move an autocorrelation by more than twice as much.
_FAINT = 0.01


def _relative_to_drift(comparison: Comparison, gap: Array) -> Array:
    return (
        gap
        / np.sqrt(np.nansum(comparison.data**2, axis=1) / np.isfinite(comparison.data).sum(axis=1))[:, None]
    )


def _relative_moments(comparison: Comparison, gap: Array) -> Array:
    """The mean in standard deviations, the variance by its ratio, and half the skewness."""
    mean, variance, skewness = gap.T
    return np.column_stack([mean / np.exp(comparison.data[:, 1] / 2), np.expm1(variance), skewness / 2])


def _of_power(fast: bool) -> Callable[[Comparison, Array], Array]:
    """For the top bands that hold next to none of the variance, in data and model alike, or for the rest."""

    def size(comparison: Comparison, gap: Array) -> Array:
        widths = np.gradient(comparison.at, axis=1) if gap.shape[1] > 1 else 1
        above = (np.exp([comparison.data, comparison.model]) * widths)[..., ::-1].cumsum(axis=-1)[..., ::-1]
        return np.where((above < _FAINT * above[..., :1]).all(axis=0) == fast, np.expm1(gap), np.nan)

    return size


def _of_cubes(comparison: Comparison, gap: Array) -> Array:
    lower = np.fmin(comparison.data, comparison.model)
    return (lower + gap) ** 3 - lower**3


class Check(NamedTuple):
    """It fails where a gap is both significant and above `tolerance`. No model is exact on a long record.

    It is undecided if a gap as large as `gross` would not have failed it, at the `typical` point.
    """

    comparison: str
    tolerance: float
    gross: float
    size: Callable[[Comparison, Array], Array] = lambda _, gap: gap
    typical: Callable[[Array], float] = np.median


CHECKS = {
    "moments": Check("moments", 0.15, 0.45, _relative_moments, np.max),
    "density": Check("distribution", 0.03, 0.12),
    "autocorrelation": Check("correlation", 0.05, 0.3),
    "cross_correlation": Check("coupling", 0.05, 0.3),
    "spectrum": Check("power", 0.5, 2, _of_power(fast=False)),
    "fast_spectrum": Check("power", 0.5, 2, _of_power(fast=True)),
    "chapman_kolmogorov": Check("persistence", 0.05, 0.15),
    "time_asymmetry": Check("rises", 0.02, 0.08),
    "homogeneity": Check("differences", 0.03, 0.25, _of_cubes),
    "drift": Check("step", 0.3, 1, _relative_to_drift),
    # A noise of the wrong size shows in the fullest bin.
    "diffusion": Check("square", 0.15, 0.5, lambda comparison, gap: gap / comparison.model, np.min),
    "whiteness": Check("memory", 0.05, 0.15),
    "volatility": Check("clustering", 0.05, 0.15),
    # A skewness counts three times: one of 0.3 distorts a bell about as much as an excess kurtosis of 1.
    "normality": Check("shape", 1.0, 3, lambda _, gap: gap * [3, 1]),
}


class Outcome(NamedTuple):
    """By variable. The first three are at the point that comes nearest to failing."""

    gap: Array
    # The gap that would have failed there: the tolerance, or more if the record cannot resolve that.
    allowed: Array
    point: Array
    # The smallest fault that the check would have seen, or NaN if it had nothing to compare.
    resolution: Array


def judge(check: Check, comparison: Comparison) -> Outcome:
    with np.errstate(all="ignore"):
        gap = check.size(comparison, np.abs(comparison.data - comparison.model))
        tolerance = check.tolerance * comparison.shown[:, None]
        allowed = np.fmax(tolerance, check.size(comparison, comparison.critical * comparison.spread))
        point = np.nan_to_num(gap / allowed, nan=-1).argmax(axis=1)
        resolution = [
            check.typical(own[known]) if known.any() else np.nan
            for own, known in zip(allowed, ~np.isnan(gap), strict=True)
        ] / comparison.shown
    rows = np.arange(len(point))
    return Outcome(gap[rows, point], allowed[rows, point], point, resolution)
