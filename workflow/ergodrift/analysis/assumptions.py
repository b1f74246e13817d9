"""A form fixes some statistics. If it was chosen from a record, they are no surer than that record shows."""

from math import factorial

import numpy as np
import xarray as xr

from ergodrift.analysis.intervals import Reaches, widen
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.estimates import QUANTILE
from ergodrift.models.parts import Array

# A slow forcing that no test would find can raise a correlation by this share of its sample's reach.
_UNSEEN = 0.65


def widen_assumed(model: Dynamics, result: xr.Dataset, found: Reaches) -> None:
    """The skewness of a symmetric model, the kurtosis of a linear one, and correlations that have faded."""
    assert model.data
    delays, curves = (
        result["delay"].values,
        result["autocorrelation_curve"].transpose("variable", "delay").values,
    )
    step, duration = model.data.step, model.record_length

    def variance(order: int) -> Array:
        """Σρᵏ/n."""
        return np.maximum(2 * np.trapezoid(curves**order, delays), step) / duration

    for name, order in ("skewness", 3), ("kurtosis", 4):
        # That of a Gaussian process's k-th standardised cumulant is k! times as large (Lomnicki, 1961).
        square = QUANTILE**2 * factorial(order) * variance(order)
        widen(found, name, square * (result[name].values ** 2 < square / 4))
    envelopes = np.maximum.accumulate(np.abs(curves)[:, ::-1], axis=1)[:, ::-1]
    for name, lags in ("autocorrelation", result["lag"].values), ("autocorrelation_curve", delays):
        # For an exponential decay this is near Bartlett's variance of the sample autocorrelation.
        faded = 1 - np.array([np.interp(lags, delays, own) for own in envelopes]) ** 2
        square = (_UNSEEN * QUANTILE * faded**2) ** 2 * variance(1)[:, None] / 2
        widen(found, name, np.stack([0 * square, np.nan_to_num(square)]))
