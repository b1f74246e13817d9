"""Passage times on a line, from the Green's function. Nothing is subtracted, so no barrier is too high."""

from functools import partial

import numpy as np

from ergodrift.analysis.passage.answer import Passage
from ergodrift.analysis.passage.target import inside
from ergodrift.analysis.quadrature_rule import QuadratureRule
from ergodrift.analysis.statistic import Replicates, exact
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.grid.absorbing import crossing
from ergodrift.statistics.grid.edges import find_edges
from ergodrift.statistics.grid.line import first_width, survey_points
from ergodrift.statistics.grid.quadrature import log_flux_rises

_NEGLIGIBLE, _TOLERANCE, _ACCEPTABLE, _SEARCH = 40, 1e-4, 3e-3, 256
_UNRESOLVED = 'grid: the passage time does not settle as the grid is refined. Use method="simulation".'


class _QuadratureSolver:
    """Rising points from one end of the paths' range to the other. An end absorbs, or else reflects."""

    def __init__(self, points: Array, start: float, absorbs: tuple[bool, bool]) -> None:
        self.points, self.here, self.absorbs = points, int(np.searchsorted(points, start)), absorbs

    def refined(self, factor: int) -> "_QuadratureSolver":
        return _QuadratureSolver(_subdivided(self.points, factor), self.points[self.here], self.absorbs)

    def log_stays(self, model: Dynamics) -> Array:
        """The logarithm of the mean time that a path spends between each two points."""
        x, here = self.points, self.here
        flux, log_speed = _profiles(model, x, here)
        resistances = _log_integrals(x, -flux)
        # The resistances from each point to the ends. That to a reflecting end is a constant that cancels.
        left, right = (
            np.logaddexp.accumulate(np.append(-np.inf, own)) if absorbs else np.zeros(len(x))
            for own, absorbs in zip((resistances, resistances[::-1]), self.absorbs, strict=True)
        )
        right = right[::-1]
        green = np.minimum(left + right[here], left[here] + right) - (left[-1] if all(self.absorbs) else 0)
        return _log_integrals(x, log_speed) + np.logaddexp(green[1:], green[:-1]) - np.log(2)

    def __call__(self, model: Dynamics) -> Replicates:
        return exact({"time": np.exp(np.logaddexp.reduce(self.log_stays(model)))})


def on_line(model: Dynamics, start: Array, target: Field) -> Passage:
    if not model.diffusion(start[None]).any():
        raise ComputationError('grid: there is no noise at the start. Use method="simulation".')
    if (solver := _solver(model, float(start[0]), target)) is None:
        return Passage("grid", np.inf, 0.0)
    factor, time = max(1, 512 // len(solver.points)), np.nan
    while factor * len(solver.points) < 2**18:
        fine = solver.refined(factor := 2 * factor)
        last, time = time, float(fine(model)["time"][0])
        if abs(time - last) <= _TOLERANCE * time or time == last:
            break
    if time == np.inf:
        return Passage("grid", np.inf, 0.0)
    if not abs(time - last) <= _ACCEPTABLE * time:
        raise ComputationError(_UNRESOLVED)
    cheap = solver.refined(max(2, 1024 // len(solver.points)))
    stays = np.exp(cheap.log_stays(model) - np.log(time))
    # The barrier matters as much as the well, though paths spend little time on it.
    weights = (stays + np.diff(cheap.points) / np.ptp(cheap.points) * (stays > 0)) / 2
    rule = QuadratureRule(
        model, (cheap.points[1:, None] + cheap.points[:-1, None]) / 2, weights / weights.sum(), time
    )
    return Passage("grid", time + (time - last) / 3, abs(time - last), rule, cheap)


def _solver(model: Dynamics, start: float, target: Field) -> _QuadratureSolver | None:
    """None if the mean time is infinite."""
    edges, limits = find_edges(model, np.array([start]), 0), tuple(np.ravel(model.limits))
    points = survey_points(start, first_width(model, start), edges, limits)
    sides, absorbs = [], []
    for sign, edge, limit in zip((-1, 1), edges, limits, strict=True):
        outward = np.append(start, points[sign * (points - start) > 1e-9 * abs(start)][::sign])
        search = _subdivided(outward, _SEARCH)[:, None]
        if (hits := inside(target, search)).any():
            outer, inner = search[[hits.argmax() - 1]], search[[hits.argmax()]]
            end = (outer + crossing(partial(inside, target), outer, inner) * (inner - outer)).item()
            sides.append(np.append(outward[sign * outward < sign * end], end))
        elif np.isfinite(edge) and inside(target, np.array([[edge]]))[0]:
            raise ComputationError(
                'grid: the noise vanishes where the target begins. Use method="simulation".'
            )
        elif (held := _held(model, outward, sign, np.isinf(edge) and np.isfinite(limit))) is not None:
            sides.append(held)
        elif np.isfinite(edge):
            raise ComputationError(
                f'grid: paths gather at {edge:.6g}, where the noise vanishes. Use method="simulation".'
            )
        else:
            return None
        absorbs.append(bool(hits.any()))
    if not any(absorbs):
        if np.isfinite(edges).any() and inside(target, _beyond(edges, limits, start)).any():
            raise ComputationError('grid: the noise vanishes before the target. Use method="simulation".')
        return None
    return _QuadratureSolver(np.append(sides[0][:0:-1], sides[1]), start, (absorbs[0], absorbs[1]))


def _held(model: Dynamics, outward: Array, sign: int, walled: bool) -> Array | None:
    """As many of the points on a side with no target as hold the paths, or None if paths are lost there."""
    if len(outward) < 3:
        return outward
    x = outward[::sign]
    masses = np.nan_to_num(
        _log_integrals(x, _profiles(model, x, 0 if sign > 0 else len(x) - 1)[1])[::sign], nan=-np.inf
    )
    last = np.flatnonzero(masses > masses.max() - _NEGLIGIBLE)[-1]
    return outward[: last + 3] if walled or masses[-2:].max() < masses.max() - 9 else None


def _beyond(edges: tuple[float, float], limits: tuple[float, ...], start: float) -> Array:
    steps = np.geomspace(1e-6, 1e6, 2048)
    x = np.concatenate([edge + (edge - start) * steps for edge in edges if np.isfinite(edge)])
    return np.clip(x, limits[0], limits[1])[:, None]


def _profiles(model: Dynamics, x: Array, here: int) -> tuple[Array, Array]:
    """∫2b/σ² from point `here`, and the logarithm of the speed density."""
    rises, diffusion = log_flux_rises(model, x)
    flux = np.concatenate([-rises[:here][::-1].cumsum()[::-1], [0], rises[here:].cumsum()])
    return flux, flux + np.log(2 / diffusion)


def _log_integrals(x: Array, logs: Array) -> Array:
    """Over each interval, of a function whose logarithm is straight there."""
    rise = np.maximum(np.abs(np.diff(logs)), 1e-300)
    return np.maximum(logs[1:], logs[:-1]) + np.log(np.diff(x) * -np.expm1(-rise) / rise)


def _subdivided(points: Array, factor: int) -> Array:
    return np.interp(np.arange((len(points) - 1) * factor + 1) / factor, np.arange(len(points)), points)
