"""What replicas say of the invariant law, though they start from the data and may end before they settle."""

import numpy as np
import xarray as xr

from ergodrift.models.parts import Array
from ergodrift.statistics.averages import TimeAverages
from ergodrift.validation.beside import Beside
from ergodrift.validation.checks import CHECKS
from ergodrift.validation.replicas import Observer
from ergodrift.validation.states import own_states


def mass_outside(observer: Observer, beside: Beside, extent: Array) -> float:
    """The share of the model's time in which some variable is beyond the range of the data."""
    values = beside.replicas.values
    if len(beside.replicas.firsts) > 1:
        values = own_states(observer.model, observer.series, 4096).T[: observer.dimension, :, None]
    low, high = extent[..., None, None]
    outside = ((values < low) | (values > high)).any(axis=0)
    return float(outside.mean() / np.isfinite(values[:, 0]).any(axis=0).mean())


def law_shown(statistics: xr.Dataset, averages: TimeAverages, beside: Beside, noise: Array) -> Array:
    """By variable, the share of a fault in the law that would show between the data and the replicas.

    It is all of it if the data have the law's moments. Otherwise either the law is wrong or the tracks were
    released away from it, and they tell which only as far as they forget their first samples.
    """
    tracks, (mean, variance, skewness) = beside.replicas, averages.moments
    law = statistics.isel(variable=slice(len(mean)))
    gaps = [
        (law["mean"].values - mean) / np.sqrt(variance),
        (law["variance"].values + noise**2) / variance - 1,
        (law["skewness"].values - skewness) / 2,
    ]
    if (agrees := np.abs(gaps).max(axis=0) <= CHECKS["moments"].tolerance).all():
        return np.ones(len(mean))
    kept = [
        np.interp(tracks.ages * beside.interval, law["delay"], curve, right=0).mean()
        for curve in law["autocorrelation_curve"].values
    ]
    return np.where(agrees, 1, np.clip(1 - np.nan_to_num(kept), 1e-9, 1))
