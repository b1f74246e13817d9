"""The layout of a statistics dataset, which every method shares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ergodrift.models.parts import Array

# The statistics of the error tables.
HEADLINE = ("mean", "variance", "autocorrelation")
# `variable` and `other` run over the model's variables, then the user's observables.
LAYOUT: dict[str, tuple[tuple[str, ...], str]] = {
    "mean": (("variable",), "mean"),
    "variance": (("variable",), "variance"),
    "skewness": (("variable",), "skewness"),
    "kurtosis": (("variable",), "excess kurtosis"),
    "covariance": (("variable", "other"), "covariance"),
    "autocorrelation": (("variable", "lag"), "normalised autocorrelation"),
    "cross_correlation": (("variable", "other", "lag"), "correlation of variable(t + lag) with other(t)"),
    "correlation_function": (("variable", "other", "lag"), "k_AB = E[variable(t + lag) other(t)], eq. (30)"),
    "autocorrelation_curve": (("variable", "delay"), "normalised autocorrelation at evenly spaced delays"),
    "spectrum": (("variable", "frequency"), "one-sided power spectral density, per cycle per unit time"),
    "density": (("variable", "bin"), "marginal density at `position`"),
}


def derive(mean: Array, central: Array, lagged: Array, curve: Array, delays: Array) -> dict[str, Array]:
    """Every statistic but the density, from moments and covariances of c channels.

    `central` is `(3, c)`: the central moments of order 2, 3 and 4. `lagged` is `(c, c, 1 + lags)`: the
    covariance of a(t + lag) with b(t), at lag 0 and then at each lag. `curve` is `(c, delays)`: the
    autocovariance. A constant channel gets zeros, not NaN, for its normalised statistics.
    Leading axes are kept.
    """
    second, third, fourth = np.moveaxis(central, -2, 0)
    variance = np.maximum(second, 0)
    varies = variance > 0
    spread = np.sqrt(np.where(varies, variance, np.inf))
    correlation = lagged[..., 1:] / _outer(spread)
    return {
        "mean": mean,
        "variance": variance,
        "skewness": third / spread**3,
        "kurtosis": fourth / spread**4 - 3 * varies,
        "covariance": lagged[..., 0],
        "autocorrelation": np.einsum("...iil->...il", correlation),
        "cross_correlation": correlation,
        "correlation_function": lagged[..., 1:] + _outer(mean),
        "autocorrelation_curve": curve / spread[..., None] ** 2,
        "spectrum": spectrum(curve, delays),
    }


def non_negative(values: Mapping[str, Array]) -> dict[str, Array]:
    """A taper, an extrapolation or a difference can take a small density below zero, which it never is."""
    return {**values, **{name: np.maximum(values[name], 0) for name in ("density", "spectrum")}}


def _outer(values: Array) -> Array:
    return values[..., :, None, None] * values[..., None, :, None]


def spectrum(autocovariance: Array, delays: Array) -> Array:
    """The Blackman-Tukey estimate. It integrates to the variance over `frequencies(delays)`."""
    # A flat top leaves the decay untouched, and tapers only the noisy second half.
    taper = np.sin(np.pi * np.maximum(delays / delays[-1], 0.5)) ** 2
    return 2 * delays[1] * np.fft.hfft(autocovariance * taper)[..., : len(delays)]


def frequencies(delays: Array) -> Array:
    return np.linspace(0, 0.5 / delays[1], len(delays))


def to_dataset(
    names: Sequence[str],
    lags: Sequence[float],
    delays: Array,
    positions: Array,
    values: Mapping[str, Array],
    errors: Mapping[str, Array],
    **attributes: Any,
) -> xr.Dataset:
    """Label `values`. Beside each stands `<name>_error`: a standard error, or a discretisation error."""
    data = {}
    for name, (dimensions, meaning) in LAYOUT.items():
        data[name] = dimensions, values[name], {"long_name": meaning}
        data[f"{name}_error"] = dimensions, errors[name], {"long_name": f"error of {name}"}
    coordinates = {
        "variable": list(names),
        "other": list(names),
        "lag": np.asarray(lags, dtype=float),
        "delay": delays,
        "frequency": frequencies(delays),
        "position": (("variable", "bin"), positions),
    }
    return xr.Dataset(data, coordinates, attributes)
