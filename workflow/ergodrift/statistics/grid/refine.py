"""Refine a grid until two resolutions agree. Their difference is the error that is reported."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.grid.axis import Axis, scaled
from ergodrift.statistics.grid.discretisation import discretise
from ergodrift.statistics.grid.domain import choose_domain, require_survival
from ergodrift.statistics.grid.measure import Measurement

BINS = 200
# The largest error, in standard deviations or units of correlation, that is returned and not refused.
ACCEPTABLE = 0.01


class Plan(NamedTuple):
    cells: tuple[int, ...]
    tolerance: float
    depth: int
    # One difference can vanish by chance, so no error is less than this times its channel's worst.
    safety: float
    floor: float  # The relative error that the ends of the axes may leave.
    extrapolation: float = 0.0  # Richardson's factor, where the error is of second order.


SDE_ON_LINE = Plan((512, 1024, 2048, 4096, 8192, 16384), 2e-4, 8, 0.3, 1e-9, 1 / 3)
CHAIN_ON_LINE = Plan((128, 192, 320, 512, 896), 2e-4, 8, 3, 1e-9)
PLANE = Plan((32, 44, 60, 80, 104), 2e-3, 20, 1, 1e-6)


class Solution(NamedTuple):
    values: dict[str, Array]
    errors: dict[str, Array]
    delays: Array
    positions: Array


def solve(
    dynamics: Dynamics,
    step: float | None,
    lags: Array,
    observables: Field | None,
    delays_for: Callable[[float], Array],
) -> Solution:
    """`delays_for` gives the delays of the curve from the slowest rate of decay."""
    plan = PLANE if dynamics.dimension == 2 else SDE_ON_LINE if step is None else CHAIN_ON_LINE
    (axes, wells), worst = choose_domain(dynamics, step), np.inf
    solution, start = None, np.prod([axis.cells for axis in axes]) ** (1 / len(axes))
    for level, cells in enumerate(plan.cells[1:], 1):
        if cells < 0.9 * start:
            continue
        # The coarse grid is also shorter, so that the difference shows what the ends cut off.
        shorter = tuple(_shortened(axis) for axis in scaled(axes, plan.cells[level - 1] / start))
        try:
            with np.errstate(all="ignore"):
                coarse = Measurement(
                    discretise(dynamics, shorter, step), observables, plan.depth * (level + 1) // 2
                )
                grid = discretise(dynamics, scaled(axes, cells / start), step)
                fine = Measurement(grid, observables, plan.depth * (level + 2) // 2)
                if not _wells_agree(fine, coarse, wells):
                    continue
                solution = _compared(fine, coarse, lags, delays_for, plan)
        except np.linalg.LinAlgError:
            continue
        except ComputationError:
            if solution is None:
                raise
            break
        with np.errstate(all="ignore"):
            require_survival(dynamics, grid)
        relative = _relative_errors(solution)
        worst = relative.max()
        # Each level costs more, so it is asked for less. An observable may jump, and gains little from it.
        tolerance = level * plan.tolerance
        if relative[: dynamics.dimension].max() <= tolerance and worst <= max(tolerance, 2e-3):
            break
    if solution is None or not worst <= ACCEPTABLE:
        raise ComputationError(
            "grid: the statistics do not settle as the grid is refined. The law may be too thin, too "
            'rough or of infinite variance. Use method="simulation".'
        )
    for name in "skewness", "kurtosis":  # Under a heavy tail they do not exist.
        unsettled = solution.errors[name] > 0.1 * (1 + np.abs(solution.values[name]))
        solution.values[name][unsettled], solution.errors[name][unsettled] = np.nan, np.inf
    return solution


def _shortened(axis: Axis) -> Axis:
    cut = max(1, axis.cells // 32)
    return axis.extended(-cut, -cut)


def _wells_agree(fine: Measurement, coarse: Measurement, wells: Array) -> bool:
    """Behind a high barrier both grids can leave the main well empty, and agree on all else."""
    if len(wells) < 2:
        return True
    better, worse = fine.log_density(wells), coarse.log_density(wells)
    return bool((np.abs(better - worse) < 0.7 + 0.05 * (better.max() - better)).all())


def _compared(
    fine: Measurement, coarse: Measurement, lags: Array, delays_for: Callable[[float], Array], plan: Plan
) -> Solution:
    if not 0 < (slowest := fine.slowest_rate()) < np.inf:
        raise np.linalg.LinAlgError
    low, high = fine.ranges().T
    delays, edges = delays_for(slowest), np.linspace(low, high, BINS + 1, axis=1)
    better, worse = (
        each.statistics(lags, delays, edges) | {"spectral_gap": np.array(each.modes.gap)}
        for each in (fine, coarse)
    )
    values = {name: value + plan.extrapolation * (value - worse[name]) for name, value in better.items()}
    values["spectral_gap"] = np.abs(values["spectral_gap"])
    errors = {name: np.abs(value - worse[name]) for name, value in better.items()}
    relative = plan.safety * _relative_errors(Solution(values, errors, delays, edges))
    relative += fine.roughness() + plan.floor
    for name, unit in units(values).items():
        errors[name] = np.maximum(errors[name], unit * relative.reshape(-1, *[1] * (errors[name].ndim - 1)))
    errors["spectral_gap"] = np.maximum(2 * errors["spectral_gap"], relative.min() * values["spectral_gap"])
    return Solution(values, errors, delays, (edges[:, 1:] + edges[:, :-1]) / 2)


def units(values: dict[str, Array]) -> dict[str, Array]:
    """The natural size of each statistic, against which its error is relative."""
    spread = np.sqrt(np.abs(values["variance"]))
    pairs = np.outer(spread, spread)
    sizes = {name: np.ones_like(value) for name, value in values.items() if name != "spectral_gap"}
    sizes |= {"skewness": 3 * sizes["skewness"], "kurtosis": 10 * sizes["kurtosis"]}
    sizes |= {"mean": spread, "variance": spread**2, "covariance": pairs}
    sizes["correlation_function"] = pairs[..., None] * sizes["correlation_function"]
    for name in "density", "spectrum":
        sizes[name] = np.abs(values[name])
    return sizes


def _relative_errors(solution: Solution) -> Array:
    """The worst error of each channel's mean, variance and correlations."""
    errors, variance = solution.errors, solution.values["variance"]
    variance = np.where(variance > 0, variance, np.where(errors["variance"] == 0, 1, np.nan))
    parts = [
        errors["mean"] / np.sqrt(variance),
        errors["variance"] / variance,
        errors["autocorrelation"].max(axis=1, initial=0),
        errors["autocorrelation_curve"].max(axis=1) / 4,
    ]
    return np.nan_to_num(np.max(parts, axis=0), nan=np.inf)
