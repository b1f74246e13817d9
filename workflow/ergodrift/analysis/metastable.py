"""The slowest relaxation times, the long-lived sets of states behind them, and the rates between those."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from ergodrift.analysis import spectra
from ergodrift.analysis.evaluation_grid import EvaluationGrid
from ergodrift.analysis.intervals import bracketed
from ergodrift.analysis.quadrature_rule import QuadratureRule
from ergodrift.analysis.scales import LOGARITHM, SHARE, Scale
from ergodrift.analysis.spectra import Spectrum
from ergodrift.analysis.statistic import (
    ClosedFormStatistic,
    GridStatistic,
    LongRunStatistic,
    Replicates,
    jackknife_variance,
    resized,
)
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.models.uncertainty import mode_count
from ergodrift.statistics.exact import exact_statistics
from ergodrift.statistics.grid.domain import choose_axes
from ergodrift.statistics.linear import is_linear
from ergodrift.statistics.methods import by_method

_TIMES, _MOST_STATES = 3, 6
# Sets are metastable if they explain this share of each slow mode. Halves of one well explain 0.64 to 0.81.
_CRISP = 0.83
_PATHS, _CORRELATION_TIMES = 128, 500
_LAYOUT = {
    "relaxation_time": (("mode",), "time in which a mode decays by a factor e"),
    "centre": (("state", "variable"), "mean within a metastable state"),
    "occupancy": (("state",), "share of the time spent in a state"),
    "lifetime": (("state",), "mean time between entering a state and leaving it"),
    "rate": (("state", "to"), "rate of transitions from one state to another"),
}

Solver = Callable[[Dynamics], Spectrum]


class _Solvers(NamedTuple):
    method: str
    rule: QuadratureRule
    fine: Solver
    coarse: Solver | None  # Shows the error of `fine`, if that has no jackknife and is not exact.
    cheap: Solver  # For the nearby models of an interval.


def metastability(model: Dynamics, method: str = "auto", intervals: bool = True, **run: Any) -> xr.Dataset:
    with np.errstate(all="ignore"):
        method, rule, fine, coarse, cheap = by_method(
            model,
            method,
            run,
            closed_form=partial(_in_closed_form, model) if is_linear(model) else None,
            grid=partial(_on_grids, model),
            long_run=partial(_from_runs, model, **run),
        )
        found = fine(model)
        sets = _partition(found)
        times = min(_TIMES, int((found.eigenvalues[0].imag >= 0).sum()))
        reduced = partial(_jump_process, model, sets, found.states, rule, times)
        replicates = reduced(found)
        rough = reduced(coarse(model)) if coarse else replicates
        errors = {
            name: np.sqrt(jackknife_variance(own)) + np.abs(own[0] - rough[name][0])
            for name, own in replicates.items()
        }
    data = {}
    for name, (dimensions, meaning) in _LAYOUT.items():
        data[name] = dimensions, replicates[name][0], {"long_name": meaning}
        data[f"{name}_error"] = dimensions, np.nan_to_num(errors[name]), {"long_name": f"error of {name}"}
    numbers = 1 + np.arange(sets.max() + 1)
    coordinates = {
        "mode": 1 + np.arange(times),
        "state": numbers,
        "to": numbers,
        "variable": list(model.variables),
    }
    result = xr.Dataset(data, coordinates, {"method": method, "warning": _doubt(model, replicates)})
    if not (intervals and mode_count(model)):
        return result
    # Two states that do not touch have a rate of zero, give or take a little.
    little = 0.01 / replicates["lifetime"][0].max() + 1e-300
    rates = Scale(lambda x: np.log(x + little), lambda y: np.maximum(np.exp(y) - little, 0))
    scales = {"relaxation_time": LOGARITHM, "lifetime": LOGARITHM, "occupancy": SHARE, "rate": rates}
    return bracketed(
        result, lambda other: reduced(cheap(other)), rule, scales, 48 if model.dimension == 1 else 24
    )


def _in_closed_form(model: Dynamics) -> _Solvers:
    statistic = ClosedFormStatistic(model, EvaluationGrid.of(model, exact_statistics(model), None, None))
    solver = partial(spectra.in_closed_form, statistic)
    return _Solvers("grid", statistic.rule, solver, None, solver)


def _on_grids(model: Dynamics) -> _Solvers:
    evaluation = EvaluationGrid.of(model, exact_statistics(model), None, None)
    axes, factors = choose_axes(model), (2, 1, 0.4) if model.dimension == 1 else (1.9, 1.4, 1.1)
    grids = [GridStatistic(model, evaluation, resized(axes, own), 20 * model.dimension) for own in factors]
    return _Solvers("grid", grids[-1].rule, *(partial(spectra.on_grid, grid) for grid in grids))


def _from_runs(
    model: Dynamics, paths: int = _PATHS, duration: float | None = None, seed: int = 0, **run: Any
) -> _Solvers:
    evaluation = EvaluationGrid.surveyed(model, (), None, None, seed)
    statistic = LongRunStatistic(model, evaluation, paths, 0, seed, **run)
    fine = spectra.Cells(statistic, paths, duration or _CORRELATION_TIMES * evaluation.time)
    cheap = spectra.Cells(statistic, 32, 150 * evaluation.time)
    return _Solvers("simulation", statistic.rule, fine, None, cheap)


def _partition(found: Spectrum) -> Array:
    """Each state's set, for the most sets on which the slow modes are nearly constant."""
    weights, turning = np.abs(found.weights[0]), found.eigenvalues[0].imag
    for count in range(min(_MOST_STATES, found.functions.shape[1] + 1), 1, -1):
        if np.sign(turning[: count - 1]).sum():  # A pair of modes cannot be parted.
            continue
        slow = np.where(turning < 0, found.functions.imag, found.functions.real)[:, : count - 1]
        slow = slow - weights @ slow / weights.sum()
        sizes, vectors = np.linalg.eigh((slow.T * weights) @ slow)
        sets, centres = _clusters(slow @ vectors / np.sqrt(sizes), weights, count)
        masses = np.bincount(sets, weights, count)
        if np.isfinite(centres).all() and np.linalg.eigvalsh((centres.T * masses) @ centres)[0] >= _CRISP:
            return np.argsort(np.argsort(np.bincount(sets, weights * found.states[:, 0]) / masses))[sets]
    return np.zeros(len(weights), int)


