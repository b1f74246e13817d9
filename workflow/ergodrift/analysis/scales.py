"""Coordinates in which a quantity has no limits, so that its interval keeps to its natural range."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field

# In standard deviations: a limit this far from a mean has no effect on its interval.
_FAR = 1e4


class Scale(NamedTuple):
    """As in a generalised linear model, the link maps a quantity's range to the whole line."""

    link: Callable[[Array], Array]
    inverse_link: Callable[[Array], Array]


def between(low: Array | float, high: Array | float) -> Scale:
    return Scale(
        lambda x: logit(np.clip((x - low) / (high - low), 1e-12, 1 - 1e-12)),
        lambda y: low + (high - low) * expit(y),
    )


PLAIN = Scale(np.asarray, np.asarray)
LOGARITHM = Scale(lambda x: np.log(np.maximum(x, 1e-300)), lambda y: np.exp(np.minimum(y, 700)))
ROOT = Scale(lambda x: np.sqrt(np.maximum(x, 0)), lambda y: np.maximum(y, 0) ** 2)
CORRELATION = Scale(lambda x: np.arctanh(np.clip(x, -1 + 1e-9, 1 - 1e-9)), np.tanh)
SHARE = between(0, 1)


def of_statistics(model: Dynamics, result: xr.Dataset, observables: Field | None) -> dict[str, Scale]:
    return {
        "mean": between(*_ranges(model, result, observables)),
        "variance": LOGARITHM,
        "kurtosis": Scale(np.asarray, lambda y: np.maximum(y, -2)),
        "spectral_gap": LOGARITHM,
        "density": ROOT,
        "spectrum": ROOT,
        "autocorrelation": CORRELATION,
        "autocorrelation_curve": CORRELATION,
        "cross_correlation": CORRELATION,
    }


def _ranges(model: Dynamics, result: xr.Dataset, observables: Field | None) -> tuple[Array, Array]:
    """Those of the variables, and the extremes that each observable takes over states near and far."""
    mean, spread, d = result["mean"].values, np.sqrt(result["variance"].values), model.dimension
    low, high = model.limits
    if observables is not None:
        draws = np.random.default_rng(0).standard_cauchy((4096, d))
        with np.errstate(all="ignore"):
            values = observables.evaluate(np.clip(mean[:d] + spread[:d] * draws, low, high))
        low, high = np.append(low, np.fmin.reduce(values)), np.append(high, np.fmax.reduce(values))
    far = _FAR * np.where(spread > 0, spread, 1)
    # An extreme that the draws missed is no limit.
    known = (low <= mean) & (mean <= high) & (low < high)
    return np.where(known, np.maximum(low, mean - far), mean - far), np.where(
        known, np.minimum(high, mean + far), mean + far
    )
