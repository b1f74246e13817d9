"""Where the law of a one-dimensional SDE lives, from its density over many orders of magnitude."""

from typing import NamedTuple

import numpy as np

from ergodrift.errors import ComputationError, NoInvariantLawError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.grid.axis import Axis, Pair
from ergodrift.statistics.grid.edges import find_edges, profile
from ergodrift.statistics.grid.quadrature import log_flux_rises

_SPREAD = np.sinh(np.linspace(-21, 21, 421))
NEGLIGIBLE, CORE, BARRIER = 30, 5, 200  # Falls of the log density.


class Survey(NamedTuple):
    """The law at points that spread out from `centre`. `rises` are the steps of its log density."""

    x: Array
    rises: Array
    log_mass: Array
    centre: float


def line_axis(dynamics: Dynamics, step: float | None, cells: int) -> Axis:
    """An axis that holds all of the law, including wells that no simulation would reach."""
    centre, edges = _home(dynamics)
    limits = float(dynamics.limits[0][0]), float(dynamics.limits[1][0])
    x, rises, log_mass, _ = _resolved_survey(dynamics, centre, edges, limits)
    # A well between two points is deeper than they show, by up to the steps to its neighbours.
    slack = np.pad(np.where((rises[:-1] > 0) & (rises[1:] < 0), rises[:-1] - rises[1:], 0), 1)
    level = log_mass + slack - log_mass.max()
    core = np.flatnonzero(level > -CORE)
    low, high = x[core[[0, -1]]]
    # The tails count by their part in the fourth moment.
    distance = np.abs(x - x[log_mass.argmax()]) / (high - low or np.ptp(x))
    held = np.flatnonzero(level + 4 * np.log1p(4 * distance) > -NEGLIGIBLE)
    if step is not None and level[held[0] : held[-1] + 1].min() < -BARRIER:
        raise ComputationError(
            "grid: the wells lie so far apart that the chain's share in each cannot be resolved. Leave out "
            'the step for the law of the SDE, or use method="simulation" for the well of the start.'
        )
    lower, upper = x[max(held[0] - 1, 0)], x[min(held[-1] + 1, len(x) - 1)]
    near = (
        edges[0] if lower - edges[0] < 0.05 * (upper - lower) else -np.inf,
        edges[1] if edges[1] - upper < 0.05 * (upper - lower) else np.inf,
    )
    margin = 0.04 * (upper - lower)  # So that the shorter grid of the error estimate still holds the wells.
    lower = max(lower - margin, limits[0]) if np.isinf(near[0]) else lower
    upper = min(upper + margin, limits[1]) if np.isinf(near[1]) else upper
    bulk = Axis(low, high, 2, edges=near)
    middle = float(bulk.at(np.array(1.0))) if high > low else low
    width = float(np.ptp(bulk.unfold(np.array([low, high])))) / 2 or None
    walls = bool(lower <= limits[0]), bool(upper >= limits[1])
    axis = Axis(lower, upper, cells, middle, width, near, walls)
    return axis if step is None else _opened(axis, dynamics, step)


def _resolved_survey(dynamics: Dynamics, centre: float, edges: Pair, limits: Pair) -> Survey:
    """Close in on the highest peak. The law may lie beyond the first survey, so one doubt is no verdict."""
    width, doubt = first_width(dynamics, centre), None
    for _ in range(12):
        x = survey_points(centre, width, edges, limits)
        rises, diffusion = log_flux_rises(dynamics, x)
        rises = np.clip(np.nan_to_num(rises - np.diff(np.log(diffusion))), -1e200, 1e200)
        here = min(int(np.searchsorted(x, centre)), len(x) - 1)
        log_density = np.concatenate([-rises[:here][::-1].cumsum()[::-1], [0], rises[here:].cumsum()])
        survey = Survey(x, rises, log_density + np.log(np.gradient(x)), centre)
        peak = int(survey.log_mass.argmax())
        if leak := _leak(dynamics.variables[0], survey, edges, limits):
            if doubt:
                raise NoInvariantLawError(doubt)
            doubt = leak
        elif (survey.log_mass[max(peak - 7, 0) : peak + 8] > survey.log_mass[peak] - CORE).sum() >= 7:
            # How near the survey comes to an edge is set by its centre, which must then suit the law.
            gaps = [np.abs(np.array(edges) - point).min() for point in (centre, x[peak])]
            if np.isinf(edges).all() or gaps[0] / 5 < gaps[1] < 5 * gaps[0]:
                break
        centre, width = x[peak], np.ptp(x[max(peak - 4, 0) : peak + 5]) / 64
    return survey


