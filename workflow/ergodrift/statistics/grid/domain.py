"""Choose the axes: wide enough for the tails of the law, and no wider."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import ndtr

from ergodrift.errors import ComputationError, NoInvariantLawError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array
from ergodrift.statistics.grid.axis import Axis
from ergodrift.statistics.grid.discretisation import Discretisation, discretise
from ergodrift.statistics.grid.line import line_axis
from ergodrift.statistics.grid.plane import plane_axes

# By dimension: the share of the fourth moment that may lie in the last cells.
TAIL = {1: 1e-9, 2: 1e-5}
# By dimension: a chain that blows up within this many steps is refused. The plane resolves no rarer event.
LIFETIME = {1: 1e9, 2: 1e6}
# In standard deviations. Beyond this, the cells of an axis are too coarse to show where the tails end.
_WIDEST = 1e7


def choose_axes(dynamics: Dynamics, step: float | None = None) -> tuple[Axis, ...]:
    """Axes for `discretise`, at a modest resolution that `Axis.resized` changes."""
    return choose_domain(dynamics, step)[0]


def choose_domain(dynamics: Dynamics, step: float | None) -> tuple[tuple[Axis, ...], Array]:
    """The axes and, in the plane, the wells whose weights are still to be confirmed."""
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        axes: tuple[Axis, ...]
        if dynamics.dimension == 2:
            axes, wells = plane_axes(dynamics, 32)
        else:
            axes, wells = (line_axis(dynamics, step, 1024 if step is None else 128),), np.empty((0, 1))
            if step is None:
                return axes, wells
        for attempt in range(24):
            grid = discretise(dynamics, axes, step)
            # Negative weights mean that the cells are too coarse to tell where the tails end.
            if np.abs(grid.weights).sum() > 1.05 and axes[0].cells < 64:
                axes = tuple(axis.resized(axis.cells + 16) for axis in axes)
                continue
            fitted = tuple(_fitted(dynamics, grid, k, wells[:, k], attempt) for k in range(len(axes)))
            if fitted == axes:
                return axes if len(axes) == 1 else _proportioned(grid), wells
            if attempt >= 3:
                require_survival(dynamics, grid, leniency=1e3)
            axes = fitted
    raise ComputationError(
        "grid: the law keeps spreading as the grid widens. It may not exist, or have very heavy tails. "
        'Use a smaller step, or method="simulation".'
    )


def require_survival(dynamics: Dynamics, grid: Discretisation, leniency: float = 1.0) -> None:
    """A chain that blows up only very rarely has the statistics of its long life. Refuse the others."""
    if grid.step is None or grid.doomed is None:
        return
    risk = grid.doomed
    for k, side in product(range(len(grid.axes)), range(2)):
        risk = np.maximum(risk, _lost_over_edge(dynamics, grid, k, side, tolerated=1e-6 * leniency))
    if (rate := grid.weights @ risk) * LIFETIME[len(grid.axes)] <= leniency:
        return
    if rate < np.abs(grid.weights).sum() - 1:  # No more than the scheme's own ripples.
        raise ComputationError(
            f'step: at {grid.step:g} the chain may blow up. Use a smaller step, or method="simulation".'
        )
    raise NoInvariantLawError(
        f"step: at {grid.step:g} the Euler–Maruyama chain overshoots and blows up, after about "
        f"{1 / rate:.0e} steps, so it has no invariant law. Use a smaller step."
    )


def _lost_over_edge(dynamics: Dynamics, grid: Discretisation, k: int, side: int, tolerated: float) -> Array:
    """The chance of a step over an edge, never to return. Steps that do return must be rare."""
    axis, bound, sign, never = grid.axes[k], dynamics.limits[side][k], 2 * side - 1, np.zeros(len(grid.nodes))
    edge = axis.edges[side] if np.isfinite(axis.edges[side]) else bound
    if (
        grid.step is None
        or np.isinf(edge)
        or np.isfinite(axis.visible[side])
        or edge == dynamics.mirrors[side, k]
    ):
        return never
    beyond = grid.nodes[[grid.weights.argmax()]]
    beyond[0, k] = edge + (edge != bound) * 1e-3 * (edge - beyond[0, k])
    returns = sign * dynamics.drift(beyond)[0, k] < 0
    mean = grid.nodes[:, k] + grid.step * dynamics.drift.evaluate(grid.nodes)[:, k]
    crossing = ndtr(sign * (mean - edge) / np.sqrt(grid.step * dynamics.diffusion(grid.nodes)[:, k, k]))
    if returns and grid.weights @ crossing > tolerated:
        raise ComputationError(
            f"grid: the chain steps over {dynamics.variables[k]} = {edge:.6g}, where the noise vanishes. "
            'Use a smaller step, or method="simulation".'
        )
    return never if returns else crossing


def _proportioned(grid: Discretisation) -> tuple[Axis, ...]:
    """The axes of a plane, with more of the cells along the one in which the density varies faster."""
    root = np.sqrt(np.maximum(grid.weights, 0)).reshape(grid.shape)
    first, second = ((np.diff(root, axis=k) ** 2).sum() + 1e-12 for k in range(2))
    ratio = np.clip((first / second) ** 0.25, 0.6, 1 / 0.6)
    return tuple(
        axis.resized(round(axis.cells * r)) for axis, r in zip(grid.axes, (ratio, 1 / ratio), strict=True)
    )


def _fitted(dynamics: Dynamics, grid: Discretisation, k: int, wells: Array, attempt: int) -> Axis:
    """Axis k, widened where its ends hold mass, or else narrowed where they hold none."""
    axis, mass, tail = grid.axes[k], grid.marginal(k), TAIL[len(grid.axes)]
    size = np.abs(mass) / np.abs(mass).sum()
    squared = (axis.nodes - size @ axis.nodes) ** 2
    scores = squared / (size @ squared)
    # The fourth moment may be infinite. It is given up after several attempts, or once the axis is very wide.
    moment = 1 + scores ** (2 if attempt < 8 and scores.max() < _WIDEST**2 else 1)
    share = mass * moment / (size @ moment)
    changes = []
    for side, inward in enumerate((share, share[::-1])):
        outside = np.maximum.accumulate(np.abs(inward.cumsum()))
        # Ripples of either sign are the scheme's own, and say nothing of the tail.
        ripple = min(-inward[: axis.cells // 3].cumsum().min(), 1e-3)
        spare = int(np.searchsorted(outside, max(tail / 10, 3 * ripple))) - 2
        places = axis.index(wells)  # No coarse grid can prove a well empty.
        spare = min(spare, int((axis.cells - places if side else places).min(initial=spare + 4)) - 4)
        reached = abs((axis.lower, axis.upper)[side] - axis.edges[side]) < 1e-7 * np.sqrt(size @ squared)
        if outside[1] > max(tail, 10 * ripple) and not reached:
            changes.append(axis.cells // (3 if outside[1] > 1e3 * tail else 8))
        else:
            narrow = len(grid.axes) == 2 and attempt < 12 and spare > axis.cells // 10
            changes.append(-min(spare, axis.cells // 2 - 2) if narrow else 0)
    open_walls = axis.walls[0] and changes[0] >= 0, axis.walls[1] and changes[1] >= 0
    moved = replace(axis, walls=open_walls).extended(*changes)
    if (moved.lower, moved.upper) == (axis.lower, axis.upper):
        return axis
    limits = np.where(np.isinf(axis.visible), np.array(dynamics.limits)[:, k], [-np.inf, np.inf])
    lower, upper = max(moved.lower, limits[0]), min(moved.upper, limits[1])
    walls = bool(lower == limits[0]), bool(upper == limits[1])
    moved = replace(moved, lower=lower, upper=upper, walls=walls, cells=axis.cells)
    if len(grid.axes) == 1:
        return moved
    unfolded = axis.unfold(axis.nodes)
    spread = np.sqrt(size @ (unfolded - size @ unfolded) ** 2)
    apart = np.ptp(axis.unfold(np.clip(wells, axis.lower, axis.upper))) if len(wells) else 0
    centre = axis.at(np.array(size @ (np.arange(axis.cells) + 0.5)))
    return replace(moved, centre=float(np.clip(centre, lower, upper)), width=4 * max(spread, apart))
