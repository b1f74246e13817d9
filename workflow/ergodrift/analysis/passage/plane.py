"""Passage times in the plane, from grids on which the target absorbs."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ergodrift.analysis.passage.answer import Passage
from ergodrift.analysis.passage.target import inside
from ergodrift.analysis.quadrature_rule import QuadratureRule
from ergodrift.analysis.statistic import Replicates, exact
from ergodrift.errors import ComputationError
from ergodrift.models.dynamics import Dynamics
from ergodrift.models.parts import Array, Field
from ergodrift.statistics.grid.absorbing import AbsorbingGrid
from ergodrift.statistics.grid.axis import Axis, tensor_nodes
from ergodrift.statistics.grid.domain import choose_axes

_CELLS, _TOLERANCE, _ACCEPTABLE, _MARGIN = (48, 72, 108, 162, 243), 3e-3, 1e-2, 0.15
_OVERLAP = 2  # Cells of the finest grid that are kept inside the target.


def on_plane(model: Dynamics, start: Array, target: Field) -> Passage:
    diffusion = model.diffusion(start[None])[0]
    if not diffusion[0, 1] ** 2 < 0.99 * diffusion[0, 0] * diffusion[1, 1]:
        raise ComputationError('grid: passage times need noise in both directions. Use method="simulation".')
    sides = list(zip(choose_axes(model), start, *model.limits, strict=True))
    if any(np.isfinite(axis.edges).any() for axis, *_ in sides):
        # The invariant law's axes have ever smaller cells towards an edge where the noise vanishes.
        with suppress(ComputationError):
            return _refined(model, [_widened(*side) for side in sides], start, target)
    even = [_widened(Axis(axis.lower, axis.upper, axis.cells), *rest) for axis, *rest in sides]
    return _refined(model, even, start, target)


def _widened(axis: Axis, start: float, lower: float, upper: float) -> Axis:
    axis = replace(axis, lower=min(axis.lower, start), upper=max(axis.upper, start))
    low, high = np.clip(axis.at(axis.cells * np.array([-_MARGIN, 1 + _MARGIN])), lower, upper)
    return replace(axis, lower=low, upper=high)


def _cropped(axes: list[Axis], start: Array, target: Field) -> tuple[Axis, ...]:
    """Without the ends that lie wholly inside the target, where cells would be wasted."""
    fine = tuple(axis.resized(_CELLS[-1]) for axis in axes)
    free = np.argwhere(~inside(target, tensor_nodes(fine)).reshape(_CELLS[-1], -1))
    free = np.vstack([free, [int(axis.index(x)) for axis, x in zip(fine, start, strict=True)]])
    spare = np.maximum([free.min(axis=0), _CELLS[-1] - 1 - free.max(axis=0)], _OVERLAP) - _OVERLAP
    return tuple(
        replace(axis, walls=(False, False)).extended(*-own) for axis, own in zip(fine, spare.T, strict=True)
    )


def _refined(model: Dynamics, axes: list[Axis], start: Array, target: Field) -> Passage:
    grids, logs, extrapolated, error = [], [], [np.nan], np.inf
    box = _cropped(axes, start, target)
    for cells in _CELLS:
        grids.append(AbsorbingGrid(tuple(axis.resized(cells) for axis in box), partial(inside, target)))
        logs.append(np.log(grids[-1].occupation(model, start).sum()))
        if len(logs) > 1:
            extrapolated.append(logs[-1] + (logs[-1] - logs[-2]) / (1.5**2 - 1))
            error = np.maximum(abs(extrapolated[-1] - extrapolated[-2]), abs(logs[-1] - logs[-2]) / 8)
        if error <= _TOLERANCE:
            break
    if not error <= _ACCEPTABLE:
        raise ComputationError(
            'grid: the passage time does not settle as the grid is refined. Use method="simulation".'
        )
    time = float(np.exp(extrapolated[-1]))
    cheap = next(grid for grid, log in zip(grids, logs, strict=True) if abs(log - logs[-1]) < 0.15)
    stays = np.maximum(cheap.occupation(model, start), 0)
    rule = QuadratureRule(model, cheap.nodes, stays / stays.sum(), time)
    return Passage("grid", time, time * error, rule, partial(_time, cheap, start))


def _time(grid: AbsorbingGrid, start: Array, model: Dynamics) -> Replicates:
    return exact({"time": grid.occupation(model, start).sum()})