def _clusters(points: Array, weights: Array, count: int) -> tuple[Array, Array]:
    """Weighted k-means."""
    centres = points[[weights.argmax()]]
    for _ in range(count - 1):
        distances = ((points[:, None] - centres) ** 2).sum(axis=2).min(axis=1)
        centres = np.vstack([centres, points[(weights * distances).argmax()]])
    for _ in range(20):
        sets = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        members = (sets == np.arange(count)[:, None]) * weights
        before, centres = centres, members @ points / members.sum(axis=1, keepdims=True)
        if (centres == before).all():
            break
    return sets, centres


def _jump_process(
    model: Dynamics, sets: Array, states: Array, rule: QuadratureRule, times: int, found: Spectrum
) -> Replicates:
    """The rates are those of the one jump process with the slow eigenvalues and the modes' means by set."""
    count, rows = sets.max() + 1, len(found.weights)
    if found.states.shape != states.shape:  # Another grid takes the set of the nearest node.
        sets = sets[KDTree(states / rule.spread).query(found.states / rule.spread)[1]]
    # A mode that a nearby model does not resolve is taken to be as slow as the last that it does.
    eigenvalues = np.pad(found.eigenvalues, ((0, 0), (0, 2 * spectra.MOST_MODES)), mode="edge")
    members = (sets == np.arange(count)[:, None]) * found.weights[:, None]
    occupancy = members.sum(axis=2)
    members /= occupancy[..., None]
    if found.functions.shape[1] < count - 1:
        raise ComputationError("the metastable states cannot be resolved. Raise duration or paths.")
    basis = np.concatenate([np.ones((rows, count, 1)), members @ found.functions[:, : count - 1]], axis=2)
    decay = np.pad(eigenvalues[:, None, : count - 1], ((0, 0), (0, 0), (1, 0)))
    rate = np.maximum(((basis * decay) @ np.linalg.inv(basis)).real, 0) * (1 - np.eye(count))
    centre = members @ found.states
    for name, (low, high) in model.periods.items():
        k, radius = model.variables.index(name), (high - low) / (2 * np.pi)
        peak = found.states[members[0].argmax(axis=1), k]
        centre[..., k] = peak + radius * np.angle(
            members @ np.exp(1j * found.states[:, k] / radius) * np.exp(-1j * peak / radius)
        )
    distinct = np.argsort(eigenvalues[0].imag < 0, kind="stable")[:times]
    return {
        "relaxation_time": -1 / eigenvalues[:, distinct].real,
        "centre": centre,
        "occupancy": occupancy,
        "lifetime": 1 / rate.sum(axis=2),
        "rate": rate,
    }


def _doubt(model: Dynamics, replicates: Replicates) -> str:
    if model.data is None or len(centres := replicates["centre"][0]) == 1:
        return ""
    visited, duration = model.data.visited, model.record_length
    beyond = ((centres < visited.min(axis=0)) | (centres > visited.max(axis=0))).any(axis=1)
    if beyond.any() and not model.periods:
        return f"State {beyond.argmax() + 1} lies where the data never went, so it is the model's guess."
    visits = duration * replicates["occupancy"][0] / replicates["lifetime"][0]
    if visits.min() < 5:
        return f"Such a record enters state {visits.argmin() + 1} only about {visits.min():.1g} time(s)."
    return ""