def _opened(axis: Axis, dynamics: Dynamics, step: float) -> Axis:
    """The chain steps over an edge like that of √x, so its axis must pass it, with fine cells there."""
    along, limits = profile(dynamics, dynamics.start, 0), np.ravel(dynamics.limits)
    ends, edges, crossed = [axis.lower, axis.upper], list(axis.edges), []
    visible = [-np.inf, np.inf]
    for side, sign in enumerate((-1, 1)):
        if np.isfinite(edge := edges[side]):
            offsets = (axis.upper - axis.lower) * np.geomspace(1e-9, 0.5, 100)
            drift, diffusion = along(edge - sign * offsets)
            overshoot = (7 * np.sqrt(step * diffusion) - offsets + sign * step * drift).max()
            if step * diffusion[0] > 100 * offsets[0] ** 2 and overshoot > 0:
                ends[side], edges[side] = edge + sign * overshoot, sign * np.inf
                if edge == limits[side] != dynamics.mirrors[side, 0]:
                    visible[side] = edge
                else:
                    ends[side] = np.clip(ends[side], *limits)
                crossed.append((edge, overshoot / 12))
    if not crossed:
        return axis
    centre, width = crossed[0] if np.isfinite(axis.edges).sum() == 1 else (None, None)
    walls = bool(ends[0] == limits[0]), bool(ends[1] == limits[1])
    return Axis(
        ends[0], ends[1], axis.cells, centre, width, (edges[0], edges[1]), walls, (visible[0], visible[1])
    )


def _home(dynamics: Dynamics) -> tuple[float, Pair]:
    """A state in the interval where paths end up, and that interval's edges."""
    along, x = profile(dynamics, dynamics.start, 0), float(dynamics.start[0])
    for _ in range(8):
        drift, diffusion = (value[0] for value in along(np.array([x])))
        if diffusion == 0:  # Follow the drift to where the noise begins.
            ahead = x + np.sign(drift) * np.geomspace(1e-6, 1e9, 151) * (abs(x) or 1)
            drifts, diffusions = along(ahead)
            noisy = (diffusions > 0) & np.logical_and.accumulate(np.append(True, drifts[:-1] * drift > 0))
            if not noisy.any():
                break
            x = ahead[noisy.argmax()]
        edges = find_edges(dynamics, np.array([x]), 0)
        for edge, sign, limit in zip(edges, (-1, 1), dynamics.limits, strict=True):
            if np.isfinite(edge) and edge != limit[0]:
                nudge = 1e-6 * abs(edge - x)
                drifts, diffusions = along(edge + sign * nudge * np.array([-1, -0.5, 1]))
                steady = abs(drifts[0] - drifts[1]) < 0.01 * abs(drifts[0])
                if steady and (sign * drifts > 0).all() and np.isfinite(diffusions[2]):
                    x = edge + 1e3 * sign * nudge  # The drift carries paths over this edge for good.
                    break
        else:
            return x, edges
    raise ComputationError(
        f"grid: the noise vanishes where paths of {dynamics.variables[0]} end up, so their law has no "
        'density. Use method="simulation".'
    )


def first_width(dynamics: Dynamics, centre: float) -> float:
    """The distance over which drift and noise first balance."""
    offsets = np.geomspace(1e-20, 1e20, 81)
    x = np.clip(centre + np.concatenate([-offsets, offsets]), *dynamics.limits)
    drift, diffusion = profile(dynamics, dynamics.start, 0)(x)
    balanced = (~(np.abs(drift) * np.abs(x - centre) < diffusion) | (x == dynamics.limits).any(axis=0)) & (
        x != centre
    )
    width = np.abs(x - centre)[balanced].min(initial=np.inf)
    return float(max(width, 1e-9 * abs(centre))) / 4 if np.isfinite(width) else abs(centre) or 1.0


def survey_points(centre: float, width: float, edges: Pair, limits: Pair) -> Array:
    x = centre + width * _SPREAD
    far = np.geomspace(x[-1] - centre, max(1e6 * abs(centre), x[-1] - centre), 40)
    if far[-1] > 2 * far[0]:
        x = np.concatenate([centre - far[:0:-1], x, centre + far[1:]])
    for edge, limit, sign in zip(edges, limits, (-1, 1), strict=True):
        if np.isfinite(edge):
            gap = abs(edge - centre)
            scale = max(gap, width)
            closest = edge - sign * scale * np.geomspace(1e-7, 0.3, 70)
            x = np.concatenate([x[sign * (edge - x) > 0.33 * scale], closest])
        elif np.isfinite(limit):
            x = np.append(x[sign * x < sign * limit], limit)
    return np.unique(x[(x > edges[0]) & (x < edges[1]) & (x >= limits[0]) & (x <= limits[1])])


def _leak(name: str, survey: Survey, edges: Pair, limits: Pair) -> str | None:
    """Why the mass in each decade of distance does not fall towards infinity or an edge, if it does not."""
    x, rises, _, centre = survey
    for side in 0, 1:
        if np.isinf(edges[side]) and np.isfinite(limits[side]):
            continue
        points, change = (x[-21:], rises[-20:]) if side else (x[20::-1], -rises[19::-1])
        decades = np.diff(np.log(np.abs(points - (edges[side] if np.isfinite(edges[side]) else centre))))
        growth = (change + decades) / np.abs(decades)
        if (growth < -1e-3).all():
            continue
        if np.isfinite(edges[side]):
            return (
                f"{name} ends at {edges[side]:.6g}, where the noise vanishes or the model is undefined, and "
                "the drift does not push it back, so no invariant density exists. Add a bound or an inflow."
            )
        if growth.mean() < -3 * growth.std() / np.sqrt(len(growth)):
            continue
        cause = "points outward" if (change > 1).all() else "vanishes or is too weak against the noise"
        return (
            f"drift: far {('below', 'above')[side]} {name} = {centre:.3g} it {cause}, so paths leave and no "
            "invariant law exists. Add a restoring force or a bound."
        )
    return None
