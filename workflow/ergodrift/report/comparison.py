"""Reads the statistics of one system and learner as a list of errors, for tables and figures alike."""

from collections.abc import Iterator
from typing import NamedTuple

import xarray as xr

from ergodrift.models.parts import Array
from ergodrift.statistics.results import HEADLINE
from ergodrift.statistics.slopes import Scaling, scaling


class Comparison(NamedTuple):
    """One statistic of one variable. Arrays are `(sample size, replicate)`."""

    statistic: str
    variable: str
    lag: float | None
    reference: float
    learned: Array
    standard_error: Array
    pinned: bool
    scaling: Scaling


def comparisons(result: xr.Dataset) -> Iterator[Comparison]:
    samples, epsilon = result["samples"].values, result["epsilon"].values
    for statistic in HEADLINE:
        reference, learned, error = (
            result[name].values for name in (f"reference_{statistic}", statistic, f"{statistic}_error")
        )
        lags = result["lag"].values.tolist() if "lag" in result[statistic].dims else [None]
        for k, variable in enumerate(result["variable"].values.tolist()):
            pinned = statistic == "mean" and bool(result["pinned"][k])
            for n, lag in enumerate(lags):
                at = (k,) if lag is None else (k, n)
                values, errors = learned[:, :, *at], error[:, :, *at]
                trend = scaling(samples, epsilon, values - reference[at], errors, pinned)
                yield Comparison(
                    statistic, variable, lag, float(reference[at]), values, errors, pinned, trend
                )
