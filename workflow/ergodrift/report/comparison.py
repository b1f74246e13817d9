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
                trend = scaling(result["epsilon"].values, values - reference[at], errors, fit=not pinned)
                yield Comparison(
                    statistic, variable, lag, float(reference[at]), values, errors, pinned, trend
                )


def disagreement(result: xr.Dataset) -> float:
    """The largest gap between the reference and the true chain's own long run, in their joint errors."""
    gaps = []
    for name in HEADLINE:
        exact, simulated = f"reference_{name}", f"reference_simulated_{name}"
        error = result[f"{exact}_error"] + result[f"{simulated}_error"] + 1e-12 * (1 + abs(result[exact]))
        gaps.append(float((abs(result[exact] - result[simulated]) / error).max()))
    return max(gaps)
