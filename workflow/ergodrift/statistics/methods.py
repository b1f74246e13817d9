"""Chooses among a closed form, a grid and a long run, and falls back when one has no answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from ergodrift.errors import ComputationError, InputError, NoInvariantLawError, suggest
from ergodrift.models.dynamics import Dynamics
from ergodrift.statistics.exact import NO_EXACT_METHOD, exact_statistics, has_closed_form, has_grid
from ergodrift.statistics.longrun import simulated_statistics

METHODS = ("auto", "grid", "simulation")
T = TypeVar("T")

_ROUNDING = 1e-9


def statistics(
    dynamics: Dynamics,
    lags: Sequence[float] = (),
    method: str = "auto",
    step: float | None = None,
    observables: Mapping[str, str] | None = None,
    **run: Any,
) -> xr.Dataset:
    exact = partial(exact_statistics, dynamics, lags, step, observables)
    result = by_method(
        dynamics,
        method,
        run,
        closed_form=exact if has_closed_form(dynamics, dynamics.observables(observables)) else None,
        grid=exact,
        long_run=partial(simulated_statistics, dynamics, lags, step, observables, **run),
    )
    if (result["variance"] < -_ROUNDING * (result["variance"].max() + (result["mean"] ** 2).max())).any():
        raise ComputationError(
            "the statistics change so much with the step that a variance comes out negative. Paths may "
            "collapse on a bound. Give a shorter step."
        )
    return result


def by_method(
    dynamics: Dynamics,
    method: str,
    run: Mapping[str, Any],
    *,
    closed_form: Callable[[], T] | None,
    grid: Callable[[], T],
    long_run: Callable[[], T],
    needs_law: bool = True,
) -> T:
    """The answer of the solver that `method` asks for. `closed_form` is None if the problem has none.

    "grid" takes the closed form, or else the grid. "auto" does too, but simulates if neither has an answer,
    or if `run` asks for a size, a seed or a device. A question that `needs_law` is never simulated once the
    model is known to have no invariant law.
    """
    if needs_law and not dynamics.stationary:
        raise NoInvariantLawError(
            "the record behind this model does not establish an invariant law, so its long-run statistics "
            "would be a guess beyond the data. Its drift and diffusion can still be used."
        )
    if method not in METHODS:
        raise InputError(f"method: unknown method {method!r}. {suggest(method, METHODS)}")
    exact = closed_form or (grid if has_grid(dynamics) else None)
    if method == "grid":
        if exact is None:
            raise InputError(NO_EXACT_METHOD)
        return exact()
    if method == "simulation" or run:
        return long_run()
    return first_answer([exact, long_run], final=(NoInvariantLawError,) if needs_law else ())


def first_answer(solvers: Iterable[Callable[[], T] | None], final: tuple[type[Exception], ...] = ()) -> T:
    """Try each solver that is not None. Only an error of the last, or a `final` one, is raised."""
    *preferred, last = filter(None, solvers)
    for solver in preferred:
        try:
            return solver()
        except (ComputationError, np.linalg.LinAlgError) as error:
            if isinstance(error, final):
                raise
    return last()
