"""Chooses between exact statistics and a long run."""

from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr

from ergodrift.errors import ComputationError, InputError, NoInvariantLawError, suggest
from ergodrift.models.dynamics import Dynamics
from ergodrift.statistics.exact import applies, exact_statistics
from ergodrift.statistics.longrun import simulated_statistics

METHODS = ("auto", "grid", "simulation")


def statistics(
    dynamics: Dynamics,
    lags: Sequence[float] = (),
    method: str = "auto",
    step: float | None = None,
    observables: Mapping[str, str] | None = None,
    **run: Any,
) -> xr.Dataset:
    """`auto` is exact where it can be, unless `run` asks for a size, a seed or a device."""
    require_law(dynamics)
    if choose_exact(method, applies(dynamics, observables), run):
        try:
            return exact_statistics(dynamics, lags, step, observables)
        except ComputationError as error:
            if method == "grid" or isinstance(error, NoInvariantLawError):
                raise
    return simulated_statistics(dynamics, lags, step, observables, **run)


def choose_exact(method: str, possible: bool, run: Mapping[str, Any]) -> bool:
    """Whether to try the grid or a closed form first."""
    if method not in METHODS:
        raise InputError(f"method: unknown method {method!r}. {suggest(method, METHODS)}")
    if method == "grid" and not possible:
        raise InputError(
            "method: the grid takes up to 2 variables, none of them periodic, and closed forms need a linear "
            'problem. Use method="simulation".'
        )
    return method == "grid" or (method == "auto" and possible and not run)


def require_law(dynamics: Dynamics) -> None:
    if not dynamics.stationary:
        raise NoInvariantLawError(
            "the record behind this model does not establish an invariant law, so its long-run statistics "
            "would be a guess beyond the data. Its drift and diffusion can still be used."
        )
