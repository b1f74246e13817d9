"""Invariant statistics with no Monte Carlo noise: in closed form, or from a grid."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import xarray as xr
from scipy.special import ndtr

from ergodrift.errors import InputError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.grid.refine import BINS, Solution, solve, units
from ergodrift.statistics.linear import GaussianLaw, affine_form, gaussian_law, is_linear
from ergodrift.statistics.results import derive, non_negative, to_dataset

NO_EXACT_METHOD = (
    "method: the grid takes up to 2 variables, none of them periodic, and closed forms need a linear "
    'problem. Use method="simulation".'
)


def applies(dynamics: Dynamics, observables: Mapping[str, str] | None = None) -> bool:
    return has_grid(dynamics) or has_closed_form(dynamics, dynamics.observables(observables))


def exact_statistics(
    dynamics: Dynamics,
    lags: Sequence[float] = (),
    step: float | None = None,
    observables: Mapping[str, str] | None = None,
    delays: Array | None = None,
) -> xr.Dataset:
    """The statistics of the SDE or, with `step`, of its Euler–Maruyama chain.

    Raises `NoInvariantLawError` if there are none, and `ComputationError` if the grid cannot resolve them.
    """
    times, field = np.asarray(lags, dtype=float).reshape(-1), dynamics.observables(observables)
    if not ((times >= 0) & np.isfinite(times)).all():
        raise InputError(f"lags: give times of zero or more, not {times.tolist()}.")
    if step is not None and not 0 < step < np.inf:
        raise InputError(f"step: give a positive time, not {step}.")
    if not applies(dynamics, observables):
        raise InputError(NO_EXACT_METHOD)

    def delays_for(rate: float) -> Array:
        if delays is not None:
            return np.asarray(delays, dtype=float)
        spacing = float(f"{0.06 / rate:.2g}")
        if step is None:
            return spacing * np.arange(101)
        spacing = step * max(1, round(spacing / step))
        return spacing * np.arange(np.clip(round(6 / rate / spacing), 16, 100) + 1)

    solver = _closed_form if has_closed_form(dynamics, field) else solve
    values, errors, chosen, positions = solver(dynamics, step, times, field, delays_for)
    names = [*dynamics.variables, *(observables or {})]
    dataset = to_dataset(
        names, times.tolist(), chosen, positions, non_negative(values), errors, method="grid"
    )
    return dataset.assign(
        spectral_gap=((), values["spectral_gap"], {"long_name": "slowest rate of relaxation"}),
        spectral_gap_error=((), errors["spectral_gap"], {"long_name": "error of spectral_gap"}),
    )


def has_grid(dynamics: Dynamics) -> bool:
    return dynamics.dimension <= 2 and not dynamics.periods


def has_closed_form(dynamics: Dynamics, observables: Field | None) -> bool:
    return is_linear(dynamics) and (observables is None or observables.is_affine)


def readout_of(dynamics: Dynamics, observables: Field | None) -> tuple[Array, Array]:
    """The matrix and offset that give the variables, then affine observables."""
    d = dynamics.dimension
    matrix, offset = affine_form(observables, d) if observables else (np.empty((0, d)), np.empty(0))
    return np.vstack([np.eye(d), matrix]), np.append(np.zeros(d), offset)


def gaussian_statistics(
    law: GaussianLaw, readout: Array, offset: Array, lags: Array, delays: Array
) -> dict[str, Array]:
    """All but the density."""
    lagged = np.moveaxis(readout @ law.lagged([0.0, *lags]) @ readout.T, 0, -1)
    variance = np.maximum(np.diag(lagged[..., 0]), 0)
    central = np.array([variance, 0 * variance, 3 * variance**2])
    values = derive(readout @ law.mean + offset, central, lagged, law.curve(delays, readout), delays)
    return values | {"spectral_gap": np.array(law.gap)}


def _closed_form(
    dynamics: Dynamics,
    step: float | None,
    lags: Array,
    observables: Field | None,
    delays_for: Callable[[float], Array],
) -> Solution:
    law = gaussian_law(dynamics, step)
    delays = delays_for(law.gap)
    values = gaussian_statistics(law, *readout_of(dynamics, observables), lags, delays)
    mean, variance = values["mean"], values["variance"]
    z, varies = np.linspace(-4.5, 4.5, BINS + 1), variance[:, None] > 0
    spread = np.sqrt(np.where(varies, variance[:, None], 1))
    mass = np.where(varies, np.diff(ndtr(z)), np.diff(np.sign(np.round(z, 9))) / 2)
    values["density"] = mass / (np.diff(z) * spread)
    errors = {
        name: law.rounding * size
        for name, size in (units(values) | {"spectral_gap": np.array(law.gap)}).items()
    }
    return Solution(values, errors, delays, mean[:, None] + spread * (z[1:] + z[:-1]) / 2)
