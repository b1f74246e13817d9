"""Slopes on logarithmic axes."""

import numpy as np
import xarray as xr


def slope(values: xr.DataArray, along: str) -> xr.DataArray:
    """The least-squares slope of log `values` against the log of the coordinate `along`."""
    return (_leverage(values, along) * np.log(values.clip(min=1e-300))).sum(along, skipna=False)


def slope_error(values: xr.DataArray, along: str) -> xr.DataArray:
    """The standard error of the slope of the mean over `replicate`, by the delta method."""
    shares = (_leverage(values, along) * values / values.mean("replicate")).sum(along, skipna=False)
    return shares.std("replicate", ddof=1) / np.sqrt(values.sizes["replicate"])


def _leverage(values: xr.DataArray, along: str) -> xr.DataArray:
    logs = values[along].copy(data=np.log(values[along].values))
    centred = logs - logs.mean()
    return centred / (centred**2).sum()
